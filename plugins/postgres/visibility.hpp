// Which of the log's transactions a statement saw.
#pragma once

#include <weir/values.hpp>

#include <ranges>
#include <set>

namespace weir::postgres {

class Visibility {
 public:
  // As pg_current_snapshot() prints it: "10:20:10,14,15". The log has only the lower half of each id.
  // A standby leaves out which are open.
  explicit Visibility(std::string snapshot, bool is_standbys = false) : is_standbys_(is_standbys) {
    std::ranges::replace(snapshot, ':', ',');
    size_t place = 0;
    for (const auto part : std::views::split(snapshot, ',')) {
      const auto id = parse_number<uint64_t>(std::string_view(part.begin(), part.end()));
      if (place == 0) first_open_ = static_cast<uint32_t>(id.value());
      if (place == 1) next_ = static_cast<uint32_t>(id.value());
      if (place++ > 1 && id) open_.insert(static_cast<uint32_t>(*id));
    }
  }

  bool saw(uint32_t committed) const {
    return static_cast<int32_t>(committed - next_) < 0 && !open_.contains(committed);
  }

  bool knows(uint32_t committed) const {
    return !is_standbys_ || !saw(committed) || static_cast<int32_t>(committed - first_open_) < 0;
  }

 private:
  bool is_standbys_;
  uint32_t first_open_ = 0;
  uint32_t next_ = 0;
  std::set<uint32_t> open_;
};

}  // namespace weir::postgres
