// The last stage: turns a feed into plain writes, and so gives every target merges, history and soft deletes.
#include <weir/stage.hpp>

#include <format>

#include "plugins/apply/bad_rows.hpp"
#include "plugins/apply/direct.hpp"
#include "plugins/apply/held_rows.hpp"
#include "plugins/apply/merger.hpp"
#include "plugins/apply/staging.hpp"

namespace weir::apply {
namespace {

class Apply : public Transform {
 public:
  static About about() {
    return {.name = "apply",
            .summary = "Turns changes into writes; it ends every pipeline by itself",
            .capabilities = WEIR_STAGE_CHANGES | WEIR_STAGE_PARTIAL_ROWS};
  }

  explicit Apply(const Setup& setup)
      : shop_(setup),
        settings_(shop_.settings),
        held_(static_cast<size_t>(shop_.context.shared_memory_bytes() / 2)) {
    if ((settings_.keep_staging || settings_.stop_after_staging) && !settings_.planning)
      staging_ = std::make_unique<Staging>(shop_);
  }

  void cancel() noexcept override { shop_.scratch.cancel(); }

 private:
  bool only_stages() const { return staging_ && settings_.stop_after_staging; }
  bool merges() const { return settings_.write == Write::merge; }

  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    check_change_columns(schema);
    if (staging_) staging_->set_schema(schema, out);
    if (only_stages()) return;
    spool_held();
    feed_ = schema;
    // A promise holds only if every schema makes it; a warning, if any gives it.
    flags_ = tables_ ? (flags_ & flags) | ((flags_ | flags) & WEIR_FEED_REPEATS) : flags;
    if (!tables_) {
      tables_ = std::make_unique<Tables>(shop_, schema, flags);
      spool_ = std::make_unique<Spool>(shop_, tables_->layout());
      direct_ = std::make_unique<Direct>(shop_, *tables_);
      if (tables_->history && !tables_->history->exists() && shop_.memory.history_is_current) {
        shop_.context.warn(
            "its history table is gone from the target, so history starts again from the present rows");
      }
      if (!tables_->history || !tables_->history->exists()) shop_.memory.history_is_current = false;
      if (!settings_.resumed && !settings_.planning)
        shop_.memory.made_by_first_load = settings_.first_load && tables_->main && !tables_->main->exists() &&
                                          !(tables_->history && tables_->history->exists());
    }
    shop_.has_only_new_keys =
        settings_.first_load && shop_.memory.made_by_first_load && (flags_ & WEIR_FEED_UNIQUE_KEYS) != 0;
    tables_->evolve(schema, flags, out);
    spool_->set_schema(schema, flags);
    direct_->set_schema(schema, flags);
    if (went_direct_ && merges() && !can_merge_directly())
      throw bug_error("a feed of distinct keys turned into another kind within a commit");
    // Refuses a target that cannot scan before any row moves.
    if (merges() && (reads_stored_rows(settings_, *tables_, *spool_) || !settings_.incremental)) {
      shop_.context.scan_table("%", {}, no_rows(), [](const Batch&) {});
    }
  }

  static void check_change_columns(const Schema& schema) {
    for (const Column& column : schema) {
      const bool fits = (column.name != WEIR_COLUMN_OPERATION || column.type.is_text()) &&
                        (column.name != WEIR_COLUMN_SEQUENCE || column.type.is_bytes()) &&
                        (column.name != WEIR_COLUMN_TIME || column.type.is_moment()) &&
                        (!column.is_unchanged_mark() || column.type == Kind::boolean);
      if (!fits)
        throw data_error("the column " + column.name + " cannot be of the type " + type_name(column.type));
    }
  }

  // Whether each row can be written as it comes, with no look at another row or at the stored ones.
  bool can_merge_directly() const {
    const bool precedes_feed = (flags_ & WEIR_FEED_PRECEDES) != 0;
    const bool logs = tables_->changes && (!precedes_feed || shop_.memory.fed);
    if ((flags_ & WEIR_FEED_UNIQUE_KEYS) == 0 || logs || tables_->journal ||
        spool_->had(WEIR_COLUMN_OLD_PREFIX) || spool_->had(WEIR_COLUMN_UNCHANGED_PREFIX))
      return false;
    const bool fresh = tables_->main->is_fresh() || tables_->replaces();
    if (fresh)
      return !tables_->history ||
             (tables_->history->is_fresh() && (precedes_feed || !spool_->had(WEIR_COLUMN_TIME)));
    return !reads_stored_rows(settings_, *tables_, *spool_) && spool_->snapshots().empty() &&
           !settings_.reload;
  }

  bool spools() const { return merges() ? !went_direct_ : tables_->changes || tables_->logs_in_main(); }
  bool appends_directly() const { return !merges() && tables_->main && !tables_->logs_in_main(); }

  void on_rows(const Batch& batch, const Output& out) override {
    if (staging_) staging_->add(batch, out);
    if (only_stages()) return;
    const Batch rows = without_bad_rows(batch, out);
    if (rows.rows == 0) return;
    if (merges() && !std::exchange(has_rows_, true)) went_direct_ = can_merge_directly();
    if (went_direct_ || appends_directly()) direct_->add(rows, out);
    if (!spools() || (may_hold() && held_.add(rows, feed_.find(WEIR_COLUMN_SEQUENCE)))) return;
    spool_held();
    spool_->add(rows);
  }

