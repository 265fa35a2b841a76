// Aligned columns for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weir::core {

class TextTable {
 public:
  // A heading that starts with '>' is that of a column aligned to the right.
  explicit TextTable(std::vector<std::string> headings, std::string indent = "");

  void add(std::vector<std::string> cells);
  std::string render() const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<bool> to_the_right_;
  std::string indent_;
};

// "1,234,567"
std::string with_separators(int64_t number);
// "3h 20m", "45s"
std::string rough_duration(int64_t microseconds);
// With control characters spelt out, so that users' text cannot steer the terminal.
std::string one_line(std::string_view text);

}  // namespace weir::core
