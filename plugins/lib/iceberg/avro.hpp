// Avro container files, with records as JSON. No library that is at hand keeps Iceberg's field ids and
// header.
//
// Bytes are hex text. An array that stands for a map is flat: key, value, key, value.
#pragma once

#include <weir/json.hpp>

#include <map>

namespace weir::iceberg {

using AvroHeader = std::map<std::string, std::string>;

// A member that a record lacks is null.
std::string write_avro(const Json& schema, AvroHeader header, const std::vector<Json>& records);
// By the file's own schema. Members have the names that `known` gives to their field ids.
std::vector<Json> read_avro(std::string_view bytes, const Json& known, const std::string& file_name);

}  // namespace weir::iceberg
