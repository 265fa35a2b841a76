// What a query's rows and the log's have in common, once their bytes are read. So both spell each value alike.
#pragma once

#include "plugins/lib/mysql_sql/zero_dates.hpp"

namespace weir::mysql {

using mysql_sql::ZeroDates;

// A date and a time of day, or a span of time.
struct CivilTime {
  // As the server prints them, with so many digits of a second.
  std::string date_text() const;
  std::string time_text(uint32_t digits) const;

  uint32_t year = 0;
  uint32_t month = 0;
  uint32_t day = 0;
  uint64_t hour = 0;
  uint32_t minute = 0;
  uint32_t second = 0;
  uint32_t micros = 0;
  bool is_negative = false;
};

// To a column of any type that holds whole numbers.
inline void append_integer(RowWriter& writer, size_t place, Int128 value) {
  ColumnBuilder& values = writer[place];
  const auto append_if_fits = [&]<class Integer>(Integer narrow) {
    narrow == value ? values.append_value(narrow) : writer.append(place, format_decimal(value, 0));
  };
  switch (values.type().kind) {
    case Kind::int8: append_if_fits(static_cast<int8_t>(value)); break;
    case Kind::int16: append_if_fits(static_cast<int16_t>(value)); break;
    case Kind::int32: append_if_fits(static_cast<int32_t>(value)); break;
    case Kind::int64: append_if_fits(static_cast<int64_t>(value)); break;
    default:
      values.type() == Type::decimal(20, 0) ? values.append_value(value)
                                            : writer.append(place, format_decimal(value, 0));
  }
}

// To a column of dates or timestamps. False if there is no such day.
inline bool append_moment(ColumnBuilder& values, const CivilTime& time) {
  const auto days = days_from_civil(time.year, time.month, time.day);
  if (!days) return false;
  if (values.type().kind == Kind::date) {
    values.append_value(static_cast<int32_t>(*days));
  } else {
    const auto seconds = static_cast<int64_t>((((time.hour * 60) + time.minute) * 60) + time.second);
    values.append_value((*days * micros_per_day) + (seconds * micros_per_second) + time.micros);
  }
  return true;
}

// These read the log's forms, which JSON has too.
std::string decimal_text(std::string_view bytes, size_t precision, size_t scale);
// From the bits of a DATETIME or a TIME, without its fraction.
CivilTime unpack_datetime(uint64_t bits);
CivilTime unpack_time(uint64_t bits);

}  // namespace weir::mysql
