// Which versions of a stream its table holds rows of. "" stands for records that have none.
#pragma once

#include <set>
#include <weir/json.hpp>

namespace weir::stitch {

class Versions {
 public:
  Versions() = default;
  explicit Versions(const Json& stored)
      : active_(stored.at("active")),
        held_(stored.at("held")),
        doomed_(stored.at("doomed")),
        own_(stored.value("own", "")),
        is_complete_(stored.value("complete", false)),
        may_be_archive_(stored.value("archive", true)) {}
  Json to_json() const {
    return {{"active", active_},        {"held", held_},
            {"doomed", doomed_},        {"own", own_},
            {"complete", is_complete_}, {"archive", may_be_archive_}};
  }

  const std::string& active() const { return active_; }
  bool are_used() const { return !active_.empty() || (!held_.empty() && !held_.rbegin()->empty()); }

  // For a stream that comes whole: unless the tap has versions, each of its runs is one. After a run that
  // failed the tap may go on from where it was, so the version goes on too.
  void begin_own() {
    if (own_.empty() && active_.empty()) own_ = own_prefix + std::to_string(now_micros());
    is_whole_ = true;
  }

  // Returns the version that the record counts as.
  const std::string& note_record(const std::string& given) {
    const std::string& version = !given.empty() ? given : is_whole_ && active_.empty() ? own_ : active_;
    if (uncommitted_.insert(version).second) held_.insert(version);
    return version;
  }

  // False if a later one is active.
  bool activate(const std::string& version) {
    if (!active_.empty() && parse_number<int64_t>(version) < parse_number<int64_t>(active_)) return false;
    was_activated_ = true;
    if (std::exchange(active_, version) == version) return true;
    is_complete_ = false;
    doomed_ = held_;
    doomed_.erase(version);
    if (!own_.empty()) doomed_.erase(std::exchange(own_, ""));
    return true;
  }

  // Many taps activate a version before its records, so only a run that ends well shows that all have come.
  void end_run() {
    is_complete_ = !doomed_.empty() && (is_complete_ || was_activated_);
    if (!is_whole_ || !active_.empty()) return;
    const std::string own = std::exchange(own_, "");
    if (!std::ranges::all_of(uncommitted_, is_own)) return;
    std::ranges::copy_if(held_, std::inserter(doomed_, doomed_.end()), [&](const std::string& version) {
      return (is_own(version) || (version.empty() && !may_be_archive_)) && version != own;
    });
    is_complete_ = !doomed_.empty();
  }

  bool has_doomed() const { return is_complete_ && !doomed_.empty(); }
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
    is_complete_ = false;
    return std::exchange(doomed_, {});
  }

 private:
  static constexpr const char* own_prefix = "run ";
  static bool is_own(const std::string& version) { return version.starts_with(own_prefix); }

  std::string active_;
  std::set<std::string> held_;
  std::set<std::string> doomed_;
  std::string own_;
  bool is_complete_ = false;  // The rows that take the place of the doomed ones have all come.
  // Release 1.0 loaded it, which kept the rows that a whole table no longer had.
  bool may_be_archive_ = false;

  // Of this run.
  std::set<std::string> uncommitted_;
  bool is_whole_ = false;
  bool was_activated_ = false;
};

}  // namespace weir::stitch
