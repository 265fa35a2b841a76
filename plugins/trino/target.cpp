#include "plugins/trino/target.hpp"

#include <format>

#include "plugins/lib/iceberg/types.hpp"
#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/lib/store/schemes.hpp"
#include "plugins/trino/reading.hpp"
#include "plugins/trino/state_table.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {

About TrinoTarget::about() {
  std::vector<Option> options = Cluster::options();
  options.push_back(StagingArea::option());
  return {.name = "trino",
          .summary = "Iceberg tables, merged on a Trino cluster",
          .capabilities = WEIR_TARGET_CLEAR | WEIR_TARGET_UPSERT | WEIR_TARGET_DELETE,
          .options = std::move(options),
          .dataset_options = {files::partition_option()}};
}

void TrinoTarget::validate(const Json& options) {
  Cluster::validate(options);
  files::check_url("staging.url", options.at("staging").at("url"));
}

TrinoTarget::TrinoTarget(const Setup& setup)
    : cluster_(setup),
      read_only_(setup.read_only),
      control_schema_(
          lower_case(setup.control_schema.empty() ? setup.context.pipeline() : setup.control_schema)),
      staging_(cluster_, setup.options.at("staging"), control_schema_),
      change_sets_(
          std::make_unique<StateTable>(staging_, control_schema_),
          [this](const Json& change, const auto& /*set*/) { return apply_change(staging_, change); },
          setup.read_only) {
  if (!setup.database.empty() && setup.database != cluster_.catalog())
    throw config_error(
        "naming.database: on Trino that is the catalog; choose it with the target's 'catalog'");
}

Schema TrinoTarget::map_types(const Schema& columns) {
  Schema mapped = columns;
  for (Column& column : mapped) {
    column.type = iceberg::stored_type(column.type);
    column.metadata[WEIR_META_NATIVE] = native_type(column.type);
  }
  return with_limits(std::move(mapped));
}

std::optional<Schema> TrinoTarget::describe(const Table& table) {
  const auto columns = find_columns(cluster_, name_of(table));
  return columns ? std::optional(with_limits(*columns)) : std::nullopt;
}

std::vector<Scope> TrinoTarget::load_scopes(const std::optional<std::string>& name) {
  if (name) staging_.set_owner(*name);
  return change_sets_.scopes(name);
}

void TrinoTarget::set_up(const std::vector<std::string>& schemas) {
  std::set<std::string> all(schemas.begin(), schemas.end());
  all.insert(control_schema_);
  for (const auto& schema : all)
    cluster_.run("CREATE SCHEMA IF NOT EXISTS " + identifier(cluster_.catalog()) + "." + identifier(schema));
}

TableWriter& TrinoTarget::writer(const Table& table) {
  const auto found = writers_.find(table);
  if (found != writers_.end()) return found->second;
  return writers_.try_emplace(table, staging_, table, describe(table).value_or(Schema())).first->second;
}

TableCounts TrinoTarget::commit(const std::vector<Scope>& scopes) {
  const auto drops = std::exchange(drops_, {});
  TableCounts counts;
  Json changes = Json::array();
  for (auto& [table, writer] : writers_) {
    if (scopes.empty()) {
      counts[table] = writer.run();
    } else {
      std::ranges::move(writer.changes(), std::back_inserter(changes));
    }
  }
  // Leftover stages are removed by the change set. If their owner is still running, it fails the check below.
  for (const auto& stage : staging_.leftovers()) changes.push_back(removal_of(stage));
  if (!scopes.empty() || !changes.empty() || !drops.empty()) {
    counts.merge(change_sets_.commit(scopes, changes, [&] {
      if (!std::ranges::all_of(writers_, [](auto& entry) { return entry.second.is_intact(); }))
        throw stale_state_error();
      // Not as changes, which a later run could repeat on another table of the same name.
      for (const auto& name : drops) cluster_.run("DROP TABLE IF EXISTS " + name);
    }));
  }
  std::erase_if(counts, [&](const auto& entry) { return !writers_.contains(entry.first); });
  // The change set has removed its stages already.
  for (auto& [table, writer] : writers_) {
    if (!scopes.empty()) writer.keep_stages();
  }
  writers_.clear();
  return counts;
}

void TrinoTarget::abort() {
  drops_.clear();
  for (auto& [table, writer] : writers_) {
    if (change_sets_.is_in_doubt()) writer.keep_stages();
  }
  writers_.clear();
}

RowCount TrinoTarget::count_rows(const Table& table, const Json& where, const std::string& summed) {
  return parse_row_count(
      count_and_sum(cluster_, name_of(table) + where_clause(where, identifier, literal), summed));
}

bool TrinoTarget::has_rows(const Table& table) {
  return !cluster_.rows("SELECT 1 FROM " + name_of(table) + " LIMIT 1").empty();
}

void TrinoTarget::scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
                       const BatchVisitor& visit) {
  const Output out([&](const Event& event) {
    if (event.kind == WEIR_EVENT_REJECTED)
      throw data_error(table.full_name() + ", " + event.rejection.place + ": " + event.rejection.reason);
    visit(event.batch);
  });
  if (!match) {
    read_rows(cluster_, columns, name_of(table) + " AS t", out);
    return;
  }
  std::vector<std::string> equal;
  for (const Column& column : match->columns)
    equal.push_back(std::format("t.{} = s.c{}", identifier(column.name), equal.size()));
  // A read-only target makes no stage, so its rows must fit inline.
  const size_t at_once = read_only_ ? InputRows::most_inline_rows : match->rows.rows;
  for (size_t first = 0; first < match->rows.rows; first += at_once) {
    InputRows wanted(staging_, match->columns);
    wanted.add(match->rows.slice(first, std::min(at_once, match->rows.rows - first)));
    read_rows(cluster_, columns,
              std::format("{} AS t JOIN {} AS s ON {}", name_of(table), wanted.sql(), join(equal, " AND ")),
              out);
  }
}

Chores TrinoTarget::maintain(const Table& table) {
  change_sets_.scopes("");
  if (!describe(table)) return {};
  for (const char* chore : {"optimize", "expire_snapshots", "remove_orphan_files"})
    cluster_.run("ALTER TABLE " + name_of(table) + " EXECUTE " + chore);
  return {{"tables optimized", 1}};
}

void TrinoTarget::execute(const std::string& statement) {
  // The protocol takes no semicolon.
  cluster_.run(statement.substr(0, statement.find_last_not_of("; \t\r\n") + 1));
}

}  // namespace weir::trino
