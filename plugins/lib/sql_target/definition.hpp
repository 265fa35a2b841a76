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
// False if there was nothing to change.
bool alter_table(Session& session, const Table& table, const Schema& stored, const Schema& columns);

// Weir's own index of the key, which a table has unless its flags say otherwise or it has a primary key.
// This one tells whether the table is left with it.
bool drop_stale_index(Session& session, const Table& table, const Schema& key);
void ensure_index(Session& session, const Table& table, const Schema& key, bool has_readers);
// Those of the table's primary key, or of Weir's index.
std::vector<std::string> index_columns(Session& session, const Table& table);
// Whether an index of the columns `indexed` leads straight to the rows that have some values in `columns`.
bool finds_by_index(const std::vector<std::string>& indexed, const Schema& columns);

// Makes or replaces a view of the rows of `table` with the greatest value in `column`.
void create_latest_view(Session& session, const Table& view, const Table& table, const std::string& column);

}  // namespace weir::sql
