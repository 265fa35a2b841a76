// A CSV file's dialect, its header, and the lines that are no rows.
#include <format>
#include <set>

#include "plugins/files/format.hpp"
#include "plugins/lib/formats/csv_tokenizer.hpp"

namespace weir::files {
namespace {

constexpr size_t sampled_records = 200;
constexpr size_t sampled_bytes = size_t{4} << 20U;  // After the first record.
constexpr size_t most_title_lines = 10;

ByteReader open_text(const File& file, const Json& options) {
  return options.contains("encoding") ? decoded(open_bytes(file), options.at("encoding"), file.name)
                                      : open_bytes(file);
}

size_t filled_cells(const Record& record) {
  return static_cast<size_t>(
      std::ranges::count_if(record.cells, [](const Cell& cell) { return cell.form != Cell::Form::null; }));
}

bool is_blank(const Record& record) { return record.cells.size() == 1 && trimmed(record.raw).empty(); }

bool is_spaced(const Record& record) {
  return record.cells.size() > 1 &&
         std::all_of(record.cells.begin() + 1, record.cells.end(), [](const Cell& cell) {
           return cell.form == Cell::Form::plain && cell.text.starts_with(' ');
         });
}

// What the sniffing needs to know of a line.
struct Line {
  size_t cells = 0;
  size_t filled = 0;
  bool has_number = false;
  bool faulty = false;
  std::string text;
};

// How the start of a file reads with one delimiter.
class Attempt {
 public:
  Attempt(const File& file, const Json& options, CsvDialect of_dialect, size_t skip)
      : dialect(std::move(of_dialect)) {
    // With the wrong delimiter, the whole file may seem to be inside quotes.
    size_t bytes_left = sampled_bytes;
    const auto sample = [&, read = open_text(file, options)](char* buffer, size_t size) {
      const size_t count = bytes_left > 0 ? read(buffer, size) : 0;
      if (!lines.empty()) bytes_left -= std::min(count, bytes_left);
      return count;
    };
    CsvTokenizer tokenizer(sample, dialect, file.name);
    for (size_t i = 0; i < skip; ++i) tokenizer.skip_line();
    try {
      for (Record record; lines.size() < sampled_records && tokenizer.next(record);) {
        lines.push_back({record.cells.size(), is_blank(record) ? 0 : filled_cells(record),
                         std::ranges::any_of(record.cells, looks_like_value, &Cell::text),
                         !record.fault.empty(), std::string(cut_to(record.raw, 200))});
      }
    } catch (const Error& error) {
      if (error.status() != WEIR_DATA) throw;
      // The delimiter is wrong, or else the real read will say what is.
      lines.push_back({.cells = 1, .filled = 1, .faulty = true});
    }
    while (header < lines.size() && lines[header].filled == 0) ++header;
    if (!options.contains("skip") && options.value("header", true)) look_past_title();
  }

  // None unless the header splits. Better if more of the rows agree with it, and then if it has more columns.
  std::pair<double, size_t> merit() const {
    if (header >= lines.size() || lines[header].cells == 1) return {};
    size_t rows = 0;
    size_t agreeing = 0;
    for (size_t i = header; i < lines.size(); ++i) {
      rows += lines[i].filled > 0 ? 1U : 0U;
      agreeing += lines[i].filled > 0 && lines[i].cells == lines[header].cells && !lines[i].faulty ? 1U : 0U;
    }
    return {static_cast<double>(agreeing) / static_cast<double>(rows), lines[header].cells};
  }

  CsvDialect dialect;
  std::vector<Line> lines;
  size_t header = 0;

