// Makes columns and batches, from values, from text, or from other columns.
#pragma once

#include <weir/batch.hpp>

#include <span>

namespace weir {

// Large enough that work per batch does not count, small enough for many to be under way.
inline constexpr size_t batch_rows = 32'768;
inline constexpr size_t batch_bytes = size_t{4} << 20U;

enum class Parsed : uint8_t {
  exact,
  cut,  // Appended without the digits of a second that are finer than the type's.
  bad,  // Not a value of the type. NULL was appended, so that the columns stay in step.
};

namespace detail {

// Grows without zeroing what is about to be overwritten.
class Buffer {
 public:
  size_t size() const { return size_; }
  char* data() { return bytes_.get(); }
  [[gnu::noinline]] void reserve(size_t capacity) {
    if (capacity <= capacity_) return;
    auto larger = std::make_unique_for_overwrite<Storage>(capacity);
    std::copy_n(data(), size_, larger.get());
    bytes_ = std::move(larger);
    capacity_ = capacity;
  }
  char* extend(size_t count) {
    if (size_ + count > capacity_) [[unlikely]]
      reserve(std::max(size_ + count, capacity_ * 2));
    size_ += count;
    return data() + size_ - count;
  }
  template <class Value>
  void push(Value value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }
  void cut_to(size_t size) { size_ = size; }
  // Bits that were skipped are set.
  void set_bit(size_t index, bool on) {
    while (size_ <= index / 8) push(uint8_t{0xFF});
    const unsigned mask = 1U << (index % 8);
    const unsigned byte = static_cast<unsigned char>(data()[index / 8]);
    data()[index / 8] = static_cast<char>(on ? byte | mask : byte & ~mask);
  }

