#include "plugins/types/converting.hpp"

#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/placed_rejection.hpp"

namespace weir::types {

void Converter::set(const Column& output, const Conversion& conversion) {
  const size_t place = input_.index_of(output.name);
  output_[place] = output;
  const auto old_key = input_.find(WEIR_COLUMN_OLD_PREFIX + output.name);
  if (old_key) output_[*old_key].type = output.type;
  for (const size_t i : {place, old_key.value_or(place)}) {
    conversions_.erase(i);
    if (conversion) conversions_[i] = conversion;
  }
}

void Converter::pass(const Batch& batch, const Output& out) const {
  Batch result = batch;
  std::set<size_t> bad;
  for (const auto& [place, conversion] : conversions_) {
    auto [values, failures] = conversion(batch[place]);
    result.columns[place] = std::move(values);
    if (failures.empty()) continue;
    const Operations operations(input_, batch);
    for (const auto& [row, reason] : failures) {
      if ((input_[place].key > 0 || operations.has_values(row)) && bad.insert(row).second)
        out.reject(placed_rejection(input_, batch, row, input_[place].name, reason));
    }
  }
  out.rows(bad.empty() ? result : filter(result, [&](size_t row) { return !bad.contains(row); }));
}

}  // namespace weir::types
