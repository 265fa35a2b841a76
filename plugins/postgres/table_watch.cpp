#include "plugins/postgres/table_watch.hpp"

#include <format>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir::postgres {
namespace {

constexpr const char* key_separator = "\x1f";

std::string migration_since(Slot& slot, const Position& position, const TableFacts& table) {
  if (position.definition) return position.definition->migration(table);
  if (std::ranges::any_of(table.attributes, &Attribute::generated))
    return "its generated columns were left out";
  return slot.may_hold_migration(table) ? "its table was altered at the source" : "";
}

}  // namespace

std::string unlogged_change(Slot& slot, const Position& position, const TableFacts& table,
                            const Membership& membership, const Selection& wanted) {
  if (!position.membership.revision.empty() && position.membership.revision != membership.revision)
    return "the publication may have left out some of its changes";
  const std::string migration =
      wanted.is(WEIR_SELECTION_APPENDS) ? "" : migration_since(slot, position, table);
  return migration.empty() ? position.lost_partition(table) : migration;
}

AttachedRows::AttachedRows(Connection& connection, const TableFacts& table,
                           const std::vector<uint32_t>& partitions, const std::vector<std::string>& key,
                           int64_t most_bytes) {
  // By way of the parent, which is all that the role may be allowed to read.
  const std::string inside = join(partitions, " OR ", [&](uint32_t oid) {
    return connection.value("SELECT coalesce(pg_get_partition_constraintdef($1), 'true')",
                            {std::to_string(oid)});
  });
  const auto most = static_cast<size_t>(most_bytes) / sizeof(uint64_t);
  const std::vector<Field> fields{{{"key", Kind::text}, Form::text}};
  RowWriter writer(columns_of(fields), connection.context(), Output([&](const Event& event) {
                     for (size_t row = 0; row < event.batch.rows; ++row)
                       hashes_.push_back(hash_text(event.batch[0].bytes(row))[0]);
                   }));
  copy_out(connection, fields,
           std::format("(SELECT concat_ws({}, {}) AS key FROM {} WHERE {} LIMIT {}) AS keys",
                       literal(key_separator), join(key, ", ", identifier), table.sql_name, inside, most),
           writer);
  too_many_ = hashes_.size() == most;
  std::ranges::sort(hashes_);
  noted_.resize(hashes_.size());
}

void AttachedRows::note(const std::vector<std::string_view>& key, bool is_brought) {
  const uint64_t hash =
      hash_text(join(key, key_separator, [](std::string_view part) { return std::string(part); }))[0];
  const auto found = std::ranges::lower_bound(hashes_, hash);
  if (found != hashes_.end() && *found == hash)
    noted_[static_cast<size_t>(found - hashes_.begin())] = is_brought;
}

TableWatch::TableWatch(Slot& slot, Position& position, TableFacts table, const Membership& membership,
                       const Selection& wanted)
    : position_(position),
      table_(std::move(table)),
      membership_(membership),
      is_counted_(wanted.is(WEIR_SELECTION_COUNTED)),
      is_as_defined_(position.definition && position.definition->migration(table_).empty()),
      change_(unlogged_change(slot, position, table_, membership, wanted)) {
  // Otherwise the position goes on showing the difference, should this read be cut short.
  if (change_.empty()) {
    position.definition.emplace(table_);
    position.membership = membership;
  }
  for (const auto& [oid, partition] : table_.partitions) {
    if (!position.partitions.contains(oid)) {
      attached_.push_back(oid);
    } else if (change_.empty()) {
      position.note_partition(oid, partition);
    }
  }
}

bool TableWatch::look_at_rows(Connection& connection, const std::vector<std::string>& key,
                              int64_t most_bytes) {
  if (!attached_.empty()) attached_rows_.emplace(connection, table_, attached_, key, most_bytes);
  if (is_counted_ && change_.empty() && position_.later_loads.snapshots.empty()) {
    const auto row =
        connection.row("SELECT count(*), pg_current_snapshot(), pg_is_in_recovery() FROM " + table_.sql_name);
    rows_ = parse_number<int64_t>(row[0]);
    counted_.emplace(row[1], row[2] == "t");
  }
  return attached_rows_ || rows_;
}

void TableWatch::note_partition(uint32_t oid) {
  is_attached_in_log_ = is_attached_in_log_ || std::ranges::count(attached_, oid) > 0;
  position_.partitions.try_emplace(oid, 0);
}

void TableWatch::count(char operation, uint32_t transaction) {
  if (!rows_ || operation == 'U') return;
  if (!counted_->saw(transaction)) *rows_ += operation == 'I' ? 1 : -1;
  if (!counted_->knows(transaction)) rows_.reset();
}

std::string TableWatch::finish() {
  if (!change_.empty()) return change_;
  if (attached_rows_ && !attached_rows_->are_all_noted()) return "a partition was attached with rows in it";
  attached_rows_.reset();
  for (const uint32_t oid : attached_) {
    // A table's first file has its id. With another, the rows that the log brought may be gone again.
    const Partition& partition = table_.partitions.at(oid);
    if (partition.file == oid || !position_.partitions.contains(oid))
      position_.note_partition(oid, partition);
  }
  return position_.lost_partition(table_);
}

bool TableWatch::keeps_keys() const {
  return position_.definition && position_.definition->keeps_values(table_) &&
         position_.membership.revision == membership_.revision && position_.lost_partition(table_).empty();
}

void TableWatch::accept_table() {
  position_.take_definition(table_, membership_);
  attached_rows_.reset();
  is_as_defined_ = true;
}

}  // namespace weir::postgres
