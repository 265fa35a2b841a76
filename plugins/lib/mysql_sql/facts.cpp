#include "plugins/lib/mysql_sql/facts.hpp"

#include <unistd.h>

#include <format>
#include <mutex>

namespace weir::mysql_sql {
namespace {

// The server answers from a copy, which it renews only after 100 ms without a reader. The copy shows what
// each transaction was running, so a time in the text of this very statement tells how old it is.
std::optional<OpenTransactions::Names> list_open(Session& session, std::chrono::microseconds most_age) {
  const int64_t not_before = now_micros() - most_age.count();
  const std::string mark = std::format("weir {} at ", getpid());
  static std::mutex one_reader;
  const std::scoped_lock lock(one_reader);
  for (int tries = 0; tries < 10; ++tries) {
    session.rows(begin_snapshot);
    const std::string query = std::format(
        "SELECT /* {}{} */ concat_ws(' ', trx_mysql_thread_id, trx_id, trx_started), "
        "trx_is_read_only OR trx_autocommit_non_locking, trx_mysql_thread_id, left(trx_query, 80) "
        "FROM information_schema.innodb_trx",
        mark, now_micros());
    const auto rows = session.rows_if_allowed(query);
    session.rows("COMMIT");
    if (!rows) break;
    OpenTransactions::Names names;
    bool is_fresh = false;
    for (const auto& row : *rows) {
      if (row[1] == "0") names.insert((row[2] == "0" ? "prepared " : "") + row[0]);
      if (const size_t at = row[3].find(mark); at != std::string::npos)
        is_fresh = is_fresh || row[3].substr(at + mark.size()) >= std::to_string(not_before);
    }
    if (is_fresh) return names;
    std::this_thread::sleep_for(std::chrono::milliseconds(105 + (now_micros() % 50)));
  }
  return std::nullopt;
}

// Uptime is in whole seconds, so it tells this start from the next only once its own second is over.
std::optional<std::string> start_time(Session& session, bool is_mariadb) {
  const std::string query = std::format(
      "SELECT UNIX_TIMESTAMP() - variable_value, SLEEP(IF(variable_value = 0, 1, 0)) FROM {}.global_status "
      "WHERE variable_name = 'UPTIME'",
      is_mariadb ? "information_schema" : "performance_schema");
  const auto rows = session.rows_if_allowed(query);
  return rows && !rows->empty() ? std::optional(rows->front().front()) : std::nullopt;
}

}  // namespace

Json Facts::of(const Column& column) {
  const auto row = session_.row(
      "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', NOW(6)), "
      "MIN(TIMESTAMPDIFF(SECOND, t, CONVERT_TZ(t, '+00:00', @@global.time_zone))), VERSION() "
      "FROM (SELECT NOW() AS t UNION SELECT NOW() + INTERVAL 1 HOUR) times");
  Json found{{"clock", parse_number<int64_t>(row[0]).value()},
             {"utc_offset", parse_number<int64_t>(row[1]).value_or(0)}};
  if (const auto started = start_time(session_, row[2].find("MariaDB") != std::string::npos))
    found["instance"] = *started;

  // A watermark on times allows for a few seconds of skew in any case.
  std::chrono::seconds most_age(column.type.is_moment() ? 2 : 0);
  bool known = true;
  const auto open = open_.lasting([&] {
    const auto names = list_open(session_, std::exchange(most_age, {}));
    known = known && names;
    return names.value_or(OpenTransactions::Names());
  });
  if (known) found["open"] = open;
  return found;
}

// Each ALTER TABLE renews the time of creation, but that counts only whole seconds.
void Facts::mark_revisions(Schema& columns, const std::string& database, const std::string& table) {
  const std::string query = std::format(
      R"(SELECT column_name, LEFT(SHA2(concat_ws(' ', column_type, is_nullable, column_default, generation_expression,
        (SELECT MAX(create_time) FROM information_schema.tables WHERE {0})), 256), 32)
      FROM information_schema.columns WHERE {0})",
      is_table(database, table));
  for (const auto& row : session_.rows(query)) {
    if (columns.has(row[0])) columns.named(row[0]).metadata[WEIR_META_REVISION] = row[1];
  }
}

}  // namespace weir::mysql_sql
