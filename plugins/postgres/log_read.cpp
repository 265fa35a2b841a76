#include "plugins/postgres/log_read.hpp"

#include <format>
#include <thread>

namespace weir::postgres {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

LogRead::LogRead(Connection& connection, Catalog& catalog, Slot& slot, const Address& address)
    : connection_(connection),
      catalog_(catalog),
      slot_(slot),
      replication_(address, connection.context(), Connection::Purpose::replication) {}

void LogRead::admit(const Selection& wanted, const Output& out) {
  if (wanted.checkpoint.empty()) return;
  const Position stored(wanted.checkpoint);
  const auto facts = catalog_.find(wanted.schema_name, wanted.name);
  const bool same_table = facts && facts->oid == stored.table;
  const bool holds = same_table && stored.unlogged_change(*facts, slot_.membership(facts->oid)).empty();
  if (same_table && slot_.hazard(*facts).empty()) published_.insert(facts->oid);
  if (wanted.is(WEIR_SELECTION_INACTIVE)) {
    // The log is of no use to a table that must be loaded anew.
    if (holds && published_.contains(facts->oid) && stored.lsn >= freed_) committed_.push_back(stored.lsn);
    return;
  }
  if (stored.lsn < freed_) slot_.check_holds(stored.lsn);
  committed_.push_back(stored.lsn);
  TableChanges& table =
      tables_.emplace_back(wanted, same_table ? *facts : TableFacts(), connection_.context(), out);
  by_oid_[stored.table] = &table;
  // Otherwise the checkpoint goes on showing the difference, so the next `describe` finds it.
  holds ? table.position().note_partitions(*facts) : table.mark_stale();
}

// The server sends only what is on its disk. If anything is not, a commit of our own puts it there.
Lsn LogRead::end_of_log() {
  const std::string flushed = connection_.value(
      "SELECT lsn FROM pg_current_wal_flush_lsn() AS lsn WHERE lsn = pg_current_wal_insert_lsn()");
  if (!flushed.empty()) return parse_lsn(flushed).value();
  connection_.execute("SET synchronous_commit = local");

  return parse_lsn(connection_.value("SELECT pg_logical_emit_message(true, 'weir', '')")).value();
}

void LogRead::run(const Read& read, const Output& out) {
  slot_.wait_until_free();
  freed_ = slot_.confirmed().value_or(UINT64_MAX);
  const int64_t as_of = now_micros();
  // The end is fixed first, so that the catalog shows every migration that came before it.
  const Lsn end = end_of_log();
  for (uint32_t i = 0; i < read.datasets.size(); ++i) admit(read.datasets[i], out.to_dataset(i));
  reached_ = std::ranges::min(std::span(committed_).first(tables_.size()));
  replication_.start_copy(
      std::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})",
                  identifier(slot_.name()), format_lsn(reached_), literal(identifier(slot_.publication()))));
  // The slot is ours only from here on, and a rival may have moved it.
  slot_.check_holds(reached_);
  slot_.withdraw_all_but(published_);
  slot_.guard_publication();
  free_log();
  stream(end, out);

  // The log tells of a table's new columns only with its next change.
  auto wanted = read.datasets.begin();
  for (TableChanges& table : tables_) {
    const auto facts = catalog_.find(wanted->schema_name, wanted->name);
    if (facts && logged_attributes(*facts) == table.present()) table.announce_present_columns();
    ++wanted;
  }
  checkpoint(out, as_of);
  over_ = true;
  free_log();
}

void LogRead::stream(Lsn end, const Output& out) {
  constexpr milliseconds between_checkpoints(250);
  constexpr milliseconds quiet(50);
  MessageParser parser;
  auto last_checkpoint = Clock::now();
  auto last_heard = last_checkpoint;
  size_t held_bytes = 0;
  while (transaction_ || reached_ < end) {
    const auto received = replication_.receive_within(quiet);
    if (received.bytes.empty()) {
      connection_.context().throw_if_cancelled();
      if (Clock::now() - last_heard < quiet) continue;
      replication_.send(status_update(freed_, true));
      replication_.flush();
      last_heard = Clock::now();
      continue;
    }
    const message::Any message = parser.parse(received.bytes);
    if (const auto* begin = std::get_if<message::Begin>(&message); begin != nullptr && begin->commit >= end) {
      reached_ = std::max(reached_, begin->commit);
      return;
    }
    take(message);
    held_bytes += received.bytes.size();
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

void LogRead::take(const message::Any& message) {
  const auto table_of = [&](uint32_t oid) {
    const auto found = by_oid_.find(oid);
    return found != by_oid_.end() ? found->second : nullptr;
  };
  const auto next_moment = [&]() -> const Moment& {
    if (!transaction_) Wire::malformed();
    ++transaction_->number;
    return *transaction_;
  };
  if (const auto* change = std::get_if<message::Change>(&message)) {
    const Moment& moment = next_moment();
    if (TableChanges* table = table_of(change->table)) table->add(*change, moment);
  } else if (const auto* begin = std::get_if<message::Begin>(&message)) {
    transaction_ = {begin->commit, 0, begin->time};
  } else if (const auto* commit = std::get_if<message::Commit>(&message)) {
    transaction_.reset();
    reached_ = std::max(reached_, commit->end);
    last_commit_time_ = commit->time;
  } else if (const auto* keepalive = std::get_if<message::Keepalive>(&message)) {
    if (!transaction_) reached_ = std::max(reached_, keepalive->sent);
  } else if (const auto* truncate = std::get_if<message::Truncate>(&message)) {
    const Moment& moment = next_moment();
    for (const uint32_t oid : truncate->tables) {
      if (TableChanges* table = table_of(oid)) table->truncate(moment);
    }
  } else if (const auto* relation = std::get_if<message::Relation>(&message);
             relation != nullptr && by_oid_.contains(relation->table)) {
    std::vector<Field> fields;
    for (const auto& column : relation->columns)
      fields.push_back(catalog_.field(column.name, column.type, column.modifier));
    by_oid_.at(relation->table)->set_relation(*relation, std::move(fields));
  }
}

void LogRead::checkpoint(const Output& out, int64_t as_of) {
  for (TableChanges& table : tables_) table.checkpoint(reached_);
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
    replication_.send(status_update(freed_, false));
    replication_.flush();
  }
  // The connection is about to close, and the server might not read what is sent just before.
  const auto deadline = Clock::now() + std::chrono::seconds(5);
  while (over_ && slot_.confirmed().value_or(freed_) < freed_ && Clock::now() < deadline)
    std::this_thread::sleep_for(milliseconds(2));
}

}  // namespace weir::postgres
