#include "plugins/watermark/check.hpp"

#include <format>

#include "plugins/lib/columns/live_rows.hpp"
#include "plugins/lib/columns/rejected_key.hpp"
#include "plugins/lib/sql_client/counted_rows.hpp"

namespace weir::watermark {
namespace {

// So many are compared in about the time that it takes to connect.
constexpr int64_t few_keys = 100'000;

RowCount gap_between(RowCount source, RowCount table) {
  return {source.rows - table.rows, source.sum != 0 && table.sum != 0 ? source.sum - table.sum : 0};
}

}  // namespace

Check::Check(const Context& context, duck::Scratch& scratch, const Config& config, const Json& settings,
             Position& position, const Horizon& horizon, const SourceFacts& facts, Delivery delivery,
             std::unique_ptr<Shaper> shaper, uint32_t flags)
    : context_(context),
      scratch_(scratch),
      config_(config),
      settings_(settings),
      position_(position),
      horizon_(horizon),
      cap_(facts.greatest),
      delivery_(std::move(delivery)),
      shaper_(std::move(shaper)),
      flags_((flags & ~WEIR_FEED_UNIQUE_KEYS) | WEIR_FEED_REPEATS),
      source_(settings.at("run").at("source")),
      keeps_deleted_(settings.at("deletes") == "ignore") {
  // A rejected row could hide a deleted one from the counts.
  if (!position_.counts && (delivery_.rejected > 0 || !is_stored_as_read()))
    position_.counts = {.changes = 1};
  if (position_.counts) position_.counts->changes += delivery_.changes + delivery_.rejected;
  if (delivery_.rejected > 0 || !config_.soft_delete.empty() || !config_.before_image.empty())
    position_.drops_rows = true;
  const bool is_plain = (delivery_.flags & WEIR_FEED_UNIQUE_KEYS) != 0 && !position_.counts &&
                        !keeps_deleted_ && !config_.start_at && !config_.find_deletes;
  if (delivery_.made_table) position_.keys_compared_at = now();
  if (delivery_.made_table && is_plain) step_ = Step::done;
}

bool Check::is_stored_as_read() const {
  const auto is_converted = [&](const Column& column) {
    return column.type.is_extended() || held_type(column) ||
           (config_.rounding != WEIR_ROUND_NEVER && column.type.is_moment());
  };
  return (!shaper_ || std::ranges::none_of(compared_columns(), is_converted)) &&
         settings_.at("run").at("transformed") == false && config_.change_table.empty() &&
         config_.soft_delete.empty() && config_.before_image.empty();
}

bool Check::can_list_keys() const {
  const Schema key = shaper_->schema().key();
  return !key.empty() && (config_.find_deletes || (settings_.at("run").at("takes_changes") == true &&
                                                   key.names() == text_list(settings_, "key")));
}

Schema Check::compared_columns() const {
  return shaper_->schema().where([&](const Column& column) {
    return column.key > 0 || (column.name == config_.column.name && config_.change_table.empty());
  });
}

// A column that has the name of the mark of soft deletes is plain data if it comes from the source.
Schema Check::stored_columns() const {
  return context_.describe_table(main_table, delivery_.columns)
      .value_or(Schema())
      .where([&](const Column& column) {
        return column.name != deleted_at_column || !delivery_.columns.has(column.name);
      });
}

RowCount Check::count_table() const {
  return count_live_rows(context_, source_, stored_columns(), summed_key(delivery_.columns));
}

// A version or a row that was removed by hand may leave no other trace.
bool Check::differs_from_history(RowCount table) const {
  if (settings_.at("history") == false || delivery_.made_table || !config_.change_table.empty()) return false;
  const Schema stored =
      context_.describe_table(history_table, {{to_column, Kind::instant}}).value_or(Schema());
  Json open{{to_column, nullptr}};
  if (!source_.empty()) open[source_column] = source_;
  return stored.has(to_column) && context_.count_table(history_table, open.dump(), "").rows != table.rows;
}

void Check::announce(const Output& out) {
  if (!std::exchange(announced_, true)) out.schema(shaper_->schema(), flags_);
}

void Check::ask_for_backfill(std::string reason) {
  backfill_ = std::move(reason);
  step_ = Step::done;
}

std::optional<Selection> Check::next_read() {
  if (step_ == Step::decide) decide();
  if (step_ == Step::count_again) {
    step_ = Step::done;
    comparison_ ? judge_comparison(count_table()) : judge_gap(count_table());
  }
  switch (step_) {
    case Step::commit:
    case Step::commit_again:
      step_ = step_ == Step::commit ? Step::decide : Step::count_again;
      return Selection{.flags = WEIR_SELECTION_COMMIT};
    case Step::compare: return comparison_->next_read();
    case Step::list: return stored_keys_ ? Selection() : Selection{.columns = compared_columns().names()};
    case Step::reread: return reread();
    default: return std::nullopt;
  }
}

bool Check::is_large(RowCount table) const {
  return std::max(table.rows, delivery_.source.value_or(RowCount()).rows) > few_keys;
}

bool Check::is_time_for_all(RowCount table) const {
  return !is_large(table) || config_.find_deletes ||
         std::abs(now() - position_.keys_compared_at) >= duration_of(settings_.at("count_every")).count();
}

// Without a sum of whole keys, a row that came with an old watermark can hide a deleted one from the counts.
bool Check::are_all_keys_due(RowCount table) const {
  const bool has_sums =
      delivery_.columns.key().size() == 1 && table.sum != 0 && delivery_.source.value_or(RowCount()).sum != 0;
  const bool is_in_doubt = position_.may_lack_rows || (!has_sums && table.rows > 0);
  return is_in_doubt && (is_stored_as_read() || (can_list_keys() && !keeps_deleted_)) &&
         is_time_for_all(table);
}

bool Check::is_settled(RowCount table) const {
  if (!delivery_.source || config_.find_deletes || needs_all_keys_) return false;
  const RowCount source = *delivery_.source;
  const auto& last = position_.counts;
  if (!last) return source.agrees_with(table);
  if (last->changes == 0 && source.agrees_with(last->source) && table.agrees_with(last->table)) return true;
  if (keeps_deleted_) return gap_between(source, table).agrees_with(gap_between(last->source, last->table));
  // A row that is left out can hide a deleted one from the counts, but not from the sums.
  return source.sum != 0 && source.sum == table.sum && source.rows == table.rows;
}

void Check::decide() {
  step_ = Step::done;
  const RowCount table = count_table();
  if (differs_from_history(table)) {
    ask_for_backfill("its table was changed by someone else");
    return;
  }
  if (!position_.doubt.empty() && config_.change_table.empty()) {
    is_stored_as_read() ? start_comparison() : ask_for_backfill(position_.doubt);
    return;
  }
  const RowCount source = delivery_.source.value_or(RowCount());
  needs_all_keys_ = !delivery_.made_table && are_all_keys_due(table);
  if (delivery_.made_table) {
    position_.drops_rows = position_.drops_rows || keeps_deleted_ || source.rows != table.rows;
    found_.left_out = std::abs(source.rows - table.rows);
    record(table);
  } else if (is_settled(table)) {
    const bool are_equal = is_stored_as_read() && source.agrees_with(table);
    if (position_.counts && position_.counts->changes > 0) position_.counts = {source, table};
    if (are_equal && source.sum != 0 && table.sum != 0) position_.counts.reset();
  } else if (is_stored_as_read()) {
    // Only an index makes it cheap to count a range.
    narrows_ = delivery_.source && !config_.find_deletes && !needs_all_keys_ &&
               (!position_.counts || keeps_deleted_) && !summed_key(delivery_.columns).empty() &&
               (delivery_.flags & WEIR_FEED_UNIQUE_KEYS) != 0;
    start_comparison(table);
  } else if (keeps_deleted_) {
    old_keys_read_ = source.rows;
    judge_gap(table);
  } else if (can_list_keys()) {
    start_list(table);
  } else if (config_.find_deletes) {
    throw config_error("find_deletes needs a key among the source's own columns");
  } else {
    ask_for_backfill("rows may be gone from the source, and its transforms need whole rows to tell which");
  }
}

// Only the transforms can tell a row that they leave out from one that came with an old watermark, so the old
// rows that the table lacks are sent through them again.
void Check::start_list(RowCount table) {
  step_ = Step::list;
  position_.may_lack_rows = position_.drops_rows && config_.change_table.empty() && horizon_.bounds().lower;
  if (!position_.may_lack_rows || !is_time_for_all(table)) return;
  if (!fits_in_memory(table.rows)) {
    ask_for_backfill("its transforms need whole rows to tell which are missing");
    return;
  }
  position_.may_lack_rows = false;
  needs_all_keys_ = true;
  const Schema stored = stored_columns();
  const Schema key = delivery_.columns.key();
  stored_keys_ = std::make_unique<HashSet>(static_cast<size_t>(table.rows));
  if (!std::ranges::all_of(key, [&](const Column& column) { return stored.has(column.name); })) return;
  int64_t room = table.rows;
  scan_live_rows(context_, source_, stored, stored.select(key.names()), [&](const Batch& batch) {
    for (const RowHash& hash : hash_rows(batch)) {
      if (room-- > 0) stored_keys_->insert(hash);
    }
  });
}

void Check::list_rows(const Batch& batch, const Output& out) {
  const Array& values = batch[input_.index_of(config_.column.name)];
  const auto start = horizon_.mark_of(config_.start_at);
  std::vector<bool> is_lacking(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const auto mark = values.is_null(row) ? std::nullopt : std::optional(horizon_.scale().at(values, row));
    is_lacking[row] = mark && mark >= start && mark < horizon_.bounds().lower;
  }
  stored_keys_->find(hash_rows(batch.select(input_.indexes_of(delivery_.columns.key().names()))),
                     [&](size_t row, size_t /*slot*/) { is_lacking[row] = false; });
  out.rows(shaper_->marked("K", input_, filter(batch, [&](size_t row) { return !is_lacking[row]; })));
  const Batch rows = batch.select(input_.indexes_of(delivery_.columns.names()));
  out.rows(shaper_->shape(filter(rows, [&](size_t row) { return is_lacking[row]; }), out));
}

bool Check::fits_in_memory(int64_t hashes) const {
  return std::cmp_less_equal(hashes,
                             static_cast<size_t>(context_.own_memory_bytes()) / 2 / HashSet::bytes_per_hash);
}

void Check::start_comparison(RowCount table) {
  context_.verbose("comparing keys with the source" +
                   (position_.doubt.empty() ? "" : ", since " + position_.doubt));
  comparison_ = std::make_unique<KeyComparison>(context_, scratch_, source_, compared_columns(),
                                                config_.column.name, stored_columns());
  if (narrows_) comparison_->narrow(delivery_.source.value_or(RowCount()), table);
  if (!comparison_->has_reads()) comparison_->read_all_keys();
  step_ = Step::compare;
}

void Check::on_schema(const Schema& schema, const Output& out) {
  input_ = schema;
  const bool is_whole = step_ == Step::reread || stored_keys_;
  const Schema expected = is_whole ? delivery_.columns : compared_columns();
  const bool fits = std::ranges::all_of(expected, [&](const Column& column) {
    return schema.has(column.name) &&
           (schema.named(column.name).type == column.type || (step_ == Step::list && !is_whole));
  });
  if (!fits) throw retry_error("the dataset's columns changed while it was being read");
  if (step_ != Step::list) return;
  announce(out);
  out.begin_snapshot("keys");
}

void Check::on_facts(const Json& facts) {
  if (comparison_ && facts.contains("rows")) comparison_->take_count(row_count_in(facts));
}

void Check::on_rows(const Batch& batch, const Output& out) {
  if (step_ == Step::reread) {
    const Batch rows = batch.select(input_.indexes_of(delivery_.columns.names()));
    std::vector<bool> is_wanted(batch.rows);
    wanted_->find(hash_rows(batch.select(input_.indexes_of(delivery_.columns.key().names()))),
                  [&](size_t row, size_t slot) { is_wanted[row] = came_[slot] = true; });
    out.rows(shaper_->shape(filter(rows, [&](size_t row) { return is_wanted[row]; }), out));
    return;
  }
  keys_read_ += static_cast<int64_t>(batch.rows);
  if (step_ == Step::compare) {
    comparison_->add(batch.select(input_.indexes_of(compared_columns().names())));
    return;
  }
  stored_keys_ ? list_rows(batch, out) : out.rows(shaper_->marked("K", input_, batch));
  if (!config_.change_table.empty()) return;
  const Array& values = batch[input_.index_of(config_.column.name)];
  const auto cap = horizon_.mark_of(cap_);
  for (size_t row = 0; row < batch.rows; ++row)
    old_keys_read_ += !cap || values.is_null(row) || horizon_.scale().at(values, row) <= *cap ? 1 : 0;
}

void Check::on_rejected(const Rejection& rejection, const Output& out) {
  const Schema key_columns = shaper_->schema().key();
  const auto key = rejected_key(key_columns, rejection.key);
  if (step_ == Step::reread) {
    if (!key) return;
    wanted_->find(hash_rows(*key), [&](size_t /*row*/, size_t /*slot*/) {
      ++rejected_again_;
      out.reject(rejection);
    });
    return;
  }
  ++keys_read_;
  // A key that cannot be read was never stored.
  if (key && step_ == Step::list) out.rows(shaper_->marked("K", key_columns, *key));
  if (key && step_ == Step::compare) comparison_->excuse(*key);
  if (step_ == Step::compare) ++rejected_keys_;
  if (settings_.at("on_bad_row") == "fail") out.reject(rejection);
}

void Check::on_end(const Output& out) {
  if (step_ == Step::compare) {
    comparison_->end_read();
    if (!comparison_->has_reads()) end_comparison(out);
    return;
  }
  if (step_ == Step::list) out.end_snapshot("keys");
  // The rows that came again are not among the window's hashes.
  if (std::ranges::count(came_, true) > 0) position_.window.reset();
  step_ = Step::commit_again;
}

void Check::end_comparison(const Output& out) {
  found_ = comparison_->compare(config_.start_at, cap_);
  found_.left_out += rejected_keys_;
  // A row that came since the count can hide a deleted one in its range.
  const int64_t explained = found_.stored - found_.gone + found_.missing;
  if (std::exchange(narrows_, false) && explained > delivery_.source.value_or(RowCount()).rows &&
      !keeps_deleted_) {
    comparison_->read_all_keys();
    return;
  }
  const int64_t wanted = found_.missing + found_.changed;
  if (found_.older > 0) {
    ask_for_backfill("the source has older versions of some rows than the table");
    return;
  }
  if (!fits_in_memory(wanted)) {
    ask_for_backfill(std::format("{} rows are missing or out of date", wanted));
    return;
  }
  if (keeps_deleted_) found_.gone = 0;
  if (found_.gone > 0) {
    RemovalLimit(settings_).check(found_.gone, found_.stored);
    announce(out);
    comparison_->visit_gone(
        [&](const Batch& keys) { out.rows(shaper_->marked("D", shaper_->schema().key(), keys)); });
  }
  step_ = Step::commit_again;
  if (wanted == 0 || found_.hash == position_.unloadable) return;
  wanted_ = std::make_unique<HashSet>(static_cast<size_t>(wanted));
  came_.resize(wanted_->slot_count());
  comparison_->visit_wanted([&](const Batch& keys) {
    for (const RowHash& hash : hash_rows(keys)) wanted_->insert(hash);
  });
  announce(out);
  step_ = Step::reread;
}

// Rows without a watermark come with any range.
Selection Check::reread() const {
  const auto least = found_.least ? found_.least : cap_;
  if (!least) return {};
  return {.range = Range{config_.column.name, horizon_.scale().type(), least, found_.greatest}};
}

void Check::judge_comparison(RowCount table) {
  const int64_t came = std::ranges::count(came_, true);
  const int64_t added = table.rows - (found_.stored - found_.gone);
  // History takes its open versions for the table's rows, so it does not mend what was done to the table
  // itself.
  if (added > found_.missing || added < came - found_.changed) {
    ask_for_backfill("its table was changed by someone else");
    return;
  }
  const bool is_unloadable = wanted_ ? came == 0 && rejected_again_ > 0 : found_.hash == position_.unloadable;
  position_.unloadable = is_unloadable ? found_.hash : "";
  if (is_unloadable || rejected_again_ > 0) ++found_.left_out;
  record(table);
}

// Transforms may leave rows out, so only a gap that the delivered rows cannot explain shows that some are
// missing.
void Check::judge_gap(RowCount table) {
  const Position::Counts last = position_.counts.value_or(Position::Counts());
  const int64_t gap =
      std::min(delivery_.source ? delivery_.source->rows : old_keys_read_, old_keys_read_) - table.rows;
  // Where rows share a key, one change may both add a row to the source and take one from the table.
  const int64_t most_added = last.changes * ((delivery_.flags & WEIR_FEED_UNIQUE_KEYS) != 0 ? 1 : 2);
  const int64_t explained = position_.drops_rows ? last.source.rows - last.table.rows + most_added : 0;
  if (gap > explained && (gap > 0 || keeps_deleted_) && config_.change_table.empty()) {
    ask_for_backfill("its table has fewer rows than the source");
    return;
  }
  record(table);
}

void Check::record(RowCount table) {
  const RowCount source = delivery_.source.value_or(RowCount{keys_read_});
  // An interval of nothing needs no record, so an idle run writes none.
  if (config_.find_deletes ? config_.find_deletes->count() > 0 : needs_all_keys_ && is_large(table))
    position_.keys_compared_at = now();
  if (config_.change_table.empty()) position_.doubt.clear();
  position_.counts.reset();
  if (is_stored_as_read() && found_.left_out == 0 && (!keeps_deleted_ || source.agrees_with(table))) return;
  // A gap that nothing is known to cause came from writes during the check, so the next run looks again.
  const bool is_explained = is_stored_as_read() || position_.drops_rows || source.rows == table.rows;
  position_.counts = {source, table, is_explained ? 0 : 1};
}

}  // namespace weir::watermark
