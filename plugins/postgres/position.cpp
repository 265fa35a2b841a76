#include "plugins/postgres/position.hpp"

namespace weir::postgres {

Position::Position(const std::string& checkpoint) try {
  const Json stored = parse_checkpoint(checkpoint, 1);
  const auto parsed = parse_lsn(stored.at("position").get<std::string>());
  if (!parsed)
    throw config_error("the position " + stored.at("position").dump() + " is not an LSN such as 0/152B980");
  lsn = *parsed;
  later_loads = stored.value("later_loads", later_loads);
  stored.at("table").get_to(table);
  membership = {stored.at("membership"), stored.value("publication", "")};
  stored.at("columns").get_to(columns);
  stored.at("partitions").get_to(partitions);
  links = stored.value("links", links);
  outdated = stored.value("outdated", "");
  if (stored.contains("definition")) definition.emplace(stored.at("definition"));
  if (stored.contains("lineage")) lineage = Lineage::from_json(stored.at("lineage"));
} catch (const Json::exception&) {
  throw config_error(
      "the checkpoint is not one of this source's; change only the position in one that 'weir state show "
      "--json' prints");
}

Position::Position(Lsn at, const TableFacts& facts, const Membership& published_as)
    : lsn(at), table(facts.oid), membership(published_as), definition(facts) {
  for (const Attribute& attribute : facts.attributes) columns[attribute.field.column.name] = attribute.number;
  for (const auto& [oid, partition] : facts.partitions) note_partition(oid, partition);
}

void Position::note_partition(uint32_t oid, const Partition& partition) {
  partitions[oid] = partition.file;
  links[oid] = partition.link;
}

bool Position::was_loaded_after(Lsn commit, std::string_view key) const {
  const auto number = parse_number<int64_t>(key);
  return std::ranges::any_of(later_loads, [&](const auto& load) {
    return commit < load.second && (number ? number > parse_number<int64_t>(load.first) : key > load.first);
  });
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1},
              {"position", format_lsn(lsn)},
              {"table", table},
              {"membership", membership.id},
              {"publication", membership.revision},
              {"columns", columns},
              {"partitions", partitions},
              {"later_loads", later_loads}};
  if (!links.empty()) stored["links"] = links;
  if (!outdated.empty()) stored["outdated"] = outdated;
  if (definition) stored["definition"] = definition->to_json();
  if (lineage) stored["lineage"] = lineage->to_json();
  return stored.dump();
}

std::string Position::break_in_log(const TableFacts& facts, const Membership& published_as) const {
  if (facts.oid != table) return "the source's table was made anew";
  if (published_as.id != membership.id || published_as.id == 0) return "it was taken out of the publication";
  for (const Attribute& attribute : facts.attributes) {
    const auto known = columns.find(attribute.field.column.name);
    if (known != columns.end() && known->second != attribute.number)
      return "another column is now named " + shown(known->first);
  }
  return outdated;
}

std::string Position::lost_partition(const TableFacts& facts) const {
  for (const auto& [oid, file] : partitions) {
    const auto now = facts.partitions.find(oid);
    if (now == facts.partitions.end() || (links.contains(oid) && links.at(oid) != now->second.link))
      return "a partition was dropped or detached";
    if (now->second.file != file) return "a partition was truncated or rewritten";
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
