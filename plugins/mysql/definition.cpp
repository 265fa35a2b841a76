#include "plugins/mysql/definition.hpp"

namespace weir::mysql {
namespace {

Renames renames_among(const std::vector<ColumnChange>& changes) {
  Renames renames;
  for (const ColumnChange& change : changes) {
    if (!change.name.empty() && !change.new_name.empty() && change.name != change.new_name)
      renames[lower_case(change.name)] = change.new_name;
  }
  return renames;
}

template <class Columns>
auto* column_named(Columns& columns, const std::string& name) {
  auto found = std::ranges::find(columns, name, &DefinedColumn::name);
  if (found == columns.end())
    found = std::ranges::find(columns, lower_case(name),
                              [](const DefinedColumn& one) { return lower_case(one.name); });
  return found != columns.end() ? &*found : nullptr;
}

}  // namespace

Definition::Definition(const TableFacts& table) {
  for (const Attribute& one : table.attributes)
    columns_.push_back({one.column.name, one.type.spelling(), one.column.name});
}

const DefinedColumn* Definition::find(const std::string& name) const { return column_named(columns_, name); }

bool Definition::has_names(const std::vector<std::string>& names) const {
  return std::ranges::is_permutation(columns_, names, {}, &DefinedColumn::name);
}

bool Definition::is_within(const std::vector<std::string>& names) const {
  return std::ranges::all_of(
      columns_, [&](const DefinedColumn& one) { return std::ranges::count(names, one.name) > 0; });
}

bool Definition::is_taken(const std::string& name, const DefinedColumn& column) const {
  const std::string lower = lower_case(name);
  return dropped_.contains(lower) || std::ranges::any_of(columns_, [&](const DefinedColumn& other) {
           return &other != &column && lower_case(other.known_as) == lower;
         });
}

Definition::Outcome Definition::take(const Alteration& alteration, const TableName& own) {
  using enum Alteration::Kind;
  Outcome outcome;
  if (!alteration.concerns(own)) {
    // The tool makes an empty copy, alters and fills that, and then swaps the two.
    if (!alteration.table.table.ends_with("_gho") && !alteration.table.table.ends_with("_new"))
      return outcome;
    if (alteration.kind == replaced && alteration.other_name.table.empty()) shadow_renames_.clear();
    if (Renames renames = renames_among(alteration.columns); !renames.empty())
      shadow_renames_.push_back(std::move(renames));
  } else if (alteration.kind == replaced) {
    const bool is_swap = alteration.other_name.is_shadow_of(own);
    outcome = {is_swap ? "a migration tool has swapped its table" : "its table was made anew", false,
               is_swap};
    if (is_swap) outcome.renames = std::exchange(shadow_renames_, {});
    for (const Renames& renames : outcome.renames) rename(renames);
    for (DefinedColumn& column : columns_) column = {column.name, "", column.known_as, false};
  } else if (alteration.kind == altered) {
    outcome = {alteration.upheaval, alteration.upheaval.empty(), !alteration.moves_rows};
    alter_columns(alteration.columns, outcome);
  }
  return outcome;
}

// All of a statement's changes go by the names before it.
void Definition::alter_columns(const std::vector<ColumnChange>& changes, Outcome& outcome) {
  const auto note = [&](const std::string& name, const char* what) {
    if (outcome.change.empty()) outcome.change = "the column " + shown(name) + " " + what;
  };
  for (const ColumnChange& change : changes) {
    DefinedColumn* column = column_named(columns_, change.name);
    if (column == nullptr) continue;
    if (change.new_name.empty()) {
      note_dropped(*column);
      columns_.erase(columns_.begin() + (column - columns_.data()));
    } else if (change.type) {
      if (change.may_set_values || !SqlType::parse(column->type).keeps_values_as(*change.type)) {
        note(change.new_name, "was altered");
        outcome.keeps_keys = false;
      }
      *column = {column->name, change.type->spelling(), column->known_as, false};
    }
  }
  Renames renames = renames_among(changes);
  rename(renames);
  if (!renames.empty()) outcome.renames.push_back(std::move(renames));
  for (const ColumnChange& change : changes) {
    if (!change.name.empty() || !change.type || find(change.new_name) != nullptr) continue;
    columns_.push_back({change.new_name, change.type->spelling(), "", false});
    if (dropped_.erase(lower_case(change.new_name)) > 0) note(change.new_name, "was dropped and added again");
    if (change.may_set_values) note(change.new_name, "was added with values");
  }
}

void Definition::rename(const Renames& renames) {
  for (DefinedColumn& column : columns_) {
    if (const auto found = renames.find(lower_case(column.name)); found != renames.end())
      column.name = found->second;
  }
}

void Definition::note_dropped(const DefinedColumn& column) {
  if (!column.known_as.empty()) dropped_.insert(lower_case(column.known_as));
}

void Definition::take_names(const std::vector<std::string>& names) {
  std::vector<DefinedColumn> kept;
  for (const std::string& name : names) {
    const DefinedColumn* known = find(name);
    kept.push_back({name, "", known != nullptr ? known->known_as : "", false});
    dropped_.erase(lower_case(name));
  }
  for (const DefinedColumn& column : std::exchange(columns_, std::move(kept))) {
    if (find(column.name) == nullptr) note_dropped(column);
  }
}

bool Definition::confirm(const TableFacts& table) {
  const auto names = table.columns().names();
  bool agrees = has_names(names);
  if (!agrees) take_names(names);
  for (const Attribute& attribute : table.attributes) {
    DefinedColumn& column = *column_named(columns_, attribute.column.name);
    const std::string type = attribute.type.spelling();
    agrees = agrees && (!column.is_confirmed || column.type == type);
    column = {column.name, type, column.known_as};
  }
  return agrees;
}

void Definition::note_known(const std::function<std::string(std::string)>& name_for) {
  for (DefinedColumn& column : columns_) column.known_as = name_for(column.name);
}

void to_json(Json& json, const Definition& definition) {
  json = {{"columns", Json::array()}};
  for (const DefinedColumn& column : definition.columns_) {
    Json& one = json["columns"].emplace_back(Json{{"name", column.name}, {"type", printable(column.type)}});
    if (column.known_as != column.name) one["known_as"] = column.known_as;
    if (!column.is_confirmed) one["confirmed"] = false;
  }
  if (!definition.dropped_.empty()) json["dropped"] = definition.dropped_;
  if (!definition.shadow_renames_.empty()) json["shadow_renames"] = definition.shadow_renames_;
}

void from_json(const Json& json, Definition& definition) {
  for (const Json& one : json.at("columns")) {
    const std::string name = one.at("name");
    definition.columns_.push_back(
        {name, one.at("type"), one.value("known_as", name), one.value("confirmed", true)});
  }
  definition.dropped_ = json.value("dropped", definition.dropped_);
  definition.shadow_renames_ = json.value("shadow_renames", definition.shadow_renames_);
}

}  // namespace weir::mysql
