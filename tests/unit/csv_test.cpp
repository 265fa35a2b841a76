#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "plugins/lib/formats/csv_tokenizer.hpp"

namespace weir::files {
namespace {

using Table = std::vector<std::vector<std::string>>;

// Reads of `first` bytes, and then of `rest` bytes each.
Table split(const std::string& text, size_t first, size_t rest, const CsvDialect& dialect = {}) {
  const ByteReader read = [&, at = size_t{0}](char* buffer, size_t) mutable {
    const size_t count = text.copy(buffer, at == 0 ? first : rest, at);
    at += count;
    return count;
  };
  CsvTokenizer tokenizer(read, dialect, "t.csv");
  Table table;
  for (Record record; tokenizer.next(record);) {
    auto& row = table.emplace_back();
    for (const Cell& cell : record.cells)
      row.emplace_back(cell.form == Cell::Form::null ? "NULL" : cell.text);
    if (!record.fault.empty()) row = {"fault on line " + std::to_string(record.line)};
  }
  return table;
}

void check_at_every_boundary(const std::string& text, const Table& expected, const CsvDialect& dialect = {}) {
  for (size_t offset = 1; offset <= text.size(); ++offset)
    CHECK(split(text, offset, text.size(), dialect) == expected);
  CHECK(split(text, 1, 1, dialect) == expected);
}

TEST_CASE("a line break inside quotes is kept, wherever a read ends") {
  check_at_every_boundary("id,note\n1,\"up\r\ndown\"\n", {{"id", "note"}, {"1", "up\r\ndown"}});
}

TEST_CASE("delimiters of several bytes are found, wherever a read ends") {
  check_at_every_boundary("a#b#$#\"#@#\"#$##@#c\n#$#d#", {{"a#b", "#@#", "NULL"}, {"c\n", "d#"}},
                          {.delimiter = "#$#", .terminator = "#@#"});
}

TEST_CASE("a byte-order mark before a quote is dropped") {
  check_at_every_boundary("\xEF\xBB\xBF\"sku\",\"qty\"\r\nk,2", {{"sku", "qty"}, {"k", "2"}});
}

TEST_CASE("empty text is not NULL") { check_at_every_boundary("\"\",,\"\"\"\"\r", {{"", "NULL", "\""}}); }

TEST_CASE("a backslash escapes only where it is declared, and else the line is named") {
  const std::string text = "\"a\nb\"\n1,\"a 5\\\" nail\"\n2,\"\\\\\"\n";
  check_at_every_boundary(text, {{"a\nb"}, {"1", "a 5\" nail"}, {"2", "\\"}}, {.escape = '\\'});
  check_at_every_boundary(text, {{"a\nb"}, {"fault on line 3"}, {"2", "\\\\"}});
}

TEST_CASE("a quote that is never closed fails the file") {
  CHECK_THROWS_WITH(split("a\n\"b\nc\n", 2, 2), doctest::Contains("t.csv, line 2"));
}

TEST_CASE("any quoted cells read back as they were written") {
  CHECK(rc::check([] {
    const auto cell =
        rc::gen::scale(0.1, rc::gen::container<std::string>(rc::gen::elementOf(std::string("a ,\"\r\n\\"))));
    const auto table = *rc::gen::scale(
        0.5, rc::gen::container<Table>(rc::gen::container<std::vector<std::string>>(3, cell)));
    std::string text;
    for (const auto& row : table)
      text += join(row, ",", [](const std::string& one) { return enclosed(one, '"'); }) + "\r\n";
    RC_ASSERT(split(text, *rc::gen::inRange<size_t>(1, 20), *rc::gen::inRange<size_t>(1, 20)) == table);
  }));
}

}  // namespace
}  // namespace weir::files
