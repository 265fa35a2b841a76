// Users' expressions: DuckDB SQL in which ${name} is a column.
#pragma once

#include "plugins/lib/columns/names.hpp"
#include "plugins/lib/scratch/duck.hpp"

namespace weir {

// The names inside ${...}.
std::vector<std::string> marked_columns(std::string_view text);

class Expression {
 public:
  // `joins` follows the FROM of the rows, which are called `_weir_rows`.
  Expression(duck::Scratch& scratch, const std::string& text, const Schema& schema, std::string joins = "",
             const std::vector<std::string>& join_inputs = {});
  // One that must give true or false.
  static Expression condition(duck::Scratch& scratch, const std::string& text, const Schema& schema);
  // How SQL refers to one of the schema's columns.
  static std::string reference(const Schema& schema, const std::string& name);

  const std::vector<std::string>& inputs() const { return input_names_; }
  Type type() const { return output_.type; }

  struct Result {
    Array values;
    std::map<size_t, std::string> failures;  // Why a row has no value.
  };
  // `batch` has the inputs, in their order.
  Result evaluate(const Batch& batch);

 private:
  std::string select(const std::string& values, const std::string& where = "true") const;
  Result evaluate_each_row();

  duck::Scratch& scratch_;
  std::string sql_;
  std::string joins_;
  std::string table_;
  std::vector<std::string> input_names_;
  Schema inputs_;
  Column output_;
};

}  // namespace weir
