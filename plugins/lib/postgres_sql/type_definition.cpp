#include "plugins/lib/postgres_sql/type_definition.hpp"

#include "plugins/lib/postgres_sql/catalog.hpp"

namespace weir::postgres_sql {

TypeFacts look_up_type(Session& session, uint32_t type, int32_t modifier) {
  const Rows rows = session.prepared_rows(R"(
      SELECT json_build_object(
        'bare', format_type(t.oid, NULL), 'spelt', format_type(t.oid, $2::int), 'inner', format_type(e.oid, NULL),
        'oid', e.oid::bigint, 'delimiter', e.typdelim, 'name', e.typname, 'schema', n.nspname, 'kind', e.typtype,
        'base', e.typbasetype::bigint, 'modifier', e.typtypmod, 'not_null', e.typnotnull,
        'places', scale(1::money::numeric),
        'extension', (SELECT extname FROM pg_depend JOIN pg_extension x ON x.oid = refobjid
                      WHERE classid = 'pg_type'::regclass AND objid = e.oid AND deptype = 'e'),
        'labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = e.oid ORDER BY enumsortorder),
        'checks', (SELECT json_object_agg(conname, pg_get_constraintdef(oid) ORDER BY conname) FROM pg_constraint
                   WHERE contypid = e.oid AND contype = 'c'),
        'is_table', (SELECT relkind <> 'c' FROM pg_class WHERE oid = e.typrelid),
        'fields', ARRAY(SELECT json_build_array(attname, atttypid::bigint, atttypmod) FROM pg_attribute
                        WHERE attrelid = e.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum))::text
      FROM pg_type t
      JOIN pg_type e ON e.oid = coalesce((SELECT oid FROM pg_type WHERE oid = t.typelem AND typarray = t.oid), t.oid)
      JOIN pg_namespace n ON n.oid = e.typnamespace WHERE t.oid = $1::oid)",
                                          {std::to_string(type), std::to_string(modifier)});
  if (rows.empty()) return {};
  const Json found = Json::parse(rows[0][0]);
  const uint32_t inner = found.at("oid");
  TypeFacts facts{.name = found.at("bare"),
                  .element = inner != type && found.at("delimiter") == "," ? inner : 0};
  if (inner == type)
    std::tie(facts.base, facts.base_modifier) = std::pair(found.at("base"), found.at("modifier"));
  const std::string name = found.at("name");
  const std::string spelt = found.at("spelt");
  if (found.at("schema") == "pg_catalog") {
    // These stand for objects of one database, or cannot be given a value.
    const bool is_local = name.starts_with("reg") || (name.starts_with("pg_") && name != "pg_lsn") ||
                          name == "aclitem" || found.at("kind") == "p" || (name == "money" && inner != type);
    if (!is_local) facts.definition = {{"name", spelt}};
    if (!is_local && name == "money") facts.definition["places"] = found.at("places");
    return facts;
  }
  if (found.at("is_table") == true) return facts;
  Json definition{{"name", name},
                  {"suffix", spelt.substr(found.at("inner").get<std::string>().size())},
                  {"schema", found.at("schema")},
                  {"kind", "other"}};
  bool is_whole = true;
  const auto part = [&](const Json& oid, const Json& its_modifier) {
    Json one = look_up_type(session, oid, its_modifier).definition;
    is_whole = is_whole && !one.is_null();
    return one;
  };
  if (found.at("extension").is_string()) {
    definition["extension"] = found.at("extension");
  } else if (found.at("kind") == "e") {
    definition.update({{"kind", "enum"}, {"labels", found.at("labels")}});
  } else if (found.at("kind") == "d") {
    definition.update({{"kind", "domain"},
                       {"base", part(found.at("base"), found.at("modifier"))},
                       {"not_null", found.at("not_null")},
                       {"checks", found.at("checks").is_null() ? Json::object() : found.at("checks")}});
  } else if (found.at("kind") == "c") {
    definition.update({{"kind", "composite"}, {"fields", Json::array()}});
    for (const Json& field : found.at("fields"))
      definition["fields"].push_back(Json::array({field.at(0), part(field.at(1), field.at(2))}));
  }
  if (is_whole) facts.definition = std::move(definition);
  return facts;
}

}  // namespace weir::postgres_sql
