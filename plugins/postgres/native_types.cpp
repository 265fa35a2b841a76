#include "plugins/postgres/native_types.hpp"

#include <format>

#include "plugins/lib/columns/held_types.hpp"
#include "plugins/lib/columns/postgres_text.hpp"

namespace weir::postgres {
namespace {

// The comment by which Weir knows a type for its own.
constexpr const char* own_type_mark = "Weir keeps this type equal to its source's.";

Json definition_of(const Column& column) {
  return column.meta(WEIR_META_SYSTEM) == postgres_system ? parse_object(column.meta(WEIR_META_DEFINITION))
                                                          : Json::object();
}

std::string name_of(const Json& definition) {
  return definition.value("name", "") + definition.value("suffix", "");
}

std::string builtin_for(Type type) {
  static const std::map<Kind, std::string> names{{Kind::int8, "smallint"},
                                                 {Kind::float32, "real"},
                                                 {Kind::float64, "double precision"},
                                                 {Kind::binary, "bytea"},
                                                 {Kind::time, "time without time zone"},
                                                 {Kind::timestamp, "timestamp without time zone"},
                                                 {Kind::instant, "timestamp with time zone"}};
  if (type.kind == Kind::list) return builtin_for(type.element()) + "[]";
  if (type.is_decimal()) return "numeric" + type_name(type).substr(std::strlen("decimal"));
  return names.contains(type.kind) ? names.at(type.kind) : type_name(type);
}

// A transaction learns of another's new types when it takes a lock that it does not have yet.
bool has_type(Connection& connection, const std::string& name) {
  connection.execute(
      "SAVEPOINT weir_news; SELECT FROM pg_shseclabel WHERE false; ROLLBACK TO weir_news; RELEASE weir_news");
  return !connection.value("SELECT to_regtype($1)", {name}).empty();
}

// A key needs an order.
bool can_be_key(const Json& definition) {
  static const std::set<std::string> unordered{
      "json", "jsonb",   "jsonpath", "xml", "point", "line",    "lseg",        "box",
      "path", "polygon", "circle",   "xid", "cid",   "aclitem", "pg_snapshot", "txid_snapshot"};
  // No operator is found for a domain over an enum.
  if (definition.contains("base"))
    return definition.at("base").value("kind", "") != "enum" && can_be_key(definition.at("base"));
  for (const Json& field : definition.value("fields", Json::array())) {
    if (!can_be_key(field.at(1))) return false;
  }
  const std::string name = definition.at("name");
  return !unordered.contains(name.substr(0, name.find('[')));
}

}  // namespace

const Field& NativeTypes::field_for(const std::string& spelling) {
  if (const auto found = fields_.find(spelling); found != fields_.end()) return found->second;
  const ResultColumn result = connection_.describe("SELECT NULL::" + spelling).at(0);
  // A result shows a domain as its base type.
  const uint32_t type = to_oid(connection_.value("SELECT $1::regtype::oid", {spelling}));
  catalog_.forget_user_types();
  Field field = catalog_.field("", type, type == result.type ? result.modifier : -1);
  const Json definition = definition_of(field.column);
  field.column.metadata[WEIR_META_NATIVE] = definition.contains("kind") ? name_of(definition) : spelling;
  return fields_[spelling] = std::move(field);
}

std::string NativeTypes::find_elsewhere(const Json& definition) {
  return connection_.value(
      R"(
      SELECT format_type(t.oid, NULL) FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
      LEFT JOIN pg_depend d ON d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e'
      LEFT JOIN pg_extension x ON x.oid = d.refobjid
      WHERE t.typname = $1::name AND has_schema_privilege(n.oid, 'USAGE')
        AND CASE WHEN $2::text = '' THEN n.nspname = $3::name AND t.typtype IN ('r', 'm') ELSE x.extname = $2::name END)",
      {definition.at("name"), definition.value("extension", ""), definition.value("schema", "")});
}

bool NativeTypes::is_available(const Json& definition) {
  const std::string kind = definition.value("kind", "");
  if (kind == "enum") return true;
  if (kind == "domain") return is_available(definition.at("base"));
  if (kind == "composite")
    return std::ranges::all_of(definition.at("fields"),
                               [&](const Json& field) { return is_available(field.at(1)); });
  const auto [entry, is_new] = available_.try_emplace(definition.dump());
  if (is_new && kind.empty()) {
    // The places of money go by the server's locale.
    entry->second =
        connection_.value(
            "SELECT to_regtype($1) IS NOT NULL AND ($1 <> 'money' OR scale(1::money::numeric) = $2)",
            {definition.at("name"), std::to_string(definition.value("places", 0))}) == "t";
  } else if (is_new) {
    entry->second = !find_elsewhere(definition).empty();
  }
  return entry->second;
}

