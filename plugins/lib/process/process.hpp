// Runs a program for its output. It, and whatever it starts, ends when the caller is done or Weir ends.
#pragma once

#include <weir/context.hpp>

namespace weir::process {

struct Launch {
  std::string noun;  // What messages call it, such as "tap".
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // Beside Weir's own.
  std::chrono::microseconds idle_timeout{};
  std::string verbose_mark;          // A line of its stderr that has this is logged as verbose.
  std::vector<std::string> secrets;  // To keep out of the log.
  std::string private_folder;        // It is removed when the program ends, even if Weir is killed.
  std::function<void()> on_idle;     // Called now and then while there is no output.
};

// Gives some of the output, and 0 at its end. It throws if the program fails or is silent for too long.
using OutputReader = std::function<size_t(char* buffer, size_t size)>;

// The program's stderr goes to the log while `consume` reads.
void run(const Launch& launch, const Context& context, const std::function<void(OutputReader)>& consume);

}  // namespace weir::process
