#include "core/engine/details.hpp"

namespace weir::core {
namespace {

// The column that has the source's column's place: itself, or the only one that was made from it alone.
const Column* heir_of(const Schema& columns, const std::string& name) {
  const std::string origin = Json::array({name}).dump();
  const auto is_heir = [&](const Column& column) { return column.meta(WEIR_META_ORIGIN) == origin; };
  if (columns.has(name) &&
      (!columns.named(name).metadata.contains(WEIR_META_ORIGIN) || is_heir(columns.named(name))))
    return &columns.named(name);
  return std::ranges::count_if(columns, is_heir) == 1 ? &*std::ranges::find_if(columns, is_heir) : nullptr;
}

Json source_indexes(const DatasetPlan& plan) {
  return plan.settings.indexes == Indexes::all
             ? parse_object(plan.dataset.details).value("indexes", Json::array())
             : Json::array();
}

}  // namespace

std::string details_for(const DatasetPlan& plan, const Schema& columns, DatasetTables& tables) {
  // The others that write its table would have their own.
  if (plan.dataset.details.empty() || plan.shared || plan.settings.write == Write::none) return "";
  const Json given = Json::parse(plan.dataset.details);
  Json details = Json::object();
  if (given.contains("comment")) details["comment"] = given.at("comment");
  const Json comments = given.value("columns", Json::object());
  for (const auto& [name, comment] : comments.items()) {
    if (const Column* heir = heir_of(columns, name))
      details["columns"][tables.column_name(heir->name)] = comment;
  }
  for (Json index : source_indexes(plan)) {
    bool fits = !index.at("columns").empty();
    for (Json& name : index.at("columns")) {
      const Column* heir = heir_of(columns, name);
      const std::string former = std::exchange(name, heir != nullptr ? tables.column_name(heir->name) : "");
      // A definition has the source's names in it, and may not take other values.
      fits =
          fits && heir != nullptr &&
          (!index.contains("definition") || (name == former && !heir->metadata.contains(WEIR_META_ORIGIN)));
    }
    if (fits) details["indexes"].push_back(std::move(index));
  }
  return details.empty() ? "" : details.dump();
}

std::optional<std::string> without_dropped_indexes(const DatasetPlan& plan, const std::string& former) {
  Json details = parse_object(former);
  if (!details.contains("indexes")) return std::nullopt;
  const Json present = source_indexes(plan);
  const auto is_dropped = [&](const Json& index) {
    return std::ranges::none_of(present, [&](const Json& one) {
      return one.at("name") == index.at("name") &&
             one.value("definition", "") == index.value("definition", "");
    });
  };
  return std::erase_if(details.at("indexes").get_ref<Json::array_t&>(), is_dropped) > 0
             ? std::optional(details.dump())
             : std::nullopt;
}

}  // namespace weir::core
