#include "plugins/lib/iceberg/manifests.hpp"

#include <format>

#include "plugins/lib/iceberg/avro.hpp"
#include "plugins/lib/iceberg/types.hpp"

namespace weir::iceberg {
namespace {

using files::Bound;

Json required(int id, const std::string& name, const Json& type) {
  return {{"name", name}, {"type", type}, {"field-id", id}};
}
Json optional(int id, const std::string& name, const Json& type) {
  return {{"name", name}, {"type", Json::array({"null", type})}, {"default", nullptr}, {"field-id", id}};
}
Json record(const std::string& name, const std::vector<Json>& fields) {
  return {{"type", "record"}, {"name", name}, {"fields", fields}};
}
Json list_of(int id, const Json& type) { return {{"type", "array"}, {"items", type}, {"element-id", id}}; }
Json by_column(int key_id, const char* type) {
  const Json pair = record(std::format("k{}_v{}", key_id, key_id + 1),
                           {required(key_id, "key", "int"), required(key_id + 1, "value", type)});
  return {{"type", "array"}, {"logicalType", "map"}, {"items", pair}};
}

const Json& list_schema() {
  static const Json schema =
      record("manifest_file",
             {required(500, "manifest_path", "string"), required(501, "manifest_length", "long"),
              required(502, "partition_spec_id", "int"), required(517, "content", "int"),
              required(515, "sequence_number", "long"), required(516, "min_sequence_number", "long"),
              required(503, "added_snapshot_id", "long"), required(504, "added_files_count", "int"),
              required(505, "existing_files_count", "int"), required(506, "deleted_files_count", "int"),
              required(512, "added_rows_count", "long"), required(513, "existing_rows_count", "long"),
              required(514, "deleted_rows_count", "long"),
              optional(507, "partitions",
                       list_of(508, record("r508", {required(509, "contains_null", "boolean"),
                                                    optional(518, "contains_nan", "boolean"),
                                                    optional(510, "lower_bound", "bytes"),
                                                    optional(511, "upper_bound", "bytes")}))),
              optional(519, "key_metadata", "bytes")});
  return schema;
}

Json entry_schema(const std::vector<Json>& partition_fields) {
  const Json file = record(
      "r2",
      {required(134, "content", "int"), required(100, "file_path", "string"),
       required(101, "file_format", "string"), required(102, "partition", record("r102", partition_fields)),
       required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
       optional(108, "column_sizes", by_column(117, "long")),
       optional(109, "value_counts", by_column(119, "long")),
       optional(110, "null_value_counts", by_column(121, "long")),
       optional(137, "nan_value_counts", by_column(138, "long")),
       optional(125, "lower_bounds", by_column(126, "bytes")),
       optional(128, "upper_bounds", by_column(129, "bytes")), optional(131, "key_metadata", "bytes"),
       optional(132, "split_offsets", list_of(133, "long")),
       optional(135, "equality_ids", list_of(136, "int")), optional(140, "sort_order_id", "int"),
       optional(143, "referenced_data_file", "string")});
  return record("manifest_entry",
                {required(0, "status", "int"), optional(1, "snapshot_id", "long"),
                 optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"),
                 required(2, "data_file", file)});
}

// Avro's names are letters, digits and underscores. Readers go by the id.
std::string avro_name(const Json& field) {
  const std::string name = field.at("name");
  const bool is_plain =
      !name.empty() && !is_digit(name[0]) && std::ranges::all_of(lower_case(name), [](char c) {
        return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z');
      });
  return is_plain ? name : "_" + field.at("field-id").dump();
}

// Long values are cut. The start of one is still a lower bound, and an upper one if its last character is
// raised.
std::optional<Bound> shortened(std::optional<Bound> bound, bool is_upper) {
  constexpr size_t most_bytes = 64;
  auto* text = bound ? std::get_if<std::string>(&*bound) : nullptr;
  if (text == nullptr || text->size() <= most_bytes) return bound;
  *text = std::string(cut_to(*text, most_bytes));
  if (!is_upper) return bound;
  while (!text->empty() && static_cast<unsigned char>(text->back()) >= 0x7F) text->pop_back();
  if (text->empty()) return std::nullopt;
  ++text->back();
  return bound;
}

Json record_of(const files::WrittenFile& file, const files::FileSetSpec& spec, Content content) {
  Json entry{{"content", content},        {"file_path", spec.folder + "/" + file.name},
             {"file_format", "PARQUET"},  {"partition", Json::array()},
             {"record_count", file.rows}, {"file_size_in_bytes", file.bytes}};
  for (const Array& value : file.partition.columns)
    entry.at("partition")
        .push_back(value.is_null(0) ? Json()
                                    : to_avro_value(files::bound_of(value, 0), stored_type(value.type())));
  for (size_t i = 0; i < spec.columns.size(); ++i) {
    const Column& column = spec.columns[i];
    const files::Statistics& known = file.statistics[i];
    const auto put = [&](const char* map, const Json& value) {
      entry[map].push_back(id_of(column));
      entry[map].push_back(value);
    };
    if (column.type.is_nested()) continue;
    put("column_sizes", known.bytes);
    put("value_counts", file.rows);
    if (known.nulls) put("null_value_counts", *known.nulls);
    // Readers tell by the whole paths which files a delete file is for.
    const auto lower = content == Content::data ? shortened(known.lower, false) : known.lower;
    const auto upper = content == Content::data ? shortened(known.upper, true) : known.upper;
    if (lower) put("lower_bounds", encode_bound(*lower, column.type));
    if (upper) put("upper_bounds", encode_bound(*upper, column.type));
  }
  return entry;
}

Json partition_summary(const std::vector<ContentFile>& files, size_t place, Type type) {
  Json summary{{"contains_null", false}, {"contains_nan", false}};
  std::vector<Bound> values;
  for (const ContentFile& file : files) {
    const Json& value = file.record->at("partition").at(place);
    if (value.is_null() || (value.is_number_float() && std::isnan(value.get<double>()))) {
      summary[value.is_null() ? "contains_null" : "contains_nan"] = true;
    } else {
      values.push_back(from_avro_value(value, type));
    }
  }
  if (!values.empty())
    summary.update({{"lower_bound", encode_bound(std::ranges::min(values), type)},
                    {"upper_bound", encode_bound(std::ranges::max(values), type)}});
  return summary;
}

}  // namespace

Json ContentFile::partition_values(const Metadata& table) const {
  Json values = record->at("partition");
  if (std::ranges::none_of(values, &Json::is_string)) return values;
  const auto types = table.partition_types(spec);
  for (size_t i = 0; i < types.size(); ++i) {
    if (values.at(i).is_string()) values[i] = to_avro_value(from_avro_value(values[i], types[i]), types[i]);
  }
  return values;
}

std::string ContentFile::partition(const Metadata& table) const {
  return std::to_string(spec) + partition_values(table).dump();
}

files::Statistics ContentFile::statistics(const Column& column) const {
  const auto bound = [&](const char* name) -> std::optional<Bound> {
    const auto map = record->find(name);
    for (size_t i = 0; map != record->end() && i + 1 < map->size(); i += 2) {
      if ((*map)[i] == id_of(column)) return decode_bound((*map)[i + 1], column.type);
    }
    return std::nullopt;
  };
  return {.lower = bound("lower_bounds"), .upper = bound("upper_bounds")};
}

std::vector<Json> records_of(files::FileSet& set, Content content) {
  std::vector<Json> records;
  for (const files::WrittenFile& file : set.finish()) records.push_back(record_of(file, set.spec(), content));
  return records;
}

std::vector<Json> parse_manifest_list(std::string_view bytes, const std::string& url) {
  auto manifests = read_avro(bytes, list_schema(), url);
  // A table that was upgraded has lists of version 1, without these.
  for (Json& manifest : manifests) {
    for (const char* member : {"content", "sequence_number", "min_sequence_number"})
      manifest.emplace(member, 0);
  }
  return manifests;
}

std::string manifest_list_bytes(const Json& snapshot, const std::vector<Json>& manifests) {
  return write_avro(list_schema(),
                    {{"snapshot-id", snapshot.at("snapshot-id").dump()},
                     {"parent-snapshot-id", snapshot.value("parent-snapshot-id", Json()).dump()},
                     {"sequence-number", snapshot.at("sequence-number").dump()},
                     {"format-version", "2"}},
                    manifests);
}

std::vector<ContentFile> parse_manifest(std::string_view bytes, const Json& manifest) {
  static const Json known = entry_schema({});
  std::vector<ContentFile> files;
  for (Json& entry : read_avro(bytes, known, manifest.at("manifest_path"))) {
    if (entry.at("status") == Status::deleted) continue;
    const auto inherited = [&](const char* own, const char* of_manifest) -> int64_t {
      return entry.value(own, Json()).is_null() ? manifest.at(of_manifest) : entry.at(own);
    };
    Json& file = entry.at("data_file");
    file.emplace("content", 0);
    Json values = Json::array();
    for (Json& value : file.at("partition")) values.push_back(std::move(value));
    file["partition"] = std::move(values);
    files.push_back({std::make_shared<const Json>(std::move(file)), manifest.at("partition_spec_id"),
                     Status::existing, inherited("snapshot_id", "added_snapshot_id"),
                     inherited("sequence_number", "sequence_number"),
                     inherited("file_sequence_number", "sequence_number")});
  }
  return files;
}

NewManifest make_manifest(const Metadata& table, const Json& snapshot,
                          const std::vector<ContentFile>& files) {
  const int spec = files.front().spec;
  const bool is_data = files.front().content() == Content::data;
  const Json& fields = table.spec(spec).at("fields");
  const auto types = table.partition_types(spec);
  Json summary{{"partition_spec_id", spec},
               {"content", is_data ? 0 : 1},
               {"sequence_number", snapshot.at("sequence-number")},
               {"min_sequence_number", snapshot.at("sequence-number")},
               {"added_snapshot_id", snapshot.at("snapshot-id")},
               {"partitions", Json::array()}};
  std::vector<Json> members;
  for (size_t i = 0; i < types.size(); ++i) {
    members.push_back(optional(fields[i].at("field-id"), avro_name(fields[i]),
                               avro_type(types[i], "fixed_" + std::to_string(i))));
    summary.at("partitions").push_back(partition_summary(files, i, types[i]));
  }

  std::array<std::pair<int64_t, int64_t>, 3> counts{};
  std::vector<Json> entries;
  for (const ContentFile& file : files) {
    Json entry{
        {"status", file.status},
        {"snapshot_id", file.status == Status::existing ? Json(file.snapshot) : snapshot.at("snapshot-id")},
        {"data_file", *file.record}};
    Json& partition = entry.at("data_file").at("partition") = Json::object();
    const Json values = file.partition_values(table);
    for (size_t i = 0; i < types.size(); ++i) partition[avro_name(fields[i])] = values.at(i);
    if (file.status != Status::added)
      entry.update({{"sequence_number", file.sequence}, {"file_sequence_number", file.file_sequence}});
    if (file.status == Status::existing)
      summary["min_sequence_number"] =
          std::min(summary.at("min_sequence_number").get<int64_t>(), file.sequence);
    ++counts.at(static_cast<size_t>(file.status)).first;
    counts.at(static_cast<size_t>(file.status)).second += file.rows();
    entries.push_back(std::move(entry));
  }
  for (size_t i = 0; const std::string status : {"existing", "added", "deleted"}) {
    summary[status + "_files_count"] = counts.at(i).first;
    summary[status + "_rows_count"] = counts.at(i++).second;
  }
  std::string bytes = write_avro(entry_schema(members),
                                 {{"schema", table.schema().dump()},
                                  {"schema-id", table.schema().at("schema-id").dump()},
                                  {"partition-spec", fields.dump()},
                                  {"partition-spec-id", std::to_string(spec)},
                                  {"format-version", "2"},
                                  {"content", is_data ? "data" : "deletes"}},
                                 entries);
  summary["manifest_length"] = bytes.size();
  return {std::move(bytes), std::move(summary)};
}

}  // namespace weir::iceberg
