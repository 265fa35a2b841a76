// An open object of the target under test, and the tables that a check makes in it.
#pragma once

#include "core/plan/naming.hpp"
#include "tools/conformance/subject.hpp"

namespace weir::conformance {

class OpenTarget {
 public:
  explicit OpenTarget(Subject& subject, const std::string& as_pipeline = "");

  core::TargetHandle* operator->() { return target_.get(); }
  core::TargetHandle& handle() { return *target_; }
  Table table(const std::string& name) const;
  // As the target will store them, which is how `apply` gives them.
  Schema mapped(const Schema& columns);

  // In a transaction.
  void append(const Table& table, const Schema& columns, const Rows& rows);
  // By a scan, or else by the configured command.
  Rows stored(const Table& table);
  bool can_scan() const { return subject_.component().can_scan(); }
  // Its document, or "".
  std::string document(const std::string& scope);
  // The scope's next generation.
  Scope next(const std::string& scope, const std::string& document);

 private:
  Subject& subject_;
  std::unique_ptr<core::TargetHandle> target_;
  std::string schema_;
};

// A key, and a text.
Schema plain_columns();
Rows plain_rows(int first, int count, const std::string& text = "v");

}  // namespace weir::conformance