std::optional<Column> NativeTypes::mapped(const Column& column) {
  Column result = column;
  Json definition = definition_of(column);
  const auto held = held_type(column);
  const bool is_own =
      !definition.empty() && definition.value("as", "") == type_name(column.type) && is_available(definition);
  if (is_own && column.key > 0 && !can_be_key(definition)) return std::nullopt;
  if (!is_own) {
    if (held != any_decimal && (!column.type.is_extended() || column.type.has_nanoseconds()))
      return std::nullopt;
    const Type type = with_leaves(held.value_or(column.type), in_microseconds);
    // An array's rows must all have one length, so only flat lists fit one.
    const bool is_json = type.is_nested() && (type.kind != Kind::list || type.element().is_nested());
    result.forget_native_type();
    result.type = is_json ? Kind::json : Kind::text;
    if (!is_json) result.metadata[WEIR_META_HOLDS] = type_name(type);
    definition = {{"name", is_json ? "jsonb" : builtin_for(type)}, {"as", type_name(result.type)}};
    result.metadata[WEIR_META_SYSTEM] = postgres_system;
    result.metadata[WEIR_META_DEFINITION] = definition.dump();
  }
  result.metadata[WEIR_META_NATIVE] = name_of(definition);
  return result;
}

bool NativeTypes::run_apart(const std::string& statement, const std::string& new_type) try {
  // Datasets that load at the same time may need the same type.
  Connection apart(address_, connection_.context());
  apart.execute("BEGIN; SELECT pg_advisory_xact_lock(hashtext('weir types'))");
  if (new_type.empty() || !has_type(apart, new_type)) apart.execute(statement + "; COMMIT");
  return true;
} catch (const Error& error) {
  if (error.status() != WEIR_CONFIG && error.status() != WEIR_DATA) throw;
  connection_.context().verbose(std::string("a type could not be made or altered: ") + error.what());
  return false;
}

// Former labels stay, since history may have them.
bool NativeTypes::add_labels(const std::string& spelling, const Json& present, const Json& wanted,
                             Licence licence) {
  std::set<std::string> known = present;
  const auto first_known =
      std::ranges::find_if(wanted, [&](const Json& label) { return known.contains(label); });
  std::string place =
      first_known != wanted.end() ? " BEFORE " + literal(first_known->get<std::string>()) : "";
  std::string statements;
  for (const std::string label : wanted) {
    if (!known.contains(label))
      statements +=
          std::format("ALTER TYPE {} ADD VALUE IF NOT EXISTS {}{};", spelling, literal(label), place);
    place = " AFTER " + literal(label);
  }
  if (statements.empty()) return true;
  const bool may_add =
      licence != Licence::own_types ||
      connection_.value("SELECT obj_description($1::regtype, 'pg_type')", {spelling}) == own_type_mark;
  return may_add && run_apart(statements);
}

bool NativeTypes::update(const std::string& spelling, const Json& wanted, Licence licence) {
  if (!wanted.contains("kind") || wanted.at("kind") == "other") return true;
  fields_.erase(spelling);
  const Json present = definition_of(field_for(spelling).column);
  if (present.value("kind", Json()) != wanted.at("kind")) return false;
  const auto spelt = [](const Json& type) {
    return identifier(type.at("schema").get<std::string>()) + "." +
           identifier(type.at("name").get<std::string>());
  };
  const auto stands_for = [&](const Json& own, const Json& other) {
    return name_of(own) == name_of(other) && (!own.contains("kind") || update(spelt(own), other, licence));
  };
  if (wanted.at("kind") == "enum")
    return add_labels(spelt(present), present.at("labels"), wanted.at("labels"), licence);
  if (wanted.at("kind") == "composite") {
    return std::ranges::equal(present.at("fields"), wanted.at("fields"),
                              [&](const Json& own, const Json& other) {
                                return own.at(0) == other.at(0) && stands_for(own.at(1), other.at(1));
                              });
  }
  if (!stands_for(present.at("base"), wanted.at("base"))) return false;
  // One that came from a dump has the source's constraints, and must lose those that the source has lost.
  std::string statements;
  for (const auto& [name, check] : present.at("checks").items()) {
    if (wanted.at("checks").value(name, Json()) != check)
      statements +=
          std::format("ALTER DOMAIN {} DROP CONSTRAINT IF EXISTS {};", spelt(present), identifier(name));
  }
  if (present.at("not_null") == true && wanted.at("not_null") == false)
    statements += "ALTER DOMAIN " + spelt(present) + " DROP NOT NULL";
  return statements.empty() || (licence == Licence::all && run_apart(statements));
}

void NativeTypes::drop_if_outdated(const Json& definition, const std::string& schema) {
  const std::string name = identifier(schema) + "." + identifier(definition.at("name").get<std::string>());
  if (!definition.contains("kind") || !has_type(connection_, name)) return;
  const std::string unused = connection_.value(R"(
      SELECT t.oid FROM pg_type t WHERE t.oid = $1::regtype AND obj_description(t.oid, 'pg_type') = $2 AND NOT EXISTS (
        SELECT FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray) AND deptype <> 'i'))",
                                               {name, own_type_mark});
  if (unused.empty() || update(name, definition, Licence::own_types)) return;
  // Another dataset may have made it anew meanwhile.
  run_apart("DO " + literal(std::format("BEGIN IF to_regtype({})::oid = {} THEN DROP TYPE {}; END IF; END",
                                        literal(name), unused, name)));
}

