#include "plugins/lib/columns/postgres_text.hpp"
#include "plugins/postgres/copy_format.hpp"
#include "plugins/postgres/wire.hpp"

namespace weir::postgres {
namespace {

// Writes a value that is not NULL, and returns the place after it.
using Encoder = char* (*)(const Array& values, size_t row, char* to);

template <class Stored, class Sent = Stored>
char* put_number(const Array& values, size_t row, char* to) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): a tinyint is a number
  return put(to, static_cast<Sent>(values.value<Stored>(row)));
}

template <class Integer, Integer epoch>
char* put_moment(const Array& values, size_t row, char* to) {
  using Limits = std::numeric_limits<Integer>;
  const auto value = values.value<Integer>(row);
  if (value == Limits::max() || value == -Limits::max())
    return put(to, value > 0 ? Limits::max() : Limits::min());
  // The server refuses what is too early, unless it wraps round first.
  return put(to, static_cast<Integer>(std::max<Integer>(value, Limits::min() + epoch + 1) - epoch));
}

template <class Unsigned>
char* put_digits(Unsigned magnitude, bool negative, int scale, char* to) {
  std::array<uint16_t, 12> digits{};  // In base 10000, from the last.
  size_t count = 0;
  if (const int odd = scale % 4; odd != 0) {
    const auto unit = static_cast<unsigned>(power_of_ten(odd));
    digits[count++] = static_cast<uint16_t>(magnitude % unit * (10'000 / unit));
    magnitude /= unit;
  }
  for (; magnitude != 0; magnitude /= 10'000) digits[count++] = static_cast<uint16_t>(magnitude % 10'000);
  const int weight = static_cast<int>(count) - 1 - ((scale + 3) / 4);
  for (const int part : {static_cast<int>(count), weight, negative ? 0x4000 : 0, scale})
    to = put(to, static_cast<int16_t>(part));
  while (count > 0) to = put(to, digits[--count]);
  return to;
}

char* put_numeric(const Array& values, size_t row, char* to) {
  const auto value = values.value<Int128>(row);
  const Int128 magnitude = value < 0 ? -value : value;
  const int scale = values.type().scale;
  return magnitude <= INT64_MAX ? put_digits(static_cast<uint64_t>(magnitude), value < 0, scale, to)
                                : put_digits(magnitude, value < 0, scale, to);
}

char* put_uuid(const Array& values, size_t row, char* to) {
  std::string digits(values.bytes(row));
  std::erase(digits, '-');
  const auto bytes = parse_hex(digits);
  if (!bytes) throw data_error(shown(values.bytes(row)) + " is not a UUID");
  return std::ranges::copy(*bytes, to).out;
}

Encoder encoder_for(Kind kind) {
  switch (kind) {
    case Kind::boolean:
      return [](const Array& values, size_t row, char* to) {
        return put(to, static_cast<uint8_t>(values.boolean(row)));
      };
    case Kind::int8: return put_number<int8_t, int16_t>;
    case Kind::int16: return put_number<int16_t>;
    case Kind::int32:
    case Kind::float32: return put_number<int32_t>;
    case Kind::int64:
    case Kind::float64:
    case Kind::time: return put_number<int64_t>;
    case Kind::decimal: return put_numeric;
    case Kind::uuid: return put_uuid;
    case Kind::date: return put_moment<int32_t, epoch_days>;
    case Kind::timestamp:
    case Kind::instant: return put_moment<int64_t, epoch_micros>;
    default:
      return [](const Array& values, size_t row, char* to) {
        return std::ranges::copy(values.bytes(row), to).out;
      };
  }
}

}  // namespace

std::string encode_rows(const Batch& batch) {
  constexpr size_t longest_numeric = 32;
  std::vector<Encoder> encoders;
  size_t most_bytes = batch.byte_size() + (batch.rows * sizeof(int16_t));
  for (const Array& column : batch.columns) {
    encoders.push_back(encoder_for(column.type().kind));
    most_bytes +=
        batch.rows * (sizeof(int32_t) + (column.type().kind == Kind::decimal ? longest_numeric - 16 : 1));
  }
  std::string bytes(most_bytes, '\0');
  char* end = bytes.data();
  for (size_t row = 0; row < batch.rows; ++row) {
    end = put(end, static_cast<int16_t>(encoders.size()));
    for (size_t i = 0; i < encoders.size(); ++i) {
      char* const length = end;
      char* const value = length + sizeof(int32_t);
      const bool null = batch[i].is_null(row);
      end = null ? value : encoders[i](batch[i], row, value);
      put(length, null ? -1 : static_cast<int32_t>(end - value));
    }
  }
  bytes.resize(static_cast<size_t>(end - bytes.data()));
  return bytes;
}

std::string encode_rows_as_text(const Batch& batch) {
  std::string lines;
  lines.reserve(batch.byte_size() * 2);
  const auto add = [&](std::string_view text) {
    for (const char c : text) {
      if (c == '\\' || c == '\t' || c == '\n' || c == '\r') lines += '\\';
      lines += c == '\n' ? 'n' : (c == '\r' ? 'r' : c);
    }
  };
  for (size_t row = 0; row < batch.rows; ++row) {
    for (const Array& column : batch.columns) {
      if (column.is_null(row)) {
        lines += "\\N";
      } else {
        column.type().is_text() ? add(column.bytes(row)) : add(postgres_text(column, row));
      }
      lines += '\t';
    }
    lines.back() = '\n';
  }
  return lines;
}

}  // namespace weir::postgres
