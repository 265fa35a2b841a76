#include <doctest/doctest.h>
#include <rapidcheck.h>
#include <weir/builder.hpp>

#include <set>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/columns/widening.hpp"
#include "plugins/watermark/scale.hpp"

namespace weir {
namespace {

// The value's text form after reading `text`, or "bad".
std::string read_as(const char* type, std::string_view text) {
  ColumnBuilder column(parse_type(type));
  const Parsed parsed = column.append_parsed(text);
  return parsed == Parsed::bad ? "bad" : column.finish().text(0) + (parsed == Parsed::cut ? " cut" : "");
}

Array column_of(Type type, const std::vector<std::optional<std::string>>& texts) {
  BatchBuilder rows({{"a", type}});
  for (const auto& text : texts) rows.append_row({text});
  return rows.finish()[0];
}

struct Case {
  const char* type;
  const char* text;
  const char* expected;
};

TEST_CASE("a value is read exactly, or not at all") {
  const std::vector<Case> cases{
      {"decimal(15,4)", "71", "71.0000"},
      {"decimal(15,4)", "71.5", "71.5000"},
      {"decimal(15,4)", "-.0001", "-0.0001"},
      {"decimal(15,4)", "1.00001", "bad"},
      {"decimal(4,2)", "1.500000000000000000000000000000000000000000000", "1.50"},
      {"decimal(4,2)", "100", "bad"},
      {"decimal(4,2)", "1.5e1", "15.00"},
      {"decimal(4,2)", ".", "bad"},
      {"decimal(4,2)", "NaN", "bad"},
      {"decimal(38,0)", "-99999999999999999999999999999999999999", "-99999999999999999999999999999999999999"},
      {"decimal(38,0)", "1e38", "bad"},
      {"tinyint", "128", "bad"},
      {"bigint", "+-1", "bad"},
      {"bigint", "", "bad"},
      {"double", "-Infinity", "-inf"},
      {"double", "1e999", "bad"},
      {"date", "2030-02-29", "bad"},
      {"date", "2030-00-09", "bad"},
      {"date", "0044-03-15 BC", "-0043-03-15"},
      {"date", "5874897-12-31", "5874897-12-31"},
      {"time", "24:00:00", "24:00:00"},
      {"time", "24:00:01", "bad"},
      {"timestamp", "2030-01-01T10:00:00.7000019", "2030-01-01 10:00:00.700001 cut"},
      {"timestamp", "2030-01-01 10:00:00.700001000", "2030-01-01 10:00:00.700001"},
      {"timestamp", "2030-01-01 10:00:00Z", "bad"},
      {"timestamp", "294276-12-31 23:59:59", "bad"},
      {"timestamptz", "2030-01-01 00:30:00+05:45", "2029-12-31 18:45:00+00:00"},
      {"timestamptz", "-infinity", "-infinity"},
      {"timestamp_ns", "1969-12-31 23:59:59.000000001", "1969-12-31 23:59:59.000000001"},
      {"timestamp_ns", "2263-01-01 00:00:00", "bad"},
      {"time_ns", "01:02:03.0000000015", "01:02:03.000000001 cut"},
      {"interval", "14 months -1 day 100:00:00.5", "1 year 2 mons -1 days +100:00:00.5"},
      {"interval", "3000000:00:00", "bad"},
      {"decimal(40,1)", "-1e38", "-100000000000000000000000000000000000000.0"},
      {"decimal(40,1)", "1e39", "bad"},
      {"list(decimal(4,2))", "[1.5, null]", "[1.50,null]"},
      {"list(decimal(4,2))", "[1.5,]", "bad"},
      {"struct(a integer, b text)", R"({"b": "x"})", R"({"a":null,"b":"x"})"},
      {"struct(a integer)", R"({"a": 1, "b": 2})", "bad"},
      {"uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
      {"text", "\xC0\xAF", "bad"},
      {"text", "\xED\xA0\x80", "bad"},
      {"text", "abcdefgh\xF0\x9F\x98", "bad"},
  };
  for (const Case& one : cases) {
    CAPTURE(std::string(one.text));
    CHECK(read_as(one.type, one.text) == one.expected);
  }
}

TEST_CASE("text forms read back as the same value") {
  CHECK(rc::check([](int64_t micros, bool instant) {
    RC_PRE(micros != INT64_MIN);
    RC_ASSERT(parse_timestamp(format_timestamp(micros, instant), instant).value_or(Micros{~micros}).value ==
              micros);
  }));
  CHECK(rc::check([](int32_t days) {
    RC_PRE(days != INT32_MIN);
    RC_ASSERT(parse_date(format_date(days)).value_or(~days) == days);
  }));
  CHECK(rc::check([](int64_t high, int32_t low) {
    const Int128 value = (Int128{high} * INT32_MAX) + low;
    const int scale = *rc::gen::inRange(0, 39);
    const bool same = parse_decimal(format_decimal(value, scale), Type::decimal(38, scale)) == value;
    RC_ASSERT(same);
  }));
}

TEST_CASE("a slice of a batch crosses the ABI as it is") {
  CHECK(rc::check([](const std::vector<std::pair<int16_t, bool>>& values) {
    const Schema schema{{"n", Kind::int16, 1}, {"text", Kind::json}, {"flag", Kind::boolean}};
    BatchBuilder builder(schema);
    for (const auto& [number, null] : values) {
      const auto text = null ? std::nullopt : std::optional(std::to_string(number));
      builder.append_row({text, text, number % 2 == 0 ? "true" : "false"});
    }
    const size_t first = *rc::gen::inRange<size_t>(0, values.size() + 1);
    const Schema arrived = import_schema(export_schema(schema).get());
    const Batch batch =
        import_batch(export_batch(builder.finish().slice(first, values.size() - first)).get(), arrived);
    RC_ASSERT(arrived.names() == schema.names());
    RC_ASSERT(arrived[0].key == 1);
    RC_ASSERT(type_name(arrived[1].type) == "json");
    RC_ASSERT(batch.rows == values.size() - first);
    for (size_t row = 0; row < batch.rows; ++row) {
      const auto [number, null] = values[first + row];
      RC_ASSERT(batch[2].boolean(row) == (number % 2 == 0));
      for (const size_t column : {0U, 1U})
        RC_ASSERT((batch[column].is_null(row) ? "" : batch[column].text(row)) ==
                  (null ? "" : std::to_string(number)));
    }
  }));
}

TEST_CASE("sequences sort as their numbers do, whatever their scales") {
  CHECK(rc::check([](int16_t a, int16_t b) {
    const auto sequence = [](int16_t value, int scale) {
      return watermark::as_sequence(column_of(Type::decimal(18, scale), {format_decimal(value, 1)})).text(0);
    };
    RC_ASSERT((sequence(a, 1) < sequence(b, 4)) == (a < b));
    RC_ASSERT(sequence(a, 1) == sequence(a, 4));
  }));
  const Array times = watermark::as_sequence(column_of(
      Kind::instant,
      {"-infinity", "2030-01-01 10:00:00", "2030-01-01 10:00:00.000001", "12030-01-01", "infinity"}));
  for (size_t row = 1; row < times.size(); ++row) CHECK(times.text(row - 1) < times.text(row));
}

TEST_CASE("row hashes tell NULL, empty text and shifted text apart, and never change") {
  const auto hashes = hash_rows(
      {4,
       {column_of(Kind::text, {"ab", "a", "", std::nullopt}), column_of(Kind::text, {"c", "bc", "", ""})}});
  CHECK(std::set<RowHash>(hashes.begin(), hashes.end()).size() == 4);
  CHECK(hashes[0] == hash_text(std::string_view("\1\2\0\0\0ab\1\1\0\0\0c", 13)));
  // XXH3's 128 bits for no input.
  CHECK(hash_text("") == RowHash{0x99aa06d3014798d8, 0x6001c324468d497f});
}

TEST_CASE("a common type holds both, and a change is lossy if it may have changed values") {
  const auto common = [](const char* a, const char* b) {
    const auto type = common_type(parse_type(a), parse_type(b));
    return type ? type_name(*type) : "none";
  };
  CHECK(common("integer", "decimal(5,2)") == "decimal(12,2)");
  CHECK(common("decimal(38,0)", "decimal(5,2)") == "text");
  CHECK(common("bigint", "double") == "none");
  CHECK(common("timestamp", "timestamptz") == "none");
  CHECK(common("timestamp", "date") == "timestamp");
  CHECK(is_lossy(Type::decimal(10, 4), Type::decimal(12, 2)));
  CHECK(is_lossy(Kind::text, Kind::int32));
  CHECK_FALSE(is_lossy(Kind::int64, Kind::int32));
}

}  // namespace
}  // namespace weir
