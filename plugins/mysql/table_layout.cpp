#include "plugins/mysql/table_layout.hpp"

namespace weir::mysql {

TableLayout::TableLayout(Server& server, const Selection& wanted, Position& position, TableFacts table)
    : server_(server),
      wanted_(wanted),
      position_(position),
      table_(std::move(table)),
      coming_(server.renames.find(position, table_)) {
  for (const DefinedColumn& column : position.definition.columns()) {
    if (column.is_confirmed)
      types_[coming_.present_name(column.name)] = SqlType::parse(column.type).column("").type;
  }
}

// A name that is newer than the checkpoint may be newer than the selection too, so it is left to the host.
bool TableLayout::is_wanted(const Column& column) const {
  return wanted_.wants(column) || first_definition_.find(column.name) == nullptr;
}

// A long unique index is kept as a hash.
bool TableLayout::is_internal(const LoggedColumn& column) const {
  return column.name.starts_with("DB_ROW_HASH_") && !present_.has(column.name);
}

Schema TableLayout::present_columns() const {
  Schema columns = present_.where([&](const Column& one) { return is_wanted(one); });
  if (columns.has_all(key_)) columns.set_key(key_);
  return columns;
}

std::vector<std::string> TableLayout::names_in(const TableMap& map) const {
  std::vector<std::string> names;
  for (const LoggedColumn& column : map.columns) {
    if (!is_internal(column)) names.push_back(column.name);
  }
  return names;
}

void TableLayout::admit(Column& column) {
  const std::string logged = std::exchange(column.name, coming_.present_name(column.name));
  const DefinedColumn* defined = position_.definition.find(logged);
  if (defined != nullptr && !defined->known_as.empty() && defined->known_as != column.name) {
    if (position_.definition.is_taken(column.name, *defined))
      position_.give_up("another column is now named " + shown(column.name));
    former_names_[column.name] = defined->known_as;
    if (types_.contains(defined->known_as)) types_.emplace(column.name, types_.at(defined->known_as));
  }
  if (former_names_.contains(column.name))
    column.metadata[WEIR_META_RENAMED_FROM] = former_names_.at(column.name);
  Type& last = types_.try_emplace(column.name, column.type).first->second;
  if (capture::breaks_feed(wanted_, std::exchange(last, column.type), column.type) && is_wanted(column) &&
      !wanted_.is(WEIR_SELECTION_APPENDS))
    position_.give_up("the column " + shown(column.name) + " changed its type");
}

void TableLayout::set_logged(const TableMap& map, RowFeed& feed) {
  Schema columns;
  std::vector<RowFeed::Source> sources;
  for (size_t place = 0; place < map.columns.size(); ++place) {
    const LoggedColumn& logged = map.columns[place];
    if (is_internal(logged)) continue;
    const DefinedColumn* defined = position_.definition.find(logged.name);
    const auto now = present_.find(coming_.present_name(logged.name));
    std::string declared = defined != nullptr ? defined->type : "";
    if (declared.empty() && now) declared = table_.attributes[*now].type.name;
    LoggedValues values(logged, declared, server_.charsets);
    Column column = values.sql_type().column(logged.name);
    if (now && present_[*now].type == column.type) column.metadata = present_[*now].metadata;
    admit(column);
    if (!is_wanted(column)) continue;
    columns.push_back(std::move(column));
    sources.push_back({place, std::move(values)});
  }
  set(std::move(columns), std::move(sources), feed);
}

void TableLayout::set_defined(RowFeed& feed) {
  Schema columns;
  for (const DefinedColumn& defined : position_.definition.columns()) {
    const auto now = present_.find(coming_.present_name(defined.name));
    if (!defined.is_confirmed && !now) continue;
    Column column = defined.is_confirmed ? SqlType::parse(defined.type).column(defined.name) : present_[*now];
    column.name = defined.name;
    admit(column);
    if (is_wanted(column)) columns.push_back(std::move(column));
  }
  set(std::move(columns), {}, feed);
}

void TableLayout::set_present(RowFeed& feed) {
  coming_ = {};
  Schema columns = present_;
  for (Column& column : columns) admit(column);
  set(columns.where([&](const Column& one) { return is_wanted(one); }), {}, feed);
}

void TableLayout::set(Schema columns, std::vector<RowFeed::Source> sources, RowFeed& feed) {
  if (!columns.has_all(key_) && present_columns().has_all(key_))
    position_.give_up("the log lacks the columns of its key");
  // The new transforms of a reload may need them.
  for (const Column& later : wanted_.is(WEIR_SELECTION_BACKFILL) ? present_columns() : Schema()) {
    if (!columns.has(later.name)) columns.push_back(later);
  }
  if (position_.has_given_up()) return;
  position_.definition.note_known(std::bind_front(&ComingRenames::present_name, &coming_));
  // A transform may make the manifest's key.
  const auto own_key = present_.key().names();
  columns.set_key(columns.has_all(key_) ? key_
                                        : (columns.has_all(own_key) ? own_key : std::vector<std::string>()));
  feed.set_columns(std::move(columns), std::move(sources), key_.empty());
}

}  // namespace weir::mysql
