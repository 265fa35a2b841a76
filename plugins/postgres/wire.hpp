// PostgreSQL's way of putting numbers and times into bytes.
#pragma once

#include <boost/endian/conversion.hpp>
#include <weir/values.hpp>

namespace weir::postgres {

// Its dates and times count from the year 2000.
inline constexpr int32_t epoch_days = 10'957;
inline constexpr int64_t epoch_micros = epoch_days * micros_per_day;

// Of a binary COPY: its signature, no flags and no extension.
inline constexpr std::string_view copy_header{"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", 19};

// Returns the place after it.
template <class Integer>
char* put(char* to, Integer value) {
  boost::endian::native_to_big_inplace(value);
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

// Reads a message from left to right.
class Wire {
 public:
  explicit Wire(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view bytes(size_t count) {
    if (count > rest_.size()) malformed();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Integer>
  Integer number() {
    Integer value;
    std::memcpy(&value, std::to_address(bytes(sizeof value).begin()), sizeof value);
    return boost::endian::big_to_native(value);
  }

  // Up to a NUL.
  std::string_view text() {
    const std::string_view taken = bytes(rest_.find('\0'));
    rest_.remove_prefix(1);
    return taken;
  }

  [[noreturn]] static void malformed() { throw data_error("the server sent a malformed message"); }

 private:
  std::string_view rest_;
};

}  // namespace weir::postgres
