#include "plugins/mysql/binlog.hpp"

#include <format>

#include "plugins/lib/capture/table_state.hpp"

namespace weir::mysql {
namespace {

using Settings = std::map<std::string, std::string>;

Settings settings_of(Connection& connection, const char* names) {
  Settings found;
  for (const auto& row :
       connection.rows(std::format("SHOW GLOBAL VARIABLES WHERE variable_name IN ({})", names)))
    found[row[0]] = row[1];
  return found;
}

// The status has the lists of --binlog-do-db and --binlog-ignore-db.
Shortcomings check_filters(const std::vector<std::string>& status, const std::string& database) {
  const auto lists = [&](const std::string& list) {
    return ("," + list + ",").find("," + database + ",") != std::string::npos;
  };
  if (status.at(2).empty() ? !lists(status.at(3)) : lists(status.at(2))) return {};
  return {{"the server keeps the database " + identifier(database) + " out of its log",
           "remove binlog_do_db and binlog_ignore_db from its configuration, and restart it"}};
}

Error purged_error() {
  return config_error(
      "the server has purged a part of its log that was not yet read; run with --reload, and keep the log "
      "for "
      "longer with binlog_expire_logs_seconds");
}

Error lacking_error(const Shortcomings& missing) {
  return config_error(join(missing, "; ", [](const auto& one) { return one.first + ": " + one.second; }));
}

}  // namespace

Binlog::Binlog(Connection& connection) : connection_(connection) {
  Settings found =
      settings_of(connection, "'lower_case_table_names', 'innodb_native_foreign_keys', 'version'");
  ignores_case_ = found["lower_case_table_names"] != "0";
  follows_keys_ = found["innodb_native_foreign_keys"] == "OFF";
  if (flavour() == Flavour::mysql && !found["version"].starts_with("8.0.") &&
      !found["version"].starts_with("5."))
    status_statement_ = "SHOW BINARY LOG STATUS";
}

int64_t Binlog::clock() {
  return parse_number<int64_t>(connection_.value("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', NOW(6))"))
      .value();
}

std::vector<std::string> Binlog::status() {
  Rows found = connection_.rows(status_statement_);
  if (found.empty()) throw lacking_error(check_settings());
  return std::move(found.front());
}

LogPlace Binlog::place() {
  const auto row = status();
  return {row[0], parse_number<uint64_t>(row[1]).value()};
}

GtidSet Binlog::gtids_in(const std::string& expression) {
  auto gtids = GtidSet::parse(connection_.value("SELECT " + expression), flavour());
  if (!gtids) Wire::malformed();
  return std::move(*gtids);
}

LogEnd Binlog::end() {
  return {gtids_in(flavour() == Flavour::mysql ? "@@global.gtid_executed" : "@@global.gtid_binlog_state"),
          place()};
}

std::vector<std::string> Binlog::files() {
  std::vector<std::string> names;
  for (auto& row : connection_.rows("SHOW BINARY LOGS")) names.push_back(std::move(row[0]));
  return names;
}

std::optional<Gtid> Binlog::own_last(const GtidSet& gtids) {
  const char* source = flavour() == Flavour::mysql
                           ? "@@server_uuid"
                           : "CONCAT(@@global.gtid_domain_id, '-', @@global.server_id)";
  const auto row = connection_.row(std::format("SELECT {}, @@read_only", source));
  return row[1] == "0" || row[1] == "OFF" ? gtids.last_of(row[0]) : std::nullopt;
}

std::string Binlog::grant(const std::string& privilege, const std::string& on) {
  const std::string account = connection_.value("SELECT CURRENT_USER()");
  const size_t at = account.rfind('@');
  return std::format("run GRANT {} ON {} TO {}@{}", privilege, on, enclosed(account.substr(0, at), '\''),
                     enclosed(account.substr(at + 1), '\''));
}

Shortcomings Binlog::check_settings(bool of_rows) {
  const bool is_mysql = flavour() == Flavour::mysql;
  Settings found =
      settings_of(connection_, R"('log_bin', 'binlog_format', 'binlog_row_image', 'binlog_row_metadata',
      'gtid_mode', 'log_slave_updates', 'log_replica_updates', 'gtid_slave_pos', 'read_only', 'wsrep_on')");
  if (!found.contains("binlog_row_metadata"))
    return {
        {"the server is too old for its log to be read", "use MySQL 8.0 or MariaDB 10.5, or a later one"}};
  Shortcomings missing;
  const auto need_at_start = [&](const std::string& name) {
    if (found[name] == "OFF")
      missing.emplace_back(name + " is OFF",
                           "put the line '" + name + "' into the server's configuration, and restart it");
  };
  need_at_start("log_bin");
  for (const auto& [name, value] :
       {std::pair{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_metadata", "FULL"}}) {
    if (found[name] == value || !of_rows) continue;
    missing.emplace_back(
        std::format("{} is {}", name, found[name]),
        std::format("run SET {} {} = '{}'{}", is_mysql ? "PERSIST" : "GLOBAL", name, value,
                    is_mysql ? "" : ", and put that setting into the server's configuration"));
  }
  if (is_mysql && found["gtid_mode"] != "ON") {
    missing.emplace_back(
        "gtid_mode is " + found["gtid_mode"],
        "run SET PERSIST enforce_gtid_consistency = ON; SET PERSIST gtid_mode = OFF_PERMISSIVE; "
        "SET PERSIST gtid_mode = ON_PERMISSIVE; SET PERSIST gtid_mode = ON");
  }
  // MariaDB has it off by default, which does no harm on a primary.
  if (found["log_bin"] == "ON" && (is_mysql || found["wsrep_on"] == "ON" ||
                                   (found["read_only"] != "OFF" && !found["gtid_slave_pos"].empty()) ||
                                   connection_.row("SHOW GLOBAL STATUS LIKE 'Slaves_running'").at(1) != "0"))
    need_at_start(found.contains("log_replica_updates") ? "log_replica_updates" : "log_slave_updates");
  return missing;
}

Shortcomings Binlog::check(const std::set<std::string>& databases) {
  Shortcomings missing = check_settings();
  const auto state = connection_.rows_if_allowed(status_statement_);
  if (!state)
    missing.emplace_back("the user may not ask where the log ends", grant("REPLICATION CLIENT", "*.*"));
  for (const std::string& database : state && !state->empty() ? databases : std::set<std::string>())
    std::ranges::copy(check_filters(state->front(), database), std::back_inserter(missing));
  // A privilege may come through a role, so only a request tells. The server looks at that before the file's name.
  try {
    const auto other = connection_.another();
    constexpr uint8_t dump = 18;
    other->send_command(dump, std::string("\4\0\0\0\1\0\0\0\0\0?", 11));
    other->receive();
  } catch (const ServerError& error) {
    if (error.status() != WEIR_CONFIG) throw;
    if (error.code != ServerError::log_unreadable)
      missing.emplace_back("the user may not read the log", grant("REPLICATION SLAVE", "*.*"));
  }
  return missing;
}

// The server looks at the privilege before it looks for the table.
Shortcomings Binlog::check_lock(const std::string& database) try {
  if (flavour() == Flavour::mysql)
    connection_.rows("LOCK TABLES " + TableName{database, "weir: no table"}.sql() + " READ");
  return {};
} catch (const ServerError& error) {
  if (error.status() != WEIR_CONFIG) throw;
  if (error.code != ServerError::database_denied) return {};
  return {{"the user may not lock the tables of " + identifier(database) + ", which a load does for a moment",
           grant("LOCK TABLES", identifier(database) + ".*")}};
}

void Binlog::require_all(const std::string& database) {
  if (checked_.contains(database)) return;
  if (const auto missing = check({database}); !missing.empty()) throw lacking_error(missing);
  checked_.insert(database);
}

LogExtent Binlog::extent() {
  const bool is_mysql = flavour() == Flavour::mysql;
  // Reading all settings takes far longer.
  const char* is_plain = is_mysql ? "@@gtid_mode = 'ON'" : "(@@log_slave_updates OR @@gtid_slave_pos = '')";
  LogExtent extent{flavour()};
  if (connection_.value(std::string("SELECT @@log_bin AND ") + is_plain) != "1")
    extent.missing = check_settings(false);
  if (!extent.missing.empty()) return extent;
  extent.status = status();
  extent.known = gtids_in(is_mysql ? "@@global.gtid_executed" : "@@global.gtid_binlog_state");
  // A replica knows no more than this of what came before its own log began.
  if (!is_mysql) extent.known.add(gtids_in("@@global.gtid_slave_pos"));
  extent.purged =
      gtids_in(is_mysql ? "@@global.gtid_purged" : "BINLOG_GTID_POS(" + literal(files().at(0)) + ", 4)");
  return extent;
}

std::string LogExtent::gap(const std::string& database) const {
  const Shortcomings causes = missing.empty() ? check_filters(status, database) : missing;
  return causes.empty()
             ? ""
             : lacking_error(causes).what() +
                   std::string("; the log has left out changes meanwhile, so then run with --reload");
}

void LogExtent::check_holds(const GtidSet& position) const {
  if (!known.contains(flavour == Flavour::mysql ? position : position.heads())) {
    throw capture::went_back_error(
        "the server lacks transactions that were read before, so it is another one, or has gone back");
  }
  if (!position.contains(purged)) throw purged_error();
}

}  // namespace weir::mysql
