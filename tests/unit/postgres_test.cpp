// The wire formats, on bytes that a PostgreSQL server sent.
#include <doctest/doctest.h>

#include "plugins/postgres/copy_format.hpp"
#include "plugins/postgres/pgoutput.hpp"

namespace weir::postgres {
namespace {

std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  return parse_hex(digits).value();
}

std::string framed(const char* message) { return "w" + std::string(24, '\0') + from_hex(message); }

constexpr std::array captured{"42 000000000152b9c0 00030671fa724389 000002d8",
                              "52 00004008 7075626c696300 6e6b00 64 0001 00 6100 00000017 ffffffff",
                              "49 00004008 4e 0001 74 00000002 3939",
                              "43 00 000000000152b9c0 000000000152b9f0 00030671fa724389"};

Batch decoded(const std::vector<Field>& fields, const std::string& rows) {
  const WeirHost host{};
  Batch result;
  RowWriter writer(columns_of(fields), Context({.host = &host}),
                   Output([&](const Event& event) { result = event.batch; }));
  CopyDecoder(fields, writer).add(std::string(copy_header) + rows + "\xFF\xFF");
  writer.flush();
  return result;
}

std::string one_value(const std::string& bytes) {
  std::string row(6, '\0');
  put(put(row.data(), int16_t{1}), static_cast<int32_t>(bytes.size()));
  return row + bytes;
}

int32_t numeric_modifier(int precision, int scale) { return (precision * 65'536) + scale + 4; }

TEST_CASE("a captured transaction is decoded") {
  MessageParser parser;
  CHECK(format_lsn(std::get<message::Begin>(parser.parse(framed(captured[0]))).commit) == "0/152B9C0");
  const auto relation = std::get<message::Relation>(parser.parse(framed(captured[1])));
  REQUIRE(relation.columns.size() == 1);
  CHECK((relation.table == 0x4008 && relation.columns[0].name == "a" && relation.columns[0].type == 23));
  const std::string insert = framed(captured[2]);
  const auto change = std::get<message::Change>(parser.parse(insert));
  CHECK((change.operation == 'I' && change.before.empty() && change.after[0].text == "99"));
  const auto commit = std::get<message::Commit>(parser.parse(framed(captured[3])));
  CHECK(commit.end == parse_lsn("0/152B9F0"));
  CHECK(commit.time == 0x30671fa724389 + (946'684'800 * micros_per_second));
}

TEST_CASE("a message that is cut short is an error") {
  MessageParser parser;
  for (const char* message : {captured[1], captured[2], captured[3]}) {
    const std::string whole = framed(message);
    for (size_t size = 0; size < whole.size(); ++size)
      CHECK_THROWS_AS(parser.parse(std::string_view(whole).substr(0, size)), Error);
  }
}

TEST_CASE("captured values of a binary COPY are decoded") {
  const auto text_of = [](uint32_t type, int32_t modifier, const char* bytes) {
    return decoded({field_of("v", type, modifier)}, one_value(from_hex(bytes)))[0].text(0);
  };
  CHECK(text_of(1700, numeric_modifier(8, 3), "0003 0001 4000 0003 0001 0929 1a7c") == "-12345.678");
  CHECK(text_of(1700, numeric_modifier(5, 5), "0001 fffe 0000 0005 03e8") == "0.00001");
  CHECK(text_of(1700, numeric_modifier(3, 2), "0000 0000 0000 0002") == "0.00");
  CHECK(text_of(1700, numeric_modifier(9, 0), "0001 0002 0000 0000 0001") == "100000000");
  CHECK(text_of(21, -1, "fffe") == "-2");
  CHECK(text_of(700, -1, "3fc00000") == "1.5");
  CHECK(text_of(3802, -1, "017b7d") == "{}");
  CHECK(text_of(1082, -1, "ffffd533") == "1970-01-01");
  CHECK(text_of(1083, -1, "00000000000f4240") == "00:00:01");
  CHECK_THROWS_AS(text_of(1700, numeric_modifier(8, 0), "0001 0002 0000 0000 0001"), Error);
}

TEST_CASE("decimals of every scale and length survive encoding") {
  for (int scale = 0; scale <= max_decimal_digits; ++scale) {
    const Field field = field_of("v", 1700, numeric_modifier(max_decimal_digits, scale));
    BatchBuilder values({field.column});
    for (int digits = 0; digits < max_decimal_digits; ++digits) {
      values[0].append_value(power_of_ten(digits + 1) - 1);
      values[0].append_value(-power_of_ten(digits));
    }
    const Batch sent = values.finish();
    const Batch received = decoded({field}, encode_rows(sent));
    REQUIRE(received.rows == sent.rows);
    for (size_t row = 0; row < sent.rows; ++row) CHECK(received[0].text(row) == sent[0].text(row));
  }
}

}  // namespace
}  // namespace weir::postgres
