// What a subcommand is given, and what it gives back.
#pragma once

#include <map>

#include "core/plan/discovery.hpp"

namespace weir::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_refused = 2;
inline constexpr int exit_different = 3;

struct Flag {
  std::string name;
  std::string value_name;  // Empty for a switch.
  std::string help;
};

class Invocation {
 public:
  Invocation(std::vector<std::string> operands, std::map<std::string, std::vector<std::string>> flags,
             const core::Cancellation& stop);

  const std::vector<std::string>& operands() const { return operands_; }
  bool has(const std::string& flag) const { return flags_.contains(flag); }
  std::vector<std::string> values(const std::string& flag) const;
  // The last value given, if any.
  std::optional<std::string> value(const std::string& flag) const;
  // From --dataset, --source and --shard, and `dataset` if it is given.
  core::Filter filter(const std::string& dataset = "") const;

  core::Registry& registry() { return registry_; }
  const core::Cancellation& stop() const { return stop_; }
  core::Manifest manifest(size_t operand = 0);
  std::unique_ptr<core::Session> open(core::Manifest manifest, core::Access access);
  // The name of the pipeline last opened, for errors.
  const std::string& pipeline() const { return pipeline_; }

  // From stdin; "" at its end. A signal interrupts it.
  std::string read_line() const;

  // To stdout: the JSON under --json, else the text.
  void print(const Json& json, const std::string& text) const;
  // The same, and gives the exit status that the JSON's "status" stands for.
  int finish(const Json& json, const std::string& text) const;

 private:
  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>> flags_;
  const core::Cancellation& stop_;
  core::Registry registry_;
  std::string pipeline_;
};

struct Command {
  int (*run)(Invocation&);
  std::string name;
  std::string operands;  // As the usage line shows them, from which their number follows.
  std::string summary;
  std::vector<Flag> flags;
};

int run_command(Invocation& invocation);
int plan_command(Invocation& invocation);
int prepare_command(Invocation& invocation);
int validate_command(Invocation& invocation);
int check_command(Invocation& invocation);
int discover_command(Invocation& invocation);
int preview_command(Invocation& invocation);
int profile_command(Invocation& invocation);
int status_command(Invocation& invocation);
int state_command(Invocation& invocation);
int verify_command(Invocation& invocation);
int maintain_command(Invocation& invocation);
int drop_command(Invocation& invocation);
int copy_command(Invocation& invocation);
int init_command(Invocation& invocation);
int serve_command(Invocation& invocation);
int plugins_command(Invocation& invocation);
int new_plugin_command(Invocation& invocation);
int completion_command(Invocation& invocation);

std::vector<Command> commands();
// Those that every command takes.
std::vector<Flag> common_flags();

}  // namespace weir::cli
