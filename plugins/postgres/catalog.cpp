#include "plugins/postgres/catalog.hpp"

#include <format>

namespace weir::postgres {

std::vector<Field> Catalog::fields_of(const std::string& query) {
  std::vector<Field> fields;
  for (const ResultColumn& column : connection_.describe(query))
    fields.push_back(field(column.name, column.type, column.modifier));
  return fields;
}

std::optional<TableFacts> Catalog::find(const std::string& schema, const std::string& name) {
  auto table = find_table(schema, name);
  if (table) find_spellings(*table);
  if (table && table->kind == 'p') find_partitions(*table);
  return table;
}

TableFacts Catalog::table_of(const Selection& wanted) {
  auto table = find(wanted.schema_name, wanted.name);
  if (!table) throw config_error("the source has no such table, or it has no columns");
  return std::move(*table);
}

void Catalog::find_spellings(TableFacts& table) {
  bool may_change = false;
  for (Attribute& attribute : table.attributes) {
    if (attribute.field.form != Form::printed && !attribute.generated) continue;
    attribute.spelling = std::to_string(attribute.type) + " ";
    may_change = may_change || attribute.generated || attribute.type >= postgres_sql::first_user_oid;
  }
  if (!may_change) return;
  for (const auto& row : connection_.rows(std::format(R"(
      SELECT a.attnum, concat((SELECT oid || ' ' FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum AND a.attgenerated <> ''), {}),
        to_json(ARRAY(SELECT enumlabel FROM pg_type t JOIN pg_enum ON enumtypid IN (t.oid, typbasetype) WHERE t.oid = a.atttypid))
      FROM pg_attribute a WHERE a.attrelid = $1 AND a.attnum > 0)",
                                                      postgres_sql::spelling_of_type("a.atttypid")),
                                          {std::to_string(table.oid)})) {
    const auto attribute = std::ranges::find(table.attributes, to_int(row[0]), &Attribute::number);
    if (attribute == table.attributes.end() || attribute->spelling.empty()) continue;
    attribute->spelling += row[1];
    for (const Json& label : Json::parse(row[2])) attribute->labels.insert(label.get<std::string>());
  }
}

void Catalog::find_partitions(TableFacts& table) {
  for (const auto& row : connection_.rows(R"(
      WITH RECURSIVE tree AS (
        SELECT $1::oid AS id, 0::bigint AS link
        UNION ALL SELECT h.inhrelid, link + h.xmin::text::bigint FROM tree JOIN pg_inherits h ON h.inhparent = id)
      SELECT c.oid, c.relfilenode, link,
        c.relkind <> 'r' OR c.relpersistence <> 'p' OR c.relreplident NOT IN ('d', 'f'), c.relreplident = 'f',
        to_json(ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND atthasmissing))
      FROM tree JOIN pg_class c ON c.oid = id WHERE c.relkind <> 'p')",
                                          {std::to_string(table.oid)})) {
    table.partitions[to_oid(row[0])] = {to_oid(row[1]), parse_number<int64_t>(row[2]).value_or(0)};
    table.has_odd_partition = table.has_odd_partition || row[3] == "t";
    table.has_whole_row_partition = table.has_whole_row_partition || row[4] == "t";
    const auto filled = Json::parse(row[5]).get<std::set<std::string>>();
    for (Attribute& attribute : table.attributes)
      attribute.has_old_default = attribute.has_old_default || filled.contains(attribute.field.column.name);
  }
}

std::string shape_of(const TableFacts& table) {
  Json shape{table.sql_name,          table.logged,
             table.has_heirs,         table.hides_rows,
             table.key_is_deferrable, table.identified_by_whole_row,
             table.has_odd_partition, table.has_whole_row_partition};
  for (const auto& attribute : table.attributes) {
    const Column& column = attribute.field.column;
    shape.push_back({column.name, column.key, attribute.number, attribute.type, attribute.generated,
                     attribute.identifies});
  }
  return shape.dump();
}

void copy_out(Connection& connection, const std::vector<Field>& fields, const std::string& from,
              RowWriter& writer) {
  const std::string values = join(fields, ", ", [](const Field& field) {
    const std::string name = identifier(field.column.name);
    return field.form == Form::printed ? postgres_sql::as_printed(name) : name;
  });
  connection.start_copy("COPY (SELECT " + values + " FROM " + from + ") TO STDOUT (FORMAT binary)");
  CopyDecoder decoder(fields, writer);
  size_t rows = 0;
  size_t bytes = 0;
  for (auto message = connection.receive(); !message.bytes.empty(); message = connection.receive()) {
    decoder.add(message.bytes);
    bytes += message.bytes.size();
    if (++rows < batch_rows && bytes < batch_bytes) continue;
    connection.context().throw_if_cancelled();
    writer.flush();
    rows = bytes = 0;
  }
  writer.flush();
}

}  // namespace weir::postgres
