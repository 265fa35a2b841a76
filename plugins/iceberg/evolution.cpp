#include "plugins/iceberg/evolution.hpp"

#include "plugins/iceberg/data_reader.hpp"
#include "plugins/lib/columns/column_changes.hpp"
#include "plugins/lib/columns/table_details.hpp"
#include "plugins/lib/iceberg/types.hpp"

namespace weir::iceberg {
namespace {

Json former_ids(const Column& column) {
  return column.metadata.contains(former_ids_mark) ? Json::parse(column.meta(former_ids_mark))
                                                   : Json::array();
}

bool same_field(const Json& a, const Json& b) {
  const auto type = find_iceberg_type(a.at("type"));
  return a.at("id") == b.at("id") && a.at("name") == b.at("name") && a.at("required") == b.at("required") &&
         a.value("doc", "") == b.value("doc", "") &&
         (type ? type == find_iceberg_type(b.at("type")) : a.at("type") == b.at("type"));
}

bool same_transform(const Json& a, const Json& b) {
  return a.at("source-id") == b.at("source-id") && a.at("transform") == b.at("transform");
}

}  // namespace

Schema with_ids(const Schema& wanted, const Schema& before, int last_id) {
  Schema columns;
  for (const auto& [given, known] : compare_columns(before, wanted, MatchBy::name)) {
    if (known != nullptr && known->metadata.contains(foreign_mark))
      throw config_error("the table's column " + shown(known->name) + " is a " +
                         known->meta(WEIR_META_NATIVE) + ", which Weir cannot write");
    Column& column = columns.emplace_back(given.name, stored_type(given.type), given.key);
    if (known != nullptr) column.metadata = known->metadata;
    if (known != nullptr && promotes(known->type, column.type)) continue;
    set_id(column, ++last_id);
    set_nested_type(column, iceberg_type(column.type, last_id));
    column.metadata.erase(files::required_mark);
    if (known == nullptr) continue;
    Json ids = former_ids(*known);
    ids.push_back(id_of(*known));
    column.metadata[former_ids_mark] = ids.dump();
  }
  return columns;
}

Json columns_to_json(const Schema& columns) {
  Json list = Json::array();
  for (const Column& column : columns) {
    list.push_back(field_of(column));
    if (column.key > 0) list.back()["key"] = column.key;
    if (column.metadata.contains(former_ids_mark)) list.back()["former"] = former_ids(column);
  }
  return list;
}

Schema columns_from_json(const Json& list) {
  Schema columns;
  for (const Json& field : list) {
    Column& column = columns.emplace_back(column_of(field));
    column.key = field.value("key", 0);
    if (field.contains("former")) column.metadata[former_ids_mark] = field.at("former").dump();
  }
  return columns;
}

Json schema_with(const Metadata& table, const Schema& columns, bool alone) {
  Json schema = table.schema();
  Json& fields = schema.at("fields");
  if (alone) fields.clear();
  for (const Column& column : columns) {
    Json ids = former_ids(column);
    ids.push_back(id_of(column));
    const auto same = std::ranges::find_if(
        fields, [&](const Json& field) { return std::ranges::count(ids, field.at("id")) > 0; });
    same != fields.end() ? same->update(field_of(column)) : fields.push_back(field_of(column));
  }
  // Another writer has added a column of the same name meanwhile. Both stay.
  for (Json& field : fields) {
    const std::string name = field.at("name");
    if (columns.has(name) && id_of(columns.named(name)) != field.at("id"))
      field["name"] = name + "_" + field.at("id").dump();
  }
  const auto is_gone = [&](const Json& id) {
    return std::ranges::none_of(fields, [&](const Json& field) { return field.at("id") == id; });
  };
  if (std::ranges::any_of(schema.value("identifier-field-ids", Json::array()), is_gone))
    schema.erase("identifier-field-ids");
  return schema;
}

std::pair<Json, int> add_schema(const Metadata& table, Json schema) {
  const auto is_alike = [&](const Json& other) {
    return std::ranges::equal(other.at("fields"), schema.at("fields"), same_field);
  };
  if (is_alike(table.schema())) return {Json(), table.schema().at("schema-id")};
  int id = 0;
  for (const Json& other : table.json().at("schemas")) {
    if (is_alike(other)) return {Json(), other.at("schema-id")};
    id = std::max(id, other.at("schema-id").get<int>() + 1);
  }
  schema["schema-id"] = id;
  int last = table.json().at("last-column-id");
  for (const Json& field : schema.at("fields")) last = std::max(last, highest_id(field));
  return {{{"action", "add-schema"}, {"schema", schema}, {"last-column-id", last}}, id};
}

Json comment_updates(const Metadata& table, const Json& details, const Json& former) {
  Json schema = table.schema();
  std::map<std::string, std::string> present{{"", table.property("comment")}};
  for (const Json& field : schema.at("fields")) present[field.at("name")] = field.value("doc", "");
  const auto changed = changed_comments(present, details, former);
  Json updates = Json::array();
  if (changed.contains(""))
    updates.push_back({{"action", "set-properties"}, {"updates", {{"comment", changed.at("")}}}});
  for (Json& field : schema.at("fields")) {
    const auto comment = changed.find(field.at("name"));
    if (comment != changed.end()) field["doc"] = comment->second;
    if (field.value("doc", "").empty()) field.erase("doc");
  }
  const auto [update, id] = add_schema(table, schema);
  if (!update.is_null()) updates.push_back(update);
  if (id != table.json().at("current-schema-id"))
    updates.push_back({{"action", "set-current-schema"}, {"schema-id", update.is_null() ? id : -1}});
  return updates;
}

std::pair<Json, int> add_spec(const Metadata& table, Json fields) {
  if (std::ranges::equal(table.spec(table.default_spec()).at("fields"), fields, same_transform))
    return {Json(), table.default_spec()};
  int id = 0;
  std::vector<Json> known;
  for (const Json& other : table.json().at("partition-specs")) {
    if (std::ranges::equal(other.at("fields"), fields, same_transform)) return {Json(), other.at("spec-id")};
    id = std::max(id, other.at("spec-id").get<int>() + 1);
    std::ranges::copy(other.at("fields"), std::back_inserter(known));
  }
  int last = table.json().at("last-partition-id");
  for (Json& field : fields) {
    const auto same =
        std::ranges::find_if(known, [&](const Json& other) { return same_transform(field, other); });
    field["field-id"] = same != known.end() ? same->at("field-id") : Json(++last);
  }
  return {{{"action", "add-spec"}, {"spec", {{"spec-id", id}, {"fields", fields}}}}, id};
}

}  // namespace weir::iceberg
