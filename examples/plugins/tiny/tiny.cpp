// The least target that can merge: it appends, upserts, deletes and scans, in one JSON file, for one process.
#include <weir/target.hpp>

#include <filesystem>
#include <fstream>
#include <mutex>

namespace {

using weir::Json;
std::mutex committing;

std::vector<Json> rows_of(const weir::Schema& columns, const weir::Batch& batch) {
  std::vector<Json> rows(batch.rows);
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t row = 0; row < batch.rows; ++row)
      rows[row][columns[i].name] = batch[i].is_null(row) ? Json() : Json(batch[i].text(row));
  }
  return rows;
}

bool agree(const Json& a, const Json& b, const weir::Schema& columns) {
  return std::ranges::all_of(columns, [&](const auto& column) {
    return a.value(column.name, Json()) == b.value(column.name, Json());
  });
}

class Tiny : public weir::Target {
 public:
  static weir::About about() {
    return {.name = "tiny",
            .summary = "Tables in a JSON file",
            .capabilities = WEIR_TARGET_UPSERT | WEIR_TARGET_DELETE | WEIR_TARGET_ONE_WRITER,
            .options = {weir::Option::text("path", "The file").required(),
                        weir::Option::integer("name_bytes", "The longest name").by_default(0)}};
  }

  explicit Tiny(const weir::Setup& setup)
      : path_(setup.context.resolve(setup.options.at("path"))),
        pipeline_(setup.context.pipeline()),
        info_{"main", WEIR_NAMES_EXACT, setup.options.at("name_bytes"), ""} {}

  const weir::TargetInfo& info() override { return info_; }
  std::optional<weir::Schema> describe(const weir::Table& table) override {
    Json store = load();
    weir::Schema columns;
    for (const Json& column : store["tables"][table.name]["columns"])
      columns.emplace_back(column.at(0), weir::parse_type(column.at(1).get<std::string>()));
    return columns.empty() ? std::nullopt : std::optional(columns);
  }

  std::vector<weir::Scope> load_scopes(const std::optional<std::string>& name) override {
    Json store = load();
    std::vector<weir::Scope> scopes;
    for (const auto& [own, one] : store["scopes"][pipeline_].items())
      if (!name || name == own) scopes.push_back({own, one.at("generation"), one.at("document"), false, {}});
    return scopes;
  }

  void load_entries(const std::string& scope, const weir::EntryVisitor& visit) override {
    Json store = load();
    for (const auto& [key, value] : store["scopes"][pipeline_][scope]["entries"].items())
      visit(key.c_str(), value.get<std::string>().c_str());
  }

  void scan(const weir::Table& table, const weir::Schema& columns, const std::optional<weir::Match>& match,
            const weir::BatchVisitor& visit) {
    Json store = load();
    const auto wanted = match ? rows_of(match->columns, match->rows) : std::vector<Json>();
    weir::BatchBuilder found(columns);
    for (Json& row : store["tables"][table.name]["rows"]) {
      if (match &&
          std::ranges::none_of(wanted, [&](const Json& one) { return agree(row, one, match->columns); }))
        continue;
      for (size_t i = 0; i < columns.size(); ++i) {
        const Json& cell = row[columns[i].name];
        cell.is_null() ? found[i].append_null() : found[i].append_text(cell.get<std::string>());
      }
    }
    visit(found.finish());
  }

  void begin() override { abort(); }
  void abort() override { steps_.clear(); }
  void prepare(const weir::Table& table, const weir::Schema& columns) override {
    steps_.emplace_back(table, [columns](Json& stored, weir::Counts&) {
      stored["columns"] = Json::array();
      for (const auto& column : columns) {
        stored["columns"].push_back(Json::array({column.name, weir::type_name(column.type)}));
        const std::string former = column.meta(WEIR_META_RENAMED_FROM);
        for (Json& row : stored["rows"])
          row[column.name] = row.value(row.contains(column.name) ? column.name : former, Json());
      }
    });
  }
  void write(const weir::Table& table, int32_t operation, const weir::Schema& columns,
             const weir::Batch& batch) override {
    steps_.emplace_back(table, [operation, columns, rows = rows_of(columns, batch)](Json& stored,
                                                                                    weir::Counts& counts) {
      auto kept = stored["rows"].is_null() ? std::vector<Json>() : stored["rows"].get<std::vector<Json>>();
      const weir::Schema by = operation == WEIR_WRITE_UPSERT ? columns.key() : columns;
      for (const Json& row : rows) {
        const bool same =
            std::ranges::any_of(kept, [&](const Json& old) { return agree(old, row, columns); });
        const auto gone = std::erase_if(
            kept, [&](const Json& old) { return operation != WEIR_WRITE_APPEND && agree(old, row, by); });
        if (operation == WEIR_WRITE_DELETE) {
          counts.deleted += static_cast<int64_t>(gone);
          continue;
        }
        kept.push_back(row);
        counts += {.inserted = gone == 0 ? 1 : 0, .updated = gone > 0 && !same ? 1 : 0};
      }
      stored["rows"] = kept;
    });
  }

  weir::TableCounts commit(const std::vector<weir::Scope>& scopes) override {
    const std::scoped_lock lock(committing);
    Json store = load();
    weir::TableCounts counts;
    for (const auto& [table, step] : steps_) step(store["tables"][table.name], counts[table]);
    for (const auto& scope : scopes) {
      Json& stored = store["scopes"][pipeline_][scope.name];
      if (stored.is_null()) stored = {{"generation", 0}};
      if (stored["generation"] != scope.generation) throw weir::stale_state_error();
      stored.update({{"generation", scope.generation + 1}, {"document", scope.document.value_or("")}});
      if (scope.clear_entries) stored.erase("entries");
      for (const auto& [key, value] : scope.entries)
        stored["entries"].merge_patch({{key, value ? Json(*value) : Json()}});
      if (!scope.document) store["scopes"][pipeline_].erase(scope.name);
    }
    std::ofstream(path_ + ".new") << store;
    std::filesystem::rename(path_ + ".new", path_);
    return counts;
  }

 private:
  Json load() const { return std::filesystem::exists(path_) ? Json::parse(std::ifstream(path_)) : Json(); }

  std::string path_;
  std::string pipeline_;
  weir::TargetInfo info_;
  std::vector<std::pair<weir::Table, std::function<void(Json&, weir::Counts&)>>> steps_;
};

}  // namespace

WEIR_PLUGIN("1.0.0", Tiny)
