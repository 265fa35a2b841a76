// The binary log of MySQL and MariaDB, from its events to a feed's batches.
#include "plugins/lib/binlog/row_feed.hpp"
#include "plugins/lib/binlog/transactions.hpp"
#include "tests/fuzz/parsers.hpp"

#include <filesystem>

namespace weir::fuzz {
namespace {

using namespace mysql;

class OnlyUtf8 final : public mysql_sql::Session {
  Rows rows(const std::string& /*statement*/) override { return {{"utf8mb4", "4"}}; }
};

Context context_with_folder() {
  static const std::string folder = std::filesystem::temp_directory_path();
  static const WeirResources resources{.temporary_folder = [](void*) { return folder.c_str(); }};
  static const WeirHost host{.extension = [](void*, const char* id) -> const void* {
    return std::string_view(id) == WEIR_RESOURCES ? &resources : nullptr;
  }};
  return Context({.host = &host});
}

class EveryTable final : public Transactions::Listener {
 public:
  bool wants(const TableName& /*table*/) const override { return true; }
  bool begin(const TransactionStart& /*start*/) override { return true; }

  void take_rows(const std::shared_ptr<const TableMap>& table, const LogEvent& rows) override {
    if (!table->flaw.empty()) return;
    Schema columns;
    std::vector<RowFeed::Source> sources;
    for (const LoggedColumn& column : table->columns) {
      sources.push_back(
          {columns.size(), LoggedValues(column, columns.size() % 2 == 0 ? "inet6" : "inet4", charsets)});
      columns.push_back(sources.back().values.sql_type().column(std::to_string(columns.size())));
    }
    ZeroDates zero_dates(false);
    RowFeed feed(context_with_folder(), Output([](const Event& /*event*/) {}), zero_dates);
    feed.set_columns(std::move(columns), std::move(sources), true);
    for (RowImages images(rows, *table); feed.can_take(images) && images.next();)
      feed.add(images.operation(), images, {});
    feed.flush();
  }

