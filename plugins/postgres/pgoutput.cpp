#include "plugins/postgres/pgoutput.hpp"

#include <format>

namespace weir::postgres {
namespace {

int64_t parse_clock(Wire& wire) { return static_cast<int64_t>(wire.number<uint64_t>() + epoch_micros); }

void parse_tuple(Wire& wire, std::vector<message::Cell>& cells) {
  cells.resize(wire.number<uint16_t>());
  for (message::Cell& cell : cells) {
    switch (wire.number<char>()) {
      case 'n': cell = {}; break;
      case 'u': cell = {State::unchanged, {}}; break;
      case 't': cell = {State::given, wire.bytes(wire.number<uint32_t>())}; break;
      default: Wire::malformed();
    }
  }
}

message::Relation parse_relation(Wire& wire) {
  message::Relation relation{wire.number<uint32_t>(), {}};
  wire.text();    // Its schema,
  wire.text();    // its name
  wire.bytes(1);  // and its kind of identity.
  relation.columns.resize(wire.number<uint16_t>());
  for (auto& column : relation.columns) {
    column.identifies = (wire.number<uint8_t>() & 1U) != 0;
    column.name = wire.text();
    column.type = wire.number<uint32_t>();
    column.modifier = wire.number<int32_t>();
  }
  return relation;
}

message::Truncate parse_truncate(Wire& wire) {
  message::Truncate truncate;
  const auto count = wire.number<uint32_t>();
  wire.bytes(1);
  while (truncate.tables.size() < count) truncate.tables.push_back(wire.number<uint32_t>());
  return truncate;
}

}  // namespace

std::string format_lsn(Lsn lsn) { return std::format("{:X}/{:X}", lsn >> 32U, lsn & UINT32_MAX); }

std::optional<Lsn> parse_lsn(std::string_view text) {
  const char* end = std::to_address(text.end());
  uint32_t high = 0;
  uint32_t low = 0;
  const auto first = std::from_chars(std::to_address(text.begin()), end, high, 16);
  if (first.ec != std::errc() || first.ptr == end || *first.ptr != '/') return std::nullopt;
  const auto second = std::from_chars(first.ptr + 1, end, low, 16);
  if (second.ec != std::errc() || second.ptr != end) return std::nullopt;
  return (Lsn{high} << 32U) | low;
}

message::Change MessageParser::parse_change(char operation, Wire& wire) {
  const auto table = wire.number<uint32_t>();
  before_.clear();
  after_.clear();
  if (!wire.rest().starts_with('N')) {
    wire.bytes(1);
    parse_tuple(wire, before_);
  }
  if (operation != 'D') {
    if (wire.number<char>() != 'N') Wire::malformed();
    parse_tuple(wire, after_);
  }
  return {operation, table, before_, after_};
}

message::Any MessageParser::parse(std::string_view bytes) {
  Wire wire(bytes);
  const char frame = wire.number<char>();
  const auto place = wire.number<Lsn>();
  if (frame != 'k' && frame != 'w') Wire::malformed();
  if (frame == 'w') wire.bytes(8);
  sent_at_ = parse_clock(wire);
  if (frame == 'k') return message::Keepalive{place};
  switch (const char tag = wire.number<char>()) {
    case 'B': return message::Begin{wire.number<Lsn>(), parse_clock(wire), wire.number<uint32_t>()};
    case 'C': wire.bytes(9); return message::Commit{wire.number<Lsn>(), parse_clock(wire)};
    case 'R': return parse_relation(wire);
    case 'T': return parse_truncate(wire);
    case 'I':
    case 'U':
    case 'D': return parse_change(tag, wire);
    case 'Y':
    case 'O':
    case 'M': return {};
    default: Wire::malformed();
  }
}

std::string status_update(Lsn flushed, bool wants_reply) {
  std::string bytes(34, 'r');
  char* end = &bytes[1];
  for (int i = 0; i < 3; ++i) end = put(end, flushed);
  put(put(end, now_micros() - epoch_micros), static_cast<uint8_t>(wants_reply));
  return bytes;
}

}  // namespace weir::postgres
