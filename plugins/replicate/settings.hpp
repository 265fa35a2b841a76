// The source's options.
#pragma once

#include <weir/json.hpp>

namespace weir::replicate {

struct Settings {
  std::string suffix;
  std::string prefix;  // In lower case.
  std::chrono::microseconds settle;
  bool deletes;
  bool has_dfm;
  bool in_order;
  bool uses_mask;
  std::string encoding;
  Json csv;  // What the manifest says of the format, by the names that a .dfm has for it.
};

}  // namespace weir::replicate
