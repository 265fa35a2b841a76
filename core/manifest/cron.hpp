// A cron expression: minute, hour, day of the month, month and day of the week.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir::core {

class Cron {
 public:
  // Throws what is wrong with it.
  explicit Cron(std::string_view text);

  // A time that the clocks skip comes when they jump. One that they repeat comes once, unless every hour
  // matches.
  int64_t next_after(int64_t instant, const std::string& zone) const;

 private:
  using Values = std::bitset<60>;

  bool falls_on(int64_t day) const;

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  bool either_day_ = false;
};

}  // namespace weir::core
