#include "plugins/compare/stored_keys.hpp"

#include <weir/builder.hpp>

namespace weir::compare {
namespace {

constexpr uint32_t null_length = UINT32_MAX;

// Most keys are whole numbers, which it would take long to spell.
bool is_kept_as_number(Type type) { return type == Kind::int64 || type == Kind::int32; }

template <class Value>
void put(std::string& bytes, Value value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_value(std::string& bytes, const Array& values, size_t row) {
  const auto put_bytes = [&](std::string_view value) {
    put(bytes, static_cast<uint32_t>(value.size()));
    bytes += value;
  };
  if (values.is_null(row)) {
    put(bytes, null_length);
  } else if (is_kept_as_number(values.type())) {
    put(bytes, uint32_t{sizeof(int64_t)});
    put(bytes, static_cast<int64_t>(values.integer(row)));
  } else {
    values.type().is_bytes() ? put_bytes(values.bytes(row)) : put_bytes(values.text(row));
  }
}

}  // namespace

void StoredKeys::add(const Batch& keys) {
  std::string bytes;
  for (size_t row = 0; row < keys.rows; ++row) {
    for (const Array& values : keys.columns) put_value(bytes, values, row);
  }
  file_.append(bytes);
}

void StoredKeys::visit_unseen(const std::vector<bool>& seen, const BatchVisitor& visit) {
  BatchBuilder keys(key_);
  const auto take = [&](size_t column, size_t offset, uint32_t length) {
    const Type type = key_[column].type;
    if (length == null_length) return keys[column].append_null();
    if (is_kept_as_number(type))
      return keys[column].append_text(std::to_string(file_.value_at<int64_t>(offset)));
    const std::string_view value = file_.read(offset, length);
    type.is_bytes() ? keys[column].append_bytes(value) : keys[column].append_text(value);
  };
  size_t offset = 0;
  for (const bool is_seen : seen) {
    for (size_t column = 0; column < key_.size(); ++column) {
      const auto length = file_.value_at<uint32_t>(offset);
      if (!is_seen) take(column, offset + sizeof length, length);
      offset += sizeof length + (length != null_length ? length : 0);
    }
    if (!is_seen && keys.full()) visit(keys.finish());
  }
  if (keys.rows() > 0) visit(keys.finish());
}

}  // namespace weir::compare
