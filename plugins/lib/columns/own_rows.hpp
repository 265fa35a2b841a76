// The rows of a table that belong to one of a pipeline's `sources`.
#pragma once

#include <weir/builder.hpp>
#include <weir/context.hpp>

namespace weir {

inline constexpr const char* main_table = "%";
inline constexpr const char* history_table = "%__history";
inline constexpr const char* change_table = "%__ct";
inline constexpr const char* from_column = "_weir_from";
inline constexpr const char* to_column = "_weir_to";
inline constexpr const char* source_column = "_weir_source";
inline constexpr const char* deleted_at_column = "_weir_deleted_at";

// See WEIR_SELECTION_KEYLESS.
inline bool merges_without_key(const Json& settings) {
  return settings.value("write", "") == "merge" && settings.at("key").empty();
}

// Narrows a match to one source. With a single source (""), no match means every row.
inline std::optional<Match> of_source(const std::string& source, std::optional<Match> match = std::nullopt) {
  if (source.empty()) return match;
  Match own = match.value_or(Match{{}, {1, {}}});
  own.columns.emplace_back(source_column, Kind::text);
  own.rows.columns.push_back(repeated(Kind::text, source, own.rows.rows));
  return own;
}

inline Match match_text(const std::string& column, const std::string& value) {
  return {{{column, Kind::text}}, {1, {repeated(Kind::text, value, 1)}}};
}

}  // namespace weir
