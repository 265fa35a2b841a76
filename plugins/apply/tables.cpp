#include "plugins/apply/tables.hpp"

#include <format>

#include "plugins/lib/columns/live_rows.hpp"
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

bool has_lossy_change(const Schema& stored, const Schema& fed) {
  return std::ranges::any_of(fed, [&](const Column& column) {
    return stored.has(column.name) && !column.metadata.contains(WEIR_META_GUESSED) &&
           !column.metadata.contains(WEIR_META_FITTED) &&
           is_lossy(stored.named(column.name).type, column.type);
  });
}

bool has_other_key(const Settings& settings, const Schema& stored, const Schema& feed) {
  std::vector<std::string> key;
  for (const Column& column : stored.key()) {
    const bool is_renamed = settings.renamed.contains(column.name) && !feed.has(column.name);
    if (column.name != source_column && column.name != from_column)
      key.push_back(is_renamed ? settings.renamed.at(column.name) : column.name);
  }
  return !std::ranges::is_permutation(key, feed.key().names());
}

Aliases journal_columns() {
  return {{{"_weir_entry", Kind::int64}, "pos"},       {{"_weir_sequence", Kind::text}, "seq"},
          {{"_weir_at", Kind::instant}, "time"},       {{"_weir_gone", Kind::boolean}, "deleted"},
          {{"_weir_anchor", Kind::boolean}, "anchor"}, {{"_weir_inherits", Kind::text}, "inherits"}};
}

}  // namespace

Aliases period_columns() {
  return {{{from_column, Kind::instant}, "valid_from"}, {{to_column, Kind::instant}, "valid_to"}};
}

