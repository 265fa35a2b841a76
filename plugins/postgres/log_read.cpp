#include "plugins/postgres/log_read.hpp"

#include <format>
#include <thread>

namespace weir::postgres {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

LogStream::LogStream(const Address& address, const Context& context, const Slot& slot, Lsn from,
                     bool shows_marks)
    : connection_(address, context, Connection::Purpose::replication) {
  // Version 13 lacks the option, but sends empty transactions.
  connection_.start_copy(
      std::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}{})",
                  identifier(slot.name()), format_lsn(from), literal(identifier(slot.publication())),
                  shows_marks && connection_.server_version() >= 140'000 ? ", messages 'true'" : ""));
}

message::Any LogStream::next() {
  received_ = connection_.receive_asking([&] { report(true); });
  return parser_.parse(received_.bytes);
}

void LogStream::confirm(Lsn place) {
  confirmed_ = place;
  report(false);
}

void LogStream::report(bool wants_reply) {
  connection_.send(status_update(confirmed_, wants_reply));
  connection_.flush();
}

bool LogRead::may_be_restored(const Position& position) const {
  return position.lineage && !position.lineage->is_same_run(lineage_);
}

void LogRead::admit(const Selection& wanted, const Output& out) {
  if (wanted.checkpoint.empty()) return;
  const Position stored(wanted.checkpoint);
  auto facts = catalog_.find(wanted.schema_name, wanted.name);
  const bool same_table = facts && facts->oid == stored.table;
  const Membership membership = same_table ? slot_.membership(*facts) : Membership();
  const std::string broken = facts ? stored.break_in_log(*facts, membership) : "the source's table is gone";
  if (same_table && slot_.hazard(*facts).empty()) published_.insert(facts->oid);
  if (wanted.is(WEIR_SELECTION_INACTIVE)) {
    // The log is of no use to a table that must be read from its start. One that has yet to check its lineage
    // needs all of it.
    if (broken.empty() && published_.contains(stored.table) && stored.lsn >= freed_)
      committed_.push_back(may_be_restored(stored) ? freed_ : stored.lsn);
    return;
  }
  if (stored.lsn < freed_) slot_.check_holds(stored.lsn);
  committed_.push_back(stored.lsn);
  TableChanges& table = tables_.emplace_back(connection_, wanted, out);
  by_oid_[stored.table].push_back(&table);
  broken.empty() ? table.start(slot_, std::move(*facts), membership) : table.give_up(broken);
}

// The server sends only what is on its disk. If anything is not, a commit of our own puts it there.
void LogRead::fix_end() {
  const auto flushed = parse_lsn(connection_.value(
      "SELECT lsn FROM pg_current_wal_flush_lsn() AS lsn WHERE lsn = pg_current_wal_insert_lsn()"));
  end_ = flushed ? *flushed : mark_log(connection_);
  lineage_ = Lineage::of(connection_);
}

