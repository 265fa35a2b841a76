// The results, for people, for scripts and for CI servers.
#pragma once

#include <weir/json.hpp>

namespace weir::conformance {

struct Result {
  std::string component;  // "source odbc", or "library".
  std::string name;
  std::string requirement;
  std::string status;  // passed, skipped, failed, crashed or timed out
  std::string detail;
  double seconds = 0;

  bool is_bad() const { return status != "passed" && status != "skipped"; }
};

std::string result_text(const Result& result);
std::string summary_text(const std::vector<Result>& results, uint64_t seed);
Json results_json(const std::vector<Result>& results, uint64_t seed);
std::string results_junit(const std::vector<Result>& results);

}  // namespace weir::conformance
