#include "plugins/postgres/digests.hpp"

#include <format>

#include "plugins/lib/sql_target/session.hpp"

namespace weir::postgres {
namespace {

const Attribute& attribute_of(const TableFacts& table, const std::string& name) {
  const auto found = std::ranges::find_if(
      table.attributes, [&](const Attribute& one) { return one.field.column.name == name; });
  if (found == table.attributes.end()) throw retry_error("its column " + shown(name) + " has just gone");
  return *found;
}

// Their binary forms, each after its type and length. A user's type has another number on each server.
std::string bytes_of(const TableFacts& table, const std::vector<std::string>& columns) {
  std::vector<std::string> values;
  for (const std::string& name : columns) {
    const Attribute& attribute = attribute_of(table, name);
    const bool is_printed =
        attribute.field.form == Form::printed || attribute.type >= postgres_sql::first_user_oid;
    values.push_back(is_printed ? postgres_sql::as_printed(identifier(name)) : identifier(name));
  }
  return "record_send(ROW(" + join(values) + "))";
}

std::string range_of_row(const TableFacts& table, const Json& ranges) {
  const auto key = ranges.at("key").get<std::vector<std::string>>();
  const Form form = attribute_of(table, key.front()).field.form;
  const bool is_integer = key.size() == 1 && (form == Form::int2 || form == Form::int4 || form == Form::int8);
  const std::string hash =
      is_integer ? "hashint8(" + identifier(key[0]) + ")" : "hash_array(ARRAY[" + bytes_of(table, key) + "])";
  return std::format("(({} & 2147483647) % {})", hash, ranges.at("count").get<int64_t>());
}

}  // namespace

std::string in_key_ranges(const TableFacts& table, const std::string& key_ranges) {
  const Json ranges = Json::parse(key_ranges);
  const Json& only = ranges.at("only");
  if (only.is_null() || only.empty()) return only.is_null() ? "true" : "false";
  const auto spelt = [](int32_t range) { return std::to_string(range); };
  // As a subquery, the list is hashed on every version.
  return std::format("{} IN (SELECT unnest('{{{}}}'::int[]))", range_of_row(table, ranges),
                     join(only.get<std::vector<int32_t>>(), ",", spelt));
}

// The exclusive or of the rows' hashes does not depend on their order, and several of the server's workers can share it.
void digest_ranges(Connection& connection, Catalog& catalog, const Selection& wanted,
                   const std::string& where, const BatchVisitor& visit) {
  // An older one has no bit_xor. Its ranges then all differ.
  if (connection.server_version() < 140'000) return;
  const TableFacts table = catalog.table_of(wanted);
  const std::string query = std::format(
      R"(SELECT {0}::bigint AS part, count(*) AS n,
           substring(bit_send(bit_xor(('x' || encode(sha256({1}), 'hex'))::bit({2}))) FROM 5) AS digest
         FROM {3}{4} {5} GROUP BY {0})",
      range_of_row(table, Json::parse(wanted.key_ranges)), bytes_of(table, wanted.columns),
      8 * WEIR_DIGEST_SIZE, table.sql_name, where.empty() ? " WHERE" : where + " AND",
      in_key_ranges(table, wanted.key_ranges));
  RowWriter writer(digest_columns(), connection.context(), sql::scan_output({}, visit));
  copy_out(connection, catalog.fields_of(query), "(" + query + ") AS weir_digests", writer);
}

}  // namespace weir::postgres
