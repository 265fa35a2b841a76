#include "plugins/lib/binlog/events.hpp"

#include <zlib.h>
#include <zstd.h>

#include <bit>
#include <format>
#include <memory>

namespace weir::mysql {
namespace {

constexpr size_t header_bytes = 19;
constexpr size_t checksum_bytes = 4;
// That is all that a server takes for one row or statement. An update has two rows.
constexpr size_t most_event_bytes = size_t{2} << 30U;

struct Header {
  LogEvent event;
  uint64_t size;
  uint64_t end;
};

Header parse_header(std::string_view bytes) {
  Wire wire(bytes);
  Header header{};
  header.event.time = static_cast<uint32_t>(wire.little(4));
  header.event.type = static_cast<EventType>(wire.byte());
  header.event.server_id = static_cast<uint32_t>(wire.little(4));
  header.size = wire.little(4);
  header.end = wire.little(4);
  header.event.flags = static_cast<uint16_t>(wire.little(2));
  header.event.body = wire.rest();
  if (header.size < header_bytes || header.size > most_event_bytes) Wire::malformed();
  return header;
}

// The ones at the low end of the first byte count the bytes that follow.
uint64_t take_varying(Wire& wire) {
  const uint8_t first = wire.byte();
  const auto more = static_cast<unsigned>(std::countr_one(first));
  const uint64_t rest = wire.little(more);
  return more == 8 ? rest : (rest << (7 - more)) | (first >> (more + 1));
}

// Each field comes after its number, and some may be left out.
TransactionStart parse_tagged_gtid(Wire wire) {
  TransactionStart start;
  for (int i = 0; i < 3; ++i) take_varying(wire);
  constexpr uint64_t last_known_field = 10;
  for (uint64_t field = 0; !wire.at_end() && (field = take_varying(wire)) <= last_known_field;) {
    if (field == 1) {
      std::string uuid;
      while (uuid.size() < 16) uuid += static_cast<char>(take_varying(wire));
      start.gtid.source = uuid_text(uuid);
      continue;
    }
    const uint64_t value = take_varying(wire);
    if (field == 2) start.gtid.number = value >> 1U;
    if (field == 3 && value > 0) start.gtid.source += ":" + printable(wire.bytes(value));
    // In each pair, the second is that of the server that first ran it.
    if (field == 6 || field == 7) start.time = static_cast<int64_t>(value);
    if (field == 9 || field == 10) start.server_version = static_cast<uint32_t>(value);
  }
  return start;
}

// A value whose highest bit is set is followed by that of the server that first ran the transaction.
uint64_t take_original(Wire& wire, size_t bytes) {
  const uint64_t value = wire.little(bytes);
  return (value >> ((bytes * 8) - 1)) != 0 ? wire.little(bytes) : value;
}

TransactionStart parse_mysql_gtid(Wire wire) {
  TransactionStart start;
  wire.byte();
  start.gtid.source = uuid_text(wire.bytes(16));
  start.gtid.number = wire.little(8);
  wire.bytes(17);
  if (wire.at_end()) return start;
  start.time = static_cast<int64_t>(take_original(wire, 7));
  wire.packed();
  if (!wire.at_end()) start.server_version = static_cast<uint32_t>(take_original(wire, 4));
  return start;
}

TransactionStart parse_mariadb_gtid(Wire wire, uint32_t server_id) {
  constexpr unsigned standalone = 1;
  constexpr unsigned has_commit_id = 2;
  constexpr unsigned prepares_xa = 64;
  constexpr unsigned ends_xa = 128;
  constexpr unsigned starts_or_undoes_alter = 2U | 8U;
  TransactionStart start;
  start.gtid.number = wire.little(8);
  start.gtid.source = std::format("{}-{}", wire.little(4), server_id);
  const unsigned flags = wire.byte();
  start.has_begun = (flags & standalone) == 0;
  start.is_xa = (flags & prepares_xa) != 0;
  if ((flags & has_commit_id) != 0) wire.bytes(8);
  start.is_void =
      (flags & (prepares_xa | ends_xa)) == 0 && !wire.at_end() && (wire.byte() & starts_or_undoes_alter) != 0;
  return start;
}

}  // namespace

bool LogEvent::can_be_skipped() const {
  constexpr unsigned ignorable = 0x80;
  // Those about the log's files, the context of a statement, and group replication's own.
  constexpr std::array<uint8_t, 20> known{3,  4,  5,  9,  11, 13, 14,  15,  17,  27,
                                          28, 29, 35, 36, 37, 41, 160, 161, 163, 164};
  return (flags & ignorable) != 0 || std::ranges::count(known, static_cast<uint8_t>(type)) > 0;
}

LogEvent EventFrames::take(std::string_view bytes) {
  auto [event, size, end] = parse_header(bytes);
  if (size != bytes.size()) Wire::malformed();
  if (event.type == EventType::format) {
    if (event.body.size() <= checksum_bytes) Wire::malformed();
    has_checksums_ = event.body[event.body.size() - checksum_bytes - 1] == 1;
  } else if (has_checksums_) {
    if (event.body.size() < checksum_bytes) Wire::malformed();
    event.body.remove_suffix(checksum_bytes);
    const size_t summed = bytes.size() - checksum_bytes;
    if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), summed) !=
        Wire(bytes.substr(summed)).little(4))
      throw data_error("an event of the server's log is damaged, after " + printable(place_.file) + ":" +
                       std::to_string(place_.offset));
  }
  if (event.type == EventType::rotate) {
    Wire wire(event.body);
    place_.offset = wire.little(8);
    place_.file = wire.rest();
  } else {
    // Some events that the server makes up have no place.
    place_.offset = std::max(place_.offset, end);
  }
  return event;
}

