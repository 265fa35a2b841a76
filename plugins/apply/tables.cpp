#include "plugins/apply/tables.hpp"

#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::apply {
namespace {

Schema header_columns() {
  return {{change_sequence_column, Kind::text},
          {change_operation_column, Kind::text},
          {change_time_column, Kind::instant}};
}

Schema operator+(Schema left, const Schema& right) {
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
           is_lossy(stored.named(column.name).type, column.type);
  });
}

// If a column of the old key is gone, it may just have been renamed.
bool is_another_key(const std::vector<std::string>& old_key, const Schema& feed) {
  return !old_key.empty() && old_key != feed.key().names() &&
         std::ranges::all_of(old_key, [&](const std::string& name) { return feed.has(name); });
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
  const bool has_new_key = is_another_key(dataset.state.key, feed);
  if (!settings.planning) dataset.state.key = feed.key().names();
  // A repair with nothing to keep may as well replace the rows, which gives them their new types and key.
  const bool repairs =
      settings.repair && settings.write == Write::merge &&
      (settings.deletes != Deletes::hard || marks_deletes_ ||
       (!has_new_key && (settings.keeps_on_null || feed.has(WEIR_COLUMN_OPERATION) ||
                         !has_lossy_change(main->stored(), dataset.context.stored_types(feed.data())))));
  const bool needs_stored_rows = settings.write == Write::merge &&
                                 (history || changes || journal || settings.removals.applies() || repairs);
  const bool can_clear = settings.target_clears || !settings.source.empty() || settings.write != Write::merge;
  replaces_ = main && !settings.resumed &&
              (settings.write == Write::replace ||
               (settings.reload && !needs_stored_rows && can_clear && (flags & WEIR_FEED_INCOMPLETE) == 0));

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
  // Only before the first rows, and only where no other source's rows stay.
  const bool retypes = replaces_ && settings.source.empty() && !std::exchange(evolved_, true);
  layout_->evolve(feed, retypes, out);
  if (history) check_history(feed);

  const Schema& columns = layout_->columns();
  const int after_key = static_cast<int>(columns.key().size()) + 1;
  if (main) main->shape(main_columns(flags), retypes && !settings.planning);
  if (history)
    history->shape(columns + Schema{{from_column, Kind::instant, after_key}, {to_column, Kind::instant}});
  if (changes) changes->shape(header_columns() + layout_->without_key());
  if (!journal) return;
  // Without history, the main table has all the values that can matter again.
  Schema kept = history ? columns : columns.key();
  for (const auto& [column, alias] : journal_columns())
    kept.emplace_back(column.name, column.type, alias == "pos" ? after_key : 0);
  journal->shape(kept);
}

Aliases Tables::aliases_in(const TargetTable& table) const {
  Aliases aliases = &table == journal.get() && !history ? layout_->key_aliases() : layout_->aliases();
  Aliases own{delete_mark()};
  if (&table == history.get())
    own = {{{from_column, Kind::instant}, "valid_from"}, {{to_column, Kind::instant}, "valid_to"}};
  if (&table == journal.get()) own = journal_columns();
  aliases.insert(aliases.end(), own.begin(), own.end());
  return aliases;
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
