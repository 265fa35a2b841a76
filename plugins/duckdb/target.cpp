#include "plugins/duckdb/target.hpp"

#include <filesystem>
#include <format>

#include "plugins/lib/sql_client/counted_rows.hpp"

namespace weir::duckdb {

namespace {

// How many columns all of the process's targets have written since DuckDB's last checkpoint.
std::atomic<int64_t> columns_written = 0;
// Whether they have done more meanwhile than make tables of a few rows.
std::atomic<bool> has_written_much = false;

}  // namespace

About DuckdbTarget::about() {
  return {.name = "duckdb",
          .summary = "Tables in a DuckDB file",
          .capabilities = WEIR_TARGET_CLEAR | WEIR_TARGET_UPSERT | WEIR_TARGET_DELETE |
                          WEIR_TARGET_ONE_WRITER | WEIR_TARGET_INDEXES | WEIR_TARGET_NANOSECONDS |
                          WEIR_EXTENDED_TYPES,
          .options = file_options()};
}

DuckdbTarget::DuckdbTarget(const Setup& setup)
    : context_(setup.context),
      file_(setup, setup.read_only),
      control_schema_(setup.control_schema.empty() ? default_schema : setup.control_schema),
      state_(file_, control_schema_, setup.context.pipeline()) {
  const std::string database = std::filesystem::path(path_of(setup)).stem();
  if (!setup.database.empty() && setup.database != database) {
    throw config_error("naming.database: a DuckDB file is one database, here " + shown(database) +
                       "; choose another with 'path'");
  }
}

Schema DuckdbTarget::map_types(const Schema& columns) {
  Schema mapped = columns;
  for (Column& column : mapped) {
    column.type = duck::nearest_type(column.type);
    const auto own = own_type(column);
    column.metadata[WEIR_META_NATIVE] = own.value_or(duck::stored_type(column.type));
    if (!own) column.forget_native_type();
    if (has_leaf(column.type, [](Type leaf) { return leaf == Kind::interval; }) &&
        !has_leaf(column.type, &Type::has_nanoseconds))
      column.metadata[WEIR_META_LIMITS] = R"({"digits": 6})";
  }
  return mapped;
}

void DuckdbTarget::set_up(const std::vector<std::string>& schemas) {
  std::vector<std::string> all = schemas;
  all.push_back(control_schema_);
  for (const auto& schema : all) {
    if (schema != default_schema)
      file_.execute(
          std::format("CREATE SCHEMA IF NOT EXISTS {}.{}", duck::name(file_.catalog()), duck::name(schema)));
  }
  state_.create();
}

TableWriter& DuckdbTarget::writer(const Table& table) {
  const auto memory_bytes = static_cast<size_t>(context_.own_memory_bytes());
  return writers_.try_emplace(table, file_, table, writers_.size(), memory_bytes).first->second;
}

TableCounts DuckdbTarget::commit(const std::vector<Scope>& scopes) {
  TableCounts counts;
  const auto removing =
      std::ranges::count_if(writers_, [](const auto& one) { return one.second.may_remove_rows(); });
  for (auto& [table, writer] : writers_) {
    counts[table] = writer.finish(std::max<size_t>(1, static_cast<size_t>(removing)));
    if (!writer.has_made_table() || std::cmp_greater(counts[table].inserted, duck::vector_rows))
      has_written_much = true;
  }
  work_.drop();
  state_.store_scopes(scopes);
  for (const Scope& scope : scopes) state_.store_entries(scope);
  file_.commit();
  // DuckDB cannot index rows that a transaction has changed. The rows are safe, so a failure is only a
  // warning.
  for (auto& [table, writer] : std::exchange(writers_, {})) {
    try {
      writer.update_index();
    } catch (const Error& error) {
      context_.warn("the index of " + table.full_name() + " could not be changed: " + error.what());
    }
  }
  checkpoint_if_due();
  return counts;
}

// Until it checkpoints, DuckDB keeps some memory for each column that has had rows, and cannot spill that. By
// itself it goes only by the size of its log.
void DuckdbTarget::checkpoint_if_due() {
  constexpr int64_t bytes_per_column = 24'000;
  if (columns_written * bytes_per_column < context_.shared_memory_bytes() / 4) return;
  // The rows are safe, so after a refusal or a failure it is left to a later commit.
  auto ignored = sized<WeirError>();
  guard(&ignored, [&] {
    if (!(has_written_much ? file_.try_checkpoint() : file_.try_checkpoint_of_small_tables())) return;
    columns_written = 0;
    has_written_much = false;
  });
}

void DuckdbTarget::prepare(const Table& table, const Schema& columns) {
  columns_written += std::ssize(columns);
  writer(table).prepare(columns, table.flags);
}

void DuckdbTarget::abort() {
  writers_.clear();
  work_.forget();
  file_.roll_back();
}

void DuckdbTarget::scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
                        const BatchVisitor& visit) {
  // Only a lookup's table has no options.
  if (table.options.empty() && file_.is_view(file_.table(table))) file_.expect_users_sql();
  if (!match) return file_.query(scan_query(file_, table, columns), columns, visit);
  file_.execute(std::format("CREATE OR REPLACE TEMP TABLE _weir_match ({})",
                            duck::column_definitions(match->columns, duck::stored_type)));
  duck::Appender wanted(file_, {.table = "_weir_match"}, match->columns);
  wanted.add(match->rows);
  wanted.finish();
  file_.query(scan_query(file_, table, columns, "temp._weir_match", match->columns), columns, visit);
  file_.execute("DROP TABLE temp._weir_match");
}

void DuckdbTarget::work(const Table& table, const WorkStep& step, const BatchVisitor& visit) {
  if (step.kind != WEIR_WORK_WRITE) return work_.run(table, step, visit);
  writer(table).write_query(
      step.operation, {typed_query(step.query, step.columns, duck::stored_type), step.columns, step.rows},
      work_.loaded_bytes());
}

RowCount DuckdbTarget::count_rows(const Table& table, const Json& where, const std::string& summed) {
  return parse_row_count(
      file_.count_and_sum(file_.table(table).sql() + where_clause(where, duck::name, duck::literal), summed));
}

bool DuckdbTarget::has_rows(const Table& table) {
  return file_.count("(SELECT 1 FROM " + file_.table(table).sql() + " LIMIT 1)") > 0;
}

void DuckdbTarget::make_latest_view(const Table& view, const Table& table, const std::string& column) {
  // A view finds its tables in its own schema first. Naming the catalog would tie it to the file's name.
  file_.execute(
      std::format("CREATE OR REPLACE VIEW {0} AS SELECT * FROM {1} WHERE {2} = (SELECT max({2}) FROM {1})",
                  file_.table(view).sql(), duck::name(table.name), duck::name(column)));
}

void DuckdbTarget::drop(const Table& table) {
  const bool view = file_.is_view(file_.table(table));
  if (view || describe(table))
    file_.execute(std::format("DROP {} {}", view ? "VIEW" : "TABLE", file_.table(table).sql()));
}

}  // namespace weir::duckdb
