#include "plugins/apply/merger.hpp"

#include <format>

#include "plugins/apply/outcome.hpp"
#include "plugins/apply/repeated_keys.hpp"
#include "plugins/apply/snapshots.hpp"
#include "plugins/apply/steps.hpp"
#include "plugins/apply/stored_snapshots.hpp"
#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

class Merger {
 public:
  Merger(Workshop& shop, Tables& tables, Spool& spool, uint32_t feed_flags, const Output& out)
      : shop_(shop),
        settings_(shop.settings),
        scratch_(*shop.scratch),
        tables_(tables),
        layout_(tables.layout()),
        spool_(spool),
        flags_(feed_flags),
        out_(out),
        timeline_(shop, tables, spool),
        log_(shop, layout_),
        key_(duck::name_list(layout_.key())),
        reloads_(settings_.reload && !tables.replaces() &&
                 (tables.main->exists() || (tables.history && tables.history->exists()))),
        seeds_(tables.history && !shop.memory.history_is_current) {}

  std::optional<Counts> run() {
    spool_.make_changes();
    if (has_no_order()) reject_repeated_keys(shop_, layout_, spool_, out_);
    if (spool_.has_stored_snapshot()) heed_stored_snapshots(shop_, tables_, spool_, flags_);
    add_snapshot_deletes(shop_, tables_, spool_, (flags_ & WEIR_FEED_UNIQUE_KEYS) != 0);
    if (spool_.has_stored_snapshot()) keep_last_changes(shop_, layout_, spool_);
    if (!reloads_ && !reads_stored_rows(settings_, tables_, spool_)) {
      merge_blind();
      return std::nullopt;
    }
    if (!reloads_ && !seeds_ && scratch_.count("changes") == 0) return std::nullopt;
    if (seeds_ && open_first_versions()) return std::nullopt;
    load_stored();
    if (tables_.replaces()) tables_.main->clear(out_);
    const int64_t live_rows = reloads_ ? scratch_.count("all_stored WHERE deleted_at IS NULL") : 0;
    const bool history_is_empty = settings_.first_load || (seeds_ && scratch_.count("all_versions") == 0);
    const int64_t passes = count_passes();
    if (passes > 1) sort_by_pass(passes);
    Counts counts;
    for (int64_t pass = 0; pass < passes; ++pass) {
      if (passes > 1) select_pass(pass);
      if (!reloads_ && !seeds_ && can_take_steps(settings_, tables_, spool_)) {
        counts += take_steps(shop_, tables_, out_);
        loaded_others_ = true;
        if (scratch_.count("changes") == 0) continue;
      }
      select_stored();
      counts += merge_selected(history_is_empty);
    }
    if (kept_rows_ > 0) {
      shop_.context.log(WEIR_LOG_INFO,
                        std::format("it keeps {} rows that the source no longer has, which only "
                                    "'--reload --force' removes",
                                    kept_rows_));
    }
    if (reloads_ && settings_.removals.applies()) settings_.removals.check(counts.deleted, live_rows);
    if (tables_.changes) {
      log_.append(*tables_.changes,
                  repeats() || tables_.journal ? ChangeLog::Skip::same_sequence : ChangeLog::Skip::nothing,
                  out_);
      log_.finish();
    }
    return counts;
  }

 private:
  bool has_no_order() const {
    return !settings_.incremental && !settings_.feed && (flags_ & WEIR_FEED_UNIQUE_KEYS) == 0 &&
           settings_.history.from.empty() && !spool_.had(WEIR_COLUMN_SEQUENCE);
  }

  bool repeats() const { return (flags_ & WEIR_FEED_REPEATS) != 0; }

  // A first load of distinct keys needs no timeline, however large it is.
  bool open_first_versions() {
    if (tables_.main->exists() || tables_.history->exists() || tables_.changes || tables_.journal ||
        !timeline_.inheriting().empty() || spool_.had(WEIR_COLUMN_TIME) ||
        scratch_.count("changes WHERE gone") > 0) {
      return false;
    }
    // Grouping takes a fraction of the room that sorting does.
    const int64_t passes = shop_.passes_for(scratch_.count("changes") / 4, layout_.key().size());
    for (int64_t pass = 0; pass < passes; ++pass) {
      if (scratch_.count(std::format("(SELECT 1 FROM changes WHERE {} GROUP BY {} HAVING count(*) > 1)",
                                     is_in_pass(pass, passes), key_)) > 0)
        return false;
    }
    tables_.main->write_from(out_, WEIR_WRITE_APPEND, "changes", layout_.values_in("changes"));
    tables_.history->write_from(
        out_, WEIR_WRITE_APPEND, "changes",
        layout_.values_in("changes", {{from_column, settings_.version_start_sql(settings_.now_sql())}}));
    return true;
  }

