// Runs another program, with no shell in between.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace weir::core {

struct Program {
  std::vector<std::string> words;
  std::string folder = ".";
  std::string input;
  // Gets each line that it prints. Without it they go to our stderr.
  std::function<void(const std::string& line)> on_line;
  bool quiet = false;  // Its stderr is discarded.
  // Either ends it, and all that it started: by SIGTERM, and a little later by SIGKILL.
  std::optional<std::chrono::seconds> time_limit;
  std::stop_token stop;
};

// "" if it succeeded, else how it ended: "exit status 2", say.
std::string run_to_end(const Program& program);
// Of a status that waitpid() gave.
std::string describe_exit(int status);

// Makes a write to a lost connection, or past `ulimit -f`, an error, and not the end of the process. The
// programs that are run get the usual behaviour back.
void set_up_signals();

}  // namespace weir::core
