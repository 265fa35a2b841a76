#include "plugins/lib/binlog/logged_value.hpp"

#include "plugins/lib/binlog/events.hpp"

namespace weir::mysql {
namespace {

std::string inet4_text(std::string_view bytes) {
  return join(bytes, ".", [](char part) { return std::to_string(static_cast<uint8_t>(part)); });
}

// Unlike inet_ntop, the server shortens even a single group of zeros.
std::string inet6_text(std::string_view bytes) {
  std::array<uint64_t, 8> groups{};
  Wire wire(bytes);
  size_t gap = 0;
  size_t gap_length = 0;
  for (size_t i = 0, zeros = 0; i < groups.size(); ++i) {
    groups[i] = wire.big(2);
    zeros = groups[i] == 0 ? zeros + 1 : 0;
    if (zeros > gap_length) std::tie(gap, gap_length) = std::pair(i + 1 - zeros, zeros);
  }
  if (gap == 0 && (gap_length == 6 || (gap_length == 5 && groups[5] == 0xFFFF)))
    return (gap_length == 6 ? "::" : "::ffff:") + inet4_text(bytes.substr(12));
  const auto text_of = [](std::span<const uint64_t> some) {
    return join(some, ":", [](uint64_t group) { return std::format("{:x}", group); });
  };
  if (gap_length == 0) return text_of(groups);
  return text_of(std::span(groups).first(gap)) + "::" + text_of(std::span(groups).subspan(gap + gap_length));
}

}  // namespace

LoggedValues::LoggedValues(LoggedColumn column, const std::string& declared, Charsets& charsets)
    : column_(std::move(column)),
      type_(column_.sql_type()),
      charset_(charsets.of_collation(column_.collation)) {
  if (type_.name == "binary" && (column_.width == 16 ? declared == "uuid" || declared == "inet6"
                                                     : column_.width == 4 && declared == "inet4"))
    type_.name = declared;
  for (std::string& label : column_.labels) {
    if (charset_ != nullptr) label = charset_->to_utf8(label);
  }
}

void LoggedValues::append(RowWriter& writer, size_t place, std::string_view bytes,
                          ZeroDates& zero_dates) const {
  using enum WireType;
  Wire wire(bytes);
  CivilTime moment;
  switch (column_.type) {
    case tiny:
    case short_int:
    case int24:
    case long_int:
    case long_long:
      return append_integer(
          writer, place,
          column_.is_unsigned ? Int128{wire.little(bytes.size())} : wire.signed_little(bytes.size()));
    case year: return append_integer(writer, place, bytes[0] == 0 ? 0 : 1900 + wire.byte());
    case bit: return append_integer(writer, place, wire.big(bytes.size()));
    case float32: return writer[place].append_value(static_cast<uint32_t>(wire.little(4)));
    case float64: return writer[place].append_value(wire.little(8));
    case decimal: return writer.append(place, decimal_text(bytes, column_.precision, column_.scale));
    case enumeration:
    case set: return writer.append(place, labels_of(wire.little(bytes.size())));
    case time: return writer[place].append_bytes(time_text(wire));
    case date: {
      const auto bits = static_cast<uint32_t>(wire.little(3));
      moment = {bits >> 9U, (bits >> 5U) & 0xFU, bits & 0x1FU};
      break;
    }
    case datetime:
      moment = unpack_datetime(wire.big(5));
      moment.micros = micros_of(wire.big(fraction_bytes()));
      break;
    case timestamp: {
      const auto seconds = static_cast<int64_t>(wire.big(4));
      const int64_t micros = (seconds * micros_per_second) + micros_of(wire.big(fraction_bytes()));
      if (micros != 0) return writer[place].append_value(micros);
      break;
    }
    case compressed_blob:
    case compressed_varchar:
      // A value that would not shrink stands after a zero.
      return append_string(writer, place,
                           bytes.empty() || wire.byte() == 0 ? std::string(wire.rest()) : inflated(bytes));
    default: return append_string(writer, place, bytes);
  }
  if (!append_moment(writer[place], moment))
    zero_dates.append(writer, place, column_.name, moment.date_text());
}

void LoggedValues::append_string(RowWriter& writer, size_t place, std::string_view bytes) const {
  if (column_.type == WireType::string && column_.collation == binary_collation) {
    // The log leaves out the zeros at the end.
    std::string whole(bytes);
    whole.resize(column_.width);
    writer[place].append_bytes(type_.name == "binary"  ? whole
                               : type_.name == "uuid"  ? uuid_text(whole)
                               : type_.name == "inet6" ? inet6_text(whole)
                                                       : inet4_text(whole));
  } else if (writer[place].type().kind == Kind::binary) {
    writer[place].append_bytes(bytes);
  } else {
    charset_ != nullptr ? writer.append(place, charset_->to_utf8(bytes)) : writer.append(place, bytes);
  }
}

std::string LoggedValues::labels_of(uint64_t value) const {
  const auto& labels = column_.labels;
  // 0 stands for a value that a lax server did not refuse.
  if (column_.type == WireType::enumeration)
    return value == 0 || value > labels.size() ? "" : labels[value - 1];
  std::string text;
  for (size_t i = 0; i < labels.size() && value != 0; ++i, value >>= 1U) {
    if ((value & 1U) != 0) text += (text.empty() ? "" : ",") + labels[i];
  }
  return text;
}

uint32_t LoggedValues::micros_of(uint64_t fraction) const {
  return static_cast<uint32_t>(fraction) * std::array{0U, 10'000U, 100U, 1U}[fraction_bytes()];
}

// With its fraction, it is one number, which counts from the middle of its range.
std::string LoggedValues::time_text(Wire wire) const {
  const size_t fraction_bits = 8 * fraction_bytes();
  const uint64_t zero = uint64_t{0x800000} << fraction_bits;
  const uint64_t given = wire.big(3 + fraction_bytes());
  const uint64_t bits = given < zero ? zero - given : given - zero;
  CivilTime span = unpack_time(bits >> fraction_bits);
  span.micros = micros_of(bits & ((uint64_t{1} << fraction_bits) - 1));
  span.is_negative = given < zero;
  return span.time_text(column_.scale);
}

}  // namespace weir::mysql
