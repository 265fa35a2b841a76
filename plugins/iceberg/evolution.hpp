// How a table gets the columns and partitions that are wanted of it.
#pragma once

#include "plugins/lib/iceberg/metadata.hpp"

namespace weir::iceberg {

// Gives `wanted` their field ids. A column keeps the id that it has in `before`, unless Iceberg cannot
// promote its type: then it gets a new one, and remembers the old.
Schema with_ids(const Schema& wanted, const Schema& before, int last_id);

// A change set's form of columns with ids, and back.
Json columns_to_json(const Schema& columns);
Schema columns_from_json(const Json& list);

// The table's schema with those columns. Its others stay, unless `alone`.
Json schema_with(const Metadata& table, const Schema& columns, bool alone);
// The update that adds the schema, unless the table has its like; and its id either way.
std::pair<Json, int> add_schema(const Metadata& table, Json schema);
// The same for a spec with those fields.
std::pair<Json, int> add_spec(const Metadata& table, Json fields);
// Those that give the table these comments. See WeirDetails.
Json comment_updates(const Metadata& table, const Json& details, const Json& former);

}  // namespace weir::iceberg