  // Keys do not depend on each other, so a large commit goes in parts that DuckDB can sort and join in
  // memory.
  int64_t count_passes() {
    // Except where a row takes values along from its old key.
    if (spool_.had(WEIR_COLUMN_OLD_PREFIX) && !timeline_.inheriting().empty()) return 1;
    const int64_t rows =
        std::max(scratch_.count("changes"), scratch_.count(tables_.history ? "all_versions" : "all_stored"));
    return shop_.passes_for(rows, layout_.columns().size(), shop_.text_bytes_per_row());
  }

  std::string is_in_pass(int64_t pass, int64_t passes) const {
    return passes > 1 ? std::format("hash({}) % {} = {}", key_, passes, pass) : "true";
  }

  // So that each pass reads only its own stretch of what has spilled.
  void sort_by_pass(int64_t passes) {
    for (const std::string& table : keyed_tables_) {
      scratch_.create_as(
          "sorted_" + table,
          std::format("SELECT *, hash({}) % {} AS pass FROM {} ORDER BY pass", key_, passes, table));
      scratch_.execute("DROP TABLE " + table);
    }
  }

  void select_pass(int64_t pass) {
    for (const std::string& table : keyed_tables_)
      scratch_.create_as(table,
                         std::format("SELECT * EXCLUDE (pass) FROM sorted_{} WHERE pass = {}", table, pass));
  }

  // Makes the relations that a timeline works from.
  void select_stored() {
    const auto selected = [&](const std::string& rows) {
      return loaded_others_ ? std::format("(SELECT t.* FROM {} AS t SEMI JOIN changes ON {})", rows,
                                          duck::all_equal(layout_.key(), "t", "changes"))
                            : rows;
    };
    if (tables_.history) {
      scratch_.create_as(
          "spans",
          std::format(
              "SELECT *, lead(valid_from) OVER key AS next_from, row_number() OVER key AS place FROM {} "
              "WINDOW key AS (PARTITION BY {} ORDER BY valid_from)",
              selected("all_versions"), key_));
    }
    if (reads_main()) {
      scratch_.create_as("stored_rows", "FROM " + selected("all_stored"));
    }
    scratch_.execute(std::string("CREATE OR REPLACE TEMP VIEW stored AS ") +
                     (reads_main()
                          ? "FROM stored_rows"
                          : "SELECT *, NULL::TIMESTAMPTZ AS deleted_at FROM spans WHERE valid_to IS NULL"));
    if (tables_.journal) scratch_.create_as("journal", "FROM " + selected("all_journal"));
  }

  Counts merge_selected(bool history_is_empty) {
    if (reloads_) {
      keep_net_changes();
      if (settings_.repair && settings_.deletes != Deletes::hard) {
        kept_rows_ += scratch_.count(std::format("stored ANTI JOIN {} AS seen ON {}", spool_.present(),
                                                 duck::all_equal(layout_.key(), "stored", "seen")));
      }
      if (!settings_.repair || settings_.deletes != Deletes::ignore)
        add_reload_deletes(shop_, layout_, spool_, all_stored_keys());
    } else if (seeds_) {
      seed_history();
    }
    timeline_.build(out_, tables_.journal && !reloads_ && !seeds_, history_is_empty);
    if (reloads_ && tables_.history) date_reload();
    if (tables_.changes) log_changes();
    const Counts counts = write_main(shop_, tables_, out_);
    if (tables_.history) write_history(shop_, tables_, out_);
    if (tables_.journal) write_journal(shop_, tables_, timeline_, spool_.had(WEIR_COLUMN_TIME), out_);
    return counts;
  }

