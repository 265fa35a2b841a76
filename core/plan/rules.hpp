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
Json settings_for(const Manifest& manifest, const Dataset& dataset);
// Whether the manifest itself says what to do about the dataset's deleted rows.
bool asks_for_deletes(const Manifest& manifest, const Dataset& dataset);
// The per-dataset options of the source or the target (`side`), with defaults.
std::string plugin_options(const Json& settings, const char* side, const Component& component);
// By the `columns` setting.
bool keeps_column(const Json& settings, const Column& column);
// 0 for the highest.
size_t priority_rank(const Json& settings);

}  // namespace weir::core