// A crash sets the slot back too, so only its transactions tell that from a restore.
void LogRead::check_lineages() {
  // A machine that is rolled back with its memory shows no restart, but its slot is behind every table.
  const bool slot_is_behind = freed_ < least_needed();
  std::vector<Replay> replays;
  for (TableChanges& table : tables_) {
    const Position& position = table.position();
    if (may_be_restored(position) || (position.lineage && slot_is_behind))
      replays.emplace_back(*position.lineage, position.lsn, freed_);
  }
  Lsn reached = freed_;
  const auto needs_more = [&](const Replay& replay) { return replay.needs_more(reached); };
  if (std::ranges::none_of(replays, needs_more)) return;
  connection_.context().verbose(
      "the server may have been restored, so its log is checked against the positions");
  {
    LogStream stream(address_, connection_.context(), slot_, freed_, true);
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
  slot_.wait_until_free();
}

void LogRead::run(const Read& read, const Output& out) {
  slot_.wait_until_free();
  freed_ = slot_.confirmed().value_or(UINT64_MAX);
  const int64_t as_of = now_micros();
  // The end is fixed first, so that the catalog shows every migration that came before it.
  fix_end();
  for (uint32_t i = 0; i < read.datasets.size(); ++i) admit(read.datasets[i], out.to_dataset(i));
  check_lineages();
  const auto partitioned =
      std::max<int64_t>(1, std::ranges::count_if(tables_, &TableChanges::is_partitioned));
  bool has_looked = false;
  for (TableChanges& table : tables_)
    has_looked = table.look_at_rows(connection_.context().own_memory_bytes() / 2 / partitioned) || has_looked;
  if (has_looked) fix_end();

  reached_ = std::ranges::min(std::span(committed_).first(tables_.size()));
  stream_.emplace(address_, connection_.context(), slot_, reached_, false);
  // The slot is ours only from here on, and a rival may have moved it.
  slot_.check_holds(reached_);
  slot_.withdraw_all_but(published_);
  slot_.guard_publication();
  free_log();
  stream(out);

  auto wanted = read.datasets.begin();
  for (TableChanges& table : tables_) {
    table.finish(catalog_.find(wanted->schema_name, wanted->name));
    ++wanted;
  }
  checkpoint(out, as_of);
  over_ = true;
  free_log();
}

void LogRead::stream(const Output& out) {
  constexpr milliseconds between_checkpoints(250);
  auto last_checkpoint = Clock::now();
  size_t held_bytes = 0;
  while (transaction_ || reached_ < end_) {
    const message::Any message = stream_->next();
    if (const auto* begin = std::get_if<message::Begin>(&message);
        begin != nullptr && begin->commit >= end_) {
      reached_ = std::max(reached_, begin->commit);
      return;
    }
    take(message);
    held_bytes += stream_->last_size();
    if (held_bytes >= batch_bytes) {
      for (TableChanges& table : tables_) table.flush();
      held_bytes = 0;
    }
    if (std::holds_alternative<message::Commit>(message) &&
        Clock::now() - last_checkpoint >= between_checkpoints) {
      checkpoint(out, last_commit_time_);
      last_checkpoint = Clock::now();
    }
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
    for (TableChanges* table : readers_of(change->table)) table->add(*change, moment);
  } else if (const auto* begin = std::get_if<message::Begin>(&message)) {
    transaction_ = {begin->commit, 0, begin->time, begin->id};
    lineage_.witness = begin->commit;
  } else if (const auto* commit = std::get_if<message::Commit>(&message)) {
    transaction_.reset();
    reached_ = std::max(reached_, commit->end);
    last_commit_time_ = commit->time;
  } else if (const auto* keepalive = std::get_if<message::Keepalive>(&message)) {
    if (!transaction_) reached_ = std::max(reached_, keepalive->sent);
  } else if (const auto* truncate = std::get_if<message::Truncate>(&message)) {
    const Moment& moment = next_moment();
    for (const uint32_t oid : truncate->tables) {
      for (TableChanges* table : readers_of(oid)) table->truncate(moment);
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

void LogRead::checkpoint(const Output& out, int64_t as_of) {
  for (TableChanges& table : tables_) table.checkpoint(reached_, lineage_);
  out.to_dataset(WEIR_ALL_DATASETS).checkpoint("", as_of);
}

void LogRead::committed(uint32_t dataset, const std::string& checkpoint) {
  committed_.at(dataset) = Position(checkpoint).lsn;
  free_log();
}

Lsn LogRead::least_needed() const { return std::ranges::min(committed_); }

bool LogRead::is_settled() const {
  return over_ && std::ranges::min(std::span(committed_).first(tables_.size())) >= reached_;
}

void LogRead::free_log() {
  if (least_needed() > freed_) {
    freed_ = least_needed();
    stream_->confirm(freed_);
  }
  // The connection is about to close, and the server might not read what is sent just before.
  const auto deadline = Clock::now() + std::chrono::seconds(5);
  while (over_ && slot_.confirmed().value_or(freed_) < freed_ && Clock::now() < deadline)
    std::this_thread::sleep_for(milliseconds(2));
}

}  // namespace weir::postgres
