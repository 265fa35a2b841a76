#include "tools/weir/command.hpp"

#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "core/support/json.hpp"

namespace weir::cli {

Invocation::Invocation(std::vector<std::string> operands,
                       std::map<std::string, std::vector<std::string>> flags, const core::Cancellation& stop)
    : operands_(std::move(operands)),
      flags_(std::move(flags)),
      stop_(stop),
      registry_(values("plugin-path")) {}

std::vector<std::string> Invocation::values(const std::string& flag) const {
  return has(flag) ? flags_.at(flag) : std::vector<std::string>();
}

std::optional<std::string> Invocation::value(const std::string& flag) const {
  return has(flag) ? std::optional(flags_.at(flag).back()) : std::nullopt;
}

core::Filter Invocation::filter(const std::string& dataset) const {
  core::Filter filter{dataset.empty() ? values("dataset") : std::vector{dataset}, values("source")};
  if (const auto shard = value("shard")) {
    const size_t slash = shard->find('/');
    const auto index = parse_number<uint32_t>(shard->substr(0, slash));
    const auto count =
        slash != std::string::npos ? parse_number<uint32_t>(shard->substr(slash + 1)) : std::nullopt;
    if (!index || !count || *index >= *count)
      throw core::Refusal("--shard: " + shown(*shard) + " is not I/N with I from 0 to N-1, such as 0/3");
    filter.shard = {*index, *count};
  }
  return filter;
}

core::Manifest Invocation::manifest(size_t operand) {
  return core::load_manifest(operands_.at(operand), registry_);
}

std::unique_ptr<core::Session> Invocation::open(core::Manifest manifest, core::Access access) {
  pipeline_ = manifest.name;
  return std::make_unique<core::Session>(std::move(manifest), registry_, stop_, access);
}

std::string Invocation::read_line() const {
  std::string line;
  for (char c = 0; c != '\n';) {
    stop_.throw_if_cancelled();
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, 100) <= 0) continue;
    if (read(STDIN_FILENO, &c, 1) != 1) break;
    line += c;
  }
  return line;
}

void Invocation::print(const Json& json, const std::string& text) const {
  static std::mutex printing;
  const std::scoped_lock lock(printing);
  std::cout << (has("json") ? core::json_line(json) : text) << std::flush;
}

int Invocation::finish(const Json& json, const std::string& text) const {
  print(json, text);
  const std::string status = json.value("status", "ok");
  if (status == "different") return exit_different;
  return status == "ok" ? exit_done : exit_failed;
}

}  // namespace weir::cli
