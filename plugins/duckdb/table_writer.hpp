// The writes of one transaction to one table.
#pragma once

#include "plugins/duckdb/remover.hpp"
#include "plugins/lib/columns/column_changes.hpp"

namespace weir::duckdb {

// The type that the column has in the DuckDB that it comes from. See WEIR_META_SYSTEM.
std::optional<std::string> own_type(const Column& column);

// A table or a query in brackets, whose columns have the names and the types of a table's.
struct Relation {
  std::string sql;
  Schema columns;
  int64_t rows = 0;
};

class TableWriter {
 public:
  // `number` keeps its temporary tables apart from those of the transaction's other tables.
  TableWriter(File& file, const Table& table, size_t number, size_t memory_bytes);

  void prepare(const Schema& columns, uint32_t flags);
  void write(int32_t operation, const Schema& columns, const Batch& batch);
  // The rows come to at most `most_bytes`.
  void write_query(int32_t operation, Relation rows, size_t most_bytes);
  bool may_remove_rows() const { return may_remove_rows_; }
  // So many tables of the commit share the memory for the marks of removed rows.
  Counts finish(size_t removing_tables);
  bool has_made_table() const { return !made_.empty(); }
  // After the commit.
  void update_index();

 private:
  // Between the upserted rows and the stored ones.
  struct Difference {
    Schema changed;
    bool has_new_keys = false;
  };

  void alter(const Schema& stored, const Schema& columns, uint32_t flags);
  // The type that a stored column is to have.
  std::string type_for(const ColumnChange& change, bool is_cleared);
  // Returns whether there was one.
  bool set_index(bool wanted);
  // Whether rows can go straight in, and a refusal of them would be reported.
  bool takes_plain_appends(const Schema& columns);
  duck::Appender& staging_table(std::optional<duck::Appender>& appender, const char* purpose,
                                const Schema& columns);
  std::string staging_name(const char* purpose) const;
  void note(int32_t operation);
  void measure(const Relation& rows, size_t most_bytes);
  void apply_deletes();
  void apply_updates();
  void apply_upserts();
  size_t most_compared_bytes() const;
  // `values` are the columns outside the key.
  bool can_compare(const Schema& values) const;
  // Leaves the keys that are stored in the table "matched".
  Difference compare(const Schema& values);
  Counts update_what_changed(const Schema& values);
  Counts rewrite_rows(const Schema& values);
  Remover remover();
  bool has_room_to_delete();
  bool is_worth_comparing(const Schema& values);
  bool is_better_rewritten(const Schema& changed);
  size_t scattered_update_bytes(const Schema& changed);
  size_t upserted_bytes(const Schema& columns) const;
  void apply_appends();

  File& file_;
  duck::TableName table_;
  size_t number_;
  size_t memory_bytes_;
  size_t removing_tables_ = 1;
  size_t mark_bytes_ = 0;
  std::map<std::string, size_t> upserted_bytes_;  // By column.
  Schema key_;
  Schema made_;  // Its columns, if this has just made it with plain types.
  std::optional<bool> indexed_;
  bool direct_ = false;
  bool has_changed_rows_ = false;
  bool may_remove_rows_ = false;
  std::optional<duck::Appender> deletes_;
  std::optional<duck::Appender> upserts_;
  std::optional<duck::Appender> appends_;
  std::map<int32_t, std::vector<Relation>> queries_;  // By operation.
  Relation fresh_;                                    // All the upserted rows, while they are applied.
  Counts counts_;
};

}  // namespace weir::duckdb
