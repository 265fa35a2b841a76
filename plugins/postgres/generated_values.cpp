#include "plugins/postgres/generated_values.hpp"

#include <format>
#include <thread>

#include "plugins/postgres/visibility.hpp"

namespace weir::postgres {
namespace {

struct Formula {
  std::string base_type;
  std::string expression;   // Empty if it must not be computed.
  std::vector<int> inputs;  // By their numbers.
};

// An expression is computed only if all that it names is built in, so that no code of the table's owner runs
// under Weir's role. Its stored tree shows that: other objects have ids of five digits or more. Money and
// collations would need the log's session and the column's own.
std::map<int, Formula> formulas_of(Connection& connection, const TableFacts& table) {
  std::map<int, Formula> formulas;
  for (const auto& row : connection.rows(R"(
      SELECT attnum, format_type(coalesce(nullif(typbasetype, 0), t.oid), -1),
        CASE WHEN adbin::text !~ '(?<!typmod|location) \d{5}|:varattno -|:vartype 790 |:varcollid (?!0 |100 )'
             THEN format('CAST(%s AS %s)', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)) END,
        to_json(ARRAY(SELECT DISTINCT found[1]::int FROM regexp_matches(adbin::text, ':varattno (\d+)', 'g') AS found))
      FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
      LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum AND attgenerated <> ''
      WHERE attrelid = $1 AND attnum > 0)",
                                         {std::to_string(table.oid)}))
    formulas[parse_number<int>(row[0]).value()] = {row[1], row[2], Json::parse(row[3])};
  return formulas;
}

// A letter comes first, to tell an empty text from NULL.
std::string printed_from(const std::string& value, Form form, const std::string& from) {
  return std::format("(SELECT 'v' || {} FROM (SELECT {}{} AS v FROM {} LIMIT 1) AS weir_value)",
                     postgres_sql::as_printed("v"), value, form == Form::money ? "::numeric" : "", from);
}

const message::Cell& cell_at(const message::Change& change, size_t place) {
  const bool is_in_old_row = change.after[place].state == State::unchanged && !change.before.empty() &&
                             change.before[place].state == State::given;
  return is_in_old_row ? change.before[place] : change.after[place];
}

void add_element(std::string& elements, const message::Cell& cell) {
  if (cell.state != State::given) {
    elements += ",NULL";
    return;
  }
  elements += ",\"";
  for (const char c : cell.text) {
    if (c == '"' || c == '\\') elements += '\\';
    elements += c;
  }
  elements += '"';
}

std::string take_array(std::string& elements) {
  std::string array = std::exchange(elements, {});
  array.front() = '{';
  return array += '}';
}

}  // namespace

GeneratedValues::GeneratedValues(Connection& connection, const TableFacts& table,
                                 const std::vector<int>& wanted, const std::map<int, Logged>& logged,
                                 bool may_compute)
    : connection_(connection) {
  auto formulas = formulas_of(connection, table);
  const auto attribute_of = [&](int number) -> const Attribute& {
    return *std::ranges::find(table.attributes, number, &Attribute::number);
  };
  const auto value_of = [&](int number) {
    return input(logged.at(number).place, formulas[number].base_type);
  };
  std::string same_row = "true";
  for (const Attribute& one : table.attributes) {
    if (!one.identifies) continue;
    same_row += logged.contains(one.number)
                    ? std::format(" AND t.{} = {}", identifier(one.field.column.name), value_of(one.number))
                    : " AND false";
  }
  std::vector<std::string> values;
  for (const int number : wanted) {
    const Field& field = attribute_of(number).field;
    const Formula& formula = formulas[number];
    Generated& column = columns_.emplace_back();
    column.is_computed =
        may_compute && !formula.expression.empty() && std::ranges::all_of(formula.inputs, [&](int one) {
          return logged.contains(one) && logged.at(one).type == attribute_of(one).type;
        });
    std::string computed = "NULL";
    if (column.is_computed) {
      const std::string row = join(formula.inputs, ", ", [&](int one) {
        column.places.push_back(logged.at(one).place);
        return value_of(one) + " AS " + identifier(attribute_of(one).field.column.name);
      });
      computed = printed_from(formula.expression, field.form, "(SELECT " + row + ") AS weir_row");
    }
    values.push_back(std::format("CASE substr(c.ways, {}, 1) WHEN 'c' THEN {} WHEN 'r' THEN {} END",
                                 values.size() + 1, computed,
                                 printed_from("t." + identifier(field.column.name), field.form,
                                              table.sql_name + " AS t WHERE " + same_row)));
  }
  std::string arrays = "$1::text[]";
  std::string names = "ways";
  for (size_t i = 0; i < inputs_.size(); ++i) {
    arrays += std::format(", ${}::text[]", i + 2);
    names += std::format(", v{}", inputs_[i].place);
  }
  statement_ = std::format("SELECT {} FROM unnest({}) WITH ORDINALITY AS c({}, n) ORDER BY c.n", join(values),
                           arrays, names);
}

std::string GeneratedValues::input(size_t place, const std::string& type) {
  if (std::ranges::count(inputs_, place, &Input::place) == 0) inputs_.push_back({place});
  return std::format("CAST(c.v{} AS {})", place, type);
}

void GeneratedValues::add(const message::Change& change, uint32_t transaction) {
  const bool is_gone = change.operation == 'D';
  for (Input& one : inputs_) add_element(one.values, is_gone ? message::Cell() : cell_at(change, one.place));
  ways_ += ',';
  for (const Generated& column : columns_) {
    const bool is_read =
        !is_gone && (!column.is_computed || std::ranges::any_of(column.places, [&](size_t place) {
          return cell_at(change, place).state == State::unchanged;
        }));
    if (is_read) transactions_.insert(transaction);
    ways_ += is_gone ? '-' : (is_read ? 'r' : 'c');
  }
}

// A commit is in the log before others can see it, and for long if it waits for a standby.
void GeneratedValues::wait_until_visible() {
  while (!transactions_.empty()) {
    const Visibility now(connection_.value("SELECT pg_current_snapshot()"));
    std::erase_if(transactions_, [&](uint32_t transaction) { return now.saw(transaction); });
    if (!transactions_.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void GeneratedValues::take(const std::function<void(size_t, const message::Cell&)>& visit) {
  if (ways_.empty()) return;
  wait_until_visible();
  Parameters arrays{take_array(ways_)};
  for (Input& one : inputs_) arrays.push_back(take_array(one.values));
  connection_.visit_rows(statement_, arrays, [&](std::span<const std::string_view> row) {
    for (size_t column = 0; column < row.size(); ++column)
      visit(column,
            row[column].empty() ? message::Cell() : message::Cell{State::given, row[column].substr(1)});
  });
}

}  // namespace weir::postgres
