// Which datasets a manifest selects, and with which settings.
#pragma once

#include <weir/dataset.hpp>

#include "core/manifest/manifest.hpp"

namespace weir::core {

// A rule is tried on "schema.table", and one without a dot on the table's name too.
bool rule_matches(const std::string& rule, const Dataset& dataset);

// Whether `datasets` has it by name, and not by a pattern.
bool is_listed(const Manifest& manifest, const Dataset& dataset);
bool is_selected(const Manifest& manifest, const Dataset& dataset);

// Every setting, from the built-in defaults, `defaults`, and each match in `datasets`.
DatasetSettings settings_for(const Manifest& manifest, const Dataset& dataset);
bool keeps_column(const DatasetSettings& settings, const Column& column);

}  // namespace weir::core
