// Bytes that are written once and then read anywhere. They stay in memory as long as they are few enough.
#pragma once

#include <weir/context.hpp>

namespace weir::compare {

class SpillFile {
 public:
  SpillFile(Context context, size_t most_in_memory)
      : context_(std::move(context)), most_in_memory_(std::max(most_in_memory, long_block)) {}
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  size_t size() const { return size_; }
  void append(std::string_view bytes);
  // Valid until the next call.
  std::string_view read(size_t offset, size_t count) {
    if (offset < start_ || offset + count > start_ + held_.size()) fetch(offset, count);
    return {held_.data() + (offset - start_), count};
  }

  template <class Value>
  void append_values(std::span<const Value> values) {
    append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  template <class Value>
  Value value_at(size_t offset) {
    Value value{};
    read(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  static constexpr size_t long_block = size_t{1} << 16U;
  static constexpr size_t short_block = 512;

  void flush();
  void fetch(size_t offset, size_t count);
  Error failure() const;

  Context context_;
  size_t most_in_memory_;
  int file_ = -1;
  size_t size_ = 0;
  size_t written_ = 0;
  std::string held_;  // The bytes from `start_` on: those that are yet to be written, or those last read.
  size_t start_ = 0;
};

}  // namespace weir::compare
