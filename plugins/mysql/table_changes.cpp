#include "plugins/mysql/table_changes.hpp"

namespace weir::mysql {
namespace {

constexpr const char* unlogged_migration = "its table was altered without a word in the log";

}  // namespace

TableChanges::TableChanges(Server& server, const Selection& wanted, Output out)
    : server_(server),
      wanted_(wanted),
      out_(std::move(out)),
      name_(server.binlog.folded(TableName{wanted.schema_name, wanted.name})),
      position_(wanted.checkpoint, server.binlog.flavour()),
      moment_{.commit = position_.gtids.size()},
      zero_dates_(server.zero_dates_are_null),
      feed_(server.context(), out_, zero_dates_) {
  position_.begin_read(wanted);
}

void TableChanges::start(TableFacts table) {
  if (position_.definition.columns().empty()) position_.definition = Definition(table);
  if (!position_.later_loads.snapshots.empty()) {
    const Schema key = table.columns().key();
    if (!key.empty() && KeyOrder::suits(table.attribute(key[0].name))) {
      load_order_.emplace(server_.connection, table, std::vector{table.attribute(key[0].name)});
    } else {
      position_.give_up("its key was altered before the changes during its first load were read");
    }
  }
  layout_.emplace(server_, wanted_, position_, std::move(table));
}

void TableChanges::advance(const GtidSet& reached, const std::optional<Witness>& witness) {
  if (!is_reading() || position_.gtids.contains(reached)) return;
  position_.gtids.add(reached);
  position_.witness = witness;
  position_.later_loads.forget([&](const GtidSet& snapshot) { return position_.gtids.contains(snapshot); });
}

void TableChanges::pause(const GtidSet& reached, const std::optional<Witness>& witness) {
  advance(reached, witness);
  stage_.is_paused = true;
}

void TableChanges::fail(const std::string& message) {
  if (position_.has_given_up()) return;
  position_.failure = message;
  position_.give_up("its changes could not be read");
}

void TableChanges::ask_for_backfill(const Definition::Outcome& outcome) {
  // Rows that are appended stay as they were read.
  if (outcome.change.empty() || (outcome.is_migration && wanted_.is(WEIR_SELECTION_APPENDS))) return;
  if (position_.backfill_due.empty()) position_.backfill_due = outcome.change;
  if (!outcome.keeps_keys) position_.may_have_missed_deletes = true;
}

void TableChanges::note_unlogged(const std::string& reason) {
  // A backfill has no rows to compare with there, and a new load would discard the changes that are stored.
  if (wanted_.is(WEIR_SELECTION_APPENDS)) {
    fail("the changes that are appended would be incomplete, since " + reason +
         "; set 'detect: reload' to keep a plain copy of the table instead, and run with --reload");
  } else if (position_.unlogged.empty()) {
    position_.unlogged = reason;
  }
}

bool TableChanges::set_layout(const std::shared_ptr<const TableMap>& map) {
  if (map == map_) return true;
  if (!map->flaw.empty()) {
    fail("the log " + map->flaw + "; then run with --reload");
  } else if (!map_ || map_->columns != map->columns) {
    // A statement that alters the table clears `map_`.
    if (const auto names = layout_->names_in(*map); map_ || !position_.definition.has_names(names)) {
      position_.definition.take_names(names);
      ask_for_backfill({unlogged_migration, false});
    }
    layout_->set_logged(*map, feed_);
  }
  map_ = map;
  return is_reading();
}

void TableChanges::move_to(const Commit& commit) {
  if (std::exchange(last_commit_, commit.place) == commit.place) return;
  position_.time = std::max(commit.time, position_.time + 1);
  moment_ = {.commit = std::max(commit.place, moment_.commit + 1), .time = position_.time};
}

std::optional<char> TableChanges::unloaded_part(const RowImages& rows, const Gtid& gtid) const {
  const auto has_change = [&](const GtidSet& snapshot) { return snapshot.contains(gtid); };
  const auto& loads = position_.later_loads;
  if (loads.snapshots.empty() || !has_change(loads.snapshots.back().second)) return rows.operation();
  return loads.remainder(rows.operation(), has_change,
                         feed_.first_key(rows.before().empty() ? rows.after() : rows.before()),
                         rows.operation() == 'U' ? feed_.first_key(rows.after()) : "",
                         std::bind_front(&KeyOrder::is_above, &load_order_.value()));
}

void TableChanges::add(const std::shared_ptr<const TableMap>& map, const LogEvent& event,
                       const Commit& commit) {
  if (!set_layout(map)) return;
  RowImages rows(event, *map);
  if (!feed_.can_take(rows)) {
    return fail("the log has only a part of the rows that the transaction " + commit.gtid.text() +
                " changed; see to it that binlog_row_image is FULL in every session, and run with --reload");
  }
  move_to(commit);
  const bool counts = count_ && rows.operation() != 'U' && !count_->second.contains(commit.gtid);
  while (rows.next()) {
    const auto operation = unloaded_part(rows, commit.gtid);
    if (!operation) continue;
    ++moment_.number;
    feed_.add(*operation, rows, moment_);
    if (counts) count_->first += operation == 'I' ? 1 : -1;
  }
}

void TableChanges::alter(const Alteration& alteration, const Commit& commit) {
  using enum Alteration::Kind;
  const bool is_own = alteration.concerns(name_);
  if (is_own && alteration.kind != maybe_written) {
    position_.creation = {};
    is_newer_than_catalog_ = !commit.is_in_catalog;
  }
  if (alteration.kind == written && is_own) {
    fail("the log has the transaction " + commit.gtid.text() +
         " as a statement, and not as rows; see to it that binlog_format is ROW in every session, and run "
         "with --reload");
  } else if (alteration.kind == maybe_written) {
    note_unlogged("the log has a write as a statement, which may have reached it");
  } else if (alteration.kind == truncated && is_own) {
    move_to(commit);
    if (!feed_.has_columns()) layout_->set_defined(feed_);
    flush();
    if (count_ && !count_->second.contains(commit.gtid)) count_->first = 0;
    // What was loaded later goes too, so every change from here on is needed.
    position_.later_loads = {};
    position_.note_truncate(wanted_);
    if (is_reading()) out_.truncate(moment_.time);
  } else {
    const Definition::Outcome outcome = position_.definition.take(alteration, name_);
    if (!is_own) return;
    layout_->coming_renames().pass(commit.gtid);
    ask_for_backfill(outcome);
    if (alteration.may_drop_foreign_key) note_unlogged("a foreign key of its table was dropped");
    map_.reset();
    if (!outcome.keeps_keys) count_.reset();
  }
}

void TableChanges::settle() {
  if (!is_reading()) return;
  if (!position_.definition.confirm(layout_->table())) ask_for_backfill({unlogged_migration, false});
  const Creation& creation = layout_->table().creation;
  // A dump that is restored under sql_log_bin = 0 leaves no other sign.
  if (position_.creation.is_renewed_in(creation))
    ask_for_backfill({"its table was made anew or rebuilt without a word in the log", false});
  if (!is_newer_than_catalog_) position_.creation = creation;
  layout_->set_present(feed_);
  map_.reset();
  stage_.is_announced = is_reading();
  if (wanted_.is(WEIR_SELECTION_BACKFILL) && is_reading() &&
      !std::exchange(position_.backfill_due, "").empty())
    position_.backfill.emplace();
}

void TableChanges::note_snapshot(int64_t time) {
  position_.time = std::max(position_.time, time);
  if (!position_.backfill || position_.backfill->rows > 0) return;
  if (!std::exchange(position_.unlogged, "").empty()) position_.may_have_missed_deletes = true;
  mending_since_ = now_micros();
}

void TableChanges::finish() {
  stage_.is_finished = true;
  zero_dates_.report(server_.context());
  if (mending_since_ != 0) {
    // A follower spends at most a tenth of its time on that.
    const int64_t now = now_micros();
    position_.next_mending = now + std::max(5 * micros_per_second, (now - mending_since_) * 9);
  } else {
    ask_to_mend();
  }
  if (count_ && !is_stale() && !position_.backfill && position_.unlogged.empty())
    out_.facts(Json{{"rows", count_->first}}.dump());
}

bool TableChanges::ask_to_mend() {
  if (position_.unlogged.empty() ||
      (wanted_.is(WEIR_SELECTION_FOLLOW) && now_micros() < position_.next_mending))
    return false;
  ask_for_backfill({std::exchange(position_.unlogged, ""), false, false});
  return true;
}

void TableChanges::checkpoint(const GtidSet& reached, const std::optional<Witness>& witness) {
  flush();
  advance(reached, witness);
  const uint32_t flags = position_.prepare_checkpoint(wanted_, stage_);
  out_.checkpoint(position_.to_checkpoint(), 0, flags);
}

}  // namespace weir::mysql