 private:
  // A title is lines of one cell, before what can only be a header: names, above values or below a gap.
  void look_past_title() {
    size_t next = header;
    while (next < lines.size() && lines[next].filled <= 1) ++next;
    if (next == header || next >= lines.size() || next > most_title_lines) return;
    const Line& names = lines[next];
    if (names.has_number || names.faulty || names.filled != names.cells) return;
    const bool above_values =
        std::ranges::any_of(lines.begin() + static_cast<ptrdiff_t>(next) + 1, lines.end(),
                            [&](const Line& line) { return line.has_number && line.cells == names.cells; });
    // A first line that is as wide as the rest could be a header with unnamed columns, if a row follows it at
    // once.
    const bool has_values_above =
        std::ranges::any_of(lines.begin() + static_cast<ptrdiff_t>(header) + 1,
                            lines.begin() + static_cast<ptrdiff_t>(next), &Line::has_number);
    if ((above_values && !has_values_above) || lines[next - 1].filled == 0) header = next;
  }
};

char character(const Json& options, const char* name, char otherwise) {
  if (!options.contains(name)) return otherwise;
  const std::string text = options.at(name);
  return text == "\\t" || text == "tab" ? '\t' : text[0];
}

class CsvRecords : public Records {
 public:
  CsvRecords(const File& file, const Json& options)
      : file_name_(file.name), null_texts_(text_list(options, "null_text")) {
    size_t skip = options.value("skip", size_t{0});
    std::string delimiters =
        options.contains("delimiter") ? std::string(1, character(options, "delimiter", ',')) : ",;\t|";
    // Excel's way to name the delimiter.
    const ReadBuffer start(open_text(file, options), file.name);
    const std::string first_line(
        start.rest().substr(0, std::min<size_t>(6, start.rest().find_first_of("\r\n"))));
    if (skip == 0 && first_line.size() == 5 && lower_case(first_line).starts_with("sep=")) {
      skip = 1;
      if (!options.contains("delimiter")) delimiters = first_line.substr(4);
    }
    std::vector<Attempt> readings;
    for (const char delimiter : delimiters)
      readings.emplace_back(file, options,
                            CsvDialect{.delimiter = {delimiter},
                                       .quote = character(options, "quote", '"'),
                                       .escape = character(options, "escape", 0),
                                       .trims = options.value("trim", false)},
                            skip);
    const Attempt& best = *std::ranges::max_element(readings, {}, &Attempt::merit);
    delimiter_ = best.dialect.delimiter[0];
    tokenizer_ = std::make_unique<CsvTokenizer>(open_text(file, options), best.dialect, file.name);
    for (size_t i = 0; i < skip; ++i) tokenizer_->skip_line();
    Record record;
    for (size_t i = 0; i < best.header && tokenizer_->next(record); ++i) {
      if (best.lines[i].filled > 0)
        warnings_.push_back(std::format("{}: line {} was skipped as a title: {}; 'skip: 0' keeps it",
                                        file.name, record.line, shown(best.lines[i].text)));
    }
    if (best.header >= best.lines.size()) return;
    if (options.value("header", true) && tokenizer_->next(record)) {
      read_header(record);
      if (!options.contains("trim") && is_spaced(record))
        warnings_.push_back(file.name +
                            ": a space follows each delimiter, and is kept in the values; set 'trim'");
    } else {
      while (names_.size() < best.lines[best.header].cells)
        names_.push_back(std::format("column_{}", names_.size() + 1));
    }
  }

  void rename(std::vector<std::string> names) { names_ = std::move(names); }
  const std::vector<std::string>& names() const override { return names_; }
  bool may_have_decimal_commas() const override { return delimiter_ == ';'; }

  std::vector<std::string> warnings() const override {
    auto all = warnings_;
    if (empty_rows_ > 0)
      all.push_back(
          std::format("{}: rows of nothing but delimiters were skipped: {}", file_name_, empty_rows_));
    return all;
  }

  bool next(Record& record) override {
    while (tokenizer_->next(record)) {
      if (is_blank(record) && (record.raw.empty() || names_.size() > 1)) continue;
      if (record.cells.front().form == Cell::Form::null && filled_cells(record) == 0) {
        ++empty_rows_;
        continue;
      }
      if (record.cells.size() != names_.size() && record.fault.empty()) {
        record.fault = std::format(
            "it has {} fields, but the header has {}; check its quotes, or set 'delimiter', 'skip' or 'trim'",
            record.cells.size(), names_.size());
      }
      if (null_texts_.empty()) return true;
      for (Cell& cell : record.cells) {
        if (cell.form == Cell::Form::plain && std::ranges::count(null_texts_, cell.text) > 0) cell = {};
      }
      return true;
    }
    return false;
  }

 private:
  void read_header(const Record& record) {
    const std::string place = std::format("{}, line {}: ", file_name_, record.line);
    if (!record.fault.empty()) throw data_error(place + record.fault);
    if (printable(record.raw) != record.raw)
      throw config_error(place +
                         "the header is not UTF-8 text; set 'encoding', such as windows-1252 or utf-16le");
    std::set<std::string> given;
    for (const Cell& cell : record.cells) given.emplace(trimmed(cell.text));
    std::set<std::string> taken;
    for (const Cell& cell : record.cells) {
      const std::string own(trimmed(cell.text));
      const std::string stem = own.empty() ? std::format("column_{}", names_.size() + 1) : own;
      std::string name = stem;
      for (int number = 2; taken.contains(name) || (name != own && given.contains(name)); ++number)
        name = std::format("{}_{}", stem, number);
      if (name != own)
        warnings_.push_back(std::format("{}field {} has no name of its own, so it is called {}", place,
                                        names_.size() + 1, shown(name)));
      names_.push_back(*taken.insert(name).first);
    }
  }

  std::string file_name_;
  std::vector<std::string> null_texts_;
  char delimiter_ = ',';
  std::unique_ptr<CsvTokenizer> tokenizer_;
  std::vector<std::string> names_;
  std::vector<std::string> warnings_;
  size_t empty_rows_ = 0;
};

}  // namespace

std::unique_ptr<Records> open_csv(const File& file, const Json& options, std::vector<std::string> names) {
  auto records = std::make_unique<CsvRecords>(file, options);
  if (!names.empty()) records->rename(std::move(names));
  return records;
}

bool looks_like_value(std::string_view field) {
  return !field.empty() && field.find_first_not_of("0123456789.,:/- ") == std::string_view::npos;
}

}  // namespace weir::files
