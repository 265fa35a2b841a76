// How `weir init` would keep a dataset up to date.
#pragma once

#include <weir/dataset.hpp>

#include "core/loader/registry.hpp"

namespace weir::cli {

struct Suggestion {
  Json settings = Json::object();
  std::string reason;
  std::string summary = "source";  // Of its `detect`.
};

// `listing` has all of the source's datasets. `merges` says whether the target can.
Suggestion suggest_for(const Dataset& dataset, const std::vector<Dataset>& listing, bool merges,
                       core::Registry& registry);

}  // namespace weir::cli
