#include "plugins/apply/direct.hpp"

#include <format>

#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

Schema with_constants(Schema feed, const Schema& table, const std::map<std::string, std::string>& constants) {
  for (const auto& [name, value] : constants) feed.push_back(table.named(name));
  return feed;
}

}  // namespace

Direct::Outlet::Outlet(Workshop& shop, Destination& table, const Schema& feed,
                       const std::map<std::string, std::string>& constants)
    : table_(table),
      constants_(constants),
      given_(with_constants(feed, table.columns(), constants)),
      conform_(shop.scratch, given_, table.columns()) {}

void Direct::Outlet::write(const Output& out, int32_t operation, Batch batch) {
  for (const auto& [name, value] : constants_)
    batch.columns.push_back(repeated(given_[batch.columns.size()].type, value, batch.rows));
  table_.write(out, operation, table_.columns(), conform_(batch));
}

void Direct::set_schema(const Schema& feed, uint32_t flags) {
  precedes_feed_ = (flags & WEIR_FEED_PRECEDES) != 0;
  feed_ = feed;
  outlets_.clear();
}

void Direct::start(const Output& out) {
  if (std::exchange(started_, true) || !tables_.replaces()) return;
  Destination& main = *tables_.main;
  const Layout& layout = tables_.layout();
  if (shop_.settings.removals.applies() && main.exists()) {
    // Without a key, only the number of rows can be compared. Keys go as text, since their type may be
    // changing.
    Schema key = layout.columns().key();
    for (Column& column : key) column.type = Kind::text;
    main.load("stored_keys",
              layout.with_aliases(key.empty() ? Schema{{layout.columns().front().name, Kind::text}} : key),
              std::nullopt);
    stored_rows_ = shop_.scratch->count("stored_keys");
    if (!key.empty()) new_keys_.emplace(duck::fill(*shop_.scratch, "new_keys", weir::numbered(feed_.key())));
  }
  main.clear(out);
}

void Direct::open_outlets() {
  const Settings& settings = shop_.settings;
  std::map<std::string, std::string> constants;
  if (!settings.source.empty()) constants[source_column] = settings.source;
  auto of_main = constants;
  if (!settings.loads.empty()) of_main[load_column] = std::to_string(shop_.take_load_number());
  outlets_.emplace_back(shop_, *tables_.main, feed_, of_main);
  if (!tables_.history) return;
  constants[from_column] =
      shop_.scratch
          ->rows("SELECT " +
                 settings.version_start_sql(precedes_feed_ ? "to_timestamp(0)" : settings.now_sql()))
          .at(0)
          .at(0);
  outlets_.emplace_back(shop_, *tables_.history, feed_, constants);
}

void Direct::add(const Batch& batch, const Output& out) {
  start(out);
  remove_scopes(out);
  if (outlets_.empty()) open_outlets();
  const Operations operations(feed_, batch);
  if (operations.any('D')) remove(filter(batch, [&](size_t row) { return operations[row] == 'D'; }), out);
  const Batch rows = feed_.has(WEIR_COLUMN_OPERATION)
                         ? filter(batch, [&](size_t row) { return operations.has_values(row); })
                         : batch;
  new_rows_ += static_cast<int64_t>(rows.rows);
  if (new_keys_) new_keys_->add(rows.select(feed_.indexes_of(feed_.key().names())));
  for (Outlet& outlet : outlets_)
    outlet.write(out, shop_.settings.write == Write::merge ? WEIR_WRITE_UPSERT : WEIR_WRITE_APPEND, rows);
}

void Direct::remove(const Batch& rows, const Output& out) {
  if (tables_.main->is_fresh() || shop_.settings.deletes == Deletes::ignore) return;
  const Schema key = tables_.main->columns().select(feed_.key().names());
  tables_.main->remove(out, {key, Conformer(shop_.scratch, feed_, key)(rows)});
}

void Direct::begin_snapshot(const Event& event, const Output& out) {
  start(out);
  // In a table of appends, only a snapshot with a scope, such as a file that changed, stands for earlier
  // rows.
  if (event.scope_column.empty() || tables_.main->is_fresh() || shop_.settings.deletes == Deletes::ignore)
    return;
  if (!feed_.has(event.scope_column)) {
    throw config_error(shown(event.scope_value) +
                       " has changed, and its old rows cannot be found without the column " +
                       event.scope_column + "; keep that column, or run with --reload" +
                       (shop_.settings.reload ? " --force" : ""));
  }
  scopes_[event.scope_column].insert(event.scope_value);
}

void Direct::remove_scopes(const Output& out) {
  for (const auto& [column, values] : std::exchange(scopes_, {})) {
    const Schema columns{{column, Kind::text}};
    BatchBuilder rows(columns);
    for (const auto& value : values) rows.append_row({value});
    tables_.main->remove(out, {columns, rows.finish()});
  }
}

void Direct::check_removals() {
  if (!new_keys_) {
    shop_.settings.removals.check(stored_rows_ - new_rows_, stored_rows_);
    return;
  }
  new_keys_->finish();
  const std::string fresh =
      join(new_keys_->columns(), ", ", [](const Column& column) { return column.name + "::VARCHAR"; });
  shop_.settings.removals.check(
      shop_.scratch->count(std::format("(FROM stored_keys EXCEPT SELECT {} FROM new_keys)", fresh)),
      stored_rows_);
}

void Direct::finish(const Output& out) {
  start(out);
  remove_scopes(out);
  if (stored_rows_ > 0) check_removals();
  stored_rows_ = 0;
  new_keys_.reset();
}

}  // namespace weir::apply
