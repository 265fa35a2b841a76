// How a check ends, if it does not pass.
#pragma once

#include <weir/json.hpp>

#include "core/support/secrets.hpp"

namespace weir::conformance {

// Says what was seen, and what to mend.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Says why the check does not apply.
struct Skip : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Failure(otherwise);
}

inline void skip_unless(bool applies, const std::string& reason) {
  if (!applies) throw Skip(reason);
}

// The status and its detail, to be sent to another process.
inline Json verdict_of(const std::function<void()>& work) try {
  work();
  return {"passed", ""};
} catch (const Skip& skip) {
  return {"skipped", skip.what()};
} catch (const std::exception& error) {
  return {"failed", core::masked(error.what())};
}

}  // namespace weir::conformance
