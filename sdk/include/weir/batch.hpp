// Read-only columns and batches. Copies share their buffers.
#pragma once

#include <weir/extended_values.hpp>
#include <weir/schema.hpp>

namespace weir {

class Array {
 public:
  // Validity, then values or offsets, then the bytes of text and binary.
  using Buffers = std::array<const void*, 3>;

  Array() = default;
  Array(Type type, size_t offset, size_t size, Buffers buffers, std::shared_ptr<const void> owner,
        std::vector<Array> children = {})
      : type_(type),
        offset_(offset),
        size_(size),
        buffers_(buffers),
        owner_(std::move(owner)),
        children_(std::move(children)) {}

  Type type() const { return type_; }
  size_t size() const { return size_; }
  size_t offset() const { return offset_; }
  const Buffers& buffers() const { return buffers_; }

  // Of a nested type, one for each of its members.
  const std::vector<Array>& children() const { return children_; }
  // Where a row starts in them. It ends where the next one starts, or would.
  size_t child_row(size_t row) const {
    return type_.kind == Kind::structure ? offset_ + row : static_cast<size_t>(value<int32_t>(row));
  }
  Array with_children(Type type, std::vector<Array> children) const {
    return {type, offset_, size_, buffers_, owner_, std::move(children)};
  }

  bool is_null(size_t row) const { return buffers_[0] != nullptr && !bit(0, row); }
  size_t null_count() const {
    size_t count = 0;
    if (buffers_[0] == nullptr) return count;
    for (size_t row = 0; row < size_; ++row) count += bit(0, row) ? 0U : 1U;
    return count;
  }

  bool boolean(size_t row) const { return bit(1, row); }
  // `Value` is the type as it is stored: int32_t for a date, Int128 for a decimal, and so on.
  template <class Value>
  Value value(size_t row) const {
    Value result;
    std::memcpy(&result, static_cast<const char*>(buffers_[1]) + ((offset_ + row) * sizeof result),
                sizeof result);
    return result;
  }
  // The bytes of a value of any type that is neither boolean nor nested.
  std::string_view bytes(size_t row) const {
    if (const size_t width = byte_width(type_)) {
      return {static_cast<const char*>(buffers_[1]) + ((offset_ + row) * width), width};
    }
    const auto start = value<int32_t>(row);
    return {static_cast<const char*>(buffers_[2]) + start,
            static_cast<size_t>(value<int32_t>(row + 1) - start)};
  }
  // The stored integer of an integer, decimal, date, time or timestamp.
  Int128 integer(size_t row) const {
    switch (byte_width(type_)) {
      case 1: return value<int8_t>(row);
      case 2: return value<int16_t>(row);
      case 4: return value<int32_t>(row);
      case 8: return value<int64_t>(row);
      default: return value<Int128>(row);
    }
  }
  // plugin.h's text form of a value that is not NULL.
  std::string text(size_t row) const {
    switch (type_.kind) {
      case Kind::boolean: return boolean(row) ? "true" : "false";
      case Kind::float32: return format_float(value<float>(row));
      case Kind::float64: return format_float(value<double>(row));
      case Kind::binary: return to_hex(bytes(row));
      case Kind::date: return format_date(value<int32_t>(row));
      case Kind::time: return format_time(value<int64_t>(row));
      case Kind::timestamp: return format_timestamp(value<int64_t>(row), false);
      case Kind::instant: return format_timestamp(value<int64_t>(row), true);
      case Kind::time_ns:
      case Kind::timestamp_ns:
      case Kind::instant_ns: return format_nanos(value<int64_t>(row), type_);
      case Kind::interval: return format_interval(value<Interval>(row));
      case Kind::wide_decimal: return format_wide_decimal(value<Int256>(row), type_.scale);
      case Kind::list:
      case Kind::structure:
      case Kind::map: return json(row);
      default: return type_.is_text() ? std::string(bytes(row)) : format_decimal(integer(row), type_.scale);
    }
  }

  // As a value inside JSON.
  std::string json(size_t row) const {
    std::string result;
    add_json(row, result);
    return result;
  }

  // The same values, as a type with the same layout.
  Array as(Type type) const {
    std::vector<Array> children;
    children.reserve(children_.size());
    for (const Array& child : children_) children.push_back(child.as(type.members()[children.size()].type));
    return with_children(type, std::move(children));
  }
  Array slice(size_t first, size_t count) const {
    return {type_, offset_ + first, count, buffers_, owner_, children_};
  }
  size_t byte_size() const { return bytes_in(0, size_); }

 private:
  size_t bytes_in(size_t first, size_t count) const {
    if (count == 0) return 0;
    size_t bytes = type_.has_offsets() ? count * sizeof(int32_t) : (count * byte_width(type_)) + (count / 8);
    if (type_.is_bytes()) bytes += child_row(first + count) - child_row(first);
    for (const Array& child : children_)
      bytes += child.bytes_in(child_row(first), child_row(first + count) - child_row(first));
    return bytes;
  }

  void add_json(size_t row, std::string& to) const {
    if (is_null(row)) {
      to += "null";
    } else if (type_.is_nested()) {
      to += type_.kind == Kind::list ? '[' : '{';
      add_members(row, to);
      to += type_.kind == Kind::list ? ']' : '}';
    } else {
      const std::string spelt = text(row);
      const bool is_number =
          type_.is_integer() || type_.kind == Kind::decimal || (type_.is_float() && is_digit(spelt.back()));
      to += is_number || type_.kind == Kind::boolean || (type_.kind == Kind::json && nests_in_json(spelt))
                ? spelt
                : json_quoted(spelt);
    }
  }

