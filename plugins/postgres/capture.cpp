#include "plugins/postgres/capture.hpp"

namespace weir::postgres {

std::string obstacle_to_capture(const TableFacts& table, const std::vector<std::string>& key) {
  if (table.kind == 'f') return "it is a foreign table";
  if (table.kind != 'r' && table.kind != 'p') return "it is a view";
  if (!table.logged) return "it is unlogged";
  if (table.has_heirs) return "other tables inherit from it";
  if (table.hides_rows) return "row security hides rows that the log would show";
  if (table.key_is_deferrable) return "its primary key is deferrable, so two rows may share it for a while";
  if (table.has_odd_partition) return "a partition is foreign, unlogged, or has another replica identity";
  const Schema own = columns_of(table.fields()).key();
  if (own.empty() && (key.empty() || table.kind == 'p')) return "it has no primary key";
  if (std::ranges::none_of(table.attributes, &Attribute::identifies))
    return "it has no replica identity, so publishing it would make its updates fail";
  for (const Attribute& attribute : table.attributes) {
    const Column& column = attribute.field.column;
    if (key.empty() ? column.key == 0 : std::ranges::count(key, column.name) == 0) continue;
    if (attribute.generated) return "its key column " + shown(column.name) + " is generated";
    if (!attribute.identifies || (table.kind == 'p' && column.key == 0))
      return "its replica identity lacks the key column " + shown(column.name);
  }
  return "";
}

std::vector<Attribute> logged_attributes(const TableFacts& table) {
  std::vector<Attribute> logged = table.attributes;
  std::erase_if(logged, [](const Attribute& attribute) { return attribute.generated; });
  return logged;
}

Position::Position(const std::string& checkpoint) try {
  const Json stored = parse_checkpoint(checkpoint, 1);
  const auto parsed = parse_lsn(stored.at("position").get<std::string>());
  if (!parsed)
    throw config_error("the position " + stored.at("position").dump() + " is not an LSN such as 0/152B980");
  lsn = *parsed;
  later_loads = stored.value("later_loads", later_loads);
  stored.at("table").get_to(table);
  stored.at("membership").get_to(membership);
  stored.at("columns").get_to(columns);
  stored.at("partitions").get_to(partitions);
} catch (const Json::exception&) {
  throw config_error(
      "the checkpoint is not one of this source's; change only the position in one that 'weir state show "
      "--json' prints");
}

Position::Position(Lsn at, const TableFacts& facts, uint32_t published_as)
    : lsn(at), table(facts.oid), membership(published_as) {
  for (const Attribute& attribute : logged_attributes(facts))
    columns[attribute.field.column.name] = attribute.number;
  note_partitions(facts);
}

void Position::note_partitions(const TableFacts& facts) {
  for (const auto& [oid, partition] : facts.partitions) partitions[oid] = partition.file;
}

bool Position::was_loaded_after(Lsn commit, std::string_view key) const {
  const auto number = parse_number<int64_t>(key);
  return std::ranges::any_of(later_loads, [&](const auto& load) {
    return commit < load.second && (number ? number > parse_number<int64_t>(load.first) : key > load.first);
  });
}

std::string Position::to_checkpoint() const {
  Json later = Json::array();
  for (const auto& [above, at] : later_loads) later.push_back(Json::array({above, at}));
  return Json{
      {"version", 1},       {"position", format_lsn(lsn)}, {"table", table},      {"membership", membership},
      {"columns", columns}, {"partitions", partitions},    {"later_loads", later}}
      .dump();
}

std::string Position::unlogged_change(const TableFacts& facts, uint32_t published_as) const {
  if (facts.oid != table) return "the source's table was made anew";
  if (published_as != membership || published_as == 0) return "it was taken out of the publication";
  for (const Attribute& attribute : facts.attributes) {
    const auto known = columns.find(attribute.field.column.name);
    if (known != columns.end() && known->second != attribute.number)
      return "another column is now named " + shown(known->first);
  }
  for (const auto& [oid, file] : partitions) {
    if (!facts.partitions.contains(oid)) return "a partition was dropped or detached";
    if (facts.partitions.at(oid).file != file) return "a partition was truncated or rewritten";
  }
  for (const auto& [oid, partition] : facts.partitions) {
    if (!partitions.contains(oid) && !partition.began_empty) return "a partition was attached";
  }
  return "";
}

Column Position::column_of(const Attribute& attribute) const {
  Column column = attribute.field.column;
  for (const auto& [name, number] : columns) {
    if (number == attribute.number && number != 0 && name != column.name)
      column.metadata[WEIR_META_RENAMED_FROM] = name;
  }
  return column;
}

}  // namespace weir::postgres
