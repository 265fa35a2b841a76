#include "core/report/text_table.hpp"

#include <weir/values.hpp>

#include <format>

namespace weir::core {
namespace {

// std::format knows which characters take two cells.
size_t display_width(const std::string& text) {
  const size_t room = (text.size() * 2) + 1;
  return room - (std::formatted_size("{:<{}}", text, room) - text.size());
}

}  // namespace

TextTable::TextTable(std::vector<std::string> headings, std::string indent) : indent_(std::move(indent)) {
  for (auto& heading : headings) {
    to_the_right_.push_back(heading.starts_with('>'));
    if (to_the_right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void TextTable::add(std::vector<std::string> cells) {
  cells.resize(to_the_right_.size());
  for (auto& cell : cells) cell = one_line(cell);
  rows_.push_back(std::move(cells));
}

std::string TextTable::render() const {
  std::vector<size_t> widths(to_the_right_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line = indent_;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      line += (to_the_right_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string dataset_label(const Json& entry) {
  return entry.value("name", "") + (entry.contains("source") ? " (" + entry.value("source", "") + ")" : "");
}

std::string with_separators(int64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > (number < 0 ? 4U : 3U);) text.insert(at -= 3, ",");
  return text;
}

std::string rough_duration(int64_t microseconds) {
  const int64_t seconds = std::max<int64_t>(0, microseconds / micros_per_second);
  if (seconds < 60) return std::format("{}s", seconds);
  if (seconds < 3600) return std::format("{}m", seconds / 60);
  if (seconds < 86'400) return std::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
  return std::format("{}d {}h", seconds / 86'400, seconds / 3600 % 24);
}

}  // namespace weir::core
