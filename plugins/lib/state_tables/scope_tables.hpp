// A pipeline's state in a database: _weir_state has a row for each scope, and _weir_entries one for each
// entry. The rules of WeirScope are here. A subclass has the SQL, and the columns that identify the owner.
#pragma once

#include <weir/table.hpp>

namespace weir {

class ScopeTables {
 public:
  explicit ScopeTables(const std::string& schema)
      : scopes_(schema, "_weir_state"), entries_(schema, "_weir_entries") {}
  ScopeTables(const ScopeTables&) = delete;
  ScopeTables& operator=(const ScopeTables&) = delete;
  virtual ~ScopeTables() = default;

  std::vector<Scope> scopes(const std::optional<std::string>& name) {
    std::vector<Scope> found;
    if (!exists()) return found;
    for (const auto& row : select(scopes_, scope_columns(), name)) {
      // A row of generation 0 is no scope, and a subclass may use it for something else.
      if (const int64_t generation = parse_number<int64_t>(row[1]).value_or(0); generation > 0)
        found.push_back({.name = row[0], .generation = generation, .document = row[2]});
    }
    return found;
  }

  void entries(const std::string& scope, const EntryVisitor& visit) {
    for (const auto& row : select(entries_, entry_columns(), scope)) visit(row[0].c_str(), row[1].c_str());
  }

  // In the commit's transaction, before the scopes' new entries are written.
  void store_scopes(const std::vector<Scope>& all) {
    if (!all.empty() && !advance(all)) throw stale_state_error();
    std::vector<std::string> cleared;
    for (const Scope& scope : all) {
      // A new scope may find entries whose state was deleted by hand.
      if (!scope.document || scope.clear_entries || scope.generation == 0) cleared.push_back(scope.name);
    }
    if (!cleared.empty()) clear_entries(cleared);
  }

 protected:
  using Rows = std::vector<std::vector<std::string>>;

  // The tables' columns, after those that identify the owner.
  static Schema scope_columns(Schema owner = {}) {
    owner.insert(owner.end(), {{"scope", Kind::text}, {"generation", Kind::int64}, {"document", Kind::text}});
    return owner;
  }
  static Schema entry_columns(Schema owner = {}) {
    owner.insert(owner.end(), {{"key", Kind::text}, {"value", Kind::text}});
    return owner;
  }

  virtual bool exists() = 0;
  // The rows of one scope, or else of the whole pipeline.
  virtual Rows select(const Table& table, const Schema& columns, const std::optional<std::string>& scope) = 0;
  // Stores each scope with the next generation, or deletes it. False if one is not at the generation given.
  virtual bool advance(const std::vector<Scope>& all) = 0;
  virtual void clear_entries(const std::vector<std::string>& names) = 0;

  Table scopes_;
  Table entries_;
};

}  // namespace weir
