// A connection to a DuckDB file, and what the source and the target both ask of it.
#pragma once

#include <weir/component.hpp>
#include <weir/table.hpp>

#include "plugins/lib/scratch/duck.hpp"

namespace weir::duckdb {

// Metadata of a column that is NOT NULL or unique.
inline constexpr const char* constrained_mark = "duckdb.constrained";

std::vector<Option> file_options();

class File : public duck::Connection {
 public:
  // A file that is not there is made, or if `read_only` stands in as an empty database.
  File(const Setup& setup, bool read_only);

  const std::string& catalog() const { return catalog_; }
  duck::TableName table(const std::string& schema, const std::string& name) const {
    return {catalog_, schema, name};
  }
  duck::TableName table(const Table& named) const { return table(named.schema_name, named.name); }
  bool has(const duck::TableName& table);
  bool is_view(const duck::TableName& table);
  // With the primary key marked.
  std::optional<Schema> columns_of(const duck::TableName& table, bool plain = false);

  void begin();
  void commit();
  // False while another connection is in a transaction that has written.
  bool try_checkpoint();
  // The same without a table of symbols for each column of text, which takes a millisecond however few its rows.
  bool try_checkpoint_of_small_tables();

 private:
  struct Shared;
  static Shared& shared_by(const std::string& path);

  std::string catalog_;
  Shared& shared_;
};

std::string path_of(const Setup& setup);
// A condition on the rows of duckdb_tables() and its like.
std::string is_named(const duck::TableName& table);

}  // namespace weir::duckdb
