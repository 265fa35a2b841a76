// Dates such as 0000-00-00, which MySQL and MariaDB can hold and no other system can.
#pragma once

#include <format>
#include <weir/options.hpp>
#include <weir/rejection.hpp>

namespace weir::mysql_sql {

class ZeroDates {
 public:
  static Option option() {
    return Option::choice("zero_dates", "What a date such as 0000-00-00 is", {"bad_row", "as_null"})
        .by_default("bad_row");
  }
  static bool are_null(const Json& options) { return options.at("zero_dates") == "as_null"; }

  explicit ZeroDates(bool are_null) : are_null_(are_null) {}

  // At that place among the writer's columns.
  void append(RowWriter& writer, size_t place, const std::string& column, std::string_view text) {
    if (are_null_) {
      writer[place].append_null();
      ++counts_[column];
    } else {
      writer.append_bad(
          place, shown(text) +
                     " is not a date; to load such values as NULL, set 'zero_dates: as_null' on the source");
    }
  }

  // Warns of those since the last time.
  void report(const Context& context) {
    for (const auto& [column, count] : std::exchange(counts_, {}))
      context.warn(std::format("column {}: zero dates loaded as NULL: {}", shown(column), count));
  }

 private:
  bool are_null_;
  std::map<std::string, int64_t> counts_;
};

}  // namespace weir::mysql_sql
