// One of a table's files, read by field id.
#pragma once

#include "plugins/iceberg/lake.hpp"
#include "plugins/lib/data_files/row_set.hpp"
#include "plugins/lib/formats/parquet_reader.hpp"

namespace weir::iceberg {

// Column metadata: a JSON list of the ids that it had in types which Iceberg cannot promote.
inline constexpr const char* former_ids_mark = "iceberg.former";

// Rows to look for, and their columns.
struct Sought {
  Schema columns;
  files::RowSet rows;

  bool may_be_in(const ContentFile& file) const {
    return rows.may_be_in([&](size_t column) { return file.statistics(columns[column]); });
  }
};

class DataReader {
 public:
  // With the position in the file of the batch's first row.
  using Visitor = std::function<void(const Batch& batch, size_t first)>;

  DataReader(Lake& lake, const Metadata& table, const ContentFile& file);

  int groups() const { return reader_->groups(); }
  bool may_have(int group, const Sought& sought) const;
  void read(int group, const Schema& columns, const Visitor& visit) const;
  void read_all(const Schema& columns, const Visitor& visit) const;

 private:
  std::optional<size_t> place_of(int id) const;

  Lake& lake_;
  std::unique_ptr<files::ParquetReader> reader_;
  std::map<int, size_t> places_;
  std::vector<size_t> starts_;
};

}  // namespace weir::iceberg
