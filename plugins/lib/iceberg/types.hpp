// Iceberg's types, and how their values are spelt in manifests.
#pragma once

#include <weir/json.hpp>

#include "plugins/lib/formats/statistics.hpp"

namespace weir::iceberg {

// The type that Iceberg keeps it as: there are no small integers and no nanoseconds. JSON, intervals and wide
// decimals are text.
Type stored_type(Type type);
std::string iceberg_type(Type type);
// As a schema has it. The fields inside it take the ids after `last_id`, which is raised.
Json iceberg_type(Type type, int& last_id);
// Nothing for a type that Weir cannot write.
std::optional<Type> find_iceberg_type(const Json& type);
// Of the fields inside a type, each before those that it holds.
std::vector<int> inner_ids(const Json& type);
int highest_id(const Json& field);
// Whether files of the one type can stay as they are in a column of the other.
bool promotes(Type from, Type to);

// The specification's form for a single value, in hex.
std::string encode_bound(const files::Bound& bound, Type type);
files::Bound decode_bound(const std::string& hex, Type type);

// For the members of a partition. `name` is for the types that need one.
Json avro_type(Type type, const std::string& name);
Json to_avro_value(const files::Bound& value, Type type);
files::Bound from_avro_value(const Json& value, Type type);

}  // namespace weir::iceberg
