// What a .dfm, or else a header line, says of its data file.
#pragma once

#include "plugins/lib/formats/csv_tokenizer.hpp"
#include "plugins/replicate/folders.hpp"

namespace weir::replicate {

struct Description {
  Schema columns;  // The header columns of a change file included.
  std::optional<int64_t> records;
  int64_t table_version = 0;
  std::string source_table;  // With its schema.
  // When the file was written, by Replicate's clock; 0 if it does not say.
  int64_t started = 0;
  int64_t ended = 0;

  files::CsvDialect dialect;
  std::string null_text;
};

Description describe(const Delivery& delivery, const Settings& settings);

// `csv` overrides its format's options.
Description parse_dfm(std::string_view text, const Json& csv);

// One of a header line's: a name, a type, or both.
struct HeaderField {
  std::string text;
  std::string name;
  std::optional<Type> type;
};
std::vector<HeaderField> split_header(std::string_view line, const std::string& delimiter);

files::ByteReader open_text(const files::File& file, const Settings& settings);

}  // namespace weir::replicate
