// What is wrong with a manifest, all of it at once.
#pragma once

#include <weir/error.hpp>

#include <string>
#include <vector>

namespace weir::core {

// Bad usage or a bad manifest: found before anything was written, and given exit status 2.
class Refusal : public Error {
 public:
  explicit Refusal(const std::string& message) : Error(WEIR_CONFIG, message) {}
};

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
