#include "plugins/lib/capture/change_feed.hpp"

namespace weir::capture {
namespace {

using State = Cell::State;

// Hex digits that sort as the changes do.
std::array<char, 28> sequence_of(const Moment& moment) {
  std::array<char, 28> digits{};
  uint64_t rest = moment.number;
  for (size_t place = digits.size(); place-- > 0; rest >>= 4U) {
    if (place == 15) rest = moment.commit;
    digits[place] = "0123456789ABCDEF"[rest & 0xFU];
  }
  return digits;
}

}  // namespace

void ChangeFeed::set_columns(Schema columns, bool is_keyless) {
  columns_ = std::move(columns);
  key_ = columns_.indexes_of(columns_.key().names());
  is_keyless_ = is_keyless;
  marked_.clear();
  announce();
}

void ChangeFeed::announce() {
  flush();
  Schema schema = columns_;
  schema.insert(schema.end(), {{WEIR_COLUMN_OPERATION, Kind::text},
                               {WEIR_COLUMN_SEQUENCE, Kind::text},
                               {WEIR_COLUMN_TIME, Kind::instant}});
  for (const size_t part : has_old_key_ ? key_ : std::vector<size_t>())
    schema.emplace_back(WEIR_COLUMN_OLD_PREFIX + columns_[part].name, columns_[part].type);
  for (const size_t column : marked_)
    schema.emplace_back(WEIR_COLUMN_UNCHANGED_PREFIX + columns_[column].name, Kind::boolean);
  out_.schema(schema, WEIR_FEED_ORDERED);
  writer_.emplace(std::move(schema), context_, out_);
}

void ChangeFeed::add(char operation, std::span<const Cell> before, std::span<const Cell> after,
                     const Moment& moment) {
  const auto row = operation == 'D' ? before : after;
  bool is_partial = false;
  bool needs_more_columns = false;
  cells_.assign(row.begin(), row.end());
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (cells_[i].state != State::unchanged) continue;
    // A value that did not change may be left out, unless the old row has it.
    if (!before.empty() && before[i].state == State::given) {
      cells_[i] = before[i];
      continue;
    }
    is_partial = true;
    if (marked_.insert(i).second) needs_more_columns = true;
  }
  const bool moves = operation == 'U' && !before.empty() && std::ranges::any_of(key_, [&](size_t part) {
                       return before[part].text != cells_[part].text;
                     });
  moved_in_part_ = moves && is_partial;
  if (moves && !std::exchange(has_old_key_, true)) needs_more_columns = true;
  if (needs_more_columns) announce();

  if (is_keyless_ && operation == 'U') {
    write('D', before, {}, moment);
    operation = 'I';
  }
  write(operation, cells_, moves ? before : std::span<const Cell>(), moment);
}

void ChangeFeed::append(size_t place, size_t column, const Cell& cell) {
  if (cell.state == State::given) {
    decoder_.append(*writer_, place, column, cell.text);
  } else {
    (*writer_)[place].append_null();
  }
}

void ChangeFeed::write(char operation, std::span<const Cell> row, std::span<const Cell> old_key,
                       const Moment& moment) {
  RowWriter& writer = *writer_;
  for (size_t column = 0; column < row.size(); ++column) append(column, column, row[column]);
  size_t place = columns_.size();
  const auto sequence = sequence_of(moment);
  writer[place++].append_bytes({&operation, 1});
  writer[place++].append_bytes({sequence.data(), sequence.size()});
  writer[place++].append_value(moment.time);
  if (has_old_key_) {
    for (const size_t part : key_) append(place++, part, old_key.empty() ? Cell() : old_key[part]);
  }
  for (const size_t i : marked_) writer[place++].append_boolean(row[i].state == State::unchanged);
}

void ChangeFeed::flush() {
  if (!writer_ || (*writer_)[0].size() == 0) return;
  decoder_.complete(*writer_);
  writer_->flush();
}

}  // namespace weir::capture
