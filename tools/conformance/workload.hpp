// Seeded rows, and changes to them.
#pragma once

#include "tools/conformance/pipeline.hpp"

namespace weir::conformance {

// A table that changes. Its first column is its key, and a changed row's times are later than all before.
class Workload {
 public:
  struct ChangeKinds {
    bool deletes = false;  // And changes of key.
    bool partial_rows = false;
  };

  explicit Workload(Subject& subject);

  // Adds rows, and changes others.
  void change(ChangeKinds kinds);
  Script as_table() const;
  // Every change so far.
  Script as_feed() const;

 private:
  Row row_for(int64_t key);
  void note(Row change, const char* operation);

  Subject& subject_;
  Schema columns_{{"id", Kind::int64},
                  {"name", Kind::text},
                  {"amount", Type::decimal(9, 2)},
                  {"updated_at", Kind::timestamp}};
  std::map<int64_t, Row> rows_;
  Rows changes_;
  bool has_partial_rows_ = false;
  int64_t keys_ = 0;
  int64_t clock_ = 0;
};

}  // namespace weir::conformance
