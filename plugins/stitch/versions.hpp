// Which versions of a stream its table holds rows of. "" stands for records that have none.
#pragma once

#include <set>
#include <weir/json.hpp>

namespace weir::stitch {

class Versions {
 public:
  Versions() = default;
  explicit Versions(const Json& stored)
      : active_(stored.at("active")), held_(stored.at("held")), doomed_(stored.at("doomed")) {}
  Json to_json() const { return {{"active", active_}, {"held", held_}, {"doomed", doomed_}}; }

  const std::string& active() const { return active_; }
  bool are_used() const { return !active_.empty() || (!held_.empty() && !held_.rbegin()->empty()); }

  // Returns the version that the record counts as.
  const std::string& note_record(const std::string& given) {
    const std::string& version = given.empty() ? active_ : given;
    if (uncommitted_.insert(version).second) held_.insert(version);
    return version;
  }

  // False if a later one is active.
  bool activate(const std::string& version) {
    if (!active_.empty() && parse_number<int64_t>(version) < parse_number<int64_t>(active_)) return false;
    if (std::exchange(active_, version) == version) return true;
    doomed_ = held_;
    doomed_.erase(version);
    return true;
  }

  bool has_doomed() const { return !doomed_.empty(); }
  // Rows cannot be removed in the commit that writes them.
  bool can_remove_now() const {
    return std::ranges::none_of(doomed_,
                                [&](const std::string& version) { return uncommitted_.contains(version); });
  }
  std::set<std::string> take_doomed() {
    for (const auto& version : doomed_) {
      held_.erase(version);
      uncommitted_.erase(version);
    }
    return std::exchange(doomed_, {});
  }

 private:
  std::string active_;
  std::set<std::string> held_;
  std::set<std::string> doomed_;
  std::set<std::string> uncommitted_;
};

}  // namespace weir::stitch
