// The writes of one transaction to one table.
#pragma once

#include <weir/table.hpp>

#include "plugins/duckdb/file.hpp"

namespace weir::duckdb {

class TableWriter {
 public:
  // `number` keeps its temporary tables apart from those of the transaction's other tables.
  TableWriter(File& file, const Table& table, size_t number, size_t most_updated_bytes);

  void prepare(const Schema& columns, uint32_t flags);
  void write(int32_t operation, const Schema& columns, const Batch& batch);
  Counts finish();
  // After the commit.
  void settle_index();

 private:
  void alter(const Schema& stored, const Schema& columns, uint32_t flags);
  // Returns whether there was one.
  bool set_index(bool wanted);
  // Whether rows can go straight in, and a refusal of them would be reported.
  bool takes_plain_appends(const Schema& columns);
  duck::Appender& staging(std::optional<duck::Appender>& appender, const char* purpose,
                          const Schema& columns);
  std::string staged(const char* purpose) const;
  void apply_deletes();
  void apply_upserts();
  void apply_appends();

  File& file_;
  duck::TableName table_;
  size_t number_;
  size_t most_updated_bytes_;
  size_t upsert_bytes_ = 0;
  Schema key_;
  std::optional<bool> indexed_;
  bool direct_ = false;
  std::optional<duck::Appender> deletes_;
  std::optional<duck::Appender> upserts_;
  std::optional<duck::Appender> appends_;
  Counts counts_;
};

}  // namespace weir::duckdb
