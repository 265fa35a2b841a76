// A pipeline's state, in the tables _weir_state and _weir_entries.
#pragma once

#include <weir/table.hpp>

#include "plugins/duckdb/file.hpp"

namespace weir::duckdb {

class StateStore {
 public:
  StateStore(File& file, const std::string& schema, const std::string& pipeline);

  void create();
  std::vector<Scope> scopes(const std::optional<std::string>& name);
  void entries(const std::string& scope, const EntryVisitor& visit);
  // In the caller's transaction.
  void store(const std::vector<Scope>& scopes);

 private:
  std::string rows_of(const std::string& scope) const;
  void store_entries(const Scope& scope);

  File& file_;
  duck::TableName state_;
  duck::TableName entries_;
  std::string pipeline_;
};

}  // namespace weir::duckdb
