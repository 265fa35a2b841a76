#include "plugins/postgres/position.hpp"

#include <format>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::postgres {
namespace {

std::string short_hash(std::string_view text) { return std::format("{:x}", hash_text(text)[0]); }

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Definition, file, last_number, versions, types, spellings)

Definition::Definition(const TableFacts& table)
    : file(table.file), last_number(table.last_number), versions(short_hash(table.versions)) {
  for (const Attribute& attribute : table.attributes) {
    types[attribute.number] = type_name(attribute.field.column.type);
    if (!attribute.spelling.empty())
      spellings[attribute.number] = {attribute.spelling.size(), short_hash(attribute.spelling)};
  }
}

std::optional<Type> Definition::type_of(int number) const {
  return types.contains(number) ? std::optional(parse_type(types.at(number))) : std::nullopt;
}

std::string Definition::change_to(const Attribute& attribute) const {
  const auto type = type_of(attribute.number);
  if (!type) return attribute.generated || attribute.has_old_default ? "was added with values" : "";
  if (is_lossy(*type, attribute.field.column.type)) return "changed its type";
  const auto spelling = spellings.find(attribute.number);
  if (spelling == spellings.end()) return attribute.spelling.empty() ? "" : "or its type was altered";
  // A new label may have been used under another name. The log's reader can tell that only of a plain enum.
  const size_t length =
      attribute.labels.empty() || attribute.generated ? std::string::npos : spelling->second.first;
  return short_hash(attribute.spelling.substr(0, length)) == spelling->second.second
             ? ""
             : "or its type was altered";
}

bool Definition::keeps_values(const TableFacts& now) const {
  return now.file == file && std::ranges::all_of(now.attributes, [&](const Attribute& one) {
           return !types.contains(one.number) || change_to(one).empty();
         });
}

std::string Definition::migration(const TableFacts& now) const {
  for (const Attribute& attribute : now.attributes) {
    if (const std::string change = change_to(attribute); !change.empty())
      return "the column " + shown(attribute.field.column.name) + " " + change;
  }
  // TRUNCATE and VACUUM FULL make a new file too, but alter no column.
  if (now.file != file && short_hash(now.versions) != versions) return "a migration rewrote its table";
  // The log names columns, so the values of one that came and went could pass for those of the next.
  const auto added =
      std::ranges::count_if(now.attributes, [&](const Attribute& one) { return one.number > last_number; });
  return added > 0 && added < now.last_number - last_number
             ? "a column was added, dropped and perhaps added again"
             : "";
}

Position::Position(const std::string& checkpoint) try {
  const Json stored = parse_checkpoint(checkpoint, 1);
  const auto parsed = parse_lsn(stored.at("position").get<std::string>());
  if (!parsed)
    throw config_error("the position " + stored.at("position").dump() + " is not an LSN such as 0/152B980");
  lsn = *parsed;
  later_loads.snapshots = stored.value("later_loads", later_loads.snapshots);
  load_collation = stored.value(collation_member, load_collation);
  stored.at("table").get_to(table);
  membership = {stored.at("membership"), stored.value("publication", "")};
  stored.at("columns").get_to(columns);
  stored.at("partitions").get_to(partitions);
  links = stored.value("links", links);
  read_from(stored);
  if (stored.contains("definition")) definition = stored.at("definition").get<Definition>();
  if (stored.contains("lineage")) lineage = stored.at("lineage").get<Lineage>();
} catch (const Json::exception&) {
  throw capture::foreign_checkpoint_error();
}

Position::Position(Lsn at, const TableFacts& facts, const Membership& published_as)
    : lsn(at), table(facts.oid) {
  for (const Attribute& attribute : facts.attributes) columns[attribute.field.column.name] = attribute.number;
  take_definition(facts, published_as);
}

void Position::take_definition(const TableFacts& facts, const Membership& published_as) {
  definition.emplace(facts);
  membership = published_as;
  partitions.clear();
  links.clear();
  for (const auto& [oid, partition] : facts.partitions) note_partition(oid, partition);
}

void Position::note_partition(uint32_t oid, const Partition& partition) {
  partitions[oid] = partition.file;
  links[oid] = partition.link;
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1},
              {"position", format_lsn(lsn)},
              {"table", table},
              {"membership", membership.id},
              {"publication", membership.revision},
              {"columns", columns},
              {"partitions", partitions},
              {"later_loads", later_loads.snapshots}};
  if (!later_loads.snapshots.empty()) stored[collation_member] = load_collation;
  if (!links.empty()) stored["links"] = links;
  write_to(stored);
  if (definition) stored["definition"] = *definition;
  if (lineage) stored["lineage"] = *lineage;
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
