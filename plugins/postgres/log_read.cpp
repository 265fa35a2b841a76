#include "plugins/postgres/log_read.hpp"

#include <thread>

namespace weir::postgres {

using std::chrono::milliseconds;

bool LogRead::may_be_restored(const Position& position) const {
  return position.lineage && !position.lineage->is_same_run(lineage_);
}

bool LogRead::admit(const Selection& wanted, uint32_t dataset, const Output& out, const ReadMemory& memory) {
  if (wanted.checkpoint.empty() && !wanted.is(WEIR_SELECTION_LOADING)) return true;
  auto facts = catalog_.find(wanted.schema_name, wanted.name);
  if (wanted.is(WEIR_SELECTION_FOLLOW) && !(facts && memory.described.contains(facts->oid) &&
                                            memory.described.at(facts->oid) == shape_of(*facts))) {
    out.changed();
    return false;
  }
  if (wanted.is(WEIR_SELECTION_LOADING)) {
    is_held_ = true;
    if (facts && slot_.hazard(*facts).empty()) published_.insert(facts->oid);
    if (wanted.checkpoint.empty()) return true;
  }
  const Position stored(wanted.checkpoint);
  const bool same_table = facts && facts->oid == stored.table;
  const Membership membership = same_table ? slot_.membership(*facts) : Membership();
  const std::string broken = facts ? stored.break_in_log(*facts, membership) : "the source's table is gone";
  if (same_table && slot_.hazard(*facts).empty()) published_.insert(facts->oid);
  if (wanted.is(WEIR_SELECTION_INACTIVE)) {
    // The log is of no use to a table that must be read from its start. One that has yet to check its lineage
    // needs all of it.
    if (broken.empty() && published_.contains(stored.table) && stored.lsn >= freed_)
      positions_.keep_from(dataset, may_be_restored(stored) ? freed_ : stored.lsn);
    return true;
  }
  if (stored.lsn < freed_) slot_.check_holds(stored.lsn);
  positions_.add_member(stored.lsn);
  TableChanges& table = tables_.emplace_back(connection_, wanted, out);
  by_oid_[stored.table].push_back(&table);
  broken.empty() ? table.start(slot_, std::move(*facts), membership) : table.give_up(broken);
  return true;
}

void LogRead::fix_end() {
  Primary& primary = slot_.primary();
  end_ = primary.flush_log();
  primary.await_replay(end_);
  lineage_ = Lineage::of(primary.connection());
}

// A crash sets the slot back too, so only its transactions tell that from a restore.
void LogRead::check_lineages(bool has_followed) {
  // A machine that is rolled back with its memory shows no restart, but its slot is behind every table. No
  // connection outlives that.
  const bool slot_is_behind = !has_followed && freed_ < positions_.least_needed();
  std::vector<Replay> replays;
  const auto replay_from = [&](Lsn start) {
    replays.clear();
    for (TableChanges& table : tables_) {
      const Position& position = table.position();
      if (may_be_restored(position) || (position.lineage && slot_is_behind))
        replays.emplace_back(*position.lineage, position.lsn, start);
    }
  };
  replay_from(freed_);
  Lsn reached = freed_;
  const auto needs_more = [&](const Replay& replay) { return replay.needs_more(reached); };
  if (std::ranges::none_of(replays, needs_more)) return;
  connection_.context().verbose(
      "the server may have been restored, so its log is checked against the positions");
  {
    LogStream stream(address_, connection_.context(), slot_, freed_,
                     {.shows_marks = true, .uses_copy = is_beside_});
    // The slot's own reader may have moved it before it was copied.
    if (is_beside_) replay_from(slot_.confirmed().value_or(freed_));
    while (reached < end_ && std::ranges::any_of(replays, needs_more)) {
      const message::Any message = stream.next();
      if (const auto* keepalive = std::get_if<message::Keepalive>(&message)) {
        reached = std::max(reached, keepalive->sent);
      } else if (const auto* begin = std::get_if<message::Begin>(&message)) {
        for (Replay& replay : replays) replay.take(*begin);
        reached = std::max(reached, begin->commit);
      }
    }
  }
  for (const Replay& replay : replays) replay.finish();
  if (!is_beside_) slot_.wait_until_free();
}

void LogRead::run(const Read& read, const Output& out, ReadMemory& memory) {
  // One that is published from here on is being loaded by another object.
  const auto in_publication = slot_.own_tables();
  is_beside_ = read.dataset().is(WEIR_SELECTION_BESIDE);
  if (!is_beside_) slot_.wait_until_free();
  freed_ = slot_.confirmed().value_or(UINT64_MAX);
  const int64_t as_of = now_micros();
  std::optional<CatalogWatch> watch;
  const auto any_is = [&](uint32_t flags) {
    return std::ranges::any_of(read.datasets, [&](const Selection& one) { return one.is(flags); });
  };
  if (any_is(WEIR_SELECTION_FOLLOW | WEIR_SELECTION_BACKFILL))
    watch.emplace(connection_, slot_.publication(), read);
  // The end is fixed first, so that the catalog shows every migration that came before it.
  fix_end();
  bool is_as_described = true;
  for (uint32_t i = 0; i < read.datasets.size(); ++i)
    is_as_described = admit(read.datasets[i], i, out.to_dataset(i), memory) && is_as_described;
  if (!is_as_described) return;
  check_lineages(memory.has_followed);
  memory.has_followed = memory.has_followed || any_is(WEIR_SELECTION_FOLLOW);
  const auto partitioned =
      std::max<int64_t>(1, std::ranges::count_if(tables_, &TableChanges::is_partitioned));
  bool has_looked = false;
  for (TableChanges& table : tables_)
    has_looked = table.look_at_rows(connection_.context().own_memory_bytes() / 2 / partitioned) || has_looked;
  if (has_looked) fix_end();

  reached_ = positions_.of_last_member();
  stream_.emplace(address_, connection_.context(), slot_, reached_,
                  LogStream::Options{.uses_copy = is_beside_});
  // The slot is ours only from here on, and a rival may have moved it.
  slot_.check_holds(reached_);
  if (!is_beside_) {
    for (const auto& [oid, name] : in_publication) {
      if (!published_.contains(oid)) slot_.withdraw({.oid = oid, .sql_name = name});
    }
    slot_.guard_publication();
  }
  free_log();
  read_to_end(out);

  for (TableChanges& table : tables_)
    table.settle(catalog_.find(table.wanted().schema_name, table.wanted().name));
  as_of_ = as_of;
  if (any_is(WEIR_SELECTION_BACKFILL)) backfill(watch.value(), out);
  for (TableChanges& table : tables_) table.finish();
  const bool follows = any_is(WEIR_SELECTION_FOLLOW) && !any_is(WEIR_SELECTION_COUNTED) &&
                       std::ranges::none_of(tables_, &TableChanges::is_stale);
  checkpoint_all(out, follows ? WEIR_CHECKPOINT_CURRENT : 0U);
  if (follows) {
    if (beyond_end_) take(*beyond_end_);
    follow(watch.value(), out);
  }
  over_ = true;
  free_log();
}

void LogRead::read_to_end(const Output& out) {
  constexpr milliseconds between_checkpoints(250);
  while (transaction_ || reached_ < end_) {
    const message::Any message =
        beyond_end_ ? message::Any(*std::exchange(beyond_end_, std::nullopt)) : stream_->next();
    if (const auto* begin = std::get_if<message::Begin>(&message);
        begin != nullptr && begin->commit >= end_) {
      reached_ = std::max(reached_, begin->commit);
      beyond_end_ = *begin;
      return;
    }
    take(message);
    if (std::holds_alternative<message::Commit>(message) &&
        Clock::now() - last_checkpoint_ >= between_checkpoints)
      checkpoint(out);
  }
}

std::span<TableChanges* const> LogRead::readers_of(uint32_t table) const {
  const auto found = by_oid_.find(table);
  return found != by_oid_.end() ? std::span(found->second) : std::span<TableChanges* const>();
}

void LogRead::take(const message::Any& message) {
  const auto next_moment = [&]() -> const Moment& {
    if (!transaction_) Wire::malformed();
    last_relation_ = 0;
    ++transaction_->number;
    return *transaction_;
  };
  if (const auto* change = std::get_if<message::Change>(&message)) {
    const Moment& moment = next_moment();
    for (TableChanges* table : readers_of(change->table)) {
      const bool had_given_up = table->has_given_up();
      table->add(*change, moment);
      has_given_up_ = has_given_up_ || table->has_given_up() != had_given_up;
      touch(*table);
    }
    held_bytes_ += stream_->last_size();
    if (held_bytes_ < batch_bytes) return;
    for (TableChanges* table : touched_) table->flush();
    held_bytes_ = 0;
  } else if (const auto* begin = std::get_if<message::Begin>(&message)) {
    transaction_ = last_transaction_ = {begin->commit, 0, begin->time, begin->id};
    lineage_.witness = begin->commit;
  } else if (const auto* commit = std::get_if<message::Commit>(&message)) {
    transaction_.reset();
    reached_ = std::max(reached_, commit->end);
    as_of_ = std::max(as_of_, commit->time);
    lineage_.clock = std::max(lineage_.clock, commit->time);
  } else if (const auto* keepalive = std::get_if<message::Keepalive>(&message)) {
    if (!transaction_) reached_ = std::max(reached_, keepalive->sent);
  } else if (const auto* truncate = std::get_if<message::Truncate>(&message)) {
    const Moment& moment = next_moment();
    for (const uint32_t oid : truncate->tables) {
      for (TableChanges* table : readers_of(oid)) {
        table->truncate(moment);
        has_given_up_ = has_given_up_ || table->has_given_up();
        touch(*table);
      }
    }
  } else if (const auto* relation = std::get_if<message::Relation>(&message)) {
    take_relation(*relation);
  }
}

// A partition's changes come as those of its table, but before the first the server describes them both.
void LogRead::take_relation(const message::Relation& relation) {
  const auto previous = readers_of(std::exchange(last_relation_, relation.table));
  if (!by_oid_.contains(relation.table)) {
    for (TableChanges* table : previous) {
      if (table->is_partitioned()) table->set_partition(relation.table);
    }
    return;
  }
  std::vector<Field> fields;
  fields.reserve(relation.columns.size());
  for (const auto& column : relation.columns)
    fields.push_back(catalog_.field(column.name, column.type, column.modifier));
  for (TableChanges* table : readers_of(relation.table)) table->set_relation(relation, fields);
}

void LogRead::touch(TableChanges& table) {
  if (!std::exchange(table.is_touched, true)) touched_.push_back(&table);
}

void LogRead::checkpoint(const Output& out, uint32_t flags) {
  constexpr Lsn segment_bytes = 16U << 20U;
  positions_.take_turns(reached_ > positions_.of_last_member() + segment_bytes, [&](size_t member) {
    if (tables_[member].position().lsn < reached_) touch(tables_[member]);
  });
  lineage_.clock = std::max(lineage_.clock, stream_->sent_at());
  for (TableChanges* table : std::exchange(touched_, {})) {
    table->is_touched = false;
    table->checkpoint(reached_, lineage_);
  }
  held_bytes_ = 0;
  last_checkpoint_ = Clock::now();
  out.to_dataset(WEIR_ALL_DATASETS).checkpoint("", as_of_, flags);
}

void LogRead::checkpoint_all(const Output& out, uint32_t flags) {
  for (TableChanges& table : tables_) touch(table);
  checkpoint(out, flags);
}

void LogRead::committed(uint32_t dataset, const std::string& checkpoint) {
  const Position position(checkpoint);
  if (dataset >= tables_.size())
    return positions_.keep_from(dataset, position.outdated.empty() ? position.lsn : UINT64_MAX);
  positions_.note_committed(dataset, position.lsn);
  is_held_ = false;
  free_log();
}

bool LogRead::is_settled() const { return over_ && positions_.of_last_member() >= reached_; }

void LogRead::free_log() {
  if (is_beside_ || is_held_) return;
  if (positions_.least_needed() > freed_) {
    freed_ = positions_.least_needed();
    stream_->confirm(freed_);
  }
  // The connection is about to close, and the server might not read what is sent just before.
  const auto deadline = Clock::now() + std::chrono::seconds(5);
  while (over_ && slot_.confirmed().value_or(freed_) < freed_ && Clock::now() < deadline)
    std::this_thread::sleep_for(milliseconds(2));
}

}  // namespace weir::postgres
