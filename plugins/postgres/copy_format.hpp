// The rows of a binary COPY, into batches and out of them.
#pragma once

#include <weir/rejection.hpp>

#include "plugins/lib/postgres_sql/types.hpp"

namespace weir::postgres {

using postgres_sql::columns_of, postgres_sql::Field, postgres_sql::field_of, postgres_sql::Form;

class CopyDecoder {
 public:
  CopyDecoder(const std::vector<Field>& fields, RowWriter& writer);

  // Whole rows, after the header if they are the first.
  void add(std::string_view message);

 private:
  void append(size_t column, std::string_view value);
  void append_timestamp(size_t column, int64_t micros);
  void append_numeric(size_t column, std::string_view value);

  std::vector<Form> forms_;
  RowWriter& writer_;
  bool started_ = false;
};

// Without header or trailer. Each column must have the type that the dialect gives it.
std::string encode_rows(const Batch& batch);
// For a COPY of text, which takes any type.
std::string encode_rows_as_text(const Batch& batch);

}  // namespace weir::postgres
