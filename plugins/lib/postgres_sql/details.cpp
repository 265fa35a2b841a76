#include "plugins/lib/postgres_sql/details.hpp"

#include <format>

#include "plugins/lib/columns/held_types.hpp"
#include "plugins/lib/columns/postgres_text.hpp"

namespace weir::postgres_sql {

std::string details_of(Session& session, const TableFacts& table) {
  const Rows rows = session.prepared_rows(R"(
      SELECT json_build_object(
        'comment', obj_description($1::oid, 'pg_class'),
        'columns', (SELECT json_object_agg(attname, description ORDER BY attnum) FROM pg_description
                    JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
                    WHERE objoid = $1::oid AND classoid = 'pg_class'::regclass),
        'indexes', (SELECT json_agg(json_build_object(
            'name', c.relname, 'is_unique', i.indisunique,
            'definition', substr(pg_get_indexdef(i.indexrelid), 1 + length(format('CREATE %sINDEX %I ON %s%s.%I ',
              CASE WHEN i.indisunique THEN 'UNIQUE ' END, c.relname, CASE WHEN c.relkind = 'I' THEN 'ONLY ' END,
              c.relnamespace::regnamespace, (SELECT relname FROM pg_class WHERE oid = i.indrelid)))),
            'columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = i.indrelid AND (attnum = ANY (i.indkey) OR attnum IN (
                               SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid
                                 AND refobjid = i.indrelid))
                             ORDER BY array_position(i.indkey::int2[], attnum), attnum),
            'plain', (SELECT 'USING btree (' || string_agg(quote_ident(attname), ', ' ORDER BY array_position(i.indkey::int2[], attnum)) || ')'
                      FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY (i.indkey))) ORDER BY c.relname)
          FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
          WHERE i.indrelid = $1::oid AND i.indisvalid AND NOT i.indisprimary))::text)",
                                          {std::to_string(table.oid)});
  const Json found = Json::parse(rows.at(0).at(0));
  Json details = Json::object();
  for (const char* part : {"comment", "columns"}) {
    if (!found.at(part).is_null()) details[part] = found.at(part);
  }
  for (const Json& index : found.at("indexes")) {
    Json& own =
        details["indexes"].emplace_back(Json{{"name", index.at("name")}, {"columns", index.at("columns")}});
    std::string definition = index.at("definition");
    constexpr std::string_view of_unique = " NULLS NOT DISTINCT";
    if (const size_t at = definition.find(of_unique);
        at != std::string::npos && index.at("is_unique") == true)
      definition.erase(at, of_unique.size());
    if (index.at("plain") != Json(definition))
      own.update({{"system", postgres_system}, {"definition", definition}});
  }
  return details.empty() ? "" : details.dump();
}

void survey_numbers(Session& session, const TableFacts& table, Schema& columns) {
  const Schema numbers = columns.where([](const Column& column) { return held_type(column) == any_decimal; });
  if (numbers.empty()) return;
  const auto digits = [&](const Column& column) {
    return std::format(
        R"(CASE WHEN max(abs({0})) >= 1e{2} THEN {2} + 1 WHEN max(abs({0})) >= 1 THEN length(trunc(max(abs({0})))::text) ELSE 0 END
        || ',' || coalesce(greatest(least(max(scale({0})), {3}), max({1}({0}))), 0))",
        identifier(column.name), session.server_version() >= 130'000 ? "min_scale" : "scale", max_wide_digits,
        most_idle_places);
  };
  const auto row = session.row("SELECT " + join(numbers, ", ", digits) + " FROM " + table.sql_name);
  for (size_t i = 0; i < numbers.size(); ++i)
    columns.named(numbers[i].name).metadata[WEIR_META_DIGITS] = row.at(i);
}

}  // namespace weir::postgres_sql
