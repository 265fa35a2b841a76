#include "plugins/lib/binlog/row_feed.hpp"

#include "plugins/lib/binlog/binary_json.hpp"

namespace weir::mysql {

RowFeed::RowFeed(const Context& context, const Output& out, ZeroDates& zero_dates)
    : context_(context),
      zero_dates_(zero_dates),
      feed_(context, out,
            {[this](RowWriter& writer, size_t place, size_t column, std::string_view bytes) {
               sources_[column].values.append(writer, place, bytes, zero_dates_);
             },
             [](RowWriter& /*writer*/) {}}) {}

void RowFeed::set_columns(Schema columns, std::vector<Source> sources, bool is_keyless) {
  columns_ = columns;
  sources_ = std::move(sources);
  is_keyless_ = is_keyless;
  json_columns_.clear();
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (columns[i].type == Kind::json) json_columns_.push_back(i);
  }
  feed_.set_columns(std::move(columns), is_keyless);
}

bool RowFeed::can_take(const RowImages& rows) const {
  return std::ranges::all_of(sources_, [&](const Source& one) { return rows.has_column(one.place); });
}

void RowFeed::pick(std::span<const Cell> image, std::vector<Cell>& cells) const {
  cells.assign(image.empty() ? 0 : columns_.size(), {});
  for (size_t i = 0; i < sources_.size() && !image.empty(); ++i) cells[i] = image[sources_[i].place];
}

void RowFeed::spell_json(char operation, const RowImages& rows) {
  texts_.clear();
  for (const size_t i : json_columns_) {
    if (!after_.empty() && after_[i].state == Cell::State::given) {
      after_[i].text = texts_.emplace_back(rows.is_json_difference(sources_[i].place)
                                               ? json_text(before_[i].text, after_[i].text)
                                               : json_text(after_[i].text));
    }
    const bool is_used = operation == 'D' || is_keyless_ || columns_[i].key > 0;
    if (is_used && !before_.empty() && before_[i].state == Cell::State::given)
      before_[i].text = texts_.emplace_back(json_text(before_[i].text));
  }
}

void RowFeed::add(char operation, const RowImages& rows, const capture::Moment& moment) {
  pick(rows.before(), before_);
  pick(rows.after(), after_);
  if (!json_columns_.empty()) spell_json(operation, rows);
  feed_.add(operation, before_, after_, moment);
}

std::string RowFeed::first_key(std::span<const Cell> image) const {
  const size_t column = feed_.key().at(0);
  RowWriter writer({columns_[column]}, context_, Output([](const Event& /*event*/) {}));
  ZeroDates uncounted(true);
  sources_.at(column).values.append(writer, 0, image[sources_[column].place].text, uncounted);
  const Array value = writer[0].finish();
  return value.is_null(0) ? "" : value.text(0);
}

}  // namespace weir::mysql
