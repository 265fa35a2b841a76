// One thing that the `sql` transform does to a feed.
#pragma once

#include <weir/rejection.hpp>

#include "plugins/lib/scratch/expression.hpp"

namespace weir::sql {

// What a step is made from, for one schema. It leaves in `schema` and `flags` those of its output.
struct Binding {
  Context context;
  duck::Scratch& scratch;
  Schema schema;
  uint32_t flags;
  std::vector<std::string> manifest_key;
  bool merges_changes;  // A row that is not passed on stays in the table as it was.
  Expression::Types types;
  int32_t rounding;  // See WeirRounding.
};

class Step {
 public:
  virtual ~Step() = default;

  virtual Batch apply(const Batch& batch, const Output& out) = 0;
  // For the key of a row that was rejected earlier.
  virtual void follow_key(Json& /*key*/) const {}
  // At a checkpoint.
  virtual void report() {}
};

using Steps = std::vector<std::unique_ptr<Step>>;

// Takes the input columns of the rows that need a value.
using Evaluate = std::function<Expression::Result(const Batch& inputs)>;

// Which rows of a batch an expression can and must be evaluated for.
class Inputs {
 public:
  Inputs(const Schema& schema, std::vector<std::string> names);

  // Whether a row can leave them all unchanged.
  bool may_be_unchanged() const { return !indexes_.empty() && marks_.size() == indexes_.size(); }

  struct Outcome {
    Array values;  // NULL for the rows that were not evaluated.
    std::vector<bool> unchanged;
    std::vector<bool> rejected;
  };
  // Deletes are left out, unless `for_key`. `column` is what a rejection names, if not the inputs.
  Outcome evaluate(const Batch& batch, const Evaluate& evaluate, Type type, bool for_key, const Output& out,
                   const std::string& column = "") const;

 private:
  Schema schema_;
  std::vector<std::string> names_;
  std::vector<size_t> indexes_;
  std::vector<size_t> marks_;
};

// Adds a column, or replaces the one of that name.
std::unique_ptr<Step> derive(Binding& binding, Column column, const std::vector<std::string>& inputs,
                             Evaluate evaluate);
std::unique_ptr<Step> derive(Binding& binding, const std::string& name, Expression expression);

std::unique_ptr<Step> filter_step(Binding& binding, const std::string& condition);
std::unique_ptr<Step> check_step(Binding& binding, const std::string& condition, const std::string& action,
                                 const std::string& reason);
std::unique_ptr<Step> rename_step(Binding& binding, const Json& names);
std::unique_ptr<Step> drop_step(Binding& binding, const std::vector<std::string>& names);
std::unique_ptr<Step> cast_step(Binding& binding, const std::string& name, Type type);
void add_lookup_steps(Binding& binding, const Json& lookup, Steps& steps);

// The source columns that these come from, for WEIR_META_ORIGIN.
std::string origin_of(const Schema& schema, const std::vector<std::string>& names);

}  // namespace weir::sql
