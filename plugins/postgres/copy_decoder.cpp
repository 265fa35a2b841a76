#include "plugins/postgres/copy_format.hpp"
#include "plugins/postgres/wire.hpp"

namespace weir::postgres {
namespace {

std::string uuid_text(std::string_view bytes) {
  std::string text = to_hex(Wire(bytes).bytes(16));
  for (const size_t place : {20U, 16U, 12U, 8U}) text.insert(place, 1, '-');
  return text;
}

int32_t days_since_1970(int32_t days) {
  if (days == INT32_MAX || days == INT32_MIN) return days > 0 ? infinite_date : -infinite_date;
  if (days >= infinite_date - epoch_days) Wire::malformed();
  return days + epoch_days;
}

}  // namespace

CopyDecoder::CopyDecoder(const std::vector<Field>& fields, RowWriter& writer) : writer_(writer) {
  for (const Field& field : fields) forms_.push_back(field.form);
}

[[gnu::flatten]] void CopyDecoder::add(std::string_view message) {
  Wire wire(message);
  if (!std::exchange(started_, true) && wire.bytes(copy_header.size()) != copy_header) Wire::malformed();
  while (!wire.rest().empty()) {
    const auto count = wire.number<int16_t>();
    if (count == -1) return;
    if (std::cmp_not_equal(count, forms_.size())) Wire::malformed();
    for (size_t column = 0; column < forms_.size(); ++column) {
      const auto length = wire.number<uint32_t>();
      length == UINT32_MAX ? writer_[column].append_null() : append(column, wire.bytes(length));
    }
  }
}

void CopyDecoder::append(size_t column, std::string_view value) {
  ColumnBuilder& values = writer_[column];
  Wire wire(value);
  switch (forms_[column]) {
    case Form::jsonb: wire.bytes(1); [[fallthrough]];
    // The server has checked that it is UTF-8.
    case Form::printed:
    case Form::text:
    case Form::bytea: values.append_bytes(wire.rest()); break;
    case Form::uuid: values.append_bytes(uuid_text(value)); break;
    case Form::boolean: values.append_boolean(wire.number<uint8_t>() != 0); break;
    case Form::int2: values.append_value(wire.number<int16_t>()); break;
    case Form::int4: values.append_value(wire.number<int32_t>()); break;
    case Form::int8: values.append_value(wire.number<int64_t>()); break;
    case Form::oid: values.append_value(int64_t{wire.number<uint32_t>()}); break;
    case Form::money: values.append_value(Int128{wire.number<int64_t>()}); break;
    case Form::numeric: append_numeric(column, value); break;
    case Form::date: values.append_value(days_since_1970(wire.number<int32_t>())); break;
    case Form::timestamp: append_timestamp(column, wire.number<int64_t>()); break;
  }
}

void CopyDecoder::append_timestamp(size_t column, int64_t micros) {
  if (micros == INT64_MAX || micros == INT64_MIN) {
    writer_[column].append_value(micros > 0 ? infinite_timestamp : -infinite_timestamp);
  } else if (micros >= infinite_timestamp - epoch_micros) {
    writer_.append_bad(column, "the timestamp is past the last that 64 bits of microseconds hold");
  } else {
    writer_[column].append_value(micros + epoch_micros);
  }
}

// Its digits are in base 10000, and the first counts 10000 to the power of `weight`.
void CopyDecoder::append_numeric(size_t column, std::string_view value) {
  constexpr uint16_t minus = 0x4000;
  const Type type = writer_[column].type();
  Wire wire(value);
  const int count = wire.number<uint16_t>();
  const int weight = wire.number<int16_t>();
  const auto sign = wire.number<uint16_t>();
  wire.bytes(2);
  if (sign != 0 && sign != minus) {
    writer_.append_bad(column, writer_[column].misfit(sign == 0xC000 ? "NaN" : "Infinity"));
    return;
  }
  Int128 unscaled = 0;
  for (int i = 0, exponent = (weight * 4) + type.scale; i < count; ++i, exponent -= 4) {
    const int digit = wire.number<uint16_t>();
    const bool too_large = exponent > type.precision - 4 &&
                           (exponent >= type.precision || digit >= power_of_ten(type.precision - exponent));
    if (digit > 9999 || exponent < -3 || too_large) Wire::malformed();
    unscaled +=
        exponent >= 0 ? digit * power_of_ten(exponent) : digit / static_cast<int>(power_of_ten(-exponent));
  }
  writer_[column].append_value(sign == minus ? -unscaled : unscaled);
}

}  // namespace weir::postgres
