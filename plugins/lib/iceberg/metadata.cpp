#include "plugins/lib/iceberg/metadata.hpp"

#include <format>
#include <ranges>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/formats/parquet_reader.hpp"
#include "plugins/lib/iceberg/types.hpp"

namespace weir::iceberg {
namespace {

constexpr int first_partition_id = 1000;
// Column metadata: a nested type as the schema has it.
constexpr const char* nested_mark = "iceberg.nested";

const Json& find_in(const Json& list, const char* member, const Json& wanted) {
  const auto found = std::ranges::find_if(list, [&](const Json& one) { return one.at(member) == wanted; });
  if (found == list.end())
    throw data_error(std::format("the table's metadata has no {} {}", member, wanted.dump()));
  return *found;
}

Schema columns_of(const Json& schema) {
  Schema columns;
  std::ranges::transform(schema.at("fields"), std::back_inserter(columns), column_of);
  return columns;
}

void raise_to(Json& last, const Json& fields, const char* id) {
  for (const Json& field : fields) last = std::max(last, field.at(id));
}

void remove_snapshots(Json& document, const Json& ids) {
  const auto is_removed = [&](const Json& entry) {
    return std::ranges::count(ids, entry.at("snapshot-id")) > 0;
  };
  for (const char* list : {"snapshots", "statistics", "partition-statistics"}) {
    if (document.contains(list)) std::erase_if(document.at(list).get_ref<Json::array_t&>(), is_removed);
  }
  // A gap in the log would give the wrong snapshot for a time.
  if (!document.contains("snapshot-log")) return;
  auto& log = document.at("snapshot-log").get_ref<Json::array_t&>();
  log.erase(log.begin(), std::ranges::find_if(std::views::reverse(log), is_removed).base());
}

void update_with(Json& document, const Json& update) {
  const Json& action = update.at("action");
  const auto chosen = [&](const char* id, const char* list) {
    return update.at(id) == -1 ? document.at(list).back().at(id) : update.at(id);
  };
  if (action == "add-schema") {
    document.at("schemas").push_back(update.at("schema"));
    for (const Json& field : update.at("schema").at("fields"))
      document["last-column-id"] = std::max(document.at("last-column-id").get<int>(), highest_id(field));
  } else if (action == "set-current-schema") {
    document["current-schema-id"] = chosen("schema-id", "schemas");
  } else if (action == "add-spec") {
    document.at("partition-specs").push_back(update.at("spec"));
    raise_to(document.at("last-partition-id"), update.at("spec").at("fields"), "field-id");
  } else if (action == "set-default-spec") {
    document["default-spec-id"] = chosen("spec-id", "partition-specs");
  } else if (action == "add-snapshot") {
    document["snapshots"].push_back(update.at("snapshot"));
    document["last-sequence-number"] = update.at("snapshot").at("sequence-number");
    document["last-updated-ms"] =
        std::max(document.at("last-updated-ms"), update.at("snapshot").at("timestamp-ms"));
  } else if (action == "set-snapshot-ref") {
    const Json& id = update.at("snapshot-id");
    document["refs"]["main"].update({{"snapshot-id", id}, {"type", "branch"}});
    document["current-snapshot-id"] = id;
    const Json entry{
        {"timestamp-ms", find_in(document.at("snapshots"), "snapshot-id", id).at("timestamp-ms")},
        {"snapshot-id", id}};
    document["snapshot-log"].push_back(entry);
  } else if (action == "set-properties") {
    document["properties"].update(update.at("updates"));
  } else {
    remove_snapshots(document, update.at("snapshot-ids"));
  }
}

}  // namespace

int id_of(const Column& column) { return parse_number<int>(column.meta(files::field_id_mark)).value_or(-1); }
void set_id(Column& column, int id) { column.metadata[files::field_id_mark] = std::to_string(id); }

const Column* find_by_id(const Schema& columns, int id) {
  const auto found = std::ranges::find(columns, id, id_of);
  return found != columns.end() ? &*found : nullptr;
}

void set_nested_type(Column& column, const Json& type) {
  column.metadata.erase(nested_mark);
  column.metadata.erase(files::inner_ids_mark);
  if (!type.is_object()) return;
  column.metadata[nested_mark] = type.dump();
  column.metadata[files::inner_ids_mark] = Json(inner_ids(type)).dump();
}

Column column_of(const Json& field) {
  const Json& native = field.at("type");
  const auto type = find_iceberg_type(native);
  Column column(field.at("name"), type.value_or(Kind::json));
  set_id(column, field.at("id"));
  set_nested_type(column, native);
  column.metadata[WEIR_META_NATIVE] =
      type ? iceberg_type(*type) : (native.is_string() ? native : native.at("type")).get<std::string>();
  if (field.at("required") == true) column.metadata[files::required_mark] = "true";
  if (!type) column.metadata[foreign_mark] = "true";
  return column;
}

Json field_of(const Column& column) {
  return {{"id", id_of(column)},
          {"name", column.name},
          {"required", column.metadata.contains(files::required_mark)},
          {"type", column.type.is_nested() ? Json::parse(column.meta(nested_mark))
                                           : Json(iceberg_type(column.type))}};
}

Json first_schema(const Schema& columns) {
  Json fields = Json::array();
  std::ranges::transform(columns, std::back_inserter(fields), field_of);
  return {{"type", "struct"}, {"schema-id", 0}, {"fields", fields}};
}

Json spec_fields(const files::Partitioning& partitioning, const Schema& columns) {
  Json fields = Json::array();
  for (const files::PartitionField& field : partitioning) {
    std::string name = field.name() + (field.width > 0 ? "_" + std::to_string(field.width) : "");
    // Only an identity may have a column's name.
    while (field.transform != "identity" && columns.has(name)) name += "_";
    fields.push_back(
        {{"source-id", id_of(columns.named(field.column))},
         {"field-id", first_partition_id + fields.size()},
         {"transform", field.transform + (field.width > 0 ? std::format("[{}]", field.width) : "")},
         {"name", name}});
  }
  return fields;
}

files::PartitionField partition_field(const Json& field, const std::string& column) {
  const std::string transform = field.at("transform");
  const size_t open = transform.find('[');
  if (open == std::string::npos) return {column, transform};
  const int32_t width =
      parse_number<int32_t>(transform.substr(open + 1, transform.size() - open - 2)).value_or(0);
  return {column, width > 0 ? transform.substr(0, open) : transform, width};
}

Json snapshot_updates(const Json& snapshot) {
  const Json& id = snapshot.at("snapshot-id");
  return {{{"action", "add-snapshot"}, {"snapshot", snapshot}},
          {{"action", "set-snapshot-ref"}, {"ref-name", "main"}, {"type", "branch"}, {"snapshot-id", id}}};
}

std::string plain_name(const std::string& text) {
  std::string plain = lower_case(cut_to(text, 100));
  std::ranges::replace_if(plain, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); }, '_');
  return plain + (plain == text ? "" : std::format("_{:08x}", hash_text(text)[0] >> 32U));
}

