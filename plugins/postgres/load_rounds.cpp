#include "plugins/postgres/load_rounds.hpp"

#include <format>

namespace weir::postgres {
namespace {

// Then each range would read most of the table's pages from the disk again.
bool is_scattered(Connection& connection, const TableFacts& table, const Column& key) {
  return connection.value(R"(
      SELECT sum(pg_relation_size(c.oid)) > pg_size_bytes(current_setting('effective_cache_size'))
         AND coalesce(avg(abs(s.correlation)), 0) < 0.8
      FROM (SELECT $1::regclass UNION SELECT relid FROM pg_partition_tree($1::regclass)) AS tables(id)
      JOIN pg_class c ON c.oid = id AND c.relkind = 'r' JOIN pg_namespace n ON n.oid = c.relnamespace
      LEFT JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, $2::name))",
                          {table.sql_name, key.name}) == "t";
}

}  // namespace

std::unique_ptr<LoadRounds> LoadRounds::plan(Connection& connection, const TableFacts& table,
                                             const Selection& wanted, uint32_t parts) {
  const LoadRanges ranges(wanted);
  if (!ranges.is_wanted()) return nullptr;
  const Schema key = columns_of(table.fields()).key();
  const Attribute* first = first_key_column(table);
  if (!ranges.can_go_by(first != nullptr && first->field.form != Form::printed ? &key.front() : nullptr,
                        wanted))
    return nullptr;

  Collation collation =
      parse_checkpoint(wanted.checkpoint, 1).value(collation_member, collation_of(connection, *first));
  auto planned = std::make_unique<LoadRounds>(connection, table.sql_name, identifier(key.front().name),
                                              std::move(collation), ranges, parts);
  if (ranges.after()) return planned;
  if (planned->rounds_.is_last() || (!ranges.is_asked_for() && is_scattered(connection, table, key.front())))
    return nullptr;
  return planned;
}

LoadRounds::LoadRounds(Connection& connection, const std::string& relation, const std::string& key,
                       Collation collation, LoadRanges ranges, uint32_t parts)
    : collation_(std::move(collation)),
      key_(collated(key, collation_)),
      rounds_(std::move(ranges), parts,
              [this, &connection, relation](const KeyRounds::Bound& after, int64_t rows) {
                const auto found =
                    connection.rows(std::format("SELECT {0} FROM {1} WHERE {2} ORDER BY 1 OFFSET {3} LIMIT 1",
                                                key_, relation, above(after), rows - 1));
                return found.empty() ? KeyRounds::Bound() : found[0][0];
              }) {}

std::string LoadRounds::above(const KeyRounds::Bound& bound) const {
  return bound ? key_ + " > " + literal(*bound) : "true";
}

bool LoadRounds::run(uint32_t part, const std::function<void(const std::string&)>& read, const Output& out,
                     Json checkpoint, KeyRounds::Deadline deadline) {
  if (!collation_.empty()) checkpoint[collation_member] = collation_;
  const auto read_between = [&](const KeyRounds::Bound& after, const KeyRounds::Bound& last) {
    read(above(after) + (last ? " AND " + key_ + " <= " + literal(*last) : ""));
  };
  return rounds_.run(part, read_between, out, checkpoint, deadline);
}

}  // namespace weir::postgres
