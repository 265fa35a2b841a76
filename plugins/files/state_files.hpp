// A pipeline's state as files in a folder of its own.
#pragma once

#include "plugins/lib/commit_log/change_sets.hpp"
#include "plugins/lib/store/store.hpp"

namespace weir::files {

class StateFiles : public StateHome {
 public:
  StateFiles(Store& store, std::string folder) : store_(store), folder_(std::move(folder)) {}

  std::string place() const override { return folder_; }

  std::optional<std::string> read_head() override {
    head_ = store_.get(folder_ + "/head.json");
    return head_ ? std::optional(head_->text) : std::nullopt;
  }

  std::optional<std::string> read_base(const std::string& id) override {
    const auto base = store_.get(base_url(id));
    return base ? std::optional(base->text) : std::nullopt;
  }

  bool swap(const std::string& head, const std::optional<Base>& base) override {
    if (base) store_.put(base_url(base->id), base->text);
    if (!store_.swap(folder_ + "/head.json", head_, head)) return false;
    if (base && !base->former_id.empty()) store_.remove(base_url(base->former_id));
    return true;
  }

 private:
  std::string base_url(const std::string& id) const { return folder_ + "/base-" + path_part(id) + ".json"; }

  Store& store_;
  std::string folder_;
  std::optional<Version> head_;
};

}  // namespace weir::files
