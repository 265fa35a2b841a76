// The steps `filter` and `check`.
#include <format>

#include "plugins/lib/columns/operations.hpp"
#include "plugins/sql/step.hpp"

namespace weir::sql {
namespace {

class Conditional : public Step {
 protected:
  Conditional(const Binding& binding, const std::string& text)
      : schema(binding.schema),
        expression(Expression::condition(binding.scratch, text, schema, binding.types)),
        inputs_(schema, expression.inputs()) {}

  Inputs::Outcome test(const Batch& batch, const Output& out) {
    return inputs_.evaluate(
        batch, [&](const Batch& values) { return expression.evaluate(values); }, Kind::boolean, false, out);
  }

  Schema schema;
  Expression expression;

 private:
  Inputs inputs_;
};

class Filter : public Conditional {
 public:
  Filter(Binding& binding, const std::string& text)
      : Conditional(binding, text), deletes_(binding.merges_changes || schema.has(WEIR_COLUMN_OPERATION)) {
    if (deletes_) binding.schema = with_operation(schema);
  }

  Batch apply(const Batch& batch, const Output& out) override {
    const auto outcome = test(batch, out);
    Operations operations(schema, batch);
    std::vector<size_t> rows;
    for (size_t row = 0; row < batch.rows; ++row) {
      const bool passes = !operations.has_values(row) || outcome.unchanged[row] ||
                          (!outcome.values.is_null(row) && outcome.values.boolean(row));
      // The table may hold an earlier state of the row, which did pass.
      const bool leaves = !passes && deletes_ && operations[row] != 'I';
      if (leaves) operations[row] = 'D';
      if ((passes || leaves) && !outcome.rejected[row]) rows.push_back(row);
    }
    return take(deletes_ ? operations.written_to(schema, batch) : batch, rows);
  }

 private:
  bool deletes_;
};

class Check : public Conditional {
 public:
  Check(const Binding& binding, const std::string& text, std::string action, std::string reason)
      : Conditional(binding, text),
        context_(binding.context),
        reason_(std::move(reason)),
        action_(std::move(action)) {}

  Batch apply(const Batch& batch, const Output& out) override {
    auto outcome = test(batch, out);
    for (size_t row = 0; row < batch.rows; ++row) {
      // As in SQL, only false fails.
      if (outcome.values.is_null(row) || outcome.values.boolean(row)) continue;
      if (action_ == "warn" && ++warned_ > 1) continue;
      Rejection rejection = reject_row(schema, batch, row, join(expression.inputs()), reason_);
      if (action_ == "fail") throw data_error(rejection.place + ": " + reason_);
      if (action_ == "warn") {
        first_place_ = rejection.place;
        continue;
      }
      rejection.by_rule = true;
      out.reject(std::move(rejection));
      outcome.rejected[row] = true;
    }
    return filter(batch, [&](size_t row) { return !outcome.rejected[row]; });
  }

  void report() override {
    if (warned_ > 0)
      context_.warn(
          std::format("{}: {} (rows that do: {})", first_place_, reason_, std::exchange(warned_, 0)));
  }

 private:
  Context context_;
  std::string reason_;
  std::string action_;
  int64_t warned_ = 0;
  std::string first_place_;
};

}  // namespace

std::unique_ptr<Step> filter_step(Binding& binding, const std::string& condition) {
  return std::make_unique<Filter>(binding, condition);
}

std::unique_ptr<Step> check_step(Binding& binding, const std::string& condition, const std::string& action,
                                 const std::string& reason) {
  return std::make_unique<Check>(binding, condition, action, reason);
}

}  // namespace weir::sql
