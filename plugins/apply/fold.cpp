// Partial rows: unchanged columns, and NULLs under `on_null: keep`.
#include <weir/rejection.hpp>

#include <format>

#include "plugins/apply/timeline.hpp"

namespace weir::apply {
namespace {

class Folder {
 public:
  Folder(Workshop& shop, const Layout& layout, const Schema& inheriting, const Output& out)
      : shop_(shop),
        scratch_(*shop.scratch),
        layout_(layout),
        inheriting_(inheriting),
        out_(out),
        key_(duck::name_list(layout.key())) {}

  void run(bool has_moves) {
    if (scratch_.count("entries WHERE " + any("u_{0}")) == 0) return;
    reject_late();
    // A rejected row must lend no values, and a row that moves from key to key takes its values along. So it
    // goes round until nothing changes, which in nearly every commit is at once.
    for (bool changed = true; changed;) {
      look_back();
      changed = reject_incomplete() || (has_moves && carry_moves());
    }
    reject(std::format("(SELECT n, NULL AS fault FROM entries WHERE fresh AND moved AND {})", any("u_{0}")),
           missing_reason);
    // An entry from the journal that has lost the row before it keeps what it had.
    const std::string orphan = shop_.settings.keeps_on_null ? "NULL" : "e.{0}";
    scratch_.execute(std::format("UPDATE entries AS e SET {} FROM earlier AS b WHERE e.rowid = b.id AND ({})",
                                 each("{0} = CASE WHEN NOT e.u_{0} THEN e.{0} WHEN b.{0}.state = 1 THEN "
                                      "b.{0}.value WHEN NOT e.fresh THEN " +
                                          orphan + " END",
                                      ", "),
                                 any("e.u_{0}")));
  }

 private:
  static constexpr const char* missing_reason =
      "its value is marked unchanged, but there is no earlier row to take it from";

  // The pattern for each inheriting column, whose alias is {0}.
  std::string each(const std::string& pattern, const char* separator) const {
    return join(inheriting_, separator, [&](const Column& column) {
      return std::vformat(pattern, std::make_format_args(column.name));
    });
  }
  std::string any(const std::string& pattern) const { return "(" + each(pattern, " OR ") + ")"; }

  // The name of the first column that fits the pattern.
  std::string first_column(const std::string& pattern) const {
    return "CASE " +
           join(inheriting_, " ",
                [&](const Column& column) {
                  return std::format("WHEN {} THEN {}",
                                     std::vformat(pattern, std::make_format_args(column.name)),
                                     duck::literal(layout_.name_of(column.name)));
                }) +
           " END";
  }

  // `faults` gives the `n` of entries, and the column at fault. A change of key goes with both its halves.
  bool reject(const std::string& faults, const std::string& reason) {
    scratch_.create_as("faults", "FROM " + faults);
    if (scratch_.count("faults") == 0) return false;
    if (reason != missing_reason ||
        !shop_.ask_for_backfill("its table lacks a row that a change gave only in part"))
      report_faults(reason);
    scratch_.execute(
        "DELETE FROM entries WHERE fresh AND (n IN (SELECT n FROM faults) OR (moved AND n + 1 IN (SELECT n "
        "FROM faults)))");
    return true;
  }

  void report_faults(const std::string& reason) {
    Schema columns = layout_.columns();
    columns.emplace_back(WEIR_COLUMN_OPERATION, Kind::text);
    shop_.query(std::format("SELECT {}, coalesce(fault::VARCHAR, '') FROM entries JOIN faults USING (n) "
                            "WHERE fresh ORDER BY n",
                            duck::name_list(layout_.all())),
                columns, [&](const Batch& batch) {
                  for (size_t row = 0; row < batch.rows; ++row)
                    out_.reject(reject_row(columns, batch, row, batch.columns.back().text(row), reason));
                });
  }

  void reject_late() {
    const Schema own = layout_.aliased([&](const Column& column) { return layout_.in_feed(column); })
                           .where([&](const Column& column) { return inheriting_.has(column.name); });
    if (own.empty()) return;
    const std::string overtaken = std::format(
        "SELECT n // 2 FROM entries AS e SEMI JOIN entries AS later ON {} AND NOT later.fresh AND later.pos "
        "> e.pos WHERE e.fresh",
        duck::all_equal(layout_.key(), "e", "later"));
    const std::string partial = join(own, " OR ", [](const Column& column) { return "u_" + column.name; });
    reject(std::format("(SELECT n, {} AS fault FROM entries WHERE fresh AND ({}) AND n // 2 IN ({}))",
                       first_column("u_{0}"), partial, overtaken),
           "a partial row came after a later change of its key was committed");
  }

  // Makes `earlier`: for each entry whether the row was live before it, and for each column the value that
  // the entries before it leave, and its state: 0 or NULL if there is none, 1 if it is known, 2 if it waits
  // for a change of key to be carried.
  void look_back() {
    const std::string leaves =
        "CASE WHEN NOT u_{0} OR orphan THEN {{'value': {0}, 'state': (NOT gone AND NOT blank)::INT}} WHEN "
        "fresh AND "
        "moved THEN {{'value': NULL, 'state': 2}} END";
    scratch_.create_as(
        "earlier", std::format("SELECT id, last_value(NOT gone AND NOT blank) OVER before AS live, {0} FROM "
                               "(SELECT *, rowid AS id, "
                               "{2} AND NOT fresh AND lag(gone, 1, true) OVER (PARTITION BY {1} ORDER BY "
                               "pos) AS orphan FROM entries) "
                               "WINDOW before AS (PARTITION BY {1} ORDER BY pos ROWS "
                               "BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
                               each("last_value(" + leaves + " IGNORE NULLS) OVER before AS {0}", ", "), key_,
                               !shop_.settings.keeps_on_null));
  }

  bool reject_incomplete() {
    const std::string lacks = "(e.need_{0} AND b.live IS NOT TRUE)";
    // For a change of key, it is the old key's values that count.
    return reject(std::format("(SELECT e.n, {} AS fault FROM entries AS e JOIN entries AS place ON "
                              "place.fresh AND place.n = e.n - e.moved::INT "
                              "JOIN earlier AS b ON b.id = place.rowid WHERE e.fresh AND {})",
                              first_column(lacks), any(lacks)),
                  missing_reason);
  }

  bool carry_moves() {
    return scratch_.execute(std::format(
               "UPDATE entries AS e SET {} FROM entries AS old JOIN earlier AS b ON b.id = old.rowid "
               "WHERE e.fresh AND e.moved AND old.fresh AND old.n = e.n - 1 AND {} AND NOT {}",
               each("{0} = CASE WHEN NOT e.u_{0} THEN e.{0} WHEN b.{0}.state = 1 THEN b.{0}.value END, u_{0} "
                    "= false, need_{0} = false",
                    ", "),
               any("e.u_{0}"), any("b.{0}.state IS NOT DISTINCT FROM 2"))) > 0;
  }

  Workshop& shop_;
  duck::Connection& scratch_;
  const Layout& layout_;
  const Schema& inheriting_;
  const Output& out_;
  std::string key_;
};

}  // namespace

void fold_partial_rows(Workshop& shop, const Layout& layout, const Schema& inheriting, bool has_moves,
                       const Output& out) {
  Folder(shop, layout, inheriting, out).run(has_moves);
}

}  // namespace weir::apply
