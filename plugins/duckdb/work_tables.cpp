#include "plugins/duckdb/work_tables.hpp"

#include <format>

namespace weir::duckdb {

std::string typed_query(const std::string& query, const Schema& columns, std::string (*type_of)(Type)) {
  const std::string values = join(columns, ", ", [&](const Column& column) {
    return std::format("CAST({0} AS {1}) AS {0}", duck::name(column.name), type_of(column.type));
  });
  return std::format("(SELECT {} FROM ({}) AS q({}))", values, query, duck::name_list(columns));
}

std::string scan_query(File& file, const Table& table, const Schema& columns, const std::string& match,
                       const Schema& matched) {
  const Schema stored = file.columns_of(file.table(table)).value_or(Schema());
  const std::string values = join(columns, ", ", [&](const Column& column) {
    return duck::exported("stored." + duck::name(column.name),
                          stored.named(column.name).meta(WEIR_META_NATIVE), column.type);
  });
  std::string all = std::format("SELECT {} FROM {} AS stored", values, file.table(table).sql());
  if (match.empty()) return all;
  return std::format("{} SEMI JOIN {} AS wanted ON {}", all, match,
                     duck::all_equal(matched, "stored", "wanted"));
}

void WorkTables::run(const Table& table, const WorkStep& step, const BatchVisitor& visit) {
  if (step.kind == WEIR_WORK_LOAD) {
    if (!loads_.contains(step.name)) {
      loads_.emplace(step.name, duck::fill(file_, step.name, step.columns));
      names_.push_back(step.name);
    }
    loads_.at(step.name).add(step.batch);
    loaded_bytes_ += step.batch.byte_size();
    return;
  }
  for (auto& [name, rows] : loads_) rows.finish();
  if (step.kind == WEIR_WORK_COPY) {
    Schema matched = step.match_columns;
    std::string match = typed_query(step.query, matched, duck::stored_type);
    if (!step.last_by.empty()) {
      match = std::format(
          "(SELECT {0}, max(stored.{1}) AS {1} FROM {2} AS stored SEMI JOIN {3} AS wanted ON {4} GROUP BY "
          "ALL)",
          duck::name_list(matched, "stored."), duck::name(step.last_by), file_.table(table).sql(), match,
          duck::all_equal(matched, "stored", "wanted"));
      matched.emplace_back().name = step.last_by;
    }
    const std::string rows = scan_query(file_, table, step.columns, match, matched);
    file_.create_as(step.name, "FROM " + typed_query(rows, numbered(step.columns), duck::arrow_type));
  } else if (step.kind == WEIR_WORK_DEFINE) {
    // DuckDB would give a join nine tenths of its memory, and the rest must do for a block of each column.
    const bool is_tight = std::cmp_greater(loaded_bytes_, context_.own_memory_bytes() / 4) &&
                          context_.own_memory_bytes() < 200'000'000;
    if (is_tight) file_.execute("SET debug_force_external = true");
    file_.create_as(step.name, step.query);
    if (is_tight) file_.execute("SET debug_force_external = false");
  } else {
    file_.query("FROM " + typed_query(step.query, numbered(step.columns), duck::arrow_type), step.columns,
                visit);
    return;
  }
  names_.push_back(step.name);
}

void WorkTables::drop() {
  for (const std::string& name : names_) file_.execute("DROP TABLE temp." + name);
  forget();
}

void WorkTables::forget() {
  loads_.clear();
  names_.clear();
  loaded_bytes_ = 0;
}

}  // namespace weir::duckdb
