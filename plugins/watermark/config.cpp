#include "plugins/watermark/config.hpp"

#include "plugins/lib/columns/rounding.hpp"

#include "plugins/lib/scratch/expression.hpp"
#include "plugins/watermark/scale.hpp"

namespace weir::watermark {
namespace {

Json with_preset(const Json& given, const Schema& columns) {
  Json options = Json::object();
  if (given.value("preset", "") == "replicate") {
    options = {{"change_table", "${SOURCE_TABLE_NAME}__ct"},
               {"column", Json::array({"header__change_seq"})},
               {"sequence", "header__change_seq"},
               {"from", "header__timestamp"},
               {"soft_delete", "${header__change_oper} = 'D'"},
               {"before_image", "${header__change_oper} = 'B'"}};
  } else if (given.value("preset", "") == "stitch") {
    options = {{"column", Json::array({"_sdc_batched_at"})},
               {"from", "_sdc_batched_at"},
               {"sequence", "_sdc_sequence"}};
    if (find_column(columns, "_sdc_deleted_at") != nullptr)
      options["soft_delete"] = "${_sdc_deleted_at} IS NOT NULL";
  }
  options.update(given);
  return options;
}

std::string change_table_name(std::string pattern, const std::string& table) {
  for (const std::string_view mark : {"${SOURCE_TABLE_NAME}", "%"}) {
    if (const size_t at = pattern.find(mark); at != std::string::npos)
      return pattern.replace(at, mark.size(), table);
  }
  return pattern;
}

Json to_json(const Column& column) {
  return {{"name", column.name},
          {"type", type_name(column.type)},
          {"key", column.key},
          {"metadata", column.metadata}};
}

Column column_from(const Json& json) {
  Column column(json.at("name"), parse_type(json.at("type").get<std::string>()), json.at("key"));
  json.at("metadata").get_to(column.metadata);
  return column;
}

// Of a change table, only the dataset's own columns are read, and the headers that the options name.
void plan_change_table(Json& options, const Dataset& dataset, const Dataset& changes) {
  Schema read;
  const auto add = [&](const std::string& name) {
    const Column column = column_for("change table " + shown(changes.name), changes.columns, name);
    if (!read.has(column.name)) read.push_back(column);
    return column.name;
  };
  Json& resolved = options["resolved"];
  for (const Column& column : dataset.columns) {
    resolved["data_columns"].push_back(to_json(column));
    resolved["names_in_change_table"].push_back(add(column.name));
  }
  for (const char* option : {"column", "sequence", "from"}) {
    if (!options.value(option, "").empty()) add(options.at(option));
  }
  for (const char* option : {"soft_delete", "before_image"}) {
    for (const auto& name : marked_columns(options.value(option, ""))) add(name);
  }
  for (const Column& column : read) resolved["change_columns"].push_back(to_json(column));
}

void resolve_columns(Json& options, const Column& column, const Schema& columns) {
  options["column"] = column.name;
  options["resolved"]["column"] = to_json(column);
  const Scale scale(column, options.value("lookback", ""));
  if (options.contains("start_at") && column.meta(WEIR_META_GUESSED) != "nothing")
    scale.parse(options.at("start_at"), "start_at");
  for (const char* option : {"sequence", "from"}) {
    if (!options.value(option, "").empty())
      options[option] = column_for(option, columns, options.value(option, "")).name;
  }
}

}  // namespace

std::vector<Option> watermark_options() {
  return {Option::text_list(
              "column",
              "A column that grows with each change, or candidates, of which the first that exists is taken"),
          Option::choice(
              "otherwise",
              "What to do with a dataset that has no such column or change table; else that is an error",
              {"reload", "compare"}),
          Option::text("lookback",
                       "How far before the position to read: a duration, or a number for a numeric column. "
                       "By default it is an hour for times, unless the source shows its open transactions"),
          Option::text("start_at", "Never read rows before this value"),
          Option::duration(
              "find_deletes",
              "How often to compare all keys, in place of the count that each run makes; 0s for every run"),
          Option::text(
              "change_table",
              "Where the changes are, if not in the table itself; ${SOURCE_TABLE_NAME} is the table's name"),
          Option::text("sequence", "The column that orders a key's changes"),
          Option::text("from", "The column that says when a change took effect"),
          Option::text("soft_delete", "An expression that is true for a row that stands for a delete"),
          Option::text("before_image", "An expression that is true for a row to skip"),
          Option("preset", "The options for tables that Qlik Replicate or Stitch loads",
                 R"({"type": "string", "enum": ["replicate", "stitch"], "suggest": [
            {"value": "replicate", "table": "%__ct", "reason": "It has a change table, as Qlik Replicate writes them."},
            {"value": "stitch", "column": "_sdc_batched_at", "reason": "Stitch loads it."}]})")};
}

