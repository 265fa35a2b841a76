#include "plugins/apply/repeated_keys.hpp"

#include <weir/rejection.hpp>

#include <format>

namespace weir::apply {

void reject_repeated_keys(Workshop& shop, const Layout& layout, Spool& spool, const Output& out) {
  duck::Connection& scratch = *shop.scratch;
  const Schema key = layout.key();
  const std::string names = duck::name_list(key);
  // Grouping takes a fraction of the room that sorting does.
  const int64_t passes = shop.passes_for(spool.arrivals() / 4, key.size());
  scratch.create("repeated", key);
  for (int64_t pass = 0; pass < passes; ++pass) {
    scratch.execute(
        std::format("INSERT INTO repeated SELECT {0} FROM {1} WHERE hash({0}) % {2} = {3} GROUP BY ALL "
                    "HAVING count(*) > 1",
                    names, spool.present(), passes, pass));
  }
  if (scratch.count("repeated") == 0) return;

  // Of a row that equals the stored one only the key is left.
  const Schema columns = layout.columns().where([&](const Column& column) { return layout.in_feed(column); });
  shop.query(
      std::format(
          "SELECT {0} FROM (FROM changes UNION ALL BY NAME FROM {1} WHERE unchanged) AS c "
          "SEMI JOIN repeated ON {2} ORDER BY n",
          duck::name_list(layout.aliased([&](const Column& column) { return layout.in_feed(column); })),
          spool.present(), duck::all_equal(key, "c", "repeated")),
      columns, [&](const Batch& batch) {
        for (size_t row = 0; row < batch.rows; ++row) {
          out.reject(reject_row(columns, batch, row, "",
                                "another row has the same key, and nothing says which of them counts; name a "
                                "'key' that is unique, or order them with 'history: {from: ...}'"));
        }
      });
  scratch.execute("DELETE FROM changes USING repeated WHERE " + duck::all_equal(key, "changes", "repeated"));
  spool.keep_stored_rows_of("repeated");
}

}  // namespace weir::apply