TransactionStart TransactionStart::parse(const LogEvent& event) {
  const Wire wire(event.body);
  TransactionStart start = event.type == EventType::mariadb_gtid ? parse_mariadb_gtid(wire, event.server_id)
                           : event.type == EventType::gtid       ? parse_mysql_gtid(wire)
                                                                 : parse_tagged_gtid(wire);
  if (start.gtid.source.empty() || start.time < 0) Wire::malformed();
  if (start.time == 0) start.time = event.time * micros_per_second;
  return start;
}

LoggedQuery LoggedQuery::parse(const LogEvent& event) {
  Wire wire(event.body);
  LoggedQuery query;
  wire.bytes(8);
  const size_t database_length = wire.byte();
  wire.bytes(2);
  const uint64_t settings_length = wire.little(2);
  if (event.type == EventType::load_query) wire.bytes(13);
  // Each setting has a length of its own. These are the first five that a server writes.
  for (Wire settings(wire.bytes(settings_length)); !settings.at_end();) {
    const uint8_t code = settings.byte();
    if (code == 0 || code == 3) {
      settings.bytes(4);
    } else if (code == 1) {
      query.sql_mode = settings.little(8);
    } else if (code == 6) {
      settings.bytes(settings.byte());
    } else {
      if (code == 4) query.collation = static_cast<uint32_t>(settings.little(2));
      break;
    }
  }
  query.database = wire.bytes(database_length);
  wire.byte();
  query.text = event.type == EventType::compressed_query ? inflated(wire.rest()) : wire.rest();
  return query;
}

std::string inflated(std::string_view bytes) {
  constexpr unsigned lacks_wrapper = 8;
  constexpr size_t best_ratio = 1032;
  Wire wire(bytes);
  const unsigned first = wire.byte();
  const uint64_t size = wire.big(first & 7U);
  if (size > std::min(most_event_bytes, bytes.size() * best_ratio)) Wire::malformed();
  std::string plain(size, '\0');
  z_stream stream{};
  if (inflateInit2(&stream, (first & lacks_wrapper) != 0 ? -MAX_WBITS : MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(std::to_address(wire.rest().begin())));
  stream.avail_in = static_cast<uInt>(wire.rest().size());
  stream.next_out = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_out = static_cast<uInt>(size);
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  if (!is_whole) Wire::malformed();
  return plain;
}

void unpack_payload(std::string_view body, const std::function<void(const LogEvent&)>& visit) {
  constexpr uint64_t compression_field = 2;
  Wire wire(body);
  bool is_zstd = false;
  for (uint64_t field = 0; (field = wire.packed()) != 0;) {
    Wire value(wire.packed_bytes());
    if (field == compression_field) is_zstd = value.packed() == 0;
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer in{std::to_address(wire.rest().begin()), wire.rest().size(), 0};
  std::string bytes;
  // It grows only as the data comes, whatever size the header claims. False if that ends first.
  const auto fill_to = [&](size_t size) {
    if (!is_zstd) bytes += wire.bytes(std::min(size - bytes.size(), wire.rest().size()));
    while (is_zstd && bytes.size() < size) {
      const size_t had = bytes.size();
      const size_t had_read = in.pos;
      bytes.resize(std::min(size, had + (size_t{1} << 20U)));
      ZSTD_outBuffer out{bytes.data(), bytes.size(), had};
      if (ZSTD_isError(ZSTD_decompressStream(context.get(), &out, &in)) != 0) Wire::malformed();
      bytes.resize(out.pos);
      if (out.pos == had && in.pos == had_read) break;
    }
    return bytes.size() == size;
  };
  for (; fill_to(header_bytes); bytes.clear()) {
    if (!fill_to(parse_header(bytes).size)) Wire::malformed();
    const LogEvent event = parse_header(bytes).event;
    if (event.type == EventType::payload) Wire::malformed();
    visit(event);
  }
  if (!bytes.empty()) Wire::malformed();
}

}  // namespace weir::mysql
