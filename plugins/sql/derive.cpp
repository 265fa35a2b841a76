// Computing a column on a feed, whose rows may be deletes, change their key, or leave values out.
#include "plugins/lib/columns/operations.hpp"
#include "plugins/sql/step.hpp"

namespace weir::sql {
namespace {

// `values` belong to `rows`; the other rows are NULL.
Array spread(const Array& values, const std::vector<size_t>& rows, size_t size, Type type) {
  if (rows.size() == size) return values.as(type);
  ColumnBuilder column(type);
  for (size_t row = 0, next = 0; row < size; ++row) {
    next < rows.size() && rows[next] == row ? column.append_from(values, next++) : column.append_null();
  }
  return column.finish();
}

class Derive : public Step {
 public:
  Derive(Binding& binding, Column column, const std::vector<std::string>& inputs, Evaluate evaluate)
      : input_(binding.schema),
        names_(inputs),
        inputs_(input_, inputs),
        evaluate_(std::move(evaluate)),
        column_(std::move(column)),
        old_name_(WEIR_COLUMN_OLD_PREFIX + column_.name),
        mark_name_(WEIR_COLUMN_UNCHANGED_PREFIX + column_.name) {
    if (column_.describes_change()) throw config_error("the name " + shown(column_.name) + " is reserved");
    column_.key = input_.has(column_.name) ? input_.named(column_.name).key : 0;
    is_key_ = column_.key > 0 || std::ranges::count(binding.manifest_key, column_.name) > 0;
    if (is_key_) bind_key(binding);
    column_.metadata[WEIR_META_ORIGIN] = origin_of(input_, inputs);
    output_ =
        input_.where([&](const Column& one) { return one.name != old_name_ && one.name != mark_name_; });
    (output_.has(column_.name) ? output_.named(column_.name) : output_.emplace_back()) = column_;
    if (has_old_key_) output_.emplace_back(old_name_, column_.type);
    if (inputs_.may_be_unchanged()) output_.emplace_back(mark_name_, Kind::boolean);
    binding.schema = output_;
  }

  Batch apply(const Batch& batch, const Output& out) override {
    auto outcome = inputs_.evaluate(batch, evaluate_, column_.type, is_key_, out, column_.name);
    Batch result{batch.rows, {}};
    for (const Column& column : output_) {
      if (column.name == column_.name) {
        result.columns.push_back(outcome.values);
      } else if (column.name == old_name_) {
        result.columns.push_back(old_keys(batch, outcome.rejected, out));
      } else if (column.name == mark_name_) {
        ColumnBuilder marks(Kind::boolean);
        for (const bool unchanged : outcome.unchanged) marks.append_boolean(unchanged);
        result.columns.push_back(marks.finish());
      } else {
        result.columns.push_back(batch[input_.index_of(column.name)]);
      }
    }
    return filter(result, [&](size_t row) { return !outcome.rejected[row]; });
  }

  void follow_key(Json& key) const override {
    if (!is_key_) return;
    // If it cannot be worked out the key is unknown, which is safe.
    BatchBuilder row(input_.select(names_));
    bool known = !names_.empty();
    for (size_t i = 0; i < names_.size(); ++i) {
      known = known && key.value(names_[i], Json()).is_string() &&
              row[i].append_parsed(key.value(names_[i], "")) == Parsed::exact;
    }
    key.erase(column_.name);
    if (!known) return;
    const Array value = evaluate_(row.finish()).values;
    if (!value.is_null(0)) key[column_.name] = value.text(0);
  }

 private:
  void bind_key(Binding& binding) {
    binding.flags &= ~WEIR_FEED_UNIQUE_KEYS;
    has_old_key_ = std::ranges::any_of(
        names_, [&](const std::string& name) { return input_.has(WEIR_COLUMN_OLD_PREFIX + name); });
    if (!input_.has(WEIR_COLUMN_OPERATION) && !has_old_key_) return;
    for (const auto& name : names_) {
      if (input_.named(name).key == 0) {
        throw config_error("the key column " + shown(column_.name) + " cannot be made from " + shown(name) +
                           ", which is not part of the key: a delete brings only its key");
      }
    }
  }

