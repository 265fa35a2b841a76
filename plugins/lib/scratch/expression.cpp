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

}  // namespace

std::vector<std::string> marked_columns(std::string_view text) {
  std::vector<std::string> names;
  substituted(text, [&](std::string_view name) { return names.emplace_back(name); });
  return names;
}

std::string Expression::reference(const Schema& schema, const std::string& name) {
  return duck::name(alias_of(schema, name));
}

Expression::Expression(duck::Scratch& scratch, const std::string& text, const Schema& schema,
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
    inputs_ = all;
    for (const Column& column : schema) {
      all.emplace_back(alias_of(schema, column.name), column.type);
      if (!names.contains(lower_case(all.back().name)) &&
          std::ranges::find(join_inputs, column.name) == join_inputs.end())
        continue;
      input_names_.push_back(column.name);
      inputs_.push_back(all.back());
    }
    // With every column, so that DuckDB can suggest one. In a WHERE it refuses aggregates and UNNEST.
    scratch_->create(table_, all);
    output_ = scratch_->describe("(" + select(sql_, sql_ + " IS NULL") + ")").front();
  } catch (const Error& error) {
    throw Error(error.status() == WEIR_DATA ? WEIR_CONFIG : error.status(),
                "the expression " + shown(text) + " is wrong: " + error.what());
  }
  if (output_.meta(WEIR_META_NATIVE).ends_with("_NS")) output_.type = Kind::text;
  sql_ = duck::exported(sql_, output_.meta(WEIR_META_NATIVE), output_.type);
}

Expression Expression::condition(duck::Scratch& scratch, const std::string& text, const Schema& schema) {
  Expression expression(scratch, text, schema);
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
  BatchBuilder values({output_});
  if (batch.rows == 0) return {values.finish()[0], {}};
  Batch numbered = batch;
  numbered.columns.insert(numbered.columns.begin(), counting_from(0, batch.rows));
  auto rows = duck::fill(*scratch_, table_, inputs_);
  rows.add(numbered);
  rows.finish();
  try {
    scratch_->query(select(sql_), {output_}, [&](const Batch& part) { values.append_batch(part); });
  } catch (const Error& error) {
    if (error.status() != WEIR_DATA) throw;
    try {
      return evaluate_each_row();
    } catch (const Error& second) {
      // TRY refuses subqueries and volatile functions, so the row at fault cannot be singled out.
      throw second.status() == WEIR_CONFIG ? error : second;
    }
  }
  return {values.finish()[0], {}};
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
