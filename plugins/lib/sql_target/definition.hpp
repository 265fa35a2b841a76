// Reads and changes the definitions of tables, indexes and views.
#pragma once

#include "plugins/lib/sql_target/session.hpp"

namespace weir::sql {

// With their native types. Empty if there is no such table or view.
Schema stored_columns(Session& session, const Table& table);
bool is_view(Session& session, const Table& table);

// `wanted`, each with the native type that it will have: the stored one, if that will do.
Schema with_native_types(const Dialect& dialect, const Schema& stored, const Schema& wanted);
// The same, but a column that asks for its own type gets that, or else the plain one.
Schema with_own_types(Session& session, const Table& table, const Schema& stored, const Schema& wanted);

// The columns have their native types. The table's flags are those of `prepare`.
void create_table(Session& session, const Table& table, const Schema& columns);
void alter_table(Session& session, const Table& table, const Schema& stored, const Schema& columns);

// Weir's own index of the key, which a table has unless its flags say otherwise or it has a primary key.
void drop_stale_index(Session& session, const Table& table, const Schema& key);
void ensure_index(Session& session, const Table& table, const Schema& key, bool has_readers);

// Makes or replaces a view of the rows of `table` with the greatest value in `column`.
void create_latest_view(Session& session, const Table& view, const Table& table, const std::string& column);

}  // namespace weir::sql
