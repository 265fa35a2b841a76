#include "plugins/replicate/description.hpp"

#include "plugins/lib/columns/held_types.hpp"

#include <format>

namespace weir::replicate {
namespace {

// Replicate's screens take hex, and \n and the like.
std::string bytes_of(const Json& options, const char* name, const std::string& otherwise) {
  const std::string text = options.value(name, otherwise);
  if (const auto hex = text.size() > 2 && text.starts_with("0x") ? parse_hex(text.substr(2)) : std::nullopt)
    return *hex;
  static const std::map<std::string, std::string> spelt{
      {"\\n", "\n"}, {"\\r", "\r"}, {"\\r\\n", "\r\n"}, {"\\t", "\t"}, {"tab", "\t"}};
  return spelt.contains(text) ? spelt.at(text) : text;
}

void read_csv_options(Json options, const Json& given, Description& into) {
  options.update(given);
  const std::string quote = bytes_of(options, "quoteChar", "\"");
  const std::string escape = bytes_of(options, "escapeChar", "");
  const std::string terminator = bytes_of(options, "recordDelimiter", "\n");
  into.dialect = {.delimiter = bytes_of(options, "fieldDelimiter", ","),
                  .quote = quote[0],
                  .escape = escape == quote ? '\0' : escape[0],
                  .terminator = terminator == "\n" || terminator == "\r\n" ? "" : terminator};
  into.null_text = options.value("nullValue", "").starts_with("0x") ? bytes_of(options, "nullValue", "")
                                                                    : options.value("nullValue", "");
  if (into.dialect.delimiter.empty() || quote.size() > 1 || escape.size() > 1)
    throw data_error("the delimiter is empty, or the quote or its escape is more than one byte");
}

int64_t time_of(const Json& text) {
  return text.is_string() ? parse_timestamp(text.get<std::string>(), true).value_or(Micros()).value : 0;
}

Column column_of(const Json& entry) {
  std::string native = entry.at("type");
  const int64_t length = entry.value("length", entry.value("width", int64_t{0}));
  if (lower_case(native) == "numeric") {
    const int64_t precision = entry.value("precision", int64_t{0});
    native += std::format("({},{})", precision > 0 ? precision : length, entry.value("scale", 0));
  }
  const auto type = find_replicate_type(native);
  if (!type)
    throw data_error("column " + shown(entry.value("name", "")) + " has the unknown type " + shown(native));
  Column column(entry.at("name"), *type, entry.value("primaryKeyPos", 0));
  column.metadata[WEIR_META_NATIVE] = native;
  if (*type == Kind::text && lower_case(native).starts_with("numeric"))
    column.metadata[WEIR_META_HOLDS] = type_name(any_decimal);
  if (type->is_bytes() && length > 0) column.metadata[WEIR_META_LENGTH] = std::to_string(length);
  return column;
}

Description from_dfm(const files::File& dfm, const Settings& settings) try {
  return parse_dfm(files::read_all(files::open_bytes(dfm), "it"), settings.csv);
} catch (const Error& error) {
  throw error.status() == WEIR_DATA ? error.at(dfm.name) : error;
}

Description from_header(const files::File& file, const Settings& settings) {
  Description description;
  read_csv_options(Json::object(), settings.csv, description);
  files::CsvTokenizer tokenizer(open_text(file, settings), description.dialect, file.name);
  files::Record header;
  if (file.format != "csv" || !tokenizer.next(header))
    throw data_error(file.name + " has no header line, which 'dfm: false' needs");
  for (const HeaderField& field : split_header(header.raw, description.dialect.delimiter))
    description.columns.emplace_back(field.name, field.type.value_or(Kind::text));
  return description;
}

}  // namespace

files::ByteReader open_text(const files::File& file, const Settings& settings) {
  return settings.encoding.empty() ? files::open_bytes(file)
                                   : files::decoded(files::open_bytes(file), settings.encoding, file.name);
}

// The comma of DECIMAL(38,0) is not quoted.
std::vector<HeaderField> split_header(std::string_view line, const std::string& delimiter) {
  std::vector<HeaderField> fields;
  for (size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '(') {
      const size_t close = line.find_first_not_of("0123456789, ", at + 1);
      if (close != std::string_view::npos && line[close] == ')') at = close;
    }
    if (at < line.size() && !line.substr(at).starts_with(delimiter)) continue;
    std::string_view text = line.substr(start, at - start);
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
      text = text.substr(1, text.size() - 2);
    const size_t colon = text.rfind(':');
    const auto type =
        colon != std::string_view::npos ? find_replicate_type(text.substr(colon + 1)) : std::nullopt;
    fields.push_back({std::string(text), std::string(type ? text.substr(0, colon) : text), type});
    start = at + delimiter.size();
    at = start - 1;
  }
  return fields;
}

Description parse_dfm(std::string_view text, const Json& csv) try {
  const Json document = parse_foreign(text);
  const Json file = document.value("fileInfo", Json::object());
  const Json& data = document.at("dataInfo");
  Description description{
      .table_version = data.value("tableVersion", int64_t{0}),
      .source_table = data.value("sourceSchema", "") + "." + data.value("sourceTable", ""),
      .started = time_of(file.value("startWriteTimestamp", Json())),
      .ended = time_of(file.value("endWriteTimestamp", Json()))};
  if (file.value("recordCount", Json()).is_number()) description.records = file.at("recordCount");
  std::vector<Json> columns = data.at("columns");
  std::ranges::stable_sort(columns, {}, [](const Json& entry) { return entry.value("ordinal", 0); });
  std::ranges::transform(columns, std::back_inserter(description.columns), column_of);
  if (columns.empty()) throw data_error("it lists no columns");
  const Json options = document.value("formatInfo", Json::object()).value("options", Json());
  read_csv_options(options.is_object() ? options : Json::object(), csv, description);
  return description;
} catch (const Json::exception& error) {
  throw data_error("it is cut short or corrupt: " + printable(error.what()));
}

Description describe(const Delivery& delivery, const Settings& settings) {
  return delivery.dfm ? from_dfm(*delivery.dfm, settings) : from_header(delivery.data.value(), settings);
}

}  // namespace weir::replicate
