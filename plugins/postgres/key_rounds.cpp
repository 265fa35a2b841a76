#include "plugins/postgres/key_rounds.hpp"

#include <format>

namespace weir::postgres {

std::unique_ptr<KeyRounds> KeyRounds::plan(Connection& connection, const TableFacts& table,
                                           const Selection& wanted, uint32_t parts) {
  const LoadRanges ranges(wanted);
  if (!ranges.is_wanted()) return nullptr;
  const Schema key = columns_of(table.fields()).key();
  const Attribute* first = first_key_column(table);
  bool suits = first != nullptr && first->field.form != Form::printed;
  if (suits && wanted.is(WEIR_SELECTION_FIRST)) {
    // The log's reader must be able to tell which range a changed row is in.
    suits = wanted.wants(key.front()) && (wanted.key.empty() || wanted.key.front() == key.front().name);
  }
  if (!suits && ranges.after()) throw LoadRanges::changed_key_error();
  if (!suits) return nullptr;

  Collation collation =
      parse_checkpoint(wanted.checkpoint, 1).value(collation_member, collation_of(connection, *first));
  auto rounds = std::make_unique<KeyRounds>(connection, table.sql_name, identifier(key.front().name),
                                            std::move(collation), ranges, parts);
  rounds->find_bounds();
  if (ranges.after()) return rounds;
  if (rounds->bounds_.size() <= parts || (!ranges.is_asked_for() && rounds->is_scattered(key.front())))
    return nullptr;
  return rounds;
}

KeyRounds::KeyRounds(Connection& connection, std::string relation, const std::string& key,
                     Collation collation, LoadRanges ranges, uint32_t parts)
    : connection_(connection),
      relation_(std::move(relation)),
      collation_(std::move(collation)),
      key_(collated(key, collation_)),
      ranges_(std::move(ranges)),
      parts_(parts),
      meeting_(parts) {}

// Then each range would read most of the table's pages from the disk again.
bool KeyRounds::is_scattered(const Column& key) const {
  return connection_.value(R"(
      SELECT sum(pg_relation_size(c.oid)) > pg_size_bytes(current_setting('effective_cache_size'))
         AND coalesce(avg(abs(s.correlation)), 0) < 0.8
      FROM (SELECT $1::regclass UNION SELECT relid FROM pg_partition_tree($1::regclass)) AS tables(id)
      JOIN pg_class c ON c.oid = id AND c.relkind = 'r' JOIN pg_namespace n ON n.oid = c.relnamespace
      LEFT JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, $2::name))",
                           {relation_, key.name}) == "t";
}

std::string KeyRounds::above(const std::optional<std::string>& bound) const {
  return bound ? key_ + " > " + literal(*bound) : "true";
}

void KeyRounds::find_bounds() {
  bounds_ = {ranges_.after()};
  while (bounds_.size() <= parts_) {
    const auto found =
        connection_.rows(std::format("SELECT {0} FROM {1} WHERE {2} ORDER BY 1 OFFSET {3} LIMIT 1", key_,
                                     relation_, above(bounds_.back()), (ranges_.next_rows() - 1) / parts_));
    if (found.empty()) return;
    bounds_.emplace_back(found[0][0]);
  }
}

bool KeyRounds::run(uint32_t part, const std::function<void(const std::string&)>& read, const Output& out,
                    Json checkpoint, Deadline deadline) {
  if (!collation_.empty()) checkpoint[collation_member] = collation_;
  while (true) {
    const bool is_last = bounds_.size() <= parts_;
    if (part < bounds_.size()) {
      const bool is_bounded = part + 1 < bounds_.size();
      read(above(bounds_[part]) + (is_bounded ? " AND " + key_ + " <= " + literal(*bounds_[part + 1]) : ""));
    }
    if (is_last) return true;
    meeting_.arrive_and_wait();
    if (part == 0 && !failed_) {
      pauses_ = Deadline::clock::now() >= deadline;
      ranges_.end_range(*bounds_.back(), ranges_.next_rows(), out, checkpoint,
                        pauses_ ? WEIR_CHECKPOINT_STALE : 0U);
      if (!pauses_) find_bounds();
    }
    meeting_.arrive_and_wait();
    // The part that failed says why.
    if (failed_ || pauses_) return false;
  }
}

void KeyRounds::leave(bool has_failed) {
  if (has_failed) failed_ = true;
  meeting_.arrive_and_drop();
}

}  // namespace weir::postgres
