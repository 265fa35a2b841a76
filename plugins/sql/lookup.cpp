// The step `lookup`: columns from the matching row of one of the target's tables.
#include <format>

#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/columns/widening.hpp"
#include "plugins/sql/step.hpp"

namespace weir::sql {
namespace {

bool are_numbers_as_text(const Column& a, const Column& b) {
  const auto is_number = [](const Column& one) { return is_exact_number(held_type(one).value_or(one.type)); };
  return is_number(a) && is_number(b) && (a.type.is_text() || b.type.is_text());
}

std::string without_last_zeros(const std::string& number) {
  return "regexp_replace(" + number + R"(::VARCHAR, '(\.\d*[1-9])0+$|\.0+$', '\1'))";
}

class Lookup {
 public:
  Lookup(const Binding& binding, const Json& options) : name_(options.at("table")) {
    static std::atomic<int> made = 0;
    table_ = "_weir_lookup_" + std::to_string(++made);
    const auto stored = binding.context.describe_table(name_, {});
    if (!stored)
      throw config_error("the target has no table " + shown(name_) +
                         "; load it in this pipeline, or before it");
    const std::string place = "table " + shown(name_);
    for (const auto& [own, theirs] : options.at("on").items()) {
      own_.push_back(column_for("on", binding.schema, own));
      matched_.push_back(use(column_for(place, *stored, theirs.get<std::string>())));
    }
    if (own_.empty()) throw config_error("'on' names no column");
    for (const auto& [name, theirs] : options.at("add").items())
      added_.emplace_back(name, use(column_for(place, *stored, theirs.get<std::string>())));
    // Each is found by a join of its own, and the second would be on the first's new value.
    if (std::ranges::count_if(added_, [&](const auto& one) { return own_.has(one.first); }) > 1)
      throw config_error("'add' can replace only one of the columns in 'on'; give the others new names");
    load(binding, stored->has(deleted_at_column));
  }

  void add_steps(Binding& binding, bool rejects_missing, Steps& steps) const {
    if (rejects_missing) {
      const std::string found =
          std::format("EXISTS (SELECT 1 FROM {} WHERE {})", table_, condition(binding.schema));
      steps.push_back(check_step(binding, found, "reject", "it has no match in " + shown(name_)));
    }
    // A column that is matched on is replaced last.
    auto added = added_;
    std::ranges::stable_partition(added, [&](const auto& one) { return !own_.has(one.first); });
    for (const auto& [name, theirs] : added) {
      const auto expression = std::make_shared<Expression>(
          binding.scratch, theirs.name, binding.schema, binding.types,
          std::format("LEFT JOIN {} ON {}", table_, condition(binding.schema)), own_.names());
      Column column = theirs.type.is_text() ? theirs : expression->output(name);
      column.name = name;
      steps.push_back(derive(binding, column, expression->inputs(),
                             [expression](const Batch& inputs) { return expression->evaluate(inputs); }));
    }
  }

 private:
  // Gives the column under its name in the scratch table.
  Column use(const Column& column) {
    if (!used_.has(column.name)) used_.push_back(column);
    Column found("_weir_found_" + std::to_string(used_.index_of(column.name)), column.type);
    if (held_type(column) == any_decimal) found.metadata[WEIR_META_HOLDS] = column.meta(WEIR_META_HOLDS);
    return found;
  }

  std::string condition(const Schema& schema) const {
    std::vector<std::string> parts;
    for (size_t i = 0; i < own_.size(); ++i) {
      const std::string own = Expression::reference(schema, own_[i].name);
      if (are_numbers_as_text(own_[i], matched_[i])) {
        parts.push_back(without_last_zeros(own) + " = " + without_last_zeros(matched_[i].name));
        continue;
      }
      const auto common = common_type(
          held_type(own_[i]).value_or(own_[i].type).is_extended() && matched_[i].type.is_extended()
              ? matched_[i].type
              : own_[i].type,
          matched_[i].type);
      if (!common)
        throw config_error(std::format("on: {} is {}, which cannot match {}", shown(own_[i].name),
                                       type_name(own_[i].type), type_name(matched_[i].type)));
      parts.push_back(std::format("CAST({1} AS {0}) = CAST({2} AS {0})", duck::native_arrow_type(*common),
                                  own, matched_[i].name));
    }
    return join(parts, " AND ");
  }

  void load(const Binding& binding, bool marks_deletes) {
    const std::string deleted_at = marks_deletes ? use({deleted_at_column, Kind::instant}).name : "";
    Schema columns;
    for (const Column& column : Schema(used_)) columns.push_back(use(column));
    auto rows = duck::fill_natively(*binding.scratch, table_, columns);
    binding.context.scan_table(name_, used_, std::nullopt, [&](const Batch& batch) { rows.add(batch); });
    rows.finish();
    if (marks_deletes)
      binding.scratch->execute(std::format("DELETE FROM {} WHERE {} IS NOT NULL", table_, deleted_at));
    // Two matches would double the row.
    const std::string key = duck::name_list(matched_);
    const auto repeated_keys = binding.scratch->rows(std::format(
        "SELECT {0} FROM {1} WHERE {2} GROUP BY {0} HAVING count(*) > 1 LIMIT 1", key, table_,
        join(matched_, " AND ", [](const Column& column) { return column.name + " IS NOT NULL"; })));
    if (!repeated_keys.empty())
      throw data_error(shown(name_) + " has several rows for " + join(repeated_keys.front(), ", ", shown) +
                       "; match on columns that tell them apart");
  }

  std::string name_;
  std::string table_;
  Schema used_;
  Schema own_;
  Schema matched_;
  std::vector<std::pair<std::string, Column>> added_;
};

}  // namespace

void add_lookup_steps(Binding& binding, const Json& lookup, Steps& steps) {
  Lookup(binding, lookup).add_steps(binding, lookup.at("missing") == "reject", steps);
}

}  // namespace weir::sql
