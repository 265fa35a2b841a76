// What a .dfm, or else a header line, says of its data file, and the records that the file has.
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

// The cells are in the order of the description's columns, with the null marker replaced. A file that is at
// odds with its description throws, at the latest after its last record.
void read_records(const Delivery& delivery, const Description& description, const Settings& settings,
                  const std::function<void(const files::Record&)>& visit);

// Such as "INT4" or "DECIMAL(38,0)".
std::optional<Type> find_replicate_type(std::string_view spelling);

// One of a header line's: a name, a type, or both.
struct HeaderField {
  std::string text;
  std::string name;
  std::optional<Type> type;
};
std::vector<HeaderField> split_header(std::string_view line, const std::string& delimiter);

files::ByteReader open_text(const files::File& file, const Settings& settings);

}  // namespace weir::replicate
