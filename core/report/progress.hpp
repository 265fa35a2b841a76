// A progress bar on stderr, for as long as it lives, if that is a terminal.
#pragma once

#include <thread>

namespace weir::core {

struct RunResult;

class ProgressBar {
 public:
  explicit ProgressBar(const RunResult& run);

 private:
  std::jthread painter_;
};

}  // namespace weir::core