  // The last change of each key is all that the target needs.
  void merge_blind() {
    const std::string sequence =
        spool_.had(WEIR_COLUMN_SEQUENCE)
            ? std::format("coalesce(seq, max(seq) OVER (PARTITION BY {} ORDER BY n))", key_)
            : "NULL";
    const std::string counted = settings_.deletes == Deletes::ignore ? "NOT gone OR moved" : "true";
    const bool distinct = (flags_ & WEIR_FEED_UNIQUE_KEYS) != 0 && !spool_.had(WEIR_COLUMN_OLD_PREFIX) &&
                          spool_.snapshots_come_first();
    scratch_.create("overruled", {{"id", Kind::int64}});
    const int64_t passes = distinct ? 0 : shop_.passes_for(scratch_.count("changes"), layout_.key().size());
    for (int64_t pass = 0; pass < passes; ++pass) {
      scratch_.execute(std::format(
          "INSERT INTO overruled SELECT id FROM (SELECT {0}, rowid AS id, n, {1} AS rank FROM changes WHERE "
          "({2}) AND {3}) "
          "QUALIFY row_number() OVER (PARTITION BY {0} ORDER BY rank DESC NULLS LAST, n DESC) > 1",
          key_, sequence, counted, is_in_pass(pass, passes)));
    }
    if (tables_.replaces()) tables_.main->clear(out_);
    const std::string last =
        std::format("changes ANTI JOIN overruled ON changes.rowid = overruled.id WHERE ({}) AND ", counted);
    tables_.main->write_from(out_, WEIR_WRITE_DELETE, last + "gone", layout_.values_in("changes"));
    tables_.main->write_from(out_, WEIR_WRITE_UPSERT, last + "NOT gone", layout_.values_in("changes"));
  }

  // In a reload only the outcome counts, and the feed alone decides it.
  void keep_net_changes() {
    timeline_.build_from_changes(out_);
    if (tables_.changes) log_.add(changes_to_log(layout_, true, "e.own_seq IS NOT NULL"));
    const std::string flags = spool_.complete_row_flags(settings_.repair && settings_.keeps_on_null);
    // The stored rows of keys that were rejected while folding must stay.
    scratch_.create_as(
        "unfolded",
        std::format("SELECT DISTINCT {0} FROM changes WHERE NOT gone EXCEPT SELECT {0} FROM entries", key_));
    scratch_.create_as("changes", std::format("SELECT {}, gone, op, n, seq, CASE WHEN timed THEN time END AS "
                                              "time, false AS moved, true AS inferred{} FROM {}",
                                              duck::name_list(layout_.all()), flags,
                                              deciding_entries(settings_, layout_, "false")));
  }

  // Otherwise the open versions are exactly its rows.
  bool reads_main() const { return !tables_.history || reloads_ || seeds_ || tables_.marks_deletes(); }

  void load_stored() {
    const bool needs_all = reloads_ || seeds_;
    const auto touched = needs_all ? std::nullopt
                                   : shop_.match_for(std::format("SELECT DISTINCT {} FROM changes", key_),
                                                     layout_.columns().key());
    const auto load = [&](const Destination& table, const std::string& into, const Schema& columns,
                          const std::vector<std::pair<Column, std::string>>& own) {
      auto wanted = layout_.with_aliases(columns);
      wanted.insert(wanted.end(), own.begin(), own.end());
      table.load(into, wanted, tables_.replaces() ? no_rows() : touched);
      keyed_tables_.push_back(into);
      loaded_others_ = loaded_others_ || (!needs_all && !table.matches_exactly(touched));
    };
    if (tables_.history) {
      load(*tables_.history, "all_versions", layout_.columns(),
           {{{from_column, Kind::instant}, "valid_from"}, {{to_column, Kind::instant}, "valid_to"}});
    }
    if (reads_main()) {
      // Unless deletes are marked, a column of that name is plain data.
      load(*tables_.main, "all_stored", layout_.columns(),
           {{{tables_.marks_deletes() ? deleted_at_column : "", Kind::instant}, "deleted_at"}});
    }
    if (tables_.journal)
      load(*tables_.journal, "all_journal", tables_.history ? layout_.columns() : layout_.columns().key(),
           journal_columns());
  }

  std::string all_stored_keys() const {
    const std::string versions =
        tables_.history ? std::format(" UNION SELECT {} FROM spans WHERE valid_to IS NULL", key_) : "";
    return std::format("(SELECT {0} FROM stored{1} EXCEPT SELECT {0} FROM unfolded)", key_, versions);
  }

