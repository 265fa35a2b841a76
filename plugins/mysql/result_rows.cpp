#include "plugins/mysql/result_rows.hpp"

namespace weir::mysql {
namespace {

class ResultDecoder {
 public:
  ResultDecoder(const Schema& columns, std::vector<ResultField> fields, RowWriter& writer,
                ZeroDates& zero_dates)
      : fields_(std::move(fields)), writer_(writer), zero_dates_(zero_dates) {
    if (fields_.size() != columns.size()) Wire::malformed();
    for (size_t i = 0; i < fields_.size(); ++i) {
      // The server may pass an expression in another type than it gave when it had no rows.
      const Type sent = fields_[i].type.column("").type;
      const Type type = columns[i].type;
      if (sent != type && (sent.is_float() || sent.is_moment() != type.is_moment()))
        throw retry_error("the column " + shown(columns[i].name) + " changed its type just as it was read");
    }
  }

  [[gnu::flatten]] void add(std::string_view packet) {
    // The first two bits mean nothing.
    Wire wire(packet);
    const std::string_view nulls = wire.bytes((fields_.size() + 9) / 8);
    for (size_t i = 0; i < fields_.size(); ++i)
      has_bit(nulls, i + 2) ? writer_[i].append_null() : append(i, wire);
  }

 private:
  void append(size_t column, Wire& wire) {
    using enum WireType;
    switch (fields_[column].wire_type) {
      case tiny: return append_whole<1>(column, wire);
      case year:
      case short_int: return append_whole<2>(column, wire);
      case int24:
      case long_int: return append_whole<4>(column, wire);
      case long_long: return append_whole<8>(column, wire);
      case float32: return writer_[column].append_value(static_cast<uint32_t>(wire.little(4)));
      case float64: return writer_[column].append_value(wire.little(8));
      case date:
      case old_datetime:
      case old_timestamp: return append_datetime(column, Wire(wire.bytes(wire.byte())));
      case old_time: return append_time(column, Wire(wire.bytes(wire.byte())));
      case bit: return append_bits(column, wire.packed_bytes());
      default: return append_string(column, wire.packed_bytes());
    }
  }

  void append_string(size_t column, std::string_view bytes) {
    const Kind kind = writer_[column].type().kind;
    kind == Kind::binary || (kind == Kind::text && is_ascii(bytes)) ? writer_[column].append_bytes(bytes)
                                                                    : writer_.append(column, bytes);
  }

  template <size_t Width>
  void append_whole(size_t column, Wire& wire) {
    append_integer(writer_, column,
                   fields_[column].type.is_unsigned ? Int128{wire.little(Width)} : wire.signed_little(Width));
  }

  [[gnu::noinline]] void append_bits(size_t column, std::string_view bytes) {
    append_integer(writer_, column, Wire(bytes).big(bytes.size()));
  }

  // The parts at the end are left out if they are zero.
  static void take_clock(Wire& wire, CivilTime& time) {
    if (wire.at_end()) return;
    time.hour += wire.byte();
    time.minute = wire.byte();
    time.second = wire.byte();
    if (!wire.at_end()) time.micros = static_cast<uint32_t>(wire.little(4));
  }

  void append_datetime(size_t column, Wire wire) {
    CivilTime time;
    if (!wire.at_end()) time = {static_cast<uint32_t>(wire.little(2)), wire.byte(), wire.byte()};
    take_clock(wire, time);
    if (!append_moment(writer_[column], time)) append_zero_date(column, time);
  }

  [[gnu::noinline]] void append_zero_date(size_t column, const CivilTime& time) {
    zero_dates_.append(writer_, column, fields_[column].name, time.date_text());
  }

  [[gnu::noinline]] void append_time(size_t column, Wire wire) {
    CivilTime time;
    if (!wire.at_end()) {
      time.is_negative = wire.byte() != 0;
      time.hour = wire.little(4) * 24;
    }
    take_clock(wire, time);
    writer_[column].append_bytes(
        time.time_text(parse_number<uint32_t>(fields_[column].type.arguments.at(0)).value()));
  }

  std::vector<ResultField> fields_;
  RowWriter& writer_;
  ZeroDates& zero_dates_;
};

}  // namespace

void select_rows(Connection& connection, const Schema& columns, const std::string& from,
                 ZeroDates& zero_dates, const Output& out) {
  RowWriter writer(columns, connection.context(), out);
  std::optional<ResultDecoder> decoder;
  size_t rows = 0;
  size_t bytes = 0;
  connection.stream(
      "SELECT " + join(columns.names(), ", ", identifier) + " FROM " + from,
      [&](std::vector<ResultField> fields) {
        decoder.emplace(columns, std::move(fields), writer, zero_dates);
      },
      [&](std::string_view packet) {
        decoder->add(packet);
        // A NULL takes no room in a packet.
        bytes += packet.size() + (columns.size() * 4);
        if (++rows < batch_rows && bytes < batch_bytes) return;
        writer.flush();
        rows = bytes = 0;
      });
  writer.flush();
}

}  // namespace weir::mysql
