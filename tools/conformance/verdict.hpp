// How a check ends, if it does not pass.
#pragma once

#include <stdexcept>
#include <string>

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

}  // namespace weir::conformance