Tables::Tables(DatasetContext& dataset, const Schema& feed, uint32_t flags) : dataset_(dataset) {
  const Settings& settings = dataset.settings;
  Schema expected = feed.data();
  for (const auto& [former, name] : settings.renamed) {
    if (!expected.has(former)) expected.emplace_back(former, Kind::text);
  }
  logs_in_main_ = settings.write == Write::append && !settings.is_keyless &&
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
  const bool needs_stored_rows = settings.write == Write::merge && reload_compares(feed);
  if (!settings.turn.empty() && can_keep_others_rows(feed)) dataset.settings.reload = false;
  replaces_ =
      main && !settings.resumed &&
      (settings.write == Write::replace || (settings.is_keyless && !feed.has(WEIR_COLUMN_OPERATION)) ||
       (settings.reload && !needs_stored_rows && settings.can_clear() &&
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

bool Tables::reload_compares(const Schema& feed) const {
  const Settings& settings = dataset_.settings;
  const bool rekeys = has_other_key(settings, main->stored(), feed);
  // Forced to take another key, it starts afresh unless there is a history to continue.
  if (rekeys && settings.force && !settings.repair) return history && history->exists();
  if (history || changes || journal || settings.removals.applies()) return true;
  // A repair with nothing to keep may as well replace the rows, which gives them their new types and key.
  return settings.repair &&
         (settings.deletes != Deletes::hard || marks_deletes_ || settings.keeps_on_null ||
          feed.has(WEIR_COLUMN_OPERATION) ||
          !(rekeys || has_lossy_change(main->stored(), dataset_.context.stored_types(feed.data()))));
}

bool Tables::can_keep_others_rows(const Schema& feed) const {
  const TargetTable& keyed = history && !main->exists() ? *history : *main;
  return !journal && !has_other_key(dataset_.settings, keyed.stored(), feed);
}

void Tables::check_history(const Schema& feed) const {
  const History& settings = dataset_.settings.history;
  try {
    layout_->columns().indexes_of(settings.ignore);
    if (!settings.from.empty() && !in_microseconds(feed.named(settings.from).type).is_moment()) {
      throw config_error("column " + shown(settings.from) + " is " +
                         type_name(feed.named(settings.from).type) +
                         ", not a date or a timestamp; convert it with a 'cast' transform");
    }
  } catch (const Error& error) {
    throw error.at("history");
  }
}

void Tables::refuse_key(const std::string& why) const {
  const bool can_replace = dataset_.settings.can_clear() && !(history && history->exists());
  throw config_error(std::format("it cannot take the key ({}), since {}; name another 'key', or {}",
                                 join(layout_->columns().key().names()), why,
                                 can_replace ? "replace all that the table holds with '--reload --force'"
                                             : "load it into another 'table'"));
}

void Tables::check_key(const TargetTable& table) const {
  if (!table.has_new_key()) return;
  const bool are_versions = &table == history.get();
  const Aliases key = layout_->key_aliases();
  // The key's columns may all be new, and a scan needs one that the table has.
  const Aliases first{{table.columns().front(), "first"}};
  const Aliases others = are_versions                      ? period_columns()
                         : table.columns().front().key > 0 ? Aliases()
                                                           : first;
  table.load("all_versions", key + others, std::nullopt);
  const int64_t partitions = dataset_.partitions_for(dataset_.scratch->count("all_versions"), key.size() + 2);
  for (int64_t number = 0; number < partitions; ++number) {
    const auto sql =
        render(sql_files().at("check_new_key"), "misfit", {{"key", key}, {"are_versions", are_versions}},
               one_partition(number, partitions));
    for (const auto& row : dataset_.scratch->rows(sql.at(0))) {
      refuse_key(std::format("rows in its {} {}", are_versions ? "history" : "table",
                             row[0] == "true" ? "have no value for it" : "share the value " + shown(row[1])));
    }
  }
}

void Tables::take_new_key(const Output& out) {
  // The rows that a dataset finds in a shared table are the others', which may have another key.
  if (dataset_.settings.shared && !dataset_.state.fed) return;
  if (!replaces_) check_key(*main);
  if (history) check_key(*history);
  // Sequences and tombstones say nothing of another key.
  if (!journal || !journal->has_new_key() || dataset_.settings.planning) return;
  if (!dataset_.settings.can_clear()) refuse_key("its journal cannot be emptied");
  journal->clear(out);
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
  const auto known = dataset_.state.columns;
  layout_->evolve(feed, retypes, out);
  if (history) check_history(feed);

  const Schema& columns = layout_->columns();
  const int after_key = static_cast<int>(columns.key().size()) + 1;
  if (main) main->shape(main_columns(flags), retypes && !settings.planning);
  for (const Column& column : main&& is_first ? feed.data() : Schema()) {
    if (known.contains(column.name) && main->lacks(column.name))
      dataset_.ask_for_backfill("its table has lost the column " + shown(column.name));
  }
  if (history)
    history->shape(columns + Schema{{from_column, Kind::instant, after_key}, {to_column, Kind::instant}});
  if (changes) changes->shape(header_columns() + layout_->without_key());
  // Without history, the main table has all the values that can matter again.
  Schema kept = history ? columns : columns.key();
  for (const auto& [column, alias] : journal_columns())
    kept.emplace_back(column.name, column.type, alias == "pos" ? after_key : 0);
  if (journal) journal->shape(kept);
  if (is_first && settings.write == Write::merge && settings.target_scans) take_new_key(out);
}

Aliases Tables::aliases_in(const TargetTable& table) const {
  if (&table == journal.get())
    return (history ? layout_->aliases() : layout_->key_aliases()) + journal_columns();
  return layout_->aliases() + (&table == history.get() ? period_columns() : Aliases{delete_mark()});
}

int64_t Tables::live_rows() const {
  const Schema known = main->stored().where(
      [&](const Column& one) { return marks_deletes_ || one.name != deleted_at_column; });
  return main->exists() ? count_live_rows(dataset_.context, dataset_.settings.source, known, "").rows : 0;
}

bool Tables::can_be_worked_on() const {
  const auto suits = [&](const TargetTable* table) {
    const auto is_as_in_main = [&](const Column& column) {
      if (!layout_->columns().has(column.name)) return true;
      // Only the main table's limits have been checked.
      const auto limits = [&](const TargetTable& one) {
        return one.in_target().has(column.name) ? one.in_target().named(column.name).meta(WEIR_META_LIMITS)
                                                : "";
      };
      return column.type == layout_->columns().named(column.name).type && limits(*table) == limits(*main);
    };
    return table == nullptr ||
           (std::ranges::all_of(table->columns(), is_as_in_main) && table->can_be_worked_on());
  };
  return !dataset_.settings.keep_temporary && suits(main.get()) && suits(history.get()) &&
         suits(journal.get());
}

void Tables::prepare_changed(const Output& out) {
  const bool reshaped = main && main->is_reshaped();
  for (const auto* table : {&main, &history, &changes, &journal}) {
    if (!*table) continue;
    (*table)->convert_stored_rows(out);
    (*table)->prepare_if_changed(out);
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