 private:
  using Storage = char[];  // NOLINT(modernize-avoid-c-arrays): how unique_ptr holds a run of bytes
  std::unique_ptr<Storage> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

inline bool is_uuid(std::string_view text) {
  if (text.size() != 36) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool hyphen = i == 8 || i == 13 || i == 18 || i == 23;
    if (hyphen ? text[i] != '-' : !is_digit(text[i]) && (text[i] < 'a' || text[i] > 'f')) return false;
  }
  return true;
}

}  // namespace detail

class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type) : type_(type), width_(byte_width(type)), parse_(parser_for(type.kind)) {
    for (const Member& member : type.members()) children_.emplace_back(member.type);
    start({});
  }

  Type type() const { return type_; }
  size_t size() const { return size_; }
  size_t byte_size() const {
    size_t bytes = parts_->values.size() + parts_->bytes.size();
    for (const ColumnBuilder& child : children_) bytes += child.byte_size();
    return bytes;
  }

  // Of a nested type: append a value's members or elements to these, and then call `end_nested`.
  ColumnBuilder& child(size_t member) { return children_[member]; }
  void end_nested() {
    if (type_.has_offsets()) parts_->values.push(static_cast<int32_t>(children_[0].size()));
    count_value();
  }

  void append_null() {
    if (type_.is_bytes()) {
      parts_->values.push(static_cast<int32_t>(parts_->bytes.size()));
    } else if (width_ > 0) {
      std::fill_n(parts_->values.extend(width_), width_, '\0');
    } else if (type_.has_offsets()) {
      parts_->values.push(static_cast<int32_t>(children_[0].size()));
    } else if (type_.is_nested()) {
      for (ColumnBuilder& member : children_) member.append_null();
    } else {
      parts_->values.set_bit(size_, false);
    }
    parts_->validity.set_bit(size_++, false);
    has_nulls_ = true;
  }
  void append_boolean(bool value) {
    parts_->values.set_bit(size_, value);
    count_value();
  }
  // `Value` is the type as it is stored: int32_t for a date, Int128 for a decimal, and so on.
  template <class Value>
  void append_value(Value value) {
    if (sizeof value != width_) refuse_width();
    parts_->values.push(value);
    count_value();
  }
  // Binary, or text that is known to be UTF-8.
  void append_bytes(std::string_view bytes) {
    if (parts_->bytes.size() + bytes.size() > size_t{std::numeric_limits<int32_t>::max()}) refuse_size();
    std::ranges::copy(bytes, parts_->bytes.extend(bytes.size()));
    parts_->values.push(static_cast<int32_t>(parts_->bytes.size()));
    count_value();
  }
  // Reads plugin.h's text form of the column's type.
  [[nodiscard]] Parsed append_parsed(std::string_view text) { return parse_(*this, text); }
  // The same, for text that has to be right.
  void append_text(std::string_view text) {
    if (append_parsed(text) != Parsed::exact) throw data_error(misfit(text));
  }
  // After `text` was cut: makes it the nearest time that the type holds, unless that ends the day.
  void round_as(std::string_view text) {
    if (text[text.find('.') + (type_.has_nanoseconds() ? 10 : 7)] < '5') return;
    char* const last = parts_->values.data() + parts_->values.size() - sizeof(int64_t);
    int64_t value = 0;
    std::memcpy(&value, last, sizeof value);
    ++value;
    const int64_t day = type_.has_nanoseconds() ? micros_per_day * 1000 : micros_per_day;
    if (in_microseconds(type_) != Kind::time || value < day) std::memcpy(last, &value, sizeof value);
  }
  // Takes back all rows but the first so many.
  void cut_to(size_t rows) {
    size_t inner = rows;
    if (type_.has_offsets()) {
      int32_t end = 0;
      std::memcpy(&end, parts_->values.data() + (rows * sizeof end), sizeof end);
      inner = static_cast<size_t>(end);
      parts_->values.cut_to((rows + 1) * sizeof end);
    }
    if (type_.is_bytes()) parts_->bytes.cut_to(inner);
    if (width_ > 0) parts_->values.cut_to(rows * width_);
    for (ColumnBuilder& member : children_) member.cut_to(inner);
    size_ = rows;
  }
  // Why `text` was bad.
  std::string misfit(std::string_view text) const {
    return shown(text) + (is_utf8(text) ? " does not fit the type " + type_name(type_) : " is not UTF-8");
  }
  // `from` has the same type.
  void append_from(const Array& from, size_t row) {
    if (from.is_null(row)) {
      append_null();
    } else if (width_ > 0) {
      std::ranges::copy(from.bytes(row), parts_->values.extend(width_));
      count_value();
    } else if (type_.is_bytes()) {
      append_bytes(from.bytes(row));
    } else if (type_.is_nested()) {
      append_nested_from(from, row);
    } else {
      append_boolean(from.boolean(row));
    }
  }

  // The same, for many rows.
  void append_from(const Array& from, std::span<const size_t> rows) {
    switch (has_nulls_ || from.buffers()[0] != nullptr ? 0 : width_) {
      case 4: gather<int32_t>(from, rows); break;
      case 8: gather<int64_t>(from, rows); break;
      case 16: gather<Int128>(from, rows); break;
      default:
        for (const size_t row : rows) append_from(from, row);
    }
  }

  // Hands over what was appended, and starts again.
  Array finish() {
    const Array::Buffers buffers{has_nulls_ ? parts_->validity.data() : nullptr, parts_->values.data(),
                                 parts_->bytes.data()};
    std::vector<Array> children;
    children.reserve(children_.size());
    for (ColumnBuilder& member : children_) children.push_back(member.finish());
    Array array(type_, 0, size_, buffers, parts_, std::move(children));
    start({parts_->values.size(), parts_->bytes.size()});
    return array;
  }

 private:
  struct Parts {
    detail::Buffer validity;
    detail::Buffer values;
    detail::Buffer bytes;
  };
  using Parser = Parsed (*)(ColumnBuilder&, std::string_view);

  // The next batch is likely to be as large as the last.
  void start(std::array<size_t, 2> last_sizes) {
    parts_ = std::make_shared<Parts>();
    parts_->values.reserve(last_sizes[0] + 16);
    parts_->bytes.reserve(last_sizes[1] + (last_sizes[1] / 16) + 16);
    if (type_.has_offsets()) parts_->values.push(int32_t{0});
    size_ = 0;
    has_nulls_ = false;
  }
  // Apart, so that what runs for each value is small enough to be inlined.
  [[noreturn, gnu::noinline]] void refuse_width() const {
    throw bug_error("a value does not have the width of " + type_name(type_));
  }
  [[noreturn, gnu::noinline]] static void refuse_size() {
    throw data_error("a column of one batch holds more than 2 GiB");
  }

  [[gnu::noinline]] void append_nested_from(const Array& from, size_t row) {
    for (size_t i = 0; i < children_.size(); ++i) {
      for (size_t at = from.child_row(row); at < from.child_row(row + 1); ++at)
        children_[i].append_from(from.children()[i], at);
    }
    end_nested();
  }

  bool append_json(std::string_view value) {
    if (value == "null") {
      append_null();
      return true;
    }
    if (type_.is_nested()) return append_members(value);
    const auto text = detail::json_unquoted(value);
    return text && append_parsed(*text) == Parsed::exact;
  }

  // A struct's member that is not given is NULL.
  bool append_members(std::string_view text) {
    const bool is_list = type_.kind == Kind::list;
    detail::JsonParts parts(text, is_list ? '[' : '{', is_list ? ']' : '}');
    while (!parts.done()) {
      const auto name = is_list ? "" : detail::json_unquoted(parts.next(':'));
      if (!name || !append_member(*name, parts.next(','))) return false;
    }
    for (ColumnBuilder& member : children_) {
      if (type_.kind == Kind::structure && member.size() == size_) member.append_null();
    }
    end_nested();
    return parts.is_whole();
  }

  bool append_member(const std::string& name, std::string_view value) {
    ColumnBuilder& first = children_.front();
    if (type_.kind == Kind::list) return first.append_json(value);
    if (type_.kind == Kind::map) {
      if (first.child(0).append_parsed(name) != Parsed::exact || !first.child(1).append_json(value))
        return false;
      first.end_nested();
      return true;
    }
    const auto members = type_.members();
    const auto place = static_cast<size_t>(std::ranges::find(members, name, &Member::name) - members.begin());
    return place < members.size() && children_[place].size() == size_ && children_[place].append_json(value);
  }

  template <class Value>
  void gather(const Array& from, std::span<const size_t> rows) {
    char* to = parts_->values.extend(rows.size() * sizeof(Value));
    for (const size_t row : rows) {
      const auto value = from.value<Value>(row);
      std::memcpy(to, &value, sizeof value);
      to += sizeof value;
    }
    size_ += rows.size();
  }

  void count_value() {
    if (has_nulls_) parts_->validity.set_bit(size_, true);
    ++size_;
  }

  template <class Value>
  Parsed take(const std::optional<Value>& value) {
    if (!value) {
      append_null();
      return Parsed::bad;
    }
    if constexpr (std::is_same_v<Value, bool>) {
      append_boolean(*value);
    } else if constexpr (std::is_same_v<Value, Micros> || std::is_same_v<Value, Nanos>) {
      append_value(value->value);
      if (value->cut) return Parsed::cut;
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      append_bytes(*value);
    } else {
      append_value(*value);
    }
    return Parsed::exact;
  }
  template <auto parse>
  [[gnu::flatten]] static Parsed parser(ColumnBuilder& self, std::string_view text) {
    return self.take(parse(text));
  }

  [[gnu::flatten]] static Parsed decimal_parser(ColumnBuilder& self, std::string_view text) {
    return self.take(parse_decimal(text, self.type_));
  }

  [[gnu::flatten]] static Parsed timestamp_parser(ColumnBuilder& self, std::string_view text) {
    return self.take(parse_timestamp(text, self.type_ == Kind::instant));
  }
  static Parsed nanos_parser(ColumnBuilder& self, std::string_view text) {
    const Type type = self.type_;
    return self.take(
        to_nanos(type == Kind::time_ns ? parse_time(text) : parse_timestamp(text, type == Kind::instant_ns)));
  }
  static Parsed wide_parser(ColumnBuilder& self, std::string_view text) {
    return self.take(parse_wide_decimal(text, self.type_));
  }
  static Parsed nested_parser(ColumnBuilder& self, std::string_view text) {
    const size_t rows = self.size_;
    if (self.append_members(trimmed(text))) return Parsed::exact;
    self.cut_to(rows);
    self.append_null();
    return Parsed::bad;
  }
  static std::optional<std::string_view> checked_text(std::string_view text) {
    return is_utf8(text) ? std::optional(text) : std::nullopt;
  }
  static std::optional<std::string> checked_uuid(std::string_view text) {
    std::string lower = lower_case(text);
    return detail::is_uuid(lower) ? std::optional(std::move(lower)) : std::nullopt;
  }
  static Parser parser_for(Kind kind) {
    switch (kind) {
      case Kind::boolean: return parser<parse_boolean>;
      case Kind::int8: return parser<parse_number<int8_t>>;
      case Kind::int16: return parser<parse_number<int16_t>>;
      case Kind::int32: return parser<parse_number<int32_t>>;
      case Kind::int64: return parser<parse_number<int64_t>>;
      case Kind::float32: return parser<parse_number<float>>;
      case Kind::float64: return parser<parse_number<double>>;
      case Kind::uuid: return parser<checked_uuid>;
      case Kind::binary: return parser<parse_hex>;
      case Kind::date: return parser<parse_date>;
      case Kind::time: return parser<parse_time>;
      case Kind::decimal: return decimal_parser;
      case Kind::timestamp:
      case Kind::instant: return timestamp_parser;
      case Kind::time_ns:
      case Kind::timestamp_ns:
      case Kind::instant_ns: return nanos_parser;
      case Kind::interval: return parser<parse_interval>;
      case Kind::wide_decimal: return wide_parser;
      case Kind::list:
      case Kind::structure:
      case Kind::map: return nested_parser;
      default: return parser<checked_text>;
    }
  }

  Type type_;
  size_t width_;
  Parser parse_;
  std::shared_ptr<Parts> parts_;
  std::vector<ColumnBuilder> children_;
  size_t size_ = 0;
  bool has_nulls_ = false;
};

