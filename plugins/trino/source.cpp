// Reads the tables, views and queries of any catalog of a Trino cluster.
#include <format>
#include <weir/source.hpp>

#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/lib/sql_client/query_text.hpp"
#include "plugins/trino/reading.hpp"
#include "plugins/trino/target.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {
namespace {

// As something that Trino orders as Weir does.
std::string comparable(const Column& column) {
  return column.type.is_text() ? cast_to(identifier(column.name), Kind::text) : identifier(column.name);
}

std::string within(const Column& column, const Range& range) {
  std::string inside = "true";
  for (const auto& [bound, comparison] : {std::pair{&range.lower, ">="}, {&range.upper, "<="}}) {
    // A stored time may have finer digits than its bound, and Trino has no infinite one.
    if (!*bound || (range.type.is_moment() && (bound == &range.upper || !is_digit((*bound)->front()))))
      continue;
    inside += std::format(" AND {} {} {}", comparable(column), comparison,
                          value_literal(range.type.is_text() ? Kind::text : range.type, **bound));
  }
  return std::format("({}) OR {} IS NULL", inside, identifier(column.name));
}

class TrinoSource : public Source {
 public:
  static About about() {
    return {.name = "trino",
            .summary = "The tables, views and queries of any catalog of a Trino cluster",
            .capabilities = WEIR_SOURCE_QUERIES | WEIR_SOURCE_GREATEST,
            .options = Cluster::options()};
  }
  static void validate(const Json& options) { Cluster::validate(options); }
  explicit TrinoSource(const Setup& setup) : cluster_(setup) {}

  std::vector<Dataset> list() override {
    std::vector<Dataset> datasets;
    for (const auto& row : cluster_.rows("SELECT table_schema, table_name, table_type FROM " +
                                         cluster_.name_of("information_schema", "tables") +
                                         " WHERE table_schema <> 'information_schema' ORDER BY 1, 2"))
      datasets.emplace_back(row[0], row[1], row[2] == "VIEW" ? WEIR_DATASET_VIEW : 0U);
    return datasets;
  }

  Dataset describe(const Selection& wanted) override {
    Schema columns = columns_of(cluster_, relation_of(wanted));
    for (Column& column : columns) {
      if (wanted.is(WEIR_SELECTION_NANOSECONDS) && has_finer_digits(column.meta(WEIR_META_NATIVE)))
        column.type = in_nanoseconds(column.type);
    }
    return {wanted.schema_name, wanted.name, 0, columns};
  }

  void read(const Read& read, const Output& out) override {
    const Selection& wanted = read.dataset();
    const Schema all = describe(wanted).columns;
    const Schema columns = wanted.of(all);
    if (columns.empty()) throw config_error("its columns " + join(wanted.columns) + " are gone");
    std::string from = relation_of(wanted) + " AS t";
    if (wanted.range) from += " WHERE " + within(all.named(wanted.range->column), *wanted.range);
    const bool only_counts = wanted.is(WEIR_SELECTION_COUNT_ONLY);
    if (only_counts || wanted.is(WEIR_SELECTION_COUNTED)) {
      const std::string counted = only_counts ? from : relation_of(wanted) + " AS t";
      out.facts(counted_rows(count_and_sum(cluster_, counted, summed_key(columns))));
    }
    if (only_counts) return;
    if (wanted.is(WEIR_SELECTION_GREATEST))
      from = std::format("(SELECT max({}) AS {} FROM {}) AS t", comparable(columns.front()),
                         identifier(columns.front().name), from);
    out.schema(columns);
    read_rows(cluster_, columns, from, out);
  }

 private:
  std::string relation_of(const Selection& wanted) const {
    return wanted.query.empty() ? cluster_.name_of(wanted.schema_name, wanted.name)
                                : as_subquery(wanted.query);
  }

  Cluster cluster_;
};

}  // namespace
}  // namespace weir::trino

WEIR_PLUGIN(WEIR_VERSION, weir::trino::TrinoSource, weir::trino::TrinoTarget)
