// What is wrong with a manifest, all of it at once.
#pragma once

#include <vector>

#include "core/support/refusal.hpp"

namespace weir::core {

struct Location {
  std::string file;
  int line = 0;
};

class Problems {
 public:
  void add(const Location& at, const std::string& message) { found_.emplace_back(at, message); }
  size_t count() const { return found_.size(); }
  // One line for each, in the order of the file.
  void throw_if_any() {
    std::ranges::stable_sort(found_, {},
                             [](const auto& one) { return std::tie(one.first.file, one.first.line); });
    std::string lines;
    for (const auto& [at, message] : found_) {
      lines += (lines.empty() ? "" : "\n") + at.file + (at.line > 0 ? ":" + std::to_string(at.line) : "");
      lines += ": " + message;
    }
    if (!lines.empty()) throw Refusal(lines);
  }

 private:
  std::vector<std::pair<Location, std::string>> found_;
};

}  // namespace weir::core
