#include "plugins/apply/merger.hpp"

#include <format>

#include "plugins/apply/outcome.hpp"
#include "plugins/apply/snapshots.hpp"
#include "plugins/common/own_rows.hpp"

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
    add_snapshot_deletes(shop_, tables_, spool_, (flags_ & WEIR_FEED_UNIQUE_KEYS) != 0);
    if (!reloads_ && !reads_stored_rows(settings_, tables_, spool_)) {
      merge_blind();
      return std::nullopt;
    }
    if (!reloads_ && !seeds_ && scratch_.count("changes") == 0) return std::nullopt;
    if (reloads_) keep_net_changes();
    load_stored();
    if (reloads_) add_reload_deletes(shop_, tables_, spool_, all_stored_keys());
    if (seeds_ && !reloads_) seed_history();
    timeline_.build(out_, tables_.journal && !reloads_ && !seeds_, seeds_ && scratch_.count("spans") == 0);
    if (reloads_ && tables_.history) date_reload();
    return write();
  }

 private:
  // The last change of each key is all that the target needs.
  void merge_blind() {
    const std::string sequence =
        spool_.had(WEIR_COLUMN_SEQUENCE)
            ? std::format("coalesce(seq, max(seq) OVER (PARTITION BY {} ORDER BY n))", key_)
            : "NULL";
    const std::string counted = settings_.deletes == Deletes::ignore ? "NOT gone OR moved" : "true";
    const bool distinct = (flags_ & WEIR_FEED_UNIQUE_KEYS) != 0 && !spool_.had(WEIR_COLUMN_OLD_PREFIX) &&
                          spool_.snapshots_come_first();
    scratch_.create_as(
        "overruled",
        distinct
            ? "SELECT 0::BIGINT AS n WHERE false"
            : std::format("SELECT n FROM (SELECT {0}, n, {1} AS rank FROM changes WHERE {2}) QUALIFY "
                          "row_number() OVER (PARTITION BY {0} ORDER BY rank DESC NULLS LAST, n DESC) > 1",
                          key_, sequence, counted));
    if (tables_.replaces()) tables_.main->clear(out_);
    const std::string last = std::format("changes ANTI JOIN overruled USING (n) WHERE ({}) AND ", counted);
    tables_.main->write_from(out_, WEIR_WRITE_DELETE, last + "gone", layout_.values_in("changes"));
    tables_.main->write_from(out_, WEIR_WRITE_UPSERT, last + "NOT gone", layout_.values_in("changes"));
  }

  // In a reload only the outcome counts, and the feed alone decides it.
  void keep_net_changes() {
    timeline_.build_from_changes(out_);
    if (tables_.changes) log_.add(changes_to_log(layout_, true, "e.own_seq IS NOT NULL"));
    const std::string flags = spool_.complete_row_flags();
    // The stored rows of keys that were rejected while folding must stay.
    scratch_.create_as(
        "unfolded",
        std::format("SELECT DISTINCT {0} FROM changes WHERE NOT gone EXCEPT SELECT {0} FROM entries", key_));
    scratch_.create_as("changes", std::format("SELECT {}, gone, op, n, seq, CASE WHEN timed THEN time END AS "
                                              "time, false AS moved, true AS inferred{} FROM {}",
                                              duck::name_list(layout_.all()), flags,
                                              deciding_entries(settings_, layout_, "false")));
  }

  void load_stored() {
    std::optional<Match> touched;
    if (!reloads_ && !seeds_)
      touched =
          shop_.match_for(std::format("SELECT DISTINCT {} FROM changes", key_), layout_.columns().key());
    const auto load = [&](const Destination& table, const std::string& into, const Schema& columns,
                          const std::vector<std::pair<Column, std::string>>& own) {
      auto wanted = layout_.with_aliases(columns);
      wanted.insert(wanted.end(), own.begin(), own.end());
      table.load(into, wanted, tables_.replaces() ? no_rows() : touched);
      if (reloads_ || seeds_ || table.matches_exactly(touched)) return;
      scratch_.create_as(into, std::format("SELECT t.* FROM {} AS t SEMI JOIN changes ON {}", into,
                                           duck::all_equal(layout_.key(), "t", "changes")));
    };
    if (tables_.history) {
      load(*tables_.history, "versions", layout_.columns(),
           {{{from_column, Kind::instant}, "valid_from"}, {{to_column, Kind::instant}, "valid_to"}});
      scratch_.create_as(
          "spans", std::format("SELECT *, lead(valid_from) OVER key AS next_from, row_number() OVER key AS "
                               "place FROM versions WINDOW key AS (PARTITION BY {} ORDER BY valid_from)",
                               key_));
      scratch_.execute("DROP TABLE versions");
    }
    if (tables_.history && !reloads_ && !seeds_ && !tables_.marks_deletes()) {
      // The main table's rows are exactly the open versions, so it need not be read.
      scratch_.execute(
          "CREATE OR REPLACE TEMP VIEW stored AS SELECT *, NULL::TIMESTAMPTZ AS deleted_at FROM spans WHERE "
          "valid_to IS NULL");
    } else {
      // Unless deletes are marked, a column of that name is plain data.
      load(*tables_.main, "stored_rows", layout_.columns(),
           {{{tables_.marks_deletes() ? deleted_at_column : "", Kind::instant}, "deleted_at"}});
      scratch_.execute("CREATE OR REPLACE TEMP VIEW stored AS FROM stored_rows");
    }
    if (!tables_.journal) return;
    load(*tables_.journal, "journal", tables_.history ? layout_.columns() : layout_.columns().key(),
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
    scratch_.execute(std::format(
        "UPDATE entries AS e SET pos = e.pos + last.pos, due = greatest({}, last.time) FROM (SELECT {}, "
        "max(pos) AS pos, max(time) AS time FROM entries WHERE anchor GROUP BY ALL) AS last "
        "WHERE {} AND e.fresh AND e.pos < last.pos",
        settings_.now_sql(), key_, duck::all_equal(layout_.key(), "e", "last")));
  }

  Counts write() {
    if (tables_.changes) log_changes();
    if (tables_.replaces()) tables_.main->clear(out_);
    const Counts counts = write_main(shop_, tables_, out_);
    if (tables_.history) write_history(shop_, tables_, out_);
    if (tables_.journal) write_journal(shop_, tables_, timeline_, spool_.had(WEIR_COLUMN_TIME), out_);
    return counts;
  }

  void log_changes() {
    const bool repeats = (flags_ & WEIR_FEED_REPEATS) != 0;
    // The rows of a first load, before a feed with sequences begins, are not among its changes.
    const bool precedes_feed = spool_.had(WEIR_COLUMN_SEQUENCE) && !tables_.main->exists();
    std::string condition = precedes_feed ? "e.own_seq IS NOT NULL OR e.op IS NOT NULL" : "true";
    if (reloads_) condition = "e.own_seq IS NULL";
    log_.add(changes_to_log(layout_, repeats, condition));
    if (settings_.deletes == Deletes::ignore && !reloads_)
      log_.add("FROM changes WHERE gone AND NOT moved AND NOT inferred");
    log_.append(*tables_.changes,
                repeats || tables_.journal ? ChangeLog::Skip::same_sequence : ChangeLog::Skip::nothing, out_);
    log_.finish();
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
  bool reloads_;  // Against stored rows, rather than by clearing them.
  bool seeds_;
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