std::string new_uuid() {
  std::string digits = files::random_id(32);
  digits[12] = '4';
  digits[16] = 'a';
  return files::uuid_text(parse_hex(digits).value());
}

Metadata::Metadata(Json document, std::string file)
    : document_(std::make_shared<const Json>(std::move(document))), file_(std::move(file)) {
  if (!json().is_object() || json().value("format-version", 0) != 2)
    throw config_error(file_ + " is not of Iceberg's format version 2, which is the one that Weir writes");
}

Json Metadata::first_document(const std::string& location, const Json& schema, const Json& spec,
                              const Json& properties) {
  Json document = Json::parse(
      R"({"format-version": 2, "last-sequence-number": 0, "last-column-id": 0, "last-partition-id": 999,
      "schemas": [], "current-schema-id": 0, "partition-specs": [], "default-spec-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
      "default-sort-order-id": 0, "snapshots": [], "snapshot-log": [], "metadata-log": [], "refs": {}})");
  document.update({{"table-uuid", new_uuid()},
                   {"location", location},
                   {"last-updated-ms", now_micros() / 1000},
                   {"properties", properties}});
  update_with(document, {{"action", "add-schema"}, {"schema", schema}});
  update_with(document, {{"action", "add-spec"}, {"spec", spec}});
  return document;
}

std::string Metadata::location() const {
  const std::string url = json().at("location");
  return url.substr(0, url.find_last_not_of('/') + 1);
}

std::string Metadata::property(const std::string& name) const {
  const auto properties = json().find("properties");
  return properties != json().end() && properties->contains(name) ? properties->at(name) : "";
}

const Json& Metadata::schema() const {
  return find_in(json().at("schemas"), "schema-id", json().at("current-schema-id"));
}
Schema Metadata::columns() const { return columns_of(schema()); }
const Json& Metadata::spec(int id) const { return find_in(json().at("partition-specs"), "spec-id", id); }

Column Metadata::column_by_id(int id) const {
  if (const Schema now = columns(); const Column* column = find_by_id(now, id)) return *column;
  for (const Json& former : std::views::reverse(json().at("schemas"))) {
    if (const Schema then = columns_of(former); const Column* column = find_by_id(then, id)) return *column;
  }
  throw config_error(
      std::format("the table is partitioned by the field {}, which is not one of its columns", id));
}

files::Partitioning Metadata::partitioning(int spec_id) const {
  files::Partitioning fields;
  for (const Json& field : spec(spec_id).at("fields"))
    fields.push_back(partition_field(field, column_by_id(field.at("source-id")).name));
  return fields;
}

std::vector<Type> Metadata::partition_types(int spec_id) const {
  std::vector<Type> types;
  for (const Json& field : spec(spec_id).at("fields")) {
    const Column source = column_by_id(field.at("source-id"));
    types.push_back(partition_field(field, source.name).result_type(source.type));
  }
  return types;
}

const Json& Metadata::snapshots() const {
  static const Json none = Json::array();
  return json().contains("snapshots") && json().at("snapshots").is_array() ? json().at("snapshots") : none;
}

const Json* Metadata::snapshot() const {
  const Json id = json().value("current-snapshot-id", Json());
  return id.is_null() || id == -1 ? nullptr : &find_in(snapshots(), "snapshot-id", id);
}

Json Metadata::with(const Json& updates) const {
  Json document = json();
  document["last-updated-ms"] = std::max(document.at("last-updated-ms").get<int64_t>(), now_micros() / 1000);
  for (const Json& update : updates) update_with(document, update);
  return document;
}

}  // namespace weir::iceberg
