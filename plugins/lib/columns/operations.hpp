// Reading and writing the operation column of a feed.
#pragma once

#include <weir/builder.hpp>

namespace weir {

// The operation of each row of a batch: 'I', 'U', 'D', 'K', or 0 for "insert or update".
class Operations {
 public:
  Operations(const Schema& schema, const Batch& batch) : letters_(batch.rows, '\0') {
    const auto index = schema.find(WEIR_COLUMN_OPERATION);
    if (!index) return;
    const Array& column = batch[*index];
    for (size_t row = 0; row < batch.rows; ++row) {
      if (column.is_null(row)) continue;
      const auto text = column.bytes(row);
      if (text.size() != 1 || std::string_view("IUDK").find(text[0]) == std::string_view::npos) {
        throw data_error(shown(text) + " is not an operation; " WEIR_COLUMN_OPERATION " holds I, U, D or K");
      }
      letters_[row] = text[0];
    }
  }

  char& operator[](size_t row) { return letters_[row]; }
  char operator[](size_t row) const { return letters_[row]; }
  // Whether the row has more than its key.
  bool has_values(size_t row) const { return letters_[row] != 'D' && letters_[row] != 'K'; }
  bool any(char letter) const { return letters_.find(letter) != std::string::npos; }

  // Into the batch, whose schema is `schema` if that has the column, and else has it added at the end.
  Batch written_to(const Schema& schema, Batch batch) const {
    ColumnBuilder column(Kind::text);
    for (const char& letter : letters_)
      letter != '\0' ? column.append_bytes({&letter, 1}) : column.append_null();
    const auto index = schema.find(WEIR_COLUMN_OPERATION);
    (index ? batch.columns[*index] : batch.columns.emplace_back()) = column.finish();
    return batch;
  }

 private:
  std::string letters_;
};

inline Schema with_operation(Schema schema) {
  if (!schema.has(WEIR_COLUMN_OPERATION)) schema.emplace_back(WEIR_COLUMN_OPERATION, Kind::text);
  return schema;
}

// The numbers from `first` on.
inline Array counting_from(int64_t first, size_t rows) {
  ColumnBuilder numbers(Kind::int64);
  for (size_t row = 0; row < rows; ++row) numbers.append_value(first + static_cast<int64_t>(row));
  return numbers.finish();
}

}  // namespace weir
