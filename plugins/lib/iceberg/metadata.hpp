// A table's metadata document, of format version 2, and the updates that change it.
#pragma once

#include "plugins/lib/data_files/partitioning.hpp"

namespace weir::iceberg {

// Column metadata: Weir cannot write its type.
inline constexpr const char* foreign_mark = "iceberg.foreign";

// Columns carry their field ids as metadata.
int id_of(const Column& column);
void set_id(Column& column, int id);
const Column* find_by_id(const Schema& columns, int id);
// `type` is as a schema has it, with the ids inside it.
void set_nested_type(Column& column, const Json& type);
Column column_of(const Json& field);
Json field_of(const Column& column);
Json first_schema(const Schema& columns);
// A spec's fields as `source-id`, `transform` and `name`.
Json spec_fields(const files::Partitioning& partitioning, const Schema& columns);
files::PartitionField partition_field(const Json& field, const std::string& column);
// The updates that add a snapshot and make it the current one.
Json snapshot_updates(const Json& snapshot);
std::string new_uuid();
// A name that every catalog takes, and that no other text gets.
std::string plain_name(const std::string& text);

class Metadata {
 public:
  Metadata(Json document, std::string file);
  // Of a table without rows.
  static Json first_document(const std::string& location, const Json& schema, const Json& spec,
                             const Json& properties);

  const Json& json() const { return *document_; }
  const std::string& file() const { return file_; }
  std::string uuid() const { return json().at("table-uuid"); }
  std::string location() const;
  std::string property(const std::string& name) const;

  const Json& schema() const;
  Schema columns() const;
  const Json& spec(int id) const;
  int default_spec() const { return json().at("default-spec-id"); }
  files::Partitioning partitioning(int spec_id) const;
  std::vector<Type> partition_types(int spec_id) const;

  const Json& snapshots() const;
  // Null if there is none.
  const Json* snapshot() const;
  Json snapshot_id() const { return snapshot() != nullptr ? snapshot()->at("snapshot-id") : Json(); }

  // The updates are those of the REST catalog's protocol.
  Json with(const Json& updates) const;

 private:
  // As it last was, if it is dropped.
  Column column_by_id(int id) const;

  std::shared_ptr<const Json> document_;
  std::string file_;
};

}  // namespace weir::iceberg
