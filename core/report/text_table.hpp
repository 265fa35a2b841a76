// Aligned columns for a terminal.
#pragma once

#include <weir/json.hpp>

#include <cstdint>
#include <string>
#include <vector>
#include "core/support/log.hpp"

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

// Of a report's entry that has a "name", and perhaps a "source".
std::string dataset_label(const Json& entry);
// "1,234,567"
std::string with_separators(int64_t number);
// "3h 20m", "45s"
std::string rough_duration(int64_t microseconds);

}  // namespace weir::core