  OnlyUtf8 session;
  Charsets charsets{session};
};

// A byte for the flavour, and then each event's type, length and body. Checksums would keep a fuzzer out.
void feed_events(std::string_view bytes) {
  Wire wire(bytes);
  EveryTable listener;
  Transactions transactions(listener, wire.byte() == 0 ? Flavour::mysql : Flavour::mariadb, listener.charsets,
                            context_with_folder());
  while (!wire.at_end()) {
    const auto type = static_cast<EventType>(wire.byte());
    transactions.take({type, wire.bytes(wire.little(2))});
  }
}

// Two whole events, after a byte that gives the length of the first.
void feed_frames(std::string_view bytes) {
  Wire wire(bytes);
  EventFrames frames;
  frames.take(wire.bytes(wire.byte()));
  frames.take(wire.rest());
}

void feed_statement(std::string_view bytes) {
  for (const uint64_t sql_mode : {uint64_t{0}, UINT64_MAX}) {
    for (const Alteration& one : Statement::parse(bytes, "d", sql_mode).alterations) {
      one.table.is_shadow_of(one.other_name);
      for (const ColumnChange& change : one.columns) {
        if (change.type) SqlType::parse(change.type->spelling()).keeps_values_as(*change.type);
      }
    }
  }
}

void feed_gtids(std::string_view bytes) {
  for (const Flavour flavour : {Flavour::mysql, Flavour::mariadb}) {
    const auto gtids = GtidSet::parse(bytes, flavour);
    if (gtids && GtidSet::parse(gtids->text(), flavour) != gtids)
      throw std::logic_error("it does not read back");
  }
}

// As MariaDB 10.11 and MySQL 8.4 wrote them: XA with compressed rows, a tagged GTID with a savepoint, and a partial
// update of JSON before a compressed transaction.
std::vector<std::string> logged_events() {
  std::vector<std::string> seeds;
  for (const char* hex : {
           "01a216000500000000000000000000004c0100000001006101ff13610012000000000001000164000174000d08f613121"
           "10a"
           "10fefefe040d8c0f0c030306000101f701f801fe040402fe1f01019003023f2d041a01610162016301640165016601670"
           "168"
           "0169016a016b016c016d0a012d05030101790603010178080100a6480012000000000001000dff1f8139789c6378c0c80"
           "001"
           "f5fffffffbc75dffbee643c2cc4d2e60a1d4c98c2a4a17f819981919191319180ed8d77030749ef0f69191636000000c9"
           "010"
           "59023b0007000000000000000100001a0000000000010100002054000000000603737464042d002d002d0064005841204"
           "54e"
           "442058273631272c5827272c31260e000001000000010000000000000061a214000600000000000000000000008d01000"
           "000"
           "010061023e0007000000000000000100001a0000000000010100002054000000000603737464042d002d002d006400584"
           "120"
           "434f4d4d49542058273631272c5827272c31",
           "002a34000268000000020d0315021cdc100022c90355025804f10300000002040406026108000a040c7f3675eb4738640"
           "610"
           "d90a1293d0090239000a0000000000000001000025000000000000012000a045000000000603737464042d002d00ff000"
           "506"
           "2b30353a343512ff006400424547494e136a006a000000000001000164000174000d08f61312110a10fefefe040d0f100"
           "c03"
           "0306000101f701f801fe04042400fe1f01019003043ffcff00041a016101620163016401650166016701680169016a016"
           "b01"
           "6c016d0a03fcff00050301017906030101780801000c02fff81e3e006a0000000000010002000dffff000001000000000"
           "000"
           "007ffffffefe0b7fef7cf06099b24400000000006593012422d00f0003010101610000c03f7c01610239000a000000000"
           "000"
           "000100001d000000000000012000a045000000000603737464042d002d00ff0012ff00640053415645504f494e5420607"
           "360"
           "136a006a000000000001000164000174000d08f61312110a10fefefe040d0f100c030306000101f701f801fe04042400f"
           "e1f"
           "01019003043ffcff00041a016101620163016401650166016701680169016a016b016c016d0a03fcff000503010179060"
           "301"
           "01780801000c02fff8203e006a0000000000010002000dffff000001000000000000007ffffffefe0b7fef7cf06099b24"
           "400"
           "000000006593012422d00f0003010101610000c03f7c01611008001100000000000000",
           "0021380000c3850e6e080011f2952c02fc000000010600000000000000020000000000000000010000000000000057b3e"
           "e47"
           "386406fc9b01123a0100023a000e0000000000000001000026000000000000012000a045000000000603737464042d002"
           "d00"
           "ff0009010000000000000012ff006400424547494e1323006c00000000000100016400016a000203f5010402010100040"
           "401"
           "69016a0801000c01c0278b006c00000000000100020002ffff00010000005900000000020058001200010013000100021"
           "400"
           "0c4200616205002e000501000f13000b19000f21000f2b00f6040201810500000000000000400a08000000000044b2190"
           "f01"
           "0015736f6d65206c6f6e6765722074657874206865726501010001000000110000000006242e615b305d0305020002032"
           "42e"
           "621008001f0000000000000021360000c3850e6e080011f2952c02fc00000001070000000000000002010000000000000"
           "002"
           "00000000000000e1b6ee47386406f9123a01002895000201000301c201018b0028b52ffd20c2150400328718239029e9b"
           "7fa"
           "ff87c3ffedffbf4d8b25077f2de3fb253ac6deb2d9dd0d5e6d7fb4c99629ffbfc240381ff0e30fc784684b394b0597791"
           "a69"
           "e62d662f087f3aeb95bc6ada520ee268388bd9aff03b9d92512628e0544ef4c3f7c1cc8c7f34d89672010d00a004c4852"
           "af0"
           "4a9060aeb2620f8881bc1fc1068b3dd01ec079005e",
       })
    seeds.push_back(parse_hex(hex).value());
  return seeds;
}

}  // namespace

std::map<std::string, Parser> binlog_parsers() {
  // A description that turns checksums off, and a move to the file "b".
  const std::string frames = parse_hex(
                                 "18"
                                 "000000000f01000000180000001c0000000000"
                                 "0000000000"
                                 "0000000004010000001c000000000000000000"
                                 "040000000000000062")
                                 .value();
  return {{"binlog", {feed_events, logged_events()}},
          {"frames", {feed_frames, {frames}}},
          {"statement",
           {feed_statement,
            {"ALTER /*!50100 IGNORE */ TABLE `d`.t ADD (a enum('it''s') DEFAULT \"\\\"\"), CHANGE b c "
             "decimal(9,2) # x",
             "RENAME TABLE t TO _t_20300131100000_del, _t_gho TO t",
             "UPDATE a JOIN d.b ON (x) SET c = 1 -- y", "ROLLBACK TO `a`"}}},
          {"gtids", {feed_gtids, {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11:1-3:5:tag:2", "0-1-100,1-2-3"}}}};
}

}  // namespace weir::fuzz
