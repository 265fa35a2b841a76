// A table's first load, in ranges of its first key column. See WEIR_SELECTION_IN_RANGES.
#pragma once

#include <weir/dataset.hpp>
#include <weir/event.hpp>
#include <weir/options.hpp>

namespace weir {

class LoadRanges {
 public:
  static Option option() {
    return Option::integer(
        "range_rows",
        "The fewest rows in each commit of a first load or a backfill (100,000); 0 reads the table in one",
        0);
  }

  explicit LoadRanges(const Selection& wanted) {
    if (!wanted.is(WEIR_SELECTION_IN_RANGES)) return;
    is_asked_for_ = parse_object(wanted.options).contains("range_rows");
    least_rows_ = least_rows(wanted);
    const Json load = parse_checkpoint(wanted.checkpoint, 1).value("load", Json());
    if (load.is_null()) return;
    after_ = load.at("after").get<std::string>();
    rows_ = load.at("rows");
  }

  // The rows up to this value are loaded.
  const std::optional<std::string>& after() const { return after_; }
  bool is_wanted() const { return least_rows_ > 0 || after_; }
  bool is_asked_for() const { return is_asked_for_; }

  int64_t next_rows() const { return grown(least_rows_, rows_, INT64_MAX); }
  // The same for ranges of another kind, which grow no further than `most`.
  static int64_t rows_after(const Selection& wanted, int64_t done, int64_t most) {
    return grown(least_rows(wanted), done, most);
  }

  // `checkpoint` has what else the source keeps.
  void end_range(std::string last, int64_t rows, const Output& out, Json checkpoint = {{"version", 1}},
                 uint32_t flags = 0) {
    after_ = std::move(last);
    rows_ += rows;
    checkpoint["load"] = {{"after", *after_}, {"rows", rows_}};
    out.checkpoint(checkpoint.dump(), 0, WEIR_CHECKPOINT_PARTIAL | flags);
  }

  // For a source that sorts its rows: the place among `read` of the column to sort by, if it has one. Only
  // integers are sure to be compared as they are sorted, in any database.
  std::optional<size_t> sort_column(const Schema& all, const Schema& read) const {
    const Schema key = all.key();
    const bool suits = is_wanted() && !key.empty() && key.front().type.is_integer();
    const auto place = suits ? read.find(key.front().name) : std::nullopt;
    if (after_ && (!place || !parse_number<int64_t>(*after_))) throw changed_key_error();
    return place;
  }

  // For a source that asks for each range. `first` is the first key column, if its values can bound ranges.
  bool can_go_by(const Column* first, const Selection& wanted) const {
    bool suits = first != nullptr;
    // The log's reader must be able to tell which range a changed row is in.
    if (suits && wanted.is(WEIR_SELECTION_FIRST))
      suits = wanted.wants(*first) && (wanted.key.empty() || wanted.key.front() == first->name);
    if (!suits && after_) throw changed_key_error();
    return suits;
  }

  static Error changed_key_error() {
    return config_error("its key changed just as its first load was resumed; run again");
  }

  // Passes on events whose rows are sorted by `column`, and ends ranges among them.
  Output cutting(const Output& out, size_t column) {
    return Output([this, out, column](Event event) {
      has_rejects_ = has_rejects_ || event.kind == WEIR_EVENT_REJECTED;
      // A batch's rejected rows come before it, so a cut inside it would have some of them read twice.
      if (event.kind == WEIR_EVENT_ROWS && !std::exchange(has_rejects_, false))
        event.batch = cut(event.batch, column, out);
      open_rows_ += static_cast<int64_t>(event.batch.rows);
      out.emit(std::move(event));
    });
  }

 private:
  static int64_t least_rows(const Selection& wanted) {
    return parse_object(wanted.options).value("range_rows", int64_t{100'000});
  }
  // Ranges grow, so that a failure costs a small share of the work, and yet a large table takes few commits.
  static int64_t grown(int64_t least, int64_t done, int64_t most) {
    return least > 0 ? std::max(least, std::min(done / 16, most)) : INT32_MAX;
  }

  // Returns the rows after the last cut.
  Batch cut(Batch rest, size_t column, const Output& out) {
    while (true) {
      const Array& keys = rest[column];
      auto end = static_cast<size_t>(std::max<int64_t>(1, next_rows() - open_rows_));
      while (end < rest.rows && (keys.is_null(end - 1) || keys.bytes(end - 1) == keys.bytes(end))) ++end;
      if (end >= rest.rows) return rest;
      out.rows(rest.slice(0, end));
      end_range(keys.text(end - 1), std::exchange(open_rows_, 0) + static_cast<int64_t>(end), out);
      rest = rest.slice(end, rest.rows - end);
    }
  }

  int64_t least_rows_ = 0;
  bool is_asked_for_ = false;
  std::optional<std::string> after_;
  int64_t rows_ = 0;
  int64_t open_rows_ = 0;
  bool has_rejects_ = false;
};

}  // namespace weir
