// Splits CSV into records and cells. It is strict where leniency would change a value, and knows each line
// number.
#pragma once

#include <deque>

#include "plugins/files/records.hpp"

namespace weir::files {

struct CsvDialect {
  char delimiter = ',';
  char quote = '"';  // 0 for none.
  char escape = 0;   // Before a quote or itself, inside quotes. A doubled quote is always understood.
};

class CsvTokenizer {
 public:
  CsvTokenizer(ByteReader read, CsvDialect dialect, const std::string& file_name);

  // A blank line is a record of one NULL.
  bool next(Record& record);
  void skip_line();

 private:
  // These return false if the text ends before they can tell.
  bool split(std::string_view text, Record& record);
  bool read_quoted(std::string_view text, size_t& at, Record& record);

  ReadBuffer buffer_;
  CsvDialect dialect_;
  std::string file_name_;
  std::array<bool, 256> ends_cell_{};
  std::deque<std::string> unescaped_;
  size_t line_ = 1;
  size_t inner_lines_ = 0;
};

}  // namespace weir::files
