#include "plugins/mysql/log_read.hpp"

#include "plugins/mysql/right_of_way.hpp"
#include "plugins/mysql/snapshots.hpp"

namespace weir::mysql {

void LogRead::run(const Read& read, const Described& described) {
  const int64_t as_of = now_micros();
  clock_offset_ = binlog_.clock() - as_of;
  const LogExtent extent = binlog_.extent();
  in_catalog_ = extent.known;
  Cascades cascades(server_.catalog);
  bool is_as_described = true;
  // Nothing keeps the log for a reader, so the inactive members are no matter.
  for (uint32_t i = 0; i < read.datasets.size() && !read.datasets[i].is(WEIR_SELECTION_INACTIVE); ++i) {
    TableChanges& table = tables_.emplace_back(server_, read.datasets[i], out_.to_dataset(i));
    is_as_described = admit(table, described, extent, cascades) && is_as_described;
  }
  if (!is_as_described) return;
  const bool reads = std::ranges::any_of(tables_, &TableChanges::is_reading);
  if (reads) {
    count_rows();
    start_stream();
    read_to(binlog_.end());
    as_of_ = as_of;
  }
  for (TableChanges& table : tables_) table.settle();
  backfill();
  for (TableChanges& table : tables_) table.finish();
  const auto may_follow = [](const TableChanges& one) {
    return one.wanted().is(WEIR_SELECTION_FOLLOW) && !one.wanted().is(WEIR_SELECTION_COUNTED) &&
           !one.is_stale();
  };
  is_following_ = reads && std::ranges::all_of(tables_, may_follow);
  checkpoint_all(is_following_ ? WEIR_CHECKPOINT_CURRENT : 0U);
  if (is_following_) follow();
}

bool LogRead::admit(TableChanges& table, const Described& described, const LogExtent& extent,
                    Cascades& cascades) {
  const TableName name{table.wanted().schema_name, table.wanted().name};
  auto facts = server_.catalog.find(name);
  if (table.wanted().is(WEIR_SELECTION_FOLLOW) &&
      !(facts && facts->obstacle.empty() && described.contains(name) &&
        described.at(name) == facts->attributes)) {
    table.out().changed();
    return false;
  }
  turns_.add_member(0);
  if (const std::string gap = extent.gap(name.database); !gap.empty()) {
    table.fail(gap);
    return true;
  }
  bool can_go_on = facts && facts->obstacle.empty();
  try {
    extent.check_holds(table.position().gtids);
  } catch (const Error& error) {
    if (error.status() != WEIR_CONFIG) throw;
    can_go_on = false;
  }
  if (!can_go_on) {
    // The host describes it again, and so learns why.
    table.pause({}, {});
    return true;
  }
  for (auto& [ancestor, causes] : cascades.into(*facts).causes) {
    readers_[binlog_.folded(ancestor)].children.emplace_back(&table, std::move(causes));
    ancestors_.emplace(&table, binlog_.folded(ancestor));
  }
  readers_[table.name()].own.push_back(&table);
  if (const auto& witness = table.position().witness) witnessed_.emplace(witness->gtid, &table);
  table.start(std::move(*facts));
  return true;
}

// A table that is too busy for a snapshot is counted another time.
void LogRead::count_rows() {
  Connection& connection = server_.connection;
  Snapshots snapshots(connection, &binlog_);
  for (TableChanges& table : tables_) {
    if (!table.wanted().is(WEIR_SELECTION_COUNTED) || !table.is_reading() ||
        !table.position().later_loads.snapshots.empty())
      continue;
    const TableName& name = table.layout().table().name;
    auto snapshot = snapshots.try_to_open({&connection}, {name});
    if (!snapshot) continue;
    const RightOfWay guard({&connection}, name);
    const std::string rows = connection.value("SELECT COUNT(*) FROM " + name.sql());
    connection.rows("COMMIT");
    table.set_count(parse_number<int64_t>(rows).value(), std::move(snapshot->gtids));
  }
}

void LogRead::start_stream() {
  bool is_first = true;
  for (TableChanges& table : tables_) {
    if (!table.is_reading()) continue;
    if (std::exchange(is_first, false)) in_all_ = table.position().gtids;
    in_all_.keep_only(table.position().gtids);
  }
  // The other tables' witnesses come in any case.
  const auto last = std::ranges::find_if(witnessed_, [&](const auto& one) {
    return one.second->position().gtids == in_all_ && in_all_.last_of(one.first.source) == one.first;
  });
  start(in_all_, last != witnessed_.end() ? std::optional(last->first) : std::nullopt);
}

void LogRead::read_to(const LogEnd& end) {
  constexpr std::chrono::milliseconds between_checkpoints(250);
  while (!has_reached(end)) {
    if (!is_in_transaction() && Clock::now() - last_checkpoint_ >= between_checkpoints) checkpoint();
    take_next_event();
  }
}

bool LogRead::needs_current() {
  const TransactionStart& transaction = current();
  for (auto [one, last] = witnessed_.equal_range(transaction.gtid); one != last; ++one) {
    const auto& witness = one->second->position().witness;
    if (!witness || witness->gtid != transaction.gtid || transaction.time <= witness->time) continue;
    one->second->fail(capture::went_back_error("the server's log is no longer the one that was read").what());
    touch(*one->second);
  }
  if (in_all_.contains(transaction.gtid)) return false;
  // MariaDB gives whole seconds, of when the last statement began, and a session can set any.
  const int64_t time = std::min(transaction.time, now_micros() + clock_offset_ + micros_per_second);
  commit_.gtid = transaction.gtid;
  commit_.is_in_catalog = in_catalog_.contains(transaction.gtid);
  commit_.place = std::max(commit_.place, reached().size()) + 1;
  commit_.time = std::max(time, commit_.time + 1);
  return true;
}

void LogRead::take_rows(const std::shared_ptr<const TableMap>& table, const LogEvent& rows) {
  const Readers& readers = readers_.at(binlog_.folded(table->name));
  for (TableChanges* reader : readers.own) {
    if (!reader->takes(commit_.gtid)) continue;
    reader->add(table, rows, commit_);
    touch(*reader);
  }
  for (const auto& [child, causes] : readers.children) {
    if (binlog_.logs_cascades(current()) || !child->position().unlogged.empty() ||
        !child->takes(commit_.gtid) || !causes.are_among(*table, rows))
      continue;
    child->note_unlogged("a change of " + table->name.full_name() + " may have cascaded to it");
    touch(*child);
  }
  held_bytes_ += rows.type >= EventType::compressed_insert_v1 ? rows.body.size() * 8 : rows.body.size();
  if (held_bytes_ < batch_bytes / 4) return;
  for (TableChanges* reader : touched_) reader->flush();
  held_bytes_ = 0;
}

void LogRead::take_alterations(std::span<Alteration> alterations) {
  for (Alteration& one : alterations) one = binlog_.folded(std::move(one));
  for (TableChanges& table : tables_) {
    const auto outdates_catalog = [&](const Alteration& one) {
      return (one.kind == Alteration::Kind::altered || one.kind == Alteration::Kind::replaced) &&
             (one.concerns(table.name()) || is_ancestor(one, table));
    };
    if (!table.takes(commit_.gtid)) continue;
    if (!commit_.is_in_catalog && std::ranges::any_of(alterations, outdates_catalog)) {
      leave_to_next_read(table);
      continue;
    }
    for (const Alteration& one : alterations) {
      if (table.is_reading()) take_alteration(one, table);
    }
  }
}

bool LogRead::is_ancestor(const Alteration& alteration, const TableChanges& table) const {
  const auto [first, last] = ancestors_.equal_range(&table);
  return std::any_of(first, last, [&](const auto& one) { return alteration.concerns(one.second); });
}

void LogRead::take_alteration(const Alteration& alteration, TableChanges& table) {
  using enum Alteration::Kind;
  // Cascades are looked for by the names and keys that there are now.
  const auto is_renamed = [](const ColumnChange& one) {
    return !one.name.empty() && one.name != one.new_name;
  };
  if (is_ancestor(alteration, table) && alteration.kind != truncated &&
      (alteration.kind != altered || alteration.may_drop_foreign_key ||
       std::ranges::any_of(alteration.columns, is_renamed))) {
    table.note_unlogged("a change of a table that it refers to may have cascaded to it");
    touch(table);
  }
  if (!alteration.concerns(table.name()) && !alteration.table.is_shadow_of(table.name())) return;
  table.alter(alteration, commit_);
  touch(table);
}

void LogRead::leave_to_next_read(TableChanges& table) {
  if (is_following_) {
    table.out().changed();
    has_changed_ = true;
  }
  table.pause(reached(), witness());
  touch(table);
}

void LogRead::note_gap(const std::string& reason) {
  for (TableChanges& table : tables_) {
    if (is_in_transaction() && !table.takes(current().gtid)) continue;
    table.note_unlogged(reason);
    touch(table);
  }
}

void LogRead::touch(TableChanges& table) {
  if (!std::exchange(table.is_touched, true)) touched_.push_back(&table);
}

void LogRead::checkpoint(uint32_t flags) {
  // A quiet table must move on too, or the log at its position would be purged.
  turns_.take_turns(false, [&](size_t member) {
    if (!tables_[member].position().gtids.contains(reached())) touch(tables_[member]);
  });
  for (TableChanges* table : std::exchange(touched_, {})) {
    table->is_touched = false;
    table->checkpoint(reached(), witness());
  }
  held_bytes_ = 0;
  last_checkpoint_ = Clock::now();
  as_of_ = std::max(as_of_, std::min(commit_.time, now_micros()));
  out_.to_dataset(WEIR_ALL_DATASETS).checkpoint("", as_of_, flags);
}

void LogRead::checkpoint_all(uint32_t flags) {
  for (TableChanges& table : tables_) touch(table);
  checkpoint(flags);
}

}  // namespace weir::mysql
