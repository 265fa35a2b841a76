#include "plugins/lib/postgres_sql/catalog.hpp"

#include <format>

#include "plugins/lib/columns/held_types.hpp"
#include "plugins/lib/columns/postgres_text.hpp"
#include "plugins/lib/postgres_sql/type_definition.hpp"

namespace weir::postgres_sql {
namespace {

// Whether a target gives it the same type without being told.
bool is_plain(const Field& field, int32_t modifier) {
  if (field.form == Form::numeric) return true;
  return modifier < 0 && field.form != Form::printed && field.form != Form::jsonb &&
         field.form != Form::money && field.form != Form::oid &&
         !field.column.meta(WEIR_META_NATIVE).starts_with("character");
}

}  // namespace

std::vector<Field> TableFacts::fields() const {
  std::vector<Field> all;
  for (const Attribute& attribute : attributes) all.push_back(attribute.field);
  return all;
}

// A partition's rows come with its parent's. Another database may give a table the same oid, but hardly in
// the same transaction, which the row of a system column keeps.
std::vector<Dataset> Catalog::list() {
  const Rows rows = session_.rows(R"(
      SELECT n.nspname, c.relname, (c.relkind IN ('v', 'm'))::int, greatest(c.reltuples, 0)::bigint,
        concat_ws(' ', (SELECT oid FROM pg_database WHERE datname = current_database()), c.oid, c.reltype,
          (SELECT xmin FROM pg_attribute WHERE attrelid = c.oid AND attnum = -1))
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2)");
  std::vector<Dataset> datasets;
  for (const auto& row : rows) {
    Dataset& dataset = datasets.emplace_back(row[0], row[1], row[2] == "1" ? WEIR_DATASET_VIEW : 0U);
    dataset.estimated_rows = parse_number<int64_t>(row[3]).value_or(0);
    dataset.id = row[4];
  }
  return datasets;
}

Field Catalog::look_up(uint32_t type, int32_t modifier) {
  Field made = field_of("", type, modifier);
  if (is_plain(made, modifier)) return made;
  TypeFacts facts = look_up_type(session_, type, modifier);
  auto& metadata = made.column.metadata;
  if (facts.base != 0) made = look_up(facts.base, facts.base_modifier);
  // It is stored as a count of the currency's least unit.
  if (made.form == Form::money && facts.base == 0)
    made.column.type.scale = facts.definition.value("places", 2);
  if (!facts.name.empty()) metadata.try_emplace(WEIR_META_NATIVE, facts.name);
  if (facts.element != 0) {
    const Field element = look_up(facts.element, modifier);
    const Type held = held_type(element.column).value_or(element.column.type);
    if (element.form != Form::money && !held.is_nested())
      metadata[WEIR_META_HOLDS] = type_name(Type::list(held));
  } else if (facts.base == 0 && made.column.type == Kind::text) {
    if (facts.name == "numeric") metadata[WEIR_META_HOLDS] = type_name(any_decimal);
    if (facts.name == "interval") metadata[WEIR_META_HOLDS] = type_name(Kind::interval);
  }
  metadata.erase(WEIR_META_DEFINITION);
  if (!facts.definition.is_null()) {
    facts.definition["as"] = type_name(made.column.type);
    metadata[WEIR_META_DEFINITION] = facts.definition.dump();
  }
  if (!facts.name.empty()) metadata[WEIR_META_SYSTEM] = postgres_system;
  return made;
}

void Catalog::forget_user_types() {
  std::erase_if(types_, [](const auto& known) { return known.first.first >= first_user_oid; });
}

Field Catalog::field(const std::string& name, uint32_t type, int32_t modifier) {
  if (!types_.contains({type, modifier})) types_.emplace(std::pair(type, modifier), look_up(type, modifier));
  Field named = types_.at({type, modifier});
  named.column.name = name;
  return named;
}

std::optional<TableFacts> Catalog::find_table(const std::string& schema, const std::string& name) {
  const auto since = [&](int version, const char* sql, const char* before) {
    return session_.server_version() >= version * 10'000 ? sql : before;
  };
  const std::string query =
      std::format(R"(
      SELECT a.attname, a.atttypid, a.atttypmod, a.attnum, a.xmin, array_position((k.indkey::int2[])[0 : k.{0} - 1], a.attnum),
        {1}, c.relreplident = 'f' OR a.attnum = ANY ((i.indkey::int2[])[0 : i.{0} - 1]), {2},
        c.oid, n.nspname, c.relkind, c.relpersistence = 'p',
        c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid), pg_has_role(c.relowner, 'USAGE'),
        has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'),
        c.relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid),
        k.indisprimary, NOT k.indimmediate, c.relreplident = 'f', c.relfilenode, c.relnatts, a.attcollation
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
        AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
      LEFT JOIN LATERAL (SELECT * FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident)
                         ORDER BY indisprimary DESC LIMIT 1) k ON true
      WHERE (n.nspname = $1::name OR $1::name = '' AND pg_table_is_visible(c.oid)) AND c.relname = $2::name ORDER BY a.attnum)",
                  since(11, "indnkeyatts", "indnatts"), since(12, "a.attgenerated <> ''", "false"),
                  since(11, "a.atthasmissing", "false"));
  const Rows rows = session_.prepared_rows(query, {schema, name});
  if (rows.empty()) return std::nullopt;
  forget_user_types();
  // libpq gives t, and ODBC 1.
  const auto is = [](const std::string& text) { return parse_boolean(text).value_or(false); };
  const auto& first = rows.front();
  TableFacts table{.oid = to_oid(first[9]),
                   .sql_name = identifier(first[10]) + "." + identifier(name),
                   .kind = first[11].at(0),
                   .logged = is(first[12]),
                   .has_heirs = is(first[13]),
                   .owned = is(first[14]),
                   .readable = is(first[15]),
                   .may_lock = is(first[16]),
                   .hides_rows = is(first[17]),
                   .has_primary_key = is(first[18]),
                   .key_is_deferrable = is(first[19]),
                   .identified_by_whole_row = is(first[20]),
                   .file = to_oid(first[21]),
                   .last_number = to_int(first[22])};
  for (const auto& row : rows) {
    table.attributes.push_back({field(row[0], to_oid(row[1]), to_int(row[2])), to_int(row[3]), to_oid(row[1]),
                                is(row[6]), is(row[7]), is(row[8]), to_oid(row[23])});
    table.attributes.back().field.column.key = to_int(row[5]);
    table.versions += row[3] + ":" + row[4] + ",";
  }
  return table;
}

}  // namespace weir::postgres_sql
