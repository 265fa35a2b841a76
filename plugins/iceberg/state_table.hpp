// A pipeline's state as an Iceberg table of its own, since a catalog's commit is the one atomic step that
// every lake has.
#pragma once

#include "plugins/iceberg/lake.hpp"
#include "plugins/lib/commit_log/change_sets.hpp"

namespace weir::iceberg {

class StateTable : public files::StateHome {
 public:
  StateTable(Lake& lake, const std::string& schema);

  std::string place() const override;
  std::optional<std::string> read_head() override;
  std::optional<std::string> read_base(const std::string& id) override { return read("base", id); }
  bool swap(const std::string& head, const std::optional<Base>& base) override;

 private:
  std::optional<std::string> read(const std::string& part, const std::string& id);

  Lake& lake_;
  Table name_;
  std::optional<Metadata> table_;
  std::optional<std::string> head_;  // Of `table_`.
  int unknown_outcomes_ = 0;
};

}  // namespace weir::iceberg
