#include "plugins/postgres/lineage.hpp"

#include "plugins/lib/capture/table_state.hpp"

namespace weir::postgres {
namespace {

Error forked() { return capture::went_back_error("the server's log is no longer the one that was read"); }

}  // namespace

Lineage Lineage::of(Connection& connection) {
  const auto row = connection.row(R"(
      SELECT system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
        pg_postmaster_start_time(), (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
      FROM pg_control_system())");
  return {row[0], row[1], row[2], parse_number<int64_t>(row[3]).value()};
}

void Lineage::check(Connection& connection, Lsn position) const {
  const auto row =
      connection.row("SELECT system_identifier, pg_current_wal_insert_lsn() FROM pg_control_system()");
  if (!system.empty() && row[0] != system) {
    throw config_error(
        "the server is not the one that it was loaded from, or was upgraded or made anew; check the "
        "url, and run with --reload");
  }
  const Lsn end = parse_lsn(row[1]).value();
  if (end < position)
    throw capture::went_back_error("the server's log has gone back from " + format_lsn(position) + " to " +
                                   format_lsn(end));
}

Lsn mark_log(Connection& connection) {
  connection.execute("SET synchronous_commit = local");
  return parse_lsn(connection.value("SELECT pg_logical_emit_message(true, 'weir', '')")).value();
}

Replay::Replay(Lineage lineage, Lsn position, Lsn slot_start)
    : lineage_(std::move(lineage)), position_(position), awaits_witness_(lineage_.witness >= slot_start) {}

// Whatever a restored server commits, it commits after the position was taken.
void Replay::take(const message::Begin& begin) {
  const bool is_witness = awaits_witness_ && begin.commit >= lineage_.witness;
  if ((is_witness || begin.commit < position_) && begin.time > lineage_.clock) throw forked();
  if (is_witness) awaits_witness_ = false;
}

void Replay::finish() const {
  if (awaits_witness_) throw forked();
}

}  // namespace weir::postgres
