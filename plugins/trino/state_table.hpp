// A pipeline's state, in a table of its own. The head's id is its version, by which a swap is guarded.
#pragma once

#include "plugins/lib/commit_log/change_sets.hpp"
#include "plugins/trino/staging_area.hpp"

namespace weir::trino {

class StateTable : public files::StateHome {
 public:
  StateTable(StagingArea& staging, const std::string& schema);

  std::string place() const override { return "the table " + name_; }
  std::optional<std::string> read_head() override;
  std::optional<std::string> read_base(const std::string& id) override;
  bool swap(const std::string& head, const std::optional<Base>& base) override;

 private:
  void tidy();

  StagingArea& staging_;
  Cluster& cluster_;
  std::string name_;
  bool exists_ = false;
  int64_t version_ = 0;  // Of the head that was last read.
};

}  // namespace weir::trino
