#include "plugins/watermark/target_rows.hpp"

#include <format>

#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/own_rows.hpp"

namespace weir::watermark {

std::optional<std::string> greatest_stored(const Context& context, const std::string& source,
                                           const Column& stored) {
  const Scale scale(stored, "");
  std::optional<Mark> greatest;
  context.scan_table(main_table, {stored}, of_source(source), [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows; ++row) {
      if (batch[0].is_null(row)) continue;
      Mark mark = scale.at(batch[0], row);
      if (scale.is_finite(mark) && mark > greatest) greatest = std::move(mark);
    }
  });
  return greatest ? std::optional(scale.text(*greatest)) : std::nullopt;
}

UnstoredRows::UnstoredRows(const Context& context, duck::Scratch& scratch, const std::string& source,
                           const Schema& schema, const Schema& compared_as_stored, const Config& config,
                           const std::optional<std::string>& lower)
    : scratch_(scratch), schema_(schema), compared_(compared_as_stored), rounding_(config.rounding) {
  const std::string& column = config.column.name;
  Schema spooled = weir::numbered(schema);
  for (Column& one : compared_) {
    const size_t place = schema.index_of(one.name);
    one.name = spooled[place].name;
    const Column& given = schema[place];
    if ((given.type.is_extended() || one.type.is_extended() || held_type(given)) &&
        can_convert(given.type, one.type))
      converted_[place] = one;
  }
  for (const auto& [place, one] : converted_) spooled.emplace_back("x" + one.name, one.type);
  const size_t index = compared_as_stored.index_of(column);
  // If the types differ, their orders may too.
  const bool narrows = lower && compared_[index].type == schema.named(column).type;
  const Scale scale(schema.named(column), "");
  const Mark least = narrows ? scale.parse(*lower, "the position") : Mark();
  auto stored = duck::fill(*scratch_, "stored", compared_);
  context.scan_table(main_table, compared_as_stored, of_source(source), [&](const Batch& batch) {
    const Array& values = batch[index];
    const auto can_match = [&](size_t row) { return values.is_null(row) || scale.at(values, row) >= least; };
    stored.add(narrows ? filter(batch, can_match) : batch);
  });
  stored.finish();
  spooled.emplace_back("n", Kind::int64);
  rows_.emplace(duck::fill(*scratch_, "arrived", spooled));
}

void UnstoredRows::add(const Batch& batch) {
  Batch numbered = batch;
  // Finer digits were cut before they could make a bad row.
  const Leeway leeway{rounding_ == WEIR_ROUND_NEVER ? WEIR_ROUND_DOWN : rounding_};
  for (const auto& [place, stored] : converted_) {
    Column given = schema_[place];
    given.key = 0;
    numbered.columns.push_back(converted(batch[place], given, stored, leeway).values);
  }
  numbered.columns.push_back(counting_from(rows_->rows(), batch.rows));
  rows_->add(numbered);
}

void UnstoredRows::finish(const BatchVisitor& visit) {
  rows_->finish();
  const std::string same = join(compared_, " AND ", [&](const Column& column) {
    return std::format("TRY_CAST(a.{0}{1} AS {2}) IS NOT DISTINCT FROM s.{1}",
                       rows_->columns().has("x" + column.name) ? "x" : "", column.name,
                       duck::arrow_type(column.type));
  });
  const std::string unstored =
      std::format(R"(
      SELECT {0} FROM (SELECT *, row_number() OVER (PARTITION BY {1} ORDER BY n) AS nth FROM arrived) AS a
      LEFT JOIN (SELECT {1}, count(*) AS held FROM stored GROUP BY ALL) AS s ON {2}
      WHERE nth > coalesce(held, 0) ORDER BY n)",
                  duck::name_list(weir::numbered(schema_), "a."), duck::name_list(compared_), same);
  scratch_->query(unstored, schema_, visit);
}

}  // namespace weir::watermark
