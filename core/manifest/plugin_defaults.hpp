// The plugins that the host uses where a manifest names none, and what it assumes of them. All else that it
// knows of a plugin comes from what the plugin declares.
#pragma once

#include <array>

namespace weir::core::plugin_defaults {

// For a step of `transform`.
inline constexpr const char* transform = "sql";
// For a dataset whose settings need its changes to be told apart.
inline constexpr const char* detector = "compare";
// What `weir init` proposes if it can, the option that names its column, and the one that makes it delete
// rows.
inline constexpr const char* incremental_detector = "watermark";
inline constexpr const char* column_option = "column";
inline constexpr const char* find_deletes_option = "find_deletes";

// The transforms that apply a source's `types`, that stand before a stage that takes no extended types, and that
// choose the types that columns are stored as.
inline constexpr const char* type_overrider = "read_as";
inline constexpr const char* type_lowerer = "plain_types";
inline constexpr const char* type_chooser = "types";

// The transform that ends every pipeline, and the tables that it keeps beside a dataset's own.
inline constexpr const char* last_stage = "apply";
inline constexpr const char* history_table = "%__history";
inline constexpr const char* change_table = "%__ct";
inline constexpr const char* latest_view = "%__latest";
// The columns in which it notes a row's source, and a soft delete.
inline constexpr const char* source_column = "_weir_source";
inline constexpr const char* deleted_at_column = "_weir_deleted_at";

// The transforms behind `weir verify` and `weir profile`, and the target that others must agree with.
inline constexpr const char* verifier = "verify";
inline constexpr const char* profiler = "profile";
inline constexpr const char* reference_target = "duckdb";

// No wildcard selects the change and control tables of Weir, Qlik Replicate or Stitch. Plugins do not declare
// these, since a selection must not depend on which plugins are installed.
inline constexpr std::array internal_tables{change_table, "_weir_%", "attrep_%", "_sdc_%"};

}  // namespace weir::core::plugin_defaults
