// Describes bad rows, and keeps them out of the batches that a source emits.
#pragma once

#include <weir/builder.hpp>
#include <weir/context.hpp>
#include <weir/json.hpp>

#include <set>

namespace weir {

// A row of a batch, with its place, record and key filled in. `column` is the one at fault, if any.
inline Rejection reject_row(const Schema& schema, const Batch& batch, size_t row, const std::string& column,
                            std::string reason) {
  Json record = Json::object();
  for (size_t i = 0; i < schema.size(); ++i) {
    if (schema[i].describes_change()) continue;
    record[schema[i].name] = batch[i].is_null(row) ? Json() : Json(batch[i].text(row));
  }
  Json key = Json::object();
  std::vector<std::string> parts;
  bool known = true;
  for (const auto& part : schema.key()) {
    const Json& value = key[part.name] = record[part.name];
    known = known && !value.is_null();
    parts.push_back(part.name + "=" + (value.is_null() ? "NULL" : shown(value.get<std::string>())));
  }
  std::vector<std::string> place;
  if (!parts.empty()) place.push_back("key " + join(parts, " "));
  if (!column.empty()) place.push_back("column " + shown(column));
  return {join(place), std::move(reason), record.dump(), known && !parts.empty() ? key.dump() : ""};
}

// Why a time makes a bad row, in which `what` lacks some of its digits.
inline std::string too_many_digits(std::string_view value, const std::string& what, bool in_key) {
  return shown(value) + " has more digits than " + what + " holds; " +
         (in_key ? "a key is never rounded, so read the column as text"
                 : "to drop them, set 'finer_times' to round or truncate");
}

// Builds a source's batches from text, by the rule that a value is exact or its row is bad.
class RowWriter {
 public:
  // `advice` ends the reason given for a value that does not fit.
  RowWriter(Schema schema, Context context, Output out, std::string advice = {})
      : schema_(std::move(schema)),
        builder_(schema_),
        context_(std::move(context)),
        out_(std::move(out)),
        advice_(std::move(advice)) {}

  ColumnBuilder& operator[](size_t column) { return builder_[column]; }
  bool full() const { return builder_.full(); }
  // Whether a value of the row being written was bad.
  bool last_row_is_bad() const { return !faults_.empty() && faults_.rbegin()->first + 1 == builder_.rows(); }

  void append(size_t column, std::string_view text) {
    const Parsed parsed = builder_[column].append_parsed(text);
    if (parsed != Parsed::exact) note_inexact(column, text, parsed);
  }
  void append_bad(size_t column, const std::string& reason) {
    builder_[column].append_null();
    fault(column, builder_[column].size() - 1, reason);
  }
  // Gives the last row, which is bad, a place and a record that say more than its key and values do.
  void locate_last_row(std::string place, std::string_view record) {
    faults_.rbegin()->second.place = std::move(place);
    faults_.rbegin()->second.record = printable(record);
  }

  void flush() {
    const Batch batch = builder_.finish();
    for (const auto& [row, found] : faults_) {
      const std::string& column = schema_[found.column].name;
      Rejection rejection = reject_row(schema_, batch, row, column, found.reason);
      if (!found.place.empty()) {
        rejection.place = found.place + ", column " + shown(column);
        rejection.record = found.record;
      }
      out_.reject(std::move(rejection));
    }
    out_.rows(faults_.empty() ? batch : filter(batch, [&](size_t row) { return !faults_.contains(row); }));
    faults_.clear();
  }

 private:
  struct Fault {
    size_t column;
    std::string reason;
    std::string place;
    std::string record;
  };

  [[gnu::noinline]] void note_inexact(size_t column, std::string_view text, Parsed parsed) {
    const size_t row = builder_[column].size() - 1;
    const Type type = schema_[column].type;
    if (parsed == Parsed::bad) {
      const bool is_far = type.has_nanoseconds() && parse_timestamp(text, true);
      fault(column, row,
            builder_[column].misfit(text) + (is_far ? ", which has the years 1677 to 2262; set 'finer_times' "
                                                      "to round or truncate, and it is read in microseconds"
                                                    : advice_));
      return;
    }
    const int32_t rounding = schema_[column].key > 0 ? WEIR_ROUND_NEVER : context_.rounding(out_.dataset());
    if (rounding == WEIR_ROUND_NEVER)
      fault(column, row, too_many_digits(text, "the type " + type_name(type), schema_[column].key > 0));
    if (rounding == WEIR_ROUND_NEAREST) builder_[column].round_as(text);
  }

  void fault(size_t column, size_t row, std::string reason) {
    faults_.try_emplace(row, Fault{column, std::move(reason), {}, {}});
  }

  Schema schema_;
  BatchBuilder builder_;
  Context context_;
  Output out_;
  std::string advice_;
  std::map<size_t, Fault> faults_;  // The first of each bad row.
};

}  // namespace weir
