// How many rows Weir may remove because the source no longer shows them.
#pragma once

#include <weir/json.hpp>

#include <format>

namespace weir {

class RemovalLimit {
 public:
  // From a stage's settings.
  explicit RemovalLimit(const Json& settings)
      : most_(settings.at("run").at("force") == true ? Json() : settings.value("max_deletes", Json())),
        may_be_archive_(settings.at("run").at("may_be_archive")) {}

  bool applies() const { return !most_.is_null() || may_be_archive_; }

  // Throws if that is too many of the `stored` rows.
  void check(int64_t removed, int64_t stored) const {
    if (may_be_archive_ && removed > 0) {
      throw config_error(std::format(
          "{} of its {} rows are gone from the source. The release that loaded this table kept such rows, so "
          "it "
          "may be an archive; set 'deletes: hard' to remove them, or 'deletes: ignore' to keep them",
          removed, stored));
    }
    if (most_.is_null()) return;
    const double most = most_.contains("count")
                            ? most_.at("count").get<double>()
                            : most_.at("share").get<double>() * static_cast<double>(stored);
    // A share such as 0.29 of 100 comes out a hair short.
    if (static_cast<double>(removed) <= most + 1e-6) return;
    throw data_error(
        std::format("the snapshot would remove {} of {} rows, which is more than 'max_deletes' allows; check "
                    "the source, or run with --force",
                    removed, stored));
  }

 private:
  Json most_;
  bool may_be_archive_;
};

}  // namespace weir
