#include "plugins/lib/binlog/row_images.hpp"

namespace weir::mysql {

char operation_of(EventType type) {
  switch (type) {
    case EventType::insert:
    case EventType::insert_v1:
    case EventType::compressed_insert_v1: return 'I';
    case EventType::update:
    case EventType::update_v1:
    case EventType::partial_update:
    case EventType::compressed_update_v1: return 'U';
    case EventType::erase:
    case EventType::delete_v1:
    case EventType::compressed_delete_v1: return 'D';
    default: return 0;
  }
}

RowImages::RowImages(const LogEvent& event, const TableMap& table)
    : table_(table),
      operation_(operation_of(event.type)),
      may_have_differences_(event.type == EventType::partial_update) {
  constexpr unsigned no_foreign_key_checks = 2;
  Wire wire(event.body);
  wire.bytes(6);
  skips_foreign_keys_ = (wire.little(2) & no_foreign_key_checks) != 0;
  const bool is_compressed = event.type >= EventType::compressed_insert_v1;
  // The length counts its own two bytes.
  if (event.type >= EventType::insert && !is_compressed) wire.bytes(wire.little(2) - 2);
  const size_t width = table.columns.size();
  if (wire.packed() != width) Wire::malformed();
  present_[0] = wire.bytes((width + 7) / 8);
  present_[1] = operation_ == 'U' ? wire.bytes((width + 7) / 8) : present_[0];
  for (size_t column = 0; column < width; ++column) {
    for (const size_t side : {0U, 1U}) present_counts_[side] += has_bit(present_[side], column) ? 1U : 0U;
  }
  if (is_compressed) plain_ = inflated(wire.rest());
  rows_ = Wire(is_compressed ? plain_ : wire.rest());
}

bool RowImages::next() {
  if (rows_.at_end()) return false;
  if (present_counts_[0] == 0) Wire::malformed();
  if (operation_ != 'I') take_image(0, before_);
  if (may_have_differences_) take_differences();
  if (operation_ != 'D') take_image(1, after_);
  return true;
}

void RowImages::take_differences() {
  const auto& columns = table_.columns;
  differences_.assign(columns.size(), false);
  if ((rows_.packed() & 1U) == 0) return;
  const auto count = static_cast<size_t>(std::ranges::count(columns, WireType::json, &LoggedColumn::type));
  const std::string_view bits = rows_.bytes((count + 7) / 8);
  for (size_t column = 0, bit = 0; column < columns.size(); ++column) {
    if (columns[column].type == WireType::json) differences_[column] = has_bit(bits, bit++);
  }
}

void RowImages::take_image(size_t side, std::vector<Cell>& cells) {
  const std::string_view nulls = rows_.bytes((present_counts_[side] + 7) / 8);
  cells.resize(table_.columns.size());
  for (size_t place = 0, bit = 0; place < cells.size(); ++place) {
    const LoggedColumn& column = table_.columns[place];
    if (!has_bit(present_[side], place)) {
      cells[place] = {Cell::State::unchanged};
    } else if (has_bit(nulls, bit++)) {
      cells[place] = {};
    } else {
      cells[place] = {
          Cell::State::given,
          rows_.bytes(column.length_bytes > 0 ? rows_.little(column.length_bytes) : column.width)};
    }
  }
}

}  // namespace weir::mysql
