// Reads the tables, views and queries of a DuckDB file.
#include <filesystem>
#include <format>
#include <weir/source.hpp>

#include "plugins/duckdb/target.hpp"
#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/lib/sql_client/load_ranges.hpp"
#include "plugins/lib/sql_client/query_text.hpp"

namespace weir::duckdb {
namespace {

Setup with_existing_file(const Setup& setup) {
  if (!std::filesystem::exists(path_of(setup)))
    throw config_error("there is no file " + path_of(setup) + "; check 'path'");
  return setup;
}

std::string value_of(const Column& column) {
  return duck::exported(duck::name(column.name), column.meta(WEIR_META_NATIVE), column.type);
}

std::string within(const Range& range, const Column& column) {
  const std::string name = duck::name(column.name);
  const std::string value = range.type.is_text() ? std::format("CAST({} AS VARCHAR) COLLATE C", name) : name;
  std::string inside = "true";
  if (range.lower)
    inside += std::format(" AND {} >= {}", value, duck::value_literal(range.type, *range.lower));
  if (range.upper && !column.type.has_nanoseconds())
    inside += std::format(" AND {} <= {}", value, duck::value_literal(range.type, *range.upper));
  return std::format("({}) OR {} IS NULL", inside, name);
}

class DuckdbSource : public Source {
 public:
  static About about() {
    return {.name = "duckdb",
            .summary = "The tables, views and queries of a DuckDB file",
            .capabilities = WEIR_SOURCE_QUERIES | WEIR_SOURCE_GREATEST,
            .options = file_options(),
            .dataset_options = {LoadRanges::option()}};
  }

  explicit DuckdbSource(const Setup& setup) : file_(with_existing_file(setup), true) {
    file_.expect_users_sql();
  }

  std::vector<Dataset> list() override {
    std::vector<Dataset> datasets;
    const auto found =
        file_.rows(std::format("SELECT schema_name, table_name, false, estimated_size FROM duckdb_tables() "
                               "WHERE database_name = {0} UNION ALL "
                               "SELECT schema_name, view_name, true, 0 FROM duckdb_views() "
                               "WHERE database_name = {0} AND NOT internal ORDER BY ALL",
                               duck::literal(file_.catalog())));
    for (const auto& row : found) {
      Dataset& dataset = datasets.emplace_back(row[0], row[1], row[2] == "true" ? WEIR_DATASET_VIEW : 0);
      dataset.estimated_rows = parse_number<int64_t>(row[3]).value_or(0);
      listed_[{row[0], row[1]}] = dataset;
    }
    return datasets;
  }

  Dataset describe(const Selection& wanted) override {
    const bool plain = wanted.is(WEIR_SELECTION_PLAIN_TYPES);
    if (!wanted.query.empty())
      return {wanted.schema_name, wanted.name, 0, file_.describe(relation(wanted), plain)};
    auto columns = file_.columns_of(file_.table(wanted.schema_name, wanted.name), plain);
    Dataset dataset =
        listed_.try_emplace({wanted.schema_name, wanted.name}, wanted.schema_name, wanted.name).first->second;
    // A view may be there and yet not work; describing it as a query gives the cause.
    dataset.columns = columns ? *columns : file_.describe(relation(wanted), plain);
    if (columns) dataset.details = details_of(file_, file_.table(wanted.schema_name, wanted.name), *columns);
    if (!dataset.columns.key().empty()) dataset.flags |= WEIR_DATASET_UNIQUE_KEY;
    return dataset;
  }

  void read(const Read& read, const Output& to) override {
    const Selection& wanted = read.dataset();
    const Schema all = describe(wanted).columns;
    const Schema columns = wanted.of(all);
    std::string from =
        std::format("{} AS _weir_rows WHERE ({})", relation(wanted),
                    wanted.range ? within(*wanted.range, all.named(wanted.range->column)) : "true");
    // Nobody can write the file while it is open here.
    const bool only_counts = wanted.is(WEIR_SELECTION_COUNT_ONLY);
    if (only_counts || wanted.is(WEIR_SELECTION_COUNTED))
      to.facts(counted_rows(file_.count_and_sum(only_counts ? from : relation(wanted), summed_key(columns))));
    if (only_counts) return;
    LoadRanges ranges(wanted);
    const auto sorted_by = ranges.sort_column(all, columns);
    const Output out = sorted_by ? ranges.cutting(to, *sorted_by) : to;
    if (sorted_by) {
      const std::string key = "_weir_rows." + duck::name(columns[*sorted_by].name);
      from += (ranges.after() ? " AND " + key + " > " + *ranges.after() : "") + " ORDER BY " + key;
    }
    if (wanted.is(WEIR_SELECTION_GREATEST))
      from = std::format("(SELECT max({0}) AS {0} FROM {1})", duck::name(columns.at(0).name), from);
    out.schema(columns);
    file_.query(std::format("SELECT {} FROM {}", join(columns, ", ", value_of), from), columns,
                [&](const Batch& batch) { out.rows(batch); });
  }

  void cancel() noexcept override { file_.cancel(); }

 private:
  std::string relation(const Selection& wanted) const {
    return wanted.query.empty() ? file_.table(wanted.schema_name, wanted.name).sql()
                                : as_subquery(wanted.query);
  }

  File file_;
  std::map<std::pair<std::string, std::string>, Dataset> listed_;
};

}  // namespace
}  // namespace weir::duckdb

WEIR_PLUGIN(WEIR_VERSION, weir::duckdb::DuckdbSource, weir::duckdb::DuckdbTarget)