class BatchBuilder {
 public:
  explicit BatchBuilder(const Schema& schema) {
    for (const auto& column : schema) columns_.emplace_back(column.type);
  }

  ColumnBuilder& operator[](size_t column) { return columns_[column]; }
  size_t rows() const { return columns_.empty() ? 0 : columns_.front().size(); }
  size_t byte_size() const {
    size_t total = 0;
    for (const auto& column : columns_) total += column.byte_size();
    return total;
  }
  bool full() const { return rows() >= batch_rows || byte_size() >= batch_bytes; }

  // One row of text forms; nullopt is NULL.
  void append_row(const std::vector<std::optional<std::string>>& row) {
    if (row.size() != columns_.size()) throw bug_error("a row does not have one value for each column");
    for (size_t i = 0; i < row.size(); ++i) {
      if (const auto& value = row[i]) {
        columns_[i].append_text(*value);
      } else {
        columns_[i].append_null();
      }
    }
  }
  void append_batch(const Batch& batch) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      for (size_t row = 0; row < batch.rows; ++row) columns_[i].append_from(batch[i], row);
    }
  }

  Batch finish() {
    Batch batch{rows(), {}};
    for (auto& column : columns_) {
      if (column.size() != batch.rows) throw bug_error("the columns of a batch differ in length");
      batch.columns.push_back(column.finish());
    }
    return batch;
  }

 private:
  std::vector<ColumnBuilder> columns_;
};

// The given rows, in ascending order. Nothing is copied if that is all of them.
inline Batch take(const Batch& batch, std::span<const size_t> rows) {
  if (rows.size() == batch.rows) return batch;
  Batch result{rows.size(), {}};
  for (const auto& column : batch.columns) {
    ColumnBuilder builder(column.type());
    builder.append_from(column, rows);
    result.columns.push_back(builder.finish());
  }
  return result;
}

template <class Predicate>
Batch filter(const Batch& batch, const Predicate& keep_row) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < batch.rows; ++row) {
    if (keep_row(row)) rows.push_back(row);
  }
  return take(batch, rows);
}

// One value, given by its text form, `rows` times; nullopt is NULL.
inline Array repeated(Type type, std::optional<std::string_view> text, size_t rows) {
  ColumnBuilder builder(type);
  if (text) {
    builder.append_text(*text);
  } else {
    builder.append_null();
  }
  const Array one = builder.finish();
  builder.append_from(one, std::vector<size_t>(rows));
  return builder.finish();
}

}  // namespace weir