// A domain gets no constraints, for the same reason as a table: history keeps rows that the source would now refuse.
std::optional<std::string> NativeTypes::make(const Json& definition, const std::string& schema,
                                             Licence licence) {
  if (!is_available(definition)) return std::nullopt;
  const std::string kind = definition.value("kind", "");
  if (kind.empty()) return definition.at("name");
  if (kind == "other") return find_elsewhere(definition) + definition.value("suffix", "");
  const std::string name = identifier(schema) + "." + identifier(definition.at("name").get<std::string>());
  if (!has_type(connection_, name)) {
    bool is_whole = true;
    const auto part = [&](const Json& inner) {
      const auto spelling = make(inner, schema, licence);
      is_whole = is_whole && spelling;
      return spelling.value_or("");
    };
    const auto label = [](const Json& text) { return literal(text.get<std::string>()); };
    const auto field = [&](const Json& one) {
      return identifier(one.at(0).get<std::string>()) + " " + part(one.at(1));
    };
    std::string statement = "CREATE TYPE " + name + " AS ";
    if (kind == "enum") statement += "ENUM (" + join(definition.at("labels"), ", ", label) + ")";
    if (kind == "composite") statement += "(" + join(definition.at("fields"), ", ", field) + ")";
    if (kind == "domain") statement = "CREATE DOMAIN " + name + " AS " + part(definition.at("base"));
    if (is_whole) run_apart(statement + "; COMMENT ON TYPE " + name + " IS " + literal(own_type_mark), name);
  }
  if (!has_type(connection_, name) || !update(name, definition, licence)) return std::nullopt;
  return connection_.value("SELECT format_type($1::regtype, NULL)", {name}) + definition.value("suffix", "");
}

bool NativeTypes::keeps_values(const Table& table, const Column& stored, const std::string& spelling,
                               Type type) {
  const std::string former = stored.meta(WEIR_META_NATIVE);
  if (is_longer_varchar(former, spelling)) return true;
  const std::string column = identifier(stored.name);
  const std::string changes =
      type.is_text()
          ? std::format("{} IS DISTINCT FROM {}",
                        postgres_sql::as_printed("(" + postgres_sql::as_printed(column) + ")::" + spelling),
                        postgres_sql::as_printed(column))
          : std::format("{0}::{1}::{2} IS DISTINCT FROM {0}", column, spelling, former);
  connection_.execute("SAVEPOINT weir_trial");
  try {
    const bool keeps = connection_
                           .rows(std::format("SELECT FROM {}.{} WHERE {} LIMIT 1",
                                             identifier(table.schema_name), identifier(table.name), changes))
                           .empty();
    connection_.execute("RELEASE weir_trial");
    return keeps;
  } catch (const Error& error) {
    if (error.status() != WEIR_DATA && error.status() != WEIR_CONFIG) throw;
    connection_.execute("ROLLBACK TO weir_trial");
    return false;
  }
}

std::optional<std::string> NativeTypes::spelling_for(const Table& table, const Column& column,
                                                     const Column* stored) {
  const Json definition = definition_of(column);
  if (definition.empty() || definition.value("as", "") != type_name(column.type) ||
      (column.key > 0 && !can_be_key(definition)))
    return std::nullopt;
  const std::string former = stored != nullptr ? stored->meta(WEIR_META_NATIVE) : "";
  const std::string question =
      Json::array({table.schema_name, table.name, column.name, definition, former}).dump();
  if (decided_.contains(question)) return decided_.at(question);
  const bool is_adopted = (table.flags & WEIR_TABLE_ADOPTED) != 0;
  if (stored != nullptr && field_for(former).column.meta(WEIR_META_NATIVE) == name_of(definition) &&
      update(former, definition, is_adopted ? Licence::all : Licence::labels))
    return decided_[question] = former;
  if (stored != nullptr && column.metadata.contains(altered_mark))
    drop_if_outdated(definition, table.schema_name);
  auto spelling = make(definition, table.schema_name, is_adopted ? Licence::all : Licence::own_types);
  if (spelling && (stored == nullptr || (table.flags & WEIR_TABLE_CLEARED) != 0 ||
                   keeps_values(table, *stored, *spelling, column.type)))
    return spelling;
  const bool is_known = stored != nullptr && !stored->metadata.contains(WEIR_META_SYSTEM) &&
                        !column.metadata.contains(altered_mark);
  if (!is_known) {
    connection_.context().warn(
        std::format("column {} of {} is stored as {}, since {}", shown(column.name), table.full_name(),
                    type_name(column.type),
                    spelling ? "the type " + name_of(definition) + " would change values that it holds"
                             : "the target cannot have the source's type " + name_of(definition)));
  }
  return decided_[question] = std::nullopt;
}

}  // namespace weir::postgres
