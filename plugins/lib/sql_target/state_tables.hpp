// A pipeline's state, in the tables _weir_state and _weir_entries.
#pragma once

#include "plugins/lib/sql_target/table_writer.hpp"

namespace weir::sql {

class StateTables {
 public:
  StateTables(Session& session, const std::string& schema, std::string pipeline);

  void create();
  std::vector<Scope> scopes(const std::optional<std::string>& name);
  void entries(const std::string& scope, const EntryVisitor& visit);

  const Table& entries_table() const { return entries_; }
  // Writes the scope's entries to the work on `entries_table`.
  void stage_entries(const Scope& scope, TableWriter& work) const;
  // Throws as `store` would, but holds no rival back.
  void check_generation(const Scope& scope);
  // In the commit's transaction, before that work is applied.
  void store(const Scope& scope);

  // Where DDL commits by itself, a table is marked before it is made, and unmarked by the commit that claims
  // it. Meanwhile it counts as missing, so that the run after a crash does not take it for someone else's.
  void mark_unclaimed(const Table& table);
  void unmark(const Table& table);
  bool is_unclaimed(const Table& table);

 private:
  bool exists();
  // Names of any length and case, as a key that every database compares exactly.
  std::string id_of(const Json& name) const;
  std::string id_of(const Table& table) const { return id_of(Json::array({table.schema_name, table.name})); }
  // `statement` has {state}, {entries}, a {name} for each column, and {1}, {2}... for the parameters.
  std::string spelt(const std::string& statement) const;
  int64_t insert(const std::string& id, const std::string& scope, int generation,
                 const std::string& document);

  Session& session_;
  Table state_;
  Table entries_;
  std::string pipeline_;
  Values names_;
  bool exists_ = false;
};

}  // namespace weir::sql
