// Applies a table's part of a change set to the table as it is now.
#pragma once

#include "plugins/iceberg/locator.hpp"
#include "plugins/iceberg/revision.hpp"

namespace weir::iceberg {

class Edit {
 public:
  // See Draft::change.
  Edit(Lake& lake, const Metadata& base, const Json& change);

  bool is_of(const Json& change) const { return change == change_; }
  Revision& revision() { return revision_; }
  const Counts& counts() const { return counts_; }
  // After the commit: removes the change's files that did not become the table's.
  void remove_leftovers() const;

 private:
  Json reshape(const Metadata& base);
  // The table's present columns that those of a write have become.
  Schema now(const Schema& written) const;
  // Without a locator there are no stored rows to do away with.
  void take_write(const Json& write, Locator* locator);
  void take_marks(const Locator& locator);

  Lake& lake_;
  Json change_;
  int spec_ = 0;
  Revision revision_;
  Schema columns_;
  bool retypes_ = false;
  Counts counts_;
  std::vector<std::string> leftovers_;
};

}  // namespace weir::iceberg