void validate_options(const Json& options) {
  if (text_list(options, "column").empty() && !options.contains("preset"))
    throw config_error("'column' is missing; name the column that grows with each change");
  const std::string lookback = options.value("lookback", "0");
  if (!parse_duration(lookback) && parse_number<double>(lookback).value_or(-1) < 0) {
    throw config_error("lookback: " + shown(lookback) + " is neither a duration such as 10m nor a number");
  }
}

DetectorPlan plan_watermark(const Json& given, const Dataset& dataset, const Catalog& catalog) {
  Json options = with_preset(given, dataset.columns);
  const std::string otherwise = options.value("otherwise", "");
  options.erase("otherwise");
  const std::string change_table = change_table_name(options.value("change_table", ""), dataset.name);
  const std::optional<Dataset> changes = change_table.empty() ? dataset : catalog(change_table);
  if (!changes && otherwise.empty())
    throw config_error("there is no change table " + shown(change_table) +
                       "; set 'otherwise' for datasets without one");
  if (!changes) return {.instead = otherwise};

  const auto candidates = text_list(options, "column");
  const auto chosen = std::ranges::find_if(
      candidates, [&](const std::string& name) { return find_column(changes->columns, name) != nullptr; });
  if (chosen == candidates.end() && otherwise.empty()) {
    throw config_error("there is no watermark column " + join(candidates, " or ", shown) +
                       "; the columns are " + join(changes->columns.names()) +
                       ". Set 'otherwise: reload' or 'otherwise: compare' for datasets without one");
  }
  if (chosen == candidates.end()) return {.instead = otherwise};
  const Column column = column_for("column", changes->columns, *chosen);
  resolve_columns(options, column, changes->columns);
  DetectorPlan plan;
  if (!change_table.empty()) {
    options["change_table"] = plan.companion = changes->name;
    plan_change_table(options, dataset, *changes);
  } else {
    plan.note = "an update that does not move " + shown(column.name) +
                " past the position cannot be seen; if the source has such updates, use 'detect: compare'";
  }
  plan.options = options.dump();
  plan.fingerprint = Json::array({column.name, plan.companion, options.value("sequence", "")}).dump();
  return plan;
}

Config::Config(const Setup& setup) : Config(setup.options) {
  types = Expression::types_in(setup.settings);
  rounding = rounding_in(setup.settings);
}

Config::Config(const Json& options)
    : column(column_from(options.at("resolved").at("column"))),
      lookback(options.value("lookback", "")),
      change_table(options.value("change_table", "")),
      sequence(options.value("sequence", "")),
      from(options.value("from", "")),
      soft_delete(options.value("soft_delete", "")),
      before_image(options.value("before_image", "")),
      pairs_images(options.value("preset", "") == "replicate" &&
                   lower_case(sequence) == "header__change_seq"),
      incidental_prefix(options.value("preset", "") == "stitch" ? "_sdc_" : ""),
      names_in_change_table(text_list(options.at("resolved"), "names_in_change_table")) {
  if (options.contains("start_at")) start_at = options.at("start_at");
  if (options.contains("find_deletes")) find_deletes = duration_of(options.at("find_deletes"));
  if (change_table.empty()) return;
  std::ranges::transform(options.at("resolved").at("change_columns"), std::back_inserter(change_columns),
                         column_from);
  std::ranges::transform(options.at("resolved").at("data_columns"), std::back_inserter(data_columns),
                         column_from);
}

}  // namespace weir::watermark
