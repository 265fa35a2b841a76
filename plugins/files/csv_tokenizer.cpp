#include "plugins/files/csv_tokenizer.hpp"

#include <format>

namespace weir::files {

CsvTokenizer::CsvTokenizer(ByteReader read, CsvDialect dialect, const std::string& file_name)
    : buffer_(std::move(read), file_name), dialect_(dialect), file_name_(file_name) {
  for (const char c : {dialect.delimiter, '\n', '\r'}) ends_cell_[static_cast<unsigned char>(c)] = true;
}

bool CsvTokenizer::next(Record& record) {
  while (true) {
    if (buffer_.rest().empty() && buffer_.ended()) return false;
    if (split(buffer_.rest(), record)) return true;
    buffer_.read_more(line_);
  }
}

void CsvTokenizer::skip_line() {
  // A title need not balance its quotes.
  const char quote = std::exchange(dialect_.quote, '\0');
  Record ignored;
  next(ignored);
  dialect_.quote = quote;
}

bool CsvTokenizer::read_quoted(std::string_view text, size_t& at, Record& record) {
  const size_t start = ++at;
  std::string* copy = nullptr;
  for (size_t run = at;; ++at) {
    if (at + (buffer_.ended() ? 0 : 1) >= text.size()) {
      if (!buffer_.ended()) return false;
      throw data_error(std::format("{}, line {}: a quote is never closed, so the file may be cut short",
                                   file_name_, line_ + inner_lines_));
    }
    const char c = text[at];
    if (c != dialect_.quote && c != dialect_.escape) continue;
    const char following = at + 1 < text.size() ? text[at + 1] : '\0';
    if (c != '\0' && (following == dialect_.quote || (c == dialect_.escape && following == c))) {
      if (copy == nullptr) copy = &unescaped_.emplace_back();
      copy->append(text.substr(run, at - run));
      run = ++at;
    } else if (c == dialect_.quote) {
      const std::string_view inside = text.substr(start, at - start);
      if (copy != nullptr) copy->append(text.substr(run, at - run));
      record.cells.push_back({Cell::Form::quoted, copy != nullptr ? std::string_view(*copy) : inside});
      inner_lines_ += static_cast<size_t>(std::ranges::count(inside, '\n'));
      ++at;
      return true;
    }
  }
}

bool CsvTokenizer::split(std::string_view text, Record& record) {
  record.cells.clear();
  record.fault.clear();
  unescaped_.clear();
  inner_lines_ = 0;
  size_t at = 0;
  for (;; ++at) {
    const bool quoted = dialect_.quote != '\0' && at < text.size() && text[at] == dialect_.quote;
    if (quoted && !read_quoted(text, at, record)) return false;
    const size_t start = at;
    while (at < text.size() && !ends_cell_[static_cast<unsigned char>(text[at])]) ++at;
    if (!quoted) {
      record.cells.push_back(
          {at > start ? Cell::Form::plain : Cell::Form::null, text.substr(start, at - start)});
    } else if (at > start) {
      record.fault = std::format(
          "text follows the closing quote of field {}; double a quote inside a field, or set 'escape'",
          record.cells.size());
      at = std::min(text.find_first_of("\r\n", at), text.size());
    }
    if (record.cells.size() > max_columns)
      throw data_error(
          std::format("{}, line {}: more than the limit of {} fields", file_name_, line_, max_columns));
    if (at == text.size() || text[at] != dialect_.delimiter) break;
  }
  // A carriage return may yet be followed by its line feed.
  if (!buffer_.ended() && (at == text.size() || (text[at] == '\r' && at + 1 == text.size()))) return false;
  record.raw = text.substr(0, at);
  record.line = line_;
  line_ += inner_lines_ + 1;
  buffer_.consume(std::min(text.size(), at + (text.substr(at).starts_with("\r\n") ? 2 : 1)));
  return true;
}

}  // namespace weir::files
