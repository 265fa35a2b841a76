#include "plugins/lib/scratch/conform.hpp"

#include <weir/builder.hpp>

#include <format>

#include "plugins/lib/columns/conversion.hpp"

namespace weir {

Conformer::Conformer(duck::Scratch& scratch, const Schema& from, Schema to)
    : scratch_(scratch), to_(std::move(to)) {
  for (const Column& column : to_) {
    const auto source = sources_.emplace_back(from.find(column.name));
    if (!source || has_same_layout(from[*source].type, column.type)) continue;
    const Column& given = from[*source];
    const bool is_fitted =
        given.metadata.contains(WEIR_META_FITTED) || column.metadata.contains(WEIR_META_FITTED);
    if (given.type.is_extended() || column.type.is_extended() || is_fitted) {
      converted_.emplace(sources_.size() - 1, given);
      continue;
    }
    cast_indexes_.push_back(*source);
    cast_from_.push_back(from[*source]);
    cast_to_.push_back(column);
  }
  cast_from_ = weir::numbered(cast_from_);
}

Batch Conformer::cast(const Batch& batch) {
  if (cast_indexes_.empty()) return {};
  auto rows = duck::fill(*scratch_, "casting", cast_from_);
  rows.add(batch.select(cast_indexes_));
  rows.finish();
  const std::string casts = join(weir::numbered(cast_to_), ", ", [](const Column& column) {
    return std::format("CAST({} AS {})", column.name, duck::arrow_type(column.type));
  });
  BatchBuilder result(cast_to_);
  scratch_->query("SELECT " + casts + " FROM casting", cast_to_,
                  [&](const Batch& part) { result.append_batch(part); });
  return result.finish();
}

Batch Conformer::operator()(const Batch& batch, std::set<size_t>* misfits) {
  const Batch casts = cast(batch);
  Batch result{batch.rows, {}};
  for (size_t i = 0, next_cast = 0; i < to_.size(); ++i) {
    const auto source = sources_[i];
    if (!source) {
      result.columns.push_back(repeated(to_[i].type, std::nullopt, batch.rows));
    } else if (const auto given = converted_.find(i); given != converted_.end() && misfits == nullptr) {
      result.columns.push_back(converted_whole(batch[*source], given->second, {to_[i].name, to_[i].type}));
    } else if (given != converted_.end()) {
      const auto [values, failures] = converted(batch[*source], given->second, {to_[i].name, to_[i].type});
      for (const auto& failure : failures) misfits->insert(failure.first);
      result.columns.push_back(values);
    } else if (next_cast < cast_indexes_.size() && cast_indexes_[next_cast] == *source) {
      result.columns.push_back(casts[next_cast++]);
    } else {
      result.columns.push_back(batch[*source].as(to_[i].type));
    }
    if (is_number_text(to_[i])) result.columns.back() = without_last_zeros(result.columns.back());
  }
  return result;
}

}  // namespace weir
