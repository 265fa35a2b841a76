// From the names of the source to names that suit the manifest and the target.
#pragma once

#include <weir/table.hpp>

#include "core/manifest/manifest.hpp"

namespace weir::core {

class Naming {
 public:
  Naming(NamingSettings settings, TargetInfo target, const std::string& pipeline);

  const TargetInfo& target() const { return target_; }
  std::string control_schema() const;
  std::string schema_for(const std::string& source_schema) const;
  // With the prefix and the letter case, but not yet fitted to the target. `chosen` is the manifest's
  // `table`.
  std::string wanted_table(const std::string& source_name, const std::string& chosen) const;
  std::string wanted_column(const std::string& name) const;
  // The table of a role such as "%__history", or the one that a name without "%" stands for.
  Table table_for(const std::string& role, const Table& main) const;

  // Folded and shortened as the target needs.
  std::string fitted(const std::string& name) const;
  // The same, with a number added while `taken` says so.
  std::string distinct(const std::string& name, const std::function<bool(const std::string&)>& taken) const;
  // Equal for names that the target takes as one.
  std::string identity(const std::string& name) const;
  Table identity(const Table& table) const { return {identity(table.schema_name), identity(table.name)}; }

 private:
  std::string cased(const std::string& name) const;

  NamingSettings settings_;
  TargetInfo target_;
  std::string default_schema_;
};

// The target's names for one dataset's columns. Stages never see them.
class ColumnNames {
 public:
  ColumnNames(const Naming& naming, const std::map<std::string, std::string>& stored);

  // A stored table's columns, under the names that stages use.
  Schema from_target(Schema stored, const Schema& expected);
  Schema to_target(Schema columns);
  std::string to_target(const std::string& name);
  // Those that differ.
  std::map<std::string, std::string> to_store() const;

 private:
  void bind(const std::string& name, const std::string& target_name);

  const Naming& naming_;
  std::map<std::string, std::string> target_names_;
  std::map<std::string, std::string> names_by_identity_;
};

}  // namespace weir::core
