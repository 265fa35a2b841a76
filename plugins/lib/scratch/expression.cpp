#include "plugins/lib/scratch/expression.hpp"

#include <weir/json.hpp>

#include <format>
#include <set>

#include "plugins/lib/columns/operations.hpp"

namespace weir {
namespace {

// Calls `replace` for each ${name} outside quotes.
std::string substituted(std::string_view text, const std::function<std::string(std::string_view)>& replace) {
  std::string result;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (quote == 0 && text.substr(at).starts_with("${")) {
      const size_t end = text.find('}', at);
      if (end == std::string_view::npos) throw config_error("a ${ has no closing }");
      result += replace(text.substr(at + 2, end - at - 2));
      at = end;
      continue;
    }
    if (text[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (text[at] == '\'' || text[at] == '"')) {
      quote = text[at];
    }
    result += text[at];
  }
  return result;
}

// DuckDB would take two names that differ only in case as one.
std::string alias_of(const Schema& schema, const std::string& name) {
  const auto alike = std::ranges::count(schema, lower_case(name),
                                        [](const Column& column) { return lower_case(column.name); });
  return alike > 1 ? "_weir_column_" + std::to_string(schema.index_of(name)) : name;
}

void collect_names(const Json& node, std::set<std::string>& names) {
  if (!node.is_structured()) return;
  const Json kind = node.is_object() ? node.value("class", Json()) : Json();
  if (kind == "STAR" || kind == "WINDOW") throw config_error("it must work on one row and name its columns");
  if (kind == "COLUMN_REF") names.insert(lower_case(node.at("column_names").front().get<std::string>()));
  for (const Json& child : node) collect_names(child, names);
}

// In lower case, as DuckDB's own parser finds them.
std::set<std::string> referenced_names(duck::Connection& scratch, const std::string& sql) {
  const Json parsed = Json::parse(
      scratch.rows("SELECT json_serialize_sql(" + duck::literal("SELECT " + sql) + ")").at(0).at(0));
  if (parsed.at("error") == true) throw config_error(parsed.value("error_message", "it cannot be parsed"));
  const Json& statement = parsed.at("statements").at(0).at("node");
  if (parsed.at("statements").size() != 1 || statement.value("select_list", Json()).size() != 1 ||
      statement.at("from_table").at("type") != "EMPTY") {
    throw config_error("it must be a single expression");
  }
  std::set<std::string> names;
  collect_names(statement, names);
  return names;
}

// A precision that leaves DuckDB room for the digits of sums and products, which it would otherwise drop.
Type decimal_for(Digits digits) {
  constexpr int least_whole = 12;
  constexpr int least_precision = 19;
  return Type::decimal(
      std::clamp(std::max(digits.whole, least_whole) + digits.scale, least_precision, max_decimal_digits),
      digits.scale);
}

Type seen_type(const Column& column, Expression::Types types) {
  if (types == Expression::Types::plain) return plain_type(column.type);
  const Type type = held_type(column).value_or(column.type);
  if (type == any_decimal) return decimal_for({});
  return duck::nearest_type(
      with_leaves(type, [](Type leaf) { return leaf == any_decimal ? Kind::text : leaf; }));
}

}  // namespace

std::vector<std::string> marked_columns(std::string_view text) {
  std::vector<std::string> names;
  substituted(text, [&](std::string_view name) { return names.emplace_back(name); });
  return names;
}

std::string Expression::reference(const Schema& schema, const std::string& name) {
  return duck::name(alias_of(schema, name));
}

Expression::Expression(duck::Scratch& scratch, const std::string& text, const Schema& schema, Types types,
                       std::string joins, const std::vector<std::string>& join_inputs)
    : scratch_(scratch), joins_(std::move(joins)) {
  static std::atomic<int> made = 0;
  table_ = "expression_" + std::to_string(++made);
  try {
    // The line break ends a comment.
    sql_ = "(" +
           substituted(
               text,
               [&](std::string_view name) { return reference(schema, column_for("", schema, name).name); }) +
           "\n)";
    const auto names = referenced_names(*scratch_, sql_);
    Schema all{{"_weir_row", Kind::int64}};
    for (const Column& column : schema) {
      all.emplace_back(alias_of(schema, column.name), seen_type(column, types));
      if (!names.contains(lower_case(all.back().name)) &&
          std::ranges::find(join_inputs, column.name) == join_inputs.end())
        continue;
      input_names_.push_back(column.name);
      if (types == Types::extended && held_type(column) == any_decimal) numbers_.push_back(inputs_.size());
      given_.push_back(column);
      given_.back().key = 0;
      inputs_.push_back(all.back());
    }
    // With every column, so that DuckDB can suggest one. In a WHERE it refuses aggregates and UNNEST.
    duck::fill_natively(*scratch_, table_, all);
    output_ = scratch_->describe("(" + select(sql_, sql_ + " IS NULL") + ")", types == Types::plain).front();
  } catch (const Error& error) {
    throw Error(error.status() == WEIR_DATA ? WEIR_CONFIG : error.status(),
                "the expression " + shown(text) + " is wrong: " + error.what());
  }
  if (types == Types::plain) output_.forget_native_type();
  if (types == Types::plain && output_.type.has_nanoseconds()) output_.type = Kind::text;
  if (!numbers_.empty() && output_.type.is_decimal()) {
    output_.type = Kind::text;
    output_.metadata[WEIR_META_HOLDS] = type_name(any_decimal);
  } else if (!numbers_.empty() && has_leaf(output_.type, &Type::is_decimal)) {
    output_.type = Kind::json;
  }
  sql_ = duck::exported(sql_, output_.meta(WEIR_META_NATIVE), output_.type);
}

Column Expression::output(std::string name) const {
  Column column(std::move(name), output_.type);
  if (held_type(output_)) column.metadata[WEIR_META_HOLDS] = output_.meta(WEIR_META_HOLDS);
  return column;
}

Expression Expression::condition(duck::Scratch& scratch, const std::string& text, const Schema& schema,
                                 Types types) {
  Expression expression(scratch, text, schema, types);
  if (expression.type() != Kind::boolean) {
    throw config_error("the expression " + shown(text) + " gives " + type_name(expression.type()) +
                       ", not true or false");
  }
  return expression;
}

std::string Expression::select(const std::string& values, const std::string& where) const {
  return std::format("SELECT {} FROM {} AS _weir_rows {} WHERE {} ORDER BY _weir_row", values, table_, joins_,
                     where);
}

Expression::Result Expression::evaluate(const Batch& batch) {
  return numbers_.empty() ? evaluate_as(batch, inputs_) : evaluate_by_scale(batch, false);
}

// Each number keeps its own scale, so that a result does not depend on which other rows came with it.
Expression::Result Expression::evaluate_by_scale(const Batch& batch, bool drops_zeros) {
  struct Group {
    std::vector<size_t> rows;
    Result result;
  };
  std::map<std::vector<std::pair<int, int>>, Group> groups;
  std::vector<std::pair<const Group*, size_t>> places;
  for (size_t row = 0; row < batch.rows; ++row) {
    std::vector<std::pair<int, int>> types;
    for (const size_t i : numbers_) {
      std::string_view number = batch[i].is_null(row) ? "" : batch[i].bytes(row);
      if (drops_zeros && number.find('.') != std::string_view::npos)
        number = number.substr(0, number.find_last_not_of('0') + 1);
      Digits digits = Digits::of(number).value_or(Digits());
      digits.scale = std::clamp(max_decimal_digits - digits.whole, 0, digits.scale);
      types.emplace_back(decimal_for(digits).precision, digits.scale);
    }
    Group& group = groups[types];
    places.emplace_back(&group, group.rows.size());
    group.rows.push_back(row);
  }
  for (auto& [types, group] : groups) {
    Schema inputs = inputs_;
    for (size_t i = 0; i < numbers_.size(); ++i)
      inputs[numbers_[i]].type = Type::decimal(types[i].first, types[i].second);
    const Batch rows = take(batch, group.rows);
    try {
      group.result = evaluate_as(rows, inputs);
    } catch (const Error& error) {
      if ((error.status() != WEIR_DATA && error.status() != WEIR_CONFIG) || has_result_type()) throw;
      group.result = drops_zeros ? all_failing(rows.rows) : evaluate_by_scale(rows, true);
    }
  }
  Result result;
  ColumnBuilder values(output_.type);
  for (const auto& [group, row] : places) {
    if (group->result.failures.contains(row)) result.failures[values.size()] = group->result.failures.at(row);
    values.append_from(group->result.values, row);
  }
  result.values = values.finish();
  return result;
}

// DuckDB refuses a product of more than 38 places before it has seen a row.
bool Expression::has_result_type() try {
  scratch_->execute(select(sql_, "false"));
  return true;
} catch (const Error& error) {
  if (error.status() != WEIR_DATA && error.status() != WEIR_CONFIG) throw;
  return false;
}

Expression::Result Expression::all_failing(size_t rows) const {
  Result result{repeated(output_.type, std::nullopt, rows), {}};
  for (size_t row = 0; row < rows; ++row)
    result.failures[row] =
        "the result would have more than 38 digits; round the numbers, or cast one to DOUBLE";
  return result;
}

Expression::Result Expression::evaluate_as(const Batch& batch, const Schema& inputs) {
  BatchBuilder values({output_});
  if (batch.rows == 0) return {values.finish()[0], {}};
  Schema columns{{"_weir_row", Kind::int64}};
  Batch numbered{batch.rows, {counting_from(0, batch.rows)}};
  Result result;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // DuckDB has no instants with nanoseconds.
    Converted input = converted(batch[i], given_[i], inputs[i], {WEIR_ROUND_DOWN});
    for (auto& [row, reason] : input.failures) {
      if (held_type(given_[i]) != any_decimal) break;
      reason = std::format(
          "expressions compute with decimals of up to 38 digits, which cannot hold {}; to compute with "
          "floats, "
          "set 'source: {{types: {{{}: double}}}}'",
          shown(batch[i].bytes(row)), given_[i].name);
    }
    result.failures.merge(input.failures);
    numbered.columns.push_back(std::move(input.values));
    columns.push_back(inputs[i]);
  }
  auto rows = duck::fill_natively(*scratch_, table_, columns);
  rows.add(numbered);
  rows.finish();
  try {
    scratch_->query(select(sql_), {output_}, [&](const Batch& part) { values.append_batch(part); });
    result.values = values.finish()[0];
  } catch (const Error& error) {
    if (error.status() != WEIR_DATA) throw;
    try {
      Result each = evaluate_each_row();
      result.failures.merge(each.failures);
      result.values = each.values;
    } catch (const Error& second) {
      // TRY refuses subqueries and volatile functions, so the row at fault cannot be singled out.
      throw second.status() == WEIR_CONFIG ? error : second;
    }
  }
  return result;
}

Expression::Result Expression::evaluate_each_row() {
  // TRY does not say what went wrong, and to ask takes a statement for each row.
  constexpr size_t most_explained = 50;
  BatchBuilder values({output_});
  scratch_->query(select("TRY(" + sql_ + ")"), {output_},
                  [&](const Batch& part) { values.append_batch(part); });
  Result result{values.finish()[0], {}};
  for (const auto& row : scratch_->rows(select("_weir_row", "TRY({'value': " + sql_ + "}) IS NULL"))) {
    std::string& reason = result.failures[parse_number<size_t>(row[0]).value_or(0)] =
        "the expression fails on this row";
    try {
      if (result.failures.size() <= most_explained) scratch_->execute(select(sql_, "_weir_row = " + row[0]));
    } catch (const Error& error) {
      if (error.status() != WEIR_DATA) throw;
      reason = error.what();
    }
  }
  return result;
}

}  // namespace weir
