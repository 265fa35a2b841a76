#include "plugins/apply/tables.hpp"

#include <format>

#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::apply {
namespace {

Schema header_columns() {
  return {{change_sequence_column, Kind::text},
          {change_operation_column, Kind::text},
          {change_time_column, Kind::instant}};
}

template <class List>
List operator+(List left, const List& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

bool may_be_out_of_order(const Settings& settings, const Schema& feed, uint32_t flags) {
  if (!settings.history.from.empty()) return true;
  return (flags & WEIR_FEED_ORDERED) == 0 &&
         (feed.has(WEIR_COLUMN_SEQUENCE) || (settings.history.on && feed.has(WEIR_COLUMN_TIME)));
}

bool needs_new_shape(const Schema& stored, const Schema& fed, const Schema& key) {
  const Schema old_key = stored.key().where([](const Column& one) { return one.name != source_column; });
  return old_key.names() != key.names() || std::ranges::any_of(fed, [&](const Column& column) {
           return stored.has(column.name) && !column.metadata.contains(WEIR_META_GUESSED) &&
                  is_lossy(stored.named(column.name).type, column.type);
         });
}

Aliases period_columns() {
  return {{{from_column, Kind::instant}, "valid_from"}, {{to_column, Kind::instant}, "valid_to"}};
}

Aliases journal_columns() {
  return {{{"_weir_entry", Kind::int64}, "pos"},       {{"_weir_sequence", Kind::text}, "seq"},
          {{"_weir_at", Kind::instant}, "time"},       {{"_weir_gone", Kind::boolean}, "deleted"},
          {{"_weir_anchor", Kind::boolean}, "anchor"}, {{"_weir_inherits", Kind::text}, "inherits"}};
}

}  // namespace

Tables::Tables(DatasetContext& dataset, const Schema& feed, uint32_t flags) : dataset_(dataset) {
  const Settings& settings = dataset.settings;
  Schema expected = feed.data();
  for (const auto& [former, name] : settings.renamed) {
    if (!expected.has(former)) expected.emplace_back(former, Kind::text);
  }
  logs_in_main_ = settings.write == Write::append &&
                  (feed.has(WEIR_COLUMN_OPERATION) || (flags & WEIR_FEED_PRECEDES) != 0);
  if (settings.store_changes || logs_in_main_) expected = expected + header_columns();
  const auto open = [&](const char* role) { return std::make_unique<TargetTable>(dataset, role, expected); };
  if (settings.write != Write::none) main = open(main_table);
  if (settings.history.on) history = open(history_table);
  if (settings.store_changes) changes = open(change_table);
  if (settings.write == Write::merge) journal = open(journal_table);
  // Once there is one it is kept up, or it would mislead a later feed. Only a read says whether it is in
  // order.
  if (journal && !journal->exists() && (settings.planning || !may_be_out_of_order(settings, feed, flags)))
    journal.reset();

  marks_deletes_ = settings.deletes == Deletes::soft ||
                   (settings.write == Write::merge && main->stored().has(deleted_at_column) &&
                    !feed.has(deleted_at_column));
  // A repair with nothing to keep may as well replace the rows, which gives them their new types and key.
  const bool repairs =
      settings.repair && settings.write == Write::merge &&
      (settings.deletes != Deletes::hard || marks_deletes_ || settings.keeps_on_null ||
       feed.has(WEIR_COLUMN_OPERATION) ||
       !needs_new_shape(main->stored(), dataset.context.stored_types(feed.data()), feed.key()));
  const bool needs_stored_rows = settings.write == Write::merge &&
                                 (history || changes || journal || settings.removals.applies() || repairs);
  replaces_ =
      main && !settings.resumed &&
      (settings.write == Write::replace || (settings.reload && !needs_stored_rows && settings.can_clear() &&
                                            (flags & WEIR_FEED_INCOMPLETE) == 0));

  if (!settings.source.empty()) own_.insert(source_column);
  if (marks_deletes_) own_.insert(deleted_at_column);
  if (!settings.loads.empty()) own_.insert(load_column);
  if (history) own_.insert({from_column, to_column});
  if (changes || logs_in_main_)
    own_.insert({change_sequence_column, change_operation_column, change_time_column});
  std::vector<const TargetTable*> holders{main ? main.get() : changes.get()};
  if (history) holders.push_back(history.get());
  layout_ = std::make_unique<Layout>(dataset, holders, own_);
}

void Tables::check_history(const Schema& feed) const {
  const History& settings = dataset_.settings.history;
  try {
    layout_->columns().indexes_of(settings.ignore);
    if (!settings.from.empty() && !feed.named(settings.from).type.is_moment()) {
      throw config_error("column " + shown(settings.from) + " is " +
                         type_name(feed.named(settings.from).type) +
                         ", not a date or a timestamp; convert it with a 'cast' transform");
    }
  } catch (const Error& error) {
    throw error.at("history");
  }
}

bool Tables::fits_key(const TargetTable& table) const {
  if (!table.has_new_key()) return true;
  const bool are_versions = &table == history.get();
  const Aliases key = layout_->key_aliases();
  table.load("all_versions", are_versions ? key + period_columns() : key, std::nullopt);
  const int64_t partitions = dataset_.partitions_for(dataset_.scratch->count("all_versions"), key.size() + 2);
  for (int64_t number = 0; number < partitions; ++number) {
    const auto sql =
        render(sql_files().at("check_new_key"), "misfits", {{"key", key}, {"are_versions", are_versions}},
               one_partition(number, partitions));
    if (dataset_.scratch->count("(" + sql.at(0) + ")") > 0) return false;
  }
  return true;
}

void Tables::take_new_key(const Output& out) {
  const bool is_spared = history || changes || journal || !dataset_.settings.can_clear();
  const auto refuse = [&](const char* where) {
    throw config_error(std::format(
        "its key is now ({}), which does not tell the rows of its {} apart; name another 'key', or {}",
        join(layout_->columns().key().names()), where,
        is_spared ? "load it into another 'table', or remove its tables with 'weir drop'"
                  : "replace the rows with '--reload --force'"));
  };
  if (!fits_key(*main)) refuse("table");
  if (history && !fits_key(*history)) refuse("history");
  // Sequences and tombstones say nothing of another key.
  if (!journal || !journal->has_new_key() || dataset_.settings.planning) return;
  dataset_.settings.can_clear() ? journal->clear(out) : refuse("journal");
}

Schema Tables::main_columns(uint32_t flags) const {
  const Settings& settings = dataset_.settings;
  const bool keyed = settings.write == Write::merge ||
                     (settings.write == Write::replace && (flags & WEIR_FEED_UNIQUE_KEYS) != 0);
  Schema columns = keyed ? layout_->columns() : layout_->without_key();
  if (logs_in_main_) columns = header_columns() + columns;
  if (marks_deletes_) columns.emplace_back(deleted_at_column, Kind::instant);
  if (!settings.loads.empty()) columns.emplace_back(load_column, Kind::int64);
  return columns;
}

void Tables::evolve(const Schema& feed, uint32_t flags, const Output& out) {
  const Settings& settings = dataset_.settings;
  for (const auto& name : own_) {
    if (feed.has(name))
      throw config_error("the source has a column " + shown(name) +
                         ", which these settings add; rename it, or leave it out with columns.exclude");
  }
  if (settings.write == Write::merge && feed.key().empty())
    throw config_error("the transforms left no key to merge by; name one in 'key'");
  const bool is_first = !std::exchange(evolved_, true);
  // Only where no other source's rows stay.
  const bool retypes = is_first && replaces_ && settings.source.empty();
  layout_->evolve(feed, retypes, out);
  if (history) check_history(feed);

  const Schema& columns = layout_->columns();
  const int after_key = static_cast<int>(columns.key().size()) + 1;
  if (main) main->shape(main_columns(flags), retypes && !settings.planning);
  if (history)
    history->shape(columns + Schema{{from_column, Kind::instant, after_key}, {to_column, Kind::instant}});
  if (changes) changes->shape(header_columns() + layout_->without_key());
  // Without history, the main table has all the values that can matter again.
  Schema kept = history ? columns : columns.key();
  for (const auto& [column, alias] : journal_columns())
    kept.emplace_back(column.name, column.type, alias == "pos" ? after_key : 0);
  if (journal) journal->shape(kept);
  if (is_first && settings.write == Write::merge && settings.target_scans && !replaces_) take_new_key(out);
}

Aliases Tables::aliases_in(const TargetTable& table) const {
  if (&table == journal.get())
    return (history ? layout_->aliases() : layout_->key_aliases()) + journal_columns();
  return layout_->aliases() + (&table == history.get() ? period_columns() : Aliases{delete_mark()});
}

void Tables::prepare_changed(const Output& out) {
  const bool reshaped = main && main->is_reshaped();
  for (const auto* table : {&main, &history, &changes, &journal}) {
    if (*table) (*table)->prepare_if_changed(out);
  }
  if (dataset_.settings.loads.empty() || (!reshaped && dataset_.context.describe_table(latest_view, {})))
    return;
  Event view(WEIR_EVENT_VIEW);
  view.table = latest_view;
  view.scope_column = load_column;
  out.emit(std::move(view));
}

void Tables::after_commit() {
  for (const auto* table : {&main, &history, &changes, &journal}) {
    if (*table) (*table)->after_commit();
  }
  replaces_ = false;
}

}  // namespace weir::apply
