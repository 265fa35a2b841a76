// What differs between databases and their drivers. The base class asks only what ODBC itself defines.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/odbc/fetcher.hpp"

namespace weir::odbc {

struct Relation {
  std::string schema_name;
  std::string name;
  std::string from;  // For a FROM clause.
  bool is_query = false;
};

struct Description {
  std::vector<Field> fields;  // With the key marked.
  bool key_is_unique = true;
};

// A read: `SELECT` the fields `FROM` the relation `WHERE` the condition.
struct Query {
  std::vector<Field> fields;
  std::string from;
  Sql condition;
  std::vector<Field> key;  // Empty, unless it is a table that has one.
};

class Dialect {
 public:
  Dialect(const ConnectionString& settings, const Context& context);
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  Connection& connection() { return connection_; }
  std::string quoted(const std::string& name) const { return quote_ != 0 ? enclosed(name, quote_) : name; }
  Relation relation_of(const Selection& wanted) const;

  virtual std::vector<Dataset> list();
  virtual Description describe(const Relation& relation);
  // Chooses how a field of that type is fetched.
  virtual void set_transport(Field& field) const;
  // The field as something that the database orders as Weir does.
  virtual std::string comparable(const Field& field) const { return quoted(field.column.name); }
  // True for the rows in the range, and for those where the column is NULL.
  virtual Sql within(const Field& field, const Range& range);
  // Sends the rows to the writer, with only a bounded part of them in memory.
  virtual void read(const Query& query, RowWriter& writer, FetchOptions options);

 protected:
  // The SQL that gives the field's value in the form that its transport expects.
  virtual std::string value_of(const Field& field) const { return quoted(field.column.name); }
  // If not, a range is left to the detector. An unknown database may order text, or read a zone, its own way.
  virtual bool compares_exactly(const Field& field) const {
    return !field.overridden && !field.column.type.is_text() && field.column.type != Kind::instant;
  }
  // A bound of the field's type, with one parameter mark in it.
  virtual std::string bound_mark(const Field& /*field*/) const { return "?"; }
  virtual Parameter bound_value(Type type, const std::string& text) const;

  std::vector<Described> describe_result(const std::string& select);
  // As the driver declares it.
  static Field declared_field(const Described& described);
  Sql select(const Query& query) const;

 private:
  Connection connection_;
  char quote_ = 0;
};

std::vector<std::string> dialect_names();
// With no name, the driver's library decides.
std::unique_ptr<Dialect> connect(const std::string& dialect, ConnectionString settings,
                                 const Context& context);

std::unique_ptr<Dialect> connect_postgres(ConnectionString settings, const Context& context);
std::unique_ptr<Dialect> connect_mariadb(ConnectionString settings, const Context& context);
std::unique_ptr<Dialect> connect_sqlite(ConnectionString settings, const Context& context);

// A decimal, or text if it has more digits than one can hold.
Type declared_decimal(int precision, int scale);
void mark_key(std::vector<Field>& fields, const std::vector<std::string>& names);

}  // namespace weir::odbc
