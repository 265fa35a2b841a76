// Users' expressions: DuckDB SQL in which ${name} is a column.
#pragma once

#include "plugins/lib/columns/conversion.hpp"
#include "plugins/lib/columns/names.hpp"
#include "plugins/lib/scratch/duck.hpp"

namespace weir {

// The names inside ${...}.
std::vector<std::string> marked_columns(std::string_view text);

class Expression {
 public:
  // Those that it sees and gives. See `plain_types` in plugin.h.
  enum class Types : uint8_t { plain, extended };
  static Types types_in(const Json& settings) {
    return settings.at("run").value("plain_types", false) ? Types::plain : Types::extended;
  }

  // `joins` follows the FROM of the rows, which are called `_weir_rows`.
  Expression(duck::Scratch& scratch, const std::string& text, const Schema& schema, Types types,
             std::string joins = "", const std::vector<std::string>& join_inputs = {});
  // One that must give true or false.
  static Expression condition(duck::Scratch& scratch, const std::string& text, const Schema& schema,
                              Types types);
  // How SQL refers to one of the schema's columns.
  static std::string reference(const Schema& schema, const std::string& name);

  const std::vector<std::string>& inputs() const { return input_names_; }
  Type type() const { return output_.type; }
  Column output(std::string name) const;

  using Result = Converted;
  // `batch` has the inputs, in their order.
  Result evaluate(const Batch& batch);

 private:
  std::string select(const std::string& values, const std::string& where = "true") const;
  // `inputs` are the columns of the scratch table, but for the rows' numbers.
  Result evaluate_as(const Batch& batch, const Schema& inputs);
  // `drops_zeros`: those at the end of a number are no places of it.
  Result evaluate_by_scale(const Batch& batch, bool drops_zeros);
  // With the scratch table's columns as they are.
  bool has_result_type();
  Result all_failing(size_t rows) const;
  Result evaluate_each_row();

  duck::Scratch& scratch_;
  std::string sql_;
  std::string joins_;
  std::string table_;
  std::vector<std::string> input_names_;
  Schema given_;
  Schema inputs_;                // The same, as SQL sees them.
  std::vector<size_t> numbers_;  // The places of those whose digits go by their values.
  Column output_;
};

}  // namespace weir
