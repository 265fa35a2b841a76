// Gives a target's columns the types that they have in another PostgreSQL, and arrays and jsonb to nested data.
#pragma once

#include <weir/table.hpp>

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

class NativeTypes {
 public:
  NativeTypes(Connection& connection, Address address)
      : connection_(connection), address_(std::move(address)) {}

  // A column of the type that SQL spells so. Its WEIR_META_NATIVE has no schema.
  const Field& field_for(const std::string& spelling);
  // As `map_types` gives it. Nothing if it has a plain type.
  std::optional<Column> mapped(const Column& column);
  // How SQL spells the column's own type, which this makes or brings up to date. Nothing if the server cannot have it,
  // or it would change a value of the `stored` column, whose WEIR_META_NATIVE is as SQL spells it.
  std::optional<std::string> spelling_for(const Table& table, const Column& column, const Column* stored);

 private:
  // What Weir may alter.
  enum class Licence : uint8_t {
    own_types,  // Those that it made.
    labels,     // Also the labels of another's enum, since the column has that type.
    all,        // Also a domain's constraints, since the table is adopted.
  };

  bool is_available(const Json& definition);
  std::optional<std::string> make(const Json& definition, const std::string& schema, Licence licence);
  // Whether a type that exists can stand for the wanted one, which it may first have to be altered for.
  bool update(const std::string& spelling, const Json& wanted, Licence licence);
  bool add_labels(const std::string& spelling, const Json& present, const Json& wanted, Licence licence);
  // Outside the transaction, which could not use a new label. False if the role may not.
  bool run_apart(const std::string& statement, const std::string& new_type = "");
  bool keeps_values(const Table& table, const Column& stored, const std::string& spelling, Type type);
  // One of Weir's own that no column has any longer, and that cannot be altered to fit.
  void drop_if_outdated(const Json& definition, const std::string& schema);
  std::string find_elsewhere(const Json& definition);

  Connection& connection_;
  Address address_;
  Catalog catalog_{connection_};
  std::map<std::string, Field> fields_;
  std::map<std::string, bool> available_;
  std::map<std::string, std::optional<std::string>> decided_;
};

}  // namespace weir::postgres
