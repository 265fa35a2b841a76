#include "plugins/postgres/catalog.hpp"

#include "plugins/lib/postgres_sql/queries.hpp"
#include "plugins/postgres/copy_format.hpp"

namespace weir::postgres {
namespace {

int32_t to_int(const std::string& text) { return parse_number<int32_t>(text).value_or(0); }

}  // namespace

std::vector<Field> TableFacts::fields() const {
  std::vector<Field> all;
  for (const Attribute& attribute : attributes) all.push_back(attribute.field);
  return all;
}

Field Catalog::field(const std::string& name, uint32_t type, int32_t modifier) {
  auto found = types_.find({type, modifier});
  if (found == types_.end()) {
    const Rows rows =
        connection_.rows("SELECT format_type(oid, NULL), typbasetype, typtypmod FROM pg_type WHERE oid = $1",
                         {std::to_string(type)});
    const uint32_t base = rows.empty() ? 0 : to_oid(rows[0][1]);
    Field made = base != 0 ? field("", base, to_int(rows[0][2])) : field_of("", type, modifier);
    // It is stored as a count of the currency's least unit.
    if (made.form == Form::money)
      made.column.type.scale = to_int(connection_.value("SELECT scale(1::money::numeric)"));
    if (base == 0 && !rows.empty()) made.column.metadata[WEIR_META_NATIVE] = rows[0][0];
    found = types_.emplace(std::pair(type, modifier), std::move(made)).first;
  }
  Field named = found->second;
  named.column.name = name;
  return named;
}

std::vector<Field> Catalog::fields_of(const std::string& query) {
  std::vector<Field> fields;
  for (const ResultColumn& column : connection_.describe(query))
    fields.push_back(field(column.name, column.type, column.modifier));
  return fields;
}

std::optional<TableFacts> Catalog::find(const std::string& schema, const std::string& name) {
  const Rows rows = connection_.rows(R"(
      SELECT c.oid, c.relkind, c.relpersistence = 'p', c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
        pg_has_role(c.relowner, 'USAGE'), has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'),
        row_security_active(c.oid), NOT k.indimmediate, c.relreplident = 'f',
        a.attname, a.atttypid, a.atttypmod, a.attnum, a.attgenerated <> '',
        array_position((k.indkey::int2[])[0 : k.indnkeyatts - 1], a.attnum),
        a.attnum = ANY ((i.indkey::int2[])[0 : i.indnkeyatts - 1]), a.atthasmissing, a.xmin, c.relfilenode, c.relnatts
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
        AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
      LEFT JOIN LATERAL (SELECT * FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident)
                         ORDER BY indisprimary DESC LIMIT 1) k ON true
      WHERE n.nspname = $1 AND c.relname = $2 ORDER BY a.attnum)",
                                     {schema, name});
  if (rows.empty()) return std::nullopt;
  const auto is = [&](size_t column) { return rows[0][column] == "t"; };
  TableFacts table{to_oid(rows[0][0]),
                   identifier(schema) + "." + identifier(name),
                   rows[0][1].at(0),
                   is(2),
                   is(3),
                   is(4),
                   is(5),
                   is(6),
                   is(7),
                   is(8),
                   to_oid(rows[0][18]),
                   to_int(rows[0][19])};
  for (const auto& row : rows) {
    table.attributes.push_back({field(row[9], to_oid(row[10]), to_int(row[11])), to_int(row[12]),
                                to_oid(row[10]), row[13] == "t",
                                table.identified_by_whole_row || row[15] == "t", row[16] == "t"});
    table.attributes.back().field.column.key = to_int(row[14]);
    table.versions += row[12] + ":" + row[17] + ",";
  }
  find_spellings(table);
  if (table.kind == 'p') find_partitions(table);
  return table;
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

void copy_out(Connection& connection, const std::vector<Field>& fields, const std::string& from,
              RowWriter& writer) {
  connection.start_copy("COPY (SELECT " + join(fields, ", ", value_of) + " FROM " + from +
                        ") TO STDOUT (FORMAT binary)");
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