  // History starts, or starts again, from what the main table holds. Of the journal only sequences still
  // hold.
  void seed_history() {
    const std::string flags = spool_.complete_row_flags();
    const std::string highest =
        tables_.journal ? std::format("(SELECT {}, max(seq) AS seq FROM journal GROUP BY ALL)", key_)
                        : std::format("(SELECT {}, NULL::VARCHAR AS seq FROM stored WHERE false)", key_);
    const std::string keys = std::format(
        "(SELECT {0} FROM stored WHERE deleted_at IS NULL UNION SELECT {0} FROM spans WHERE valid_to IS NULL "
        "UNION SELECT {0} FROM {1})",
        key_, highest);
    const std::string values = join(layout_.all(), ", ", [](const Column& column) {
      return (column.key > 0 ? "k." : "s.") + column.name;
    });
    scratch_.execute(
        std::format("INSERT INTO changes BY NAME SELECT {0}, s.{1} IS NULL OR s.deleted_at IS NOT NULL AS "
                    "gone, s.deleted_at AS time, -2 AS n, h.seq, false AS moved, true AS inferred{2} "
                    "FROM {3} AS k LEFT JOIN stored AS s ON {4} LEFT JOIN {5} AS h ON {6}",
                    values, layout_.key().front().name, flags, keys, duck::all_equal(layout_.key(), "k", "s"),
                    highest, duck::all_equal(layout_.key(), "k", "h")));
  }

  // History records a reload's net difference at the run's time. A row with a `from` column keeps its own
  // time, unless that would put it before a stored version.
  void date_reload() {
    if (settings_.history.from.empty()) {
      scratch_.execute(std::format("UPDATE entries SET due = {} WHERE fresh", settings_.now_sql()));
      return;
    }
    // A delete that follows such a row moves with it, and must still follow it at the same instant.
    scratch_.execute(
        std::format("UPDATE entries AS e SET pos = e.pos + last.pos, time = {0}, due = {0}, seq = CASE WHEN "
                    "e.gone THEN last.seq "
                    "ELSE e.seq END FROM (SELECT {1}, max(pos) FILTER (anchor) AS pos, max(time) FILTER "
                    "(anchor) AS time, "
                    "max(seq) AS seq, min(pos) FILTER (fresh) AS first FROM entries GROUP BY ALL) AS last "
                    "WHERE {2} AND e.fresh AND first < last.pos",
                    std::format("greatest({}, last.time, e.time)", settings_.now_sql()), key_,
                    duck::all_equal(layout_.key(), "e", "last")));
  }

  void log_changes() {
    // The rows of a first load, before a feed with sequences begins, are not among its changes.
    const bool precedes_feed = spool_.had(WEIR_COLUMN_SEQUENCE) && !shop_.memory.fed;
    std::string condition = precedes_feed ? "e.own_seq IS NOT NULL OR e.op IS NOT NULL" : "true";
    if (reloads_) condition = "e.own_seq IS NULL";
    log_.add(changes_to_log(layout_, repeats(), condition));
    if (settings_.deletes == Deletes::ignore && !reloads_)
      log_.add("FROM changes WHERE gone AND NOT moved AND NOT inferred");
  }

  Workshop& shop_;
  const Settings& settings_;
  duck::Connection& scratch_;
  Tables& tables_;
  const Layout& layout_;
  Spool& spool_;
  uint32_t flags_;
  const Output& out_;
  Timeline timeline_;
  ChangeLog log_;
  std::string key_;
  std::vector<std::string> keyed_tables_{"changes"};  // In the scratch database: what a pass has a part of.
  bool reloads_;                                      // Against stored rows, rather than by clearing them.
  bool seeds_;
  int64_t kept_rows_ = 0;
  bool loaded_others_ = false;  // Rows of keys that the commit does not touch.
};

}  // namespace

bool reads_stored_rows(const Settings& settings, const Tables& tables, const Spool& spool) {
  return tables.history || tables.changes || tables.journal || settings.deletes == Deletes::soft ||
         !spool.inheriting().empty();
}

std::optional<Counts> merge(Workshop& shop, Tables& tables, Spool& spool, uint32_t feed_flags,
                            const Output& out) {
  return Merger(shop, tables, spool, feed_flags, out).run();
}

}  // namespace weir::apply
