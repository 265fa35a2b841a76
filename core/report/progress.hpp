// A progress bar on stderr, for as long as it lives, if that is a terminal.
#pragma once

#include <weir/json.hpp>

#include <functional>
#include <thread>

namespace weir::core {

struct RunResult;

class ProgressBar {
 public:
  // If `report` is given, it gets the progress as JSON instead.
  ProgressBar(const RunResult& run, const std::function<void(const Json&)>& report);

 private:
  std::jthread painter_;
};

}  // namespace weir::core