  void add_members(size_t row, std::string& to) const {
    const size_t first = child_row(row);
    for (size_t i = 0; type_.kind == Kind::structure && i < children_.size(); ++i) {
      to += (i > 0 ? "," : "") + json_quoted(type_.members()[i].name) + ":";
      children_[i].add_json(first, to);
    }
    const Array& elements = children_.front();
    for (size_t at = first; type_.kind != Kind::structure && at < child_row(row + 1); ++at) {
      if (at > first) to += ',';
      if (type_.kind == Kind::list) {
        elements.add_json(at, to);
        continue;
      }
      to += json_quoted(elements.children_[0].text(elements.child_row(at))) + ":";
      elements.children_[1].add_json(elements.child_row(at), to);
    }
  }

  bool bit(size_t buffer, size_t row) const {
    const size_t at = offset_ + row;
    return ((static_cast<const uint8_t*>(buffers_[buffer])[at / 8] >> (at % 8)) & 1) != 0;
  }

  Type type_;
  size_t offset_ = 0;
  size_t size_ = 0;
  Buffers buffers_{};
  std::shared_ptr<const void> owner_;
  std::vector<Array> children_;
};

struct Batch {
  size_t rows = 0;
  std::vector<Array> columns;

  const Array& operator[](size_t column) const { return columns[column]; }
  Batch select(const std::vector<size_t>& indexes) const {
    Batch result{rows, {}};
    for (const size_t index : indexes) result.columns.push_back(columns[index]);
    return result;
  }
  Batch slice(size_t first, size_t count) const {
    Batch result{count, {}};
    for (const auto& column : columns) result.columns.push_back(column.slice(first, count));
    return result;
  }
  size_t byte_size() const {
    size_t total = 0;
    for (const auto& column : columns) total += column.byte_size();
    return total;
  }
};

namespace detail {

using ExportedArray = Exported<ArrowArray, std::pair<Array, Array::Buffers>>;

inline int64_t buffer_count(Type type) {
  if (type.kind == Kind::structure) return 1;
  return type.is_bytes() ? 3 : 2;
}

inline Owned<ArrowArray> export_column(const Array& column) {
  auto owner = std::make_unique<ExportedArray>();
  owner->payload = {column, column.buffers()};
  ArrowArray array{};
  array.length = static_cast<int64_t>(column.size());
  array.offset = static_cast<int64_t>(column.offset());
  array.null_count = column.buffers()[0] != nullptr ? -1 : 0;
  array.n_buffers = buffer_count(column.type());
  for (const Array& child : column.children()) owner->children.push_back(export_column(child));
  array.buffers = owner->payload.second.data();
  return ExportedArray::finish(std::move(owner), array);
}

// The `length` rows of `child` from `first` on.
inline Array import_column(const ArrowArray* child, int64_t first, int64_t length, const std::string& name,
                           Type type, const std::shared_ptr<const void>& owner) {
  const auto malformed = [&](const char* fault) {
    return bug_error("column " + shown(name) + " of a batch " + fault);
  };
  const int64_t count = buffer_count(type);
  if (child == nullptr || child->buffers == nullptr || child->n_buffers != count ||
      (type.is_nested() && (child->children == nullptr || child->n_children != std::ssize(type.members())))) {
    throw malformed("does not have the buffers of its type");
  }
  if (child->offset < 0 || child->length < first + length) throw malformed("is too short");
  if (count > 1 && child->buffers[1] == nullptr && length > 0) throw malformed("has no values");
  const Array::Buffers buffers{child->null_count != 0 ? child->buffers[0] : nullptr,
                               count > 1 ? child->buffers[1] : nullptr,
                               count == 3 && child->buffers[2] != nullptr ? child->buffers[2] : ""};
  Array array(type, static_cast<size_t>(child->offset + first), static_cast<size_t>(length), buffers, owner);
  if (type.has_offsets() && array.size() > 0 &&
      (array.value<int32_t>(0) < 0 || array.value<int32_t>(array.size()) < array.value<int32_t>(0))) {
    throw malformed("has offsets that go back");
  }
  if (!type.is_nested()) return array;
  const auto used =
      static_cast<int64_t>(length > 0 || type.kind == Kind::structure ? array.child_row(array.size()) : 0);
  std::vector<Array> children;
  for (const Member& member : type.members())
    children.push_back(import_column(child->children[children.size()], 0, used, name, member.type, owner));
  return array.with_children(type, std::move(children));
}

}  // namespace detail

inline Owned<ArrowArray> export_batch(const Batch& batch) {
  auto owner = std::make_unique<detail::ExportedArray>();
  for (const auto& column : batch.columns) owner->children.push_back(detail::export_column(column));
  ArrowArray array{};
  array.length = static_cast<int64_t>(batch.rows);
  array.n_buffers = 1;
  array.buffers = owner->payload.second.data();
  return detail::ExportedArray::finish(std::move(owner), array);
}

// Takes `from`, without copying its data.
inline Batch import_batch(ArrowArray* from, const Schema& schema) {
  if (from == nullptr || from->release == nullptr) throw bug_error("a batch is missing");
  const auto owner = std::make_shared<Owned<ArrowArray>>(from);
  const ArrowArray& parent = *owner->get();
  if (parent.length < 0 || parent.offset < 0) throw bug_error("a batch has a negative length");
  if (parent.n_children != static_cast<int64_t>(schema.size()) ||
      (parent.n_children > 0 && parent.children == nullptr)) {
    throw bug_error("a batch has " + std::to_string(parent.n_children) + " columns, but its schema has " +
                    std::to_string(schema.size()));
  }
  Batch batch{static_cast<size_t>(parent.length), {}};
  for (size_t i = 0; i < schema.size(); ++i) {
    batch.columns.push_back(detail::import_column(parent.children[i], parent.offset, parent.length,
                                                  schema[i].name, schema[i].type, owner));
  }
  return batch;
}

}  // namespace weir