  Array old_keys(const Batch& batch, std::vector<bool>& rejected, const Output& out) const {
    std::vector<std::pair<size_t, size_t>> old_and_new;
    old_and_new.reserve(names_.size());
    for (const auto& name : names_)
      old_and_new.emplace_back(input_.find(WEIR_COLUMN_OLD_PREFIX + name).value_or(input_.index_of(name)),
                               input_.index_of(name));
    std::vector<size_t> rows;
    BatchBuilder before(input_.select(names_));
    for (size_t row = 0; row < batch.rows; ++row) {
      if (std::ranges::none_of(old_and_new, [&](const auto& at) {
            return at.first != at.second && !batch[at.first].is_null(row);
          }))
        continue;
      rows.push_back(row);
      for (size_t i = 0; i < old_and_new.size(); ++i) {
        const auto [old, now] = old_and_new[i];
        before[i].append_from(batch[batch[old].is_null(row) ? now : old], row);
      }
    }
    const auto result = evaluate_(before.finish());
    for (const auto& [index, reason] : result.failures) {
      if (!rejected[rows[index]])
        out.reject(reject_row(input_, batch, rows[index], column_.name, "its old key: " + reason));
      rejected[rows[index]] = true;
    }
    return spread(result.values, rows, batch.rows, column_.type);
  }

  Schema input_;
  std::vector<std::string> names_;
  Inputs inputs_;
  Evaluate evaluate_;
  Column column_;
  std::string old_name_;
  std::string mark_name_;
  Schema output_;
  bool is_key_ = false;
  bool has_old_key_ = false;
};

}  // namespace

Inputs::Inputs(const Schema& schema, std::vector<std::string> names)
    : schema_(schema), names_(std::move(names)), indexes_(schema.indexes_of(names_)) {
  for (const auto& name : names_) {
    if (const auto mark = schema.find(WEIR_COLUMN_UNCHANGED_PREFIX + name)) marks_.push_back(*mark);
  }
}

Inputs::Outcome Inputs::evaluate(const Batch& batch, const Evaluate& evaluate, Type type, bool for_key,
                                 const Output& out, const std::string& column) const {
  Outcome outcome{{}, std::vector<bool>(batch.rows), std::vector<bool>(batch.rows)};
  const auto reject = [&](size_t row, const std::string& reason) {
    outcome.rejected[row] = true;
    out.reject(reject_row(schema_, batch, row, column.empty() ? join(names_) : column, reason));
  };
  const Operations operations(schema_, batch);
  std::vector<size_t> rows;
  for (size_t row = 0; row < batch.rows; ++row) {
    if (!operations.has_values(row)) {
      if (for_key) rows.push_back(row);
      continue;
    }
    const auto missing = std::ranges::count_if(
        marks_, [&](size_t mark) { return !batch[mark].is_null(row) && batch[mark].boolean(row); });
    if (missing == 0) {
      rows.push_back(row);
    } else if (std::cmp_equal(missing, indexes_.size())) {
      outcome.unchanged[row] = true;
    } else {
      reject(row,
             "it is computed from " + join(names_, ", ", shown) + ", of which the change brought only some");
    }
  }
  const auto result = evaluate(take(batch.select(indexes_), rows));
  for (const auto& [index, reason] : result.failures) reject(rows[index], reason);
  outcome.values = spread(result.values, rows, batch.rows, type);
  return outcome;
}

std::unique_ptr<Step> derive(Binding& binding, Column column, const std::vector<std::string>& inputs,
                             Evaluate evaluate) {
  return std::make_unique<Derive>(binding, std::move(column), inputs, std::move(evaluate));
}

std::unique_ptr<Step> derive(Binding& binding, const std::string& name, Expression expression) {
  const auto shared = std::make_shared<Expression>(std::move(expression));
  return derive(binding, shared->output(name), shared->inputs(),
                [shared](const Batch& inputs) { return shared->evaluate(inputs); });
}

std::string origin_of(const Schema& schema, const std::vector<std::string>& names) {
  std::vector<std::string> origins;
  for (const auto& name : names) {
    const std::string origin = schema.named(name).meta(WEIR_META_ORIGIN);
    for (const auto& one :
         origin.empty() ? std::vector{name} : Json::parse(origin).get<std::vector<std::string>>()) {
      if (std::ranges::count(origins, one) == 0) origins.push_back(one);
    }
  }
  return Json(origins).dump();
}

}  // namespace weir::sql