  // Whether the last row of each key is all that counts.
  bool may_hold() const {
    const bool earlier_rows_count =
        spool_->had(WEIR_COLUMN_OLD_PREFIX) || settings_.deletes == Deletes::ignore;
    return merges() && spool_->empty() && !earlier_rows_count && !settings_.reload &&
           !reads_stored_rows(settings_, *tables_, *spool_);
  }

  void spool_held() {
    for (const Batch& batch : held_.take_all()) spool_->add(batch);
  }

  Batch without_bad_rows(const Batch& batch, const Output& out) {
    const auto faults =
        find_bad_rows(settings_, tables_->main ? *tables_->main : *tables_->changes, feed_, batch);
    if (faults.empty()) return batch;
    for (const auto& [row, rejection] : faults) {
      // A row without a key is none of the stored ones, so it need not hold back a snapshot.
      if (!rejection.key.empty() && merges()) spool_->note_rejected(rejection);
      out.reject(rejection);
    }
    return filter(batch, [&](size_t row) { return !faults.contains(row); });
  }

  void on_rejected(const Rejection& rejection, const Output& out) override {
    if (spool_ && merges() && !went_direct_) spool_->note_rejected(rejection);
    out.reject(rejection);
  }

  void on_other(const Event& event, const Output& out) override {
    if (!tables_ || settings_.planning) return;
    if (event.kind == WEIR_EVENT_SNAPSHOT_BEGIN) {
      if (went_direct_) throw bug_error("a snapshot began after rows of a feed that promised distinct keys");
      if ((event.flags & WEIR_SNAPSHOT_STORED) != 0) {
        out.stored_rows(event.scope_column, event.scope_value);
      } else if (appends_directly()) {
        direct_->begin_snapshot(event, out);
      }
      spool_held();
      if (merges()) spool_->begin_snapshot(event);
    } else if (event.kind == WEIR_EVENT_SNAPSHOT_END && merges()) {
      spool_->end_snapshot();
    }
  }

  void on_checkpoint(Event& event, const Output& out) override {
    if (staging_) staging_->after_commit();
    if (!tables_) return;
    if (!settings_.planning) event.counts = write(out);
    if (!settings_.planning && (event.flags & WEIR_CHECKPOINT_PARTIAL) == 0) {
      shop_.memory.fed = true;
      shop_.memory.made_by_first_load = false;
    }
    tables_->prepare_changed(out);
    event.checkpoint = shop_.memory.to_checkpoint();
    event.rejection.reason = std::exchange(shop_.backfill, "");
    if (!event.rejection.reason.empty()) event.flags |= WEIR_CHECKPOINT_STALE;
    if (settings_.keep_temporary)
      shop_.scratch.keep_tables(
          std::format("{}-{}", to_hex(cut_to(settings_.dataset + settings_.source, 40)), ++commits_));
    tables_->after_commit();
    spool_->reset();
    shop_.after_commit();
    has_rows_ = went_direct_ = shop_.settings.reload = false;
  }

  std::optional<Counts> write(const Output& out) {
    std::optional<Counts> counts;
    for (const Batch& batch : held_.take_last(feed_.indexes_of(feed_.key().names())))
      direct_->add(batch, out);
    if (went_direct_ || appends_directly()) direct_->finish(out);
    const bool seeds_history = tables_->history && !shop_.memory.history_is_current;
    if (merges() && !went_direct_ && (!spool_->empty() || settings_.reload || seeds_history))
      counts = merge(shop_, *tables_, *spool_, flags_, out);
    if (!merges() && spools()) counts = append_to_logs(out);
    shop_.memory.history_is_current = tables_->history != nullptr;
    return tables_->main && tables_->main->replacement() ? tables_->main->replacement() : counts;
  }

  std::optional<Counts> append_to_logs(const Output& out) {
    if (tables_->logs_in_main() && tables_->replaces()) tables_->main->clear(out);
    if (spool_->empty()) return std::nullopt;
    spool_->make_changes();
    ChangeLog log(shop_, tables_->layout());
    log.add(
        "SELECT * REPLACE (coalesce(op, CASE WHEN seq IS NULL THEN 'I' ELSE 'U' END) AS op) FROM changes");
    const bool repeats = (flags_ & WEIR_FEED_REPEATS) != 0;
    int64_t written = 0;
    if (tables_->changes)
      written =
          log.append(*tables_->changes,
                     repeats ? ChangeLog::Skip::same_sequence_or_values : ChangeLog::Skip::nothing, out);
    if (tables_->logs_in_main())
      log.append(*tables_->main,
                 repeats && !tables_->replaces() ? ChangeLog::Skip::same_sequence : ChangeLog::Skip::nothing,
                 out);
    log.finish();
    return tables_->main ? std::nullopt : std::optional(Counts{.inserted = written});
  }

  Workshop shop_;
  const Settings& settings_;
  HeldRows held_;
  std::unique_ptr<Staging> staging_;
  // From the first schema on.
  std::unique_ptr<Tables> tables_;
  std::unique_ptr<Spool> spool_;
  std::unique_ptr<Direct> direct_;
  Schema feed_;
  uint32_t flags_ = 0;
  int commits_ = 0;
  // Of the commit under way.
  bool has_rows_ = false;
  bool went_direct_ = false;
};

}  // namespace
}  // namespace weir::apply

WEIR_PLUGIN(WEIR_VERSION, weir::apply::Apply)
