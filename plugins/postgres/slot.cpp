#include "plugins/postgres/slot.hpp"

#include <format>
#include <future>
#include <thread>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir::postgres {
namespace {

constexpr size_t longest_name = 63;
// The comment on a publication that Weir made. guard.sql looks for it too.
constexpr const char* own_mark = "Made by Weir, and removed by 'weir drop'";

constexpr std::string_view guard_script =
#include "guard.sql.inc"
    ;

// Whether updates and deletes would fail while the table is published, now or after an upgrade. It runs the
// body of weir_guard.breaks_writes as a query, which needs no guard in the database.
bool breaks_writes(Connection& connection, const TableFacts& table) {
  constexpr std::string_view quote = "$rule$";
  const size_t start = guard_script.find(quote) + quote.size();
  const std::string rule(guard_script.substr(start, guard_script.find(quote, start) - start));
  return connection.prepared_rows(rule, {std::to_string(table.oid)}) == Rows{{"t"}};
}

bool is_superuser(Connection& connection) { return connection.value("SHOW is_superuser") == "on"; }

// A trigger that was disabled stays so.
bool may_install_guard(Connection& connection) {
  return is_superuser(connection) && connection.value("SELECT to_regnamespace('weir_guard')").empty();
}

// Whether the trigger is at work, or Weir would install it.
bool can_guard(Connection& connection) {
  const Rows triggers =
      connection.rows("SELECT FROM pg_event_trigger WHERE evtname = 'weir_guard' AND evtenabled = 'A'");
  return !triggers.empty() || may_install_guard(connection);
}

bool suits_slot(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || c == '_'; }

// Slots belong to the whole server, so the hash takes in the database.
std::string default_stem(Connection& connection, const Setup& setup) {
  std::string readable = lower_case(setup.context.pipeline()).substr(0, 40);
  std::ranges::replace_if(readable, std::not_fn(suits_slot), '_');
  const Json identity{setup.context.pipeline(), setup.source_name,
                      connection.value("SELECT current_database()")};
  return std::format("weir_{}_{:08x}", readable, hash_text(identity.dump())[0] >> 32U);
}

}  // namespace

void check_slot_name(const std::string& name) {
  if (name.empty() || name.size() > longest_name || !std::ranges::all_of(name, suits_slot))
    throw config_error("slot: a name has at most 63 lower-case letters, digits and underscores");
}

SnapshotConnection::SnapshotConnection(const Address& address, const Context& context)
    : connection_(address, context, Connection::Purpose::replication),
      watch_([this](const std::stop_token& done) {
        while (!done.stop_requested() && !connection_.context().cancelled())
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
        if (!done.stop_requested()) connection_.cancel();
      }) {}

Slot::Slot(Connection& connection, const Setup& setup)
    : connection_(connection),
      primary_(connection, {setup.options.value("primary", ""), setup.options.value("password", "")}),
      stem_(default_stem(connection, setup)),
      name_(setup.options.value("slot", setup.target_id.empty() ? stem_ : stem_ + "_" + setup.target_id)),
      publication_(setup.options.value("publication", name_)) {}

std::optional<Lsn> Slot::confirmed() {
  const Rows found = connection_.rows(
      "SELECT confirmed_flush_lsn, wal_status = 'lost', "
      "database = current_database() AND plugin = 'pgoutput' FROM pg_replication_slots WHERE slot_name = $1",
      {name_});
  if (found.empty() || found[0][1] == "t") return std::nullopt;
  if (found[0][2] != "t")
    throw config_error("the slot " + name_ +
                       " is not one for pgoutput in this database; choose another 'slot'");
  if (found[0][0].empty()) throw retry_error("the slot " + name_ + " is still being made");
  return parse_lsn(found[0][0]);
}

std::optional<int64_t> Slot::bytes_since(const char* column) {
  return parse_number<int64_t>(
      connection_.value(std::format("SELECT greatest(CASE WHEN pg_is_in_recovery() THEN "
                                    "pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END "
                                    "- {}, 0) FROM pg_replication_slots WHERE slot_name = $1",
                                    column),
                        {name_}));
}

std::optional<int64_t> Slot::lag() { return bytes_since("confirmed_flush_lsn"); }

std::optional<int64_t> Slot::retained() { return bytes_since("restart_lsn"); }

bool Slot::holds(Lsn position) {
  const auto start = confirmed();
  return start && *start <= position;
}

void Slot::check_holds(Lsn position) {
  if (holds(position)) return;
  throw config_error("the slot " + name_ +
                     (confirmed() ? " has moved past the changes that this table needs"
                                  : " is gone, or the server has given up its log") +
                     ", so changes are missing; run with --reload");
}

void Slot::wait_until_free() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (std::chrono::steady_clock::now() < deadline &&
         connection_.value("SELECT active FROM pg_replication_slots WHERE slot_name = $1", {name_}) == "t")
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

bool Slot::may_hold_migration(const TableFacts& table) {
  return connection_.value(R"(
      SELECT EXISTS (
        SELECT FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_enum e ON enumtypid IN (t.oid, typelem, typbasetype)
        WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND (age(a.xmin) BETWEEN 0 AND age(catalog_xmin) OR age(e.xmin) BETWEEN 0 AND age(catalog_xmin)))
      FROM pg_replication_slots WHERE slot_name = $2)",
                           {std::to_string(table.oid), name_}) == "t";
}

Membership Slot::membership(const TableFacts& table) {
  // Publishing a schema came with version 15, as did row filters and column lists. With either of those, the
  // log would not have the whole table.
  const char* by_schema =
      connection_.server_version() >= 150'000
          ? "SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = relnamespace"
          : "SELECT NULL::oid";
  // A table that is not named there can go unlogged, or to another schema, and come back.
  const Rows found = connection_.prepared_rows(std::format(R"(
      SELECT CASE WHEN puballtables THEN p.oid ELSE coalesce(r.oid, ({})) END,
        pubinsert AND pubupdate AND pubdelete AND pubtruncate AND (pubviaroot OR relkind <> 'p')
          AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL,
        concat_ws(' ', p.xmin, CASE WHEN r.oid IS NULL THEN relfilenode END, (
          SELECT d.xmin FROM pg_depend d WHERE r.oid IS NULL AND NOT puballtables AND classid = 'pg_class'::regclass
            AND objid = c.oid AND refclassid = 'pg_namespace'::regclass))
      FROM pg_publication p JOIN pg_class c ON c.oid = $2 LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
      WHERE pubname = $1)",
                                                           by_schema),
                                               {publication_, std::to_string(table.oid)});
  if (found.empty()) return {};
  if (found[0][1] != "t") {
    throw config_error("the publication " + shown(publication_) +
                       " leaves out some of the table's changes; it must publish every operation, row and "
                       "column, with publish_via_partition_root");
  }
  return {to_oid(found[0][0]), found[0][2]};
}

bool Slot::has_publication() {
  return !connection_.rows("SELECT FROM pg_publication WHERE pubname = $1", {publication_}).empty();
}

bool Slot::made_publication() {
  return connection_.value(
             "SELECT obj_description(oid, 'pg_publication') FROM pg_publication WHERE pubname = $1",
             {publication_}) == own_mark;
}

std::string Slot::hazard(const TableFacts& table) {
  const bool breaks = breaks_writes(connection_, table);
  const bool may_break = connection_.server_version() >= 180'000 &&
                         (table.kind == 'p' ? table.has_whole_row_partition : table.identified_by_whole_row);
  if (!breaks && !may_break) return "";
  const bool is_anothers = has_publication() && !made_publication();
  // Its owner has put it there, and Weir's reading changes nothing about that.
  if (is_anothers && membership(table).id != 0) return "";
  if (breaks && std::ranges::any_of(table.attributes, &Attribute::generated))
    return "its replica identity has a generated column, so from PostgreSQL 18 on publishing it would make "
           "its updates fail";
  if (breaks) return "a partition has no replica identity, so publishing it would make its updates fail";
  if (!is_anothers && can_guard(connection_)) return "";
  return "with REPLICA IDENTITY FULL, adding a generated column would make its updates fail while it is "
         "published; " +
         (is_anothers ? "the owner of the publication " + shown(publication_) + " may add it there"
                      : "a superuser can prevent that by running share/weir/guard.sql in this database");
}

std::string Slot::obstacle(const TableFacts& table, const std::vector<std::string>& key,
                           bool may_be_keyless) {
  if (table.kind == 'f') return "it is a foreign table";
  if (table.kind != 'r' && table.kind != 'p') return "it is a view";
  if (!table.logged) return "it is unlogged";
  if (table.has_heirs) return "other tables inherit from it";
  if (table.hides_rows) return "row security hides rows that the log would show";
  if (table.key_is_deferrable) return "its primary key is deferrable, so two rows may share it for a while";
  if (table.has_odd_partition) return "a partition is foreign, unlogged, or has another replica identity";
  const Schema own = columns_of(table.fields()).key();
  if (own.empty() && table.kind == 'p') return "it has no primary key";
  if (own.empty() && key.empty() && !table.identified_by_whole_row)
    return "it has no primary key, and lacks REPLICA IDENTITY FULL";
  if (own.empty() && key.empty() &&
      (!may_be_keyless || std::ranges::any_of(table.attributes, &Attribute::generated)))
    return "it has no primary key, which its settings, its target or a generated column call for";
  if (own.empty() && key.empty() && !check_table(table).empty())
    return "it has no primary key, and the role may not publish it";
  if (std::ranges::none_of(table.attributes, &Attribute::identifies))
    return "it has no replica identity, so publishing it would make its updates fail";
  for (const Attribute& attribute : table.attributes) {
    const Column& column = attribute.field.column;
    if (key.empty() ? column.key == 0 : std::ranges::count(key, column.name) == 0) continue;
    if (attribute.generated) return "its key column " + shown(column.name) + " is generated";
    if (!attribute.identifies || (table.kind == 'p' && column.key == 0))
      return "its replica identity lacks the key column " + shown(column.name);
  }
  return hazard(table);
}

void Slot::guard_publication() {
  if (made_publication() && may_install_guard(connection_)) primary_.write(std::string(guard_script));
}

void Slot::warn_if_unguarded() {
  if ((has_publication() && !made_publication()) || can_guard(connection_)) return;
  connection_.context().warn(
      "if a migration leaves a published table without a key, its updates will fail until Weir's next run; "
      "a superuser can prevent that by running share/weir/guard.sql in this database");
}

void Slot::publish(const TableFacts& table) {
  if (!has_publication()) {
    warn_if_unguarded();
    primary_.write(std::format(
        "CREATE PUBLICATION {0} WITH (publish_via_partition_root = true); COMMENT ON PUBLICATION {0} IS {1}",
        identifier(publication_), literal(own_mark)));
  }
  guard_publication();
  if (membership(table).id == 0)
    primary_.write(
        std::format("ALTER PUBLICATION {} ADD TABLE ONLY {}", identifier(publication_), table.sql_name));
}

void Slot::withdraw(const TableFacts& table) {
  if (made_publication() && membership(table).id != 0)
    primary_.write(
        std::format("ALTER PUBLICATION {} DROP TABLE ONLY {}", identifier(publication_), table.sql_name));
}

std::map<uint32_t, std::string> Slot::own_tables() {
  std::map<uint32_t, std::string> tables;
  if (!made_publication()) return tables;
  for (const auto& row : connection_.rows("SELECT prrelid, prrelid::regclass FROM pg_publication_rel JOIN "
                                          "pg_publication p ON p.oid = prpubid WHERE pubname = $1",
                                          {publication_}))
    tables[to_oid(row[0])] = row[1];
  return tables;
}

bool Slot::drop_slot() {
  wait_until_free();
  return connection_.execute(
             "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND "
             "database = current_database() AND plugin = 'pgoutput'",
             {name_}) > 0;
}

void Slot::remove() {
  if (drop_slot()) connection_.context().log(WEIR_LOG_INFO, "dropped the slot " + name_);
  if (!made_publication()) return;
  primary_.write("DROP PUBLICATION " + identifier(publication_));
  connection_.context().log(WEIR_LOG_INFO, "dropped the publication " + shown(publication_));
  const Rows guarded = connection_.rows(
      "SELECT FROM pg_publication WHERE obj_description(oid, 'pg_publication') = $1", {own_mark});
  if (guarded.empty() && is_superuser(connection_))
    primary_.write("DROP SCHEMA IF EXISTS weir_guard CASCADE");
}

void Slot::warn_of_namesakes() {
  for (const auto& row : connection_.rows(
           "SELECT slot_name FROM pg_replication_slots WHERE starts_with(slot_name, $1) AND slot_name <> $2",
           {stem_, name_})) {
    connection_.context().warn(
        "the slot " + row[0] +
        " belongs to this pipeline's name and another target; if that target is gone, drop the slot and its "
        "publication, or the server will keep its log for ever");
  }
}

// The server waits for the transactions under way, among them those that wrote to a table before it was published.
void Slot::create(Connection& replication, const std::string& name, const Import& import,
                  const std::function<void()>& meanwhile) {
  using std::chrono::milliseconds;
  const bool temporary = name != name_;
  // Standbys that synchronize slots then keep a copy, from which the log can be read after a failover.
  const bool fails_over = !temporary && !primary_.is_another() && connection_.server_version() >= 170'000;
  const std::string command = std::format("CREATE_REPLICATION_SLOT {} {}LOGICAL pgoutput {}",
                                          identifier(name), temporary ? "TEMPORARY " : "",
                                          fails_over ? "(SNAPSHOT 'export', FAILOVER)" : "EXPORT_SNAPSHOT");
  connection_.context().verbose("making the slot " + name +
                                ", which waits for the transactions that are under way");
  auto making = std::async(std::launch::async, [&] { return replication.row(command); });
  try {
    constexpr milliseconds longest(1000);
    for (milliseconds pause(20); making.wait_for(pause) != std::future_status::ready;
         pause = std::min(pause * 2, longest)) {
      if (pause == longest) meanwhile();
      if (!primary_.is_another()) continue;
      // A standby waits until the primary logs which transactions are open, which a quiet one never does by itself.
      primary_.connection().execute("SELECT pg_log_standby_snapshot()");
      primary_.flush_log();
    }
  } catch (...) {
    replication.cancel();
    throw;
  }
  const auto made = making.get();
  import(made.at(2), parse_lsn(made[1]).value());
}

// Only a new slot gives a snapshot that the log goes on from.
void Slot::with_temporary_snapshot(SnapshotConnection& replication, const Import& import,
                                   const std::function<void()>& meanwhile) {
  const std::string name = "weir_load_" + replication.get().value("SELECT pg_backend_pid()");
  create(replication.get(), name, import, meanwhile);
  replication.get().execute("DROP_REPLICATION_SLOT " + name);
}

void Slot::with_snapshot(SnapshotConnection& replication, const Import& import) {
  if (confirmed()) {
    with_temporary_snapshot(replication, import, [] {});
    return;
  }
  drop_slot();
  warn_of_namesakes();
  create(replication.get(), name_, import, [] {});
}

Shortcomings Slot::check_standby() {
  if (connection_.server_version() < 160'000)
    return {{"the server is a standby that is older than PostgreSQL 16", "connect to the primary"}};
  Shortcomings missing;
  if (primary_.is_named()) {
    primary_.connection();
  } else {
    missing.emplace_back("the server is a standby", "give its primary's URL as 'primary'");
  }
  const auto found = connection_.row(
      "SELECT current_setting('hot_standby_feedback'), has_function_privilege('pg_log_standby_snapshot()', "
      "'EXECUTE'), "
      "quote_ident(current_user)");
  if (found[0] != "on")
    missing.emplace_back("hot_standby_feedback is off, so the standby could lose the slot",
                         "run ALTER SYSTEM SET hot_standby_feedback = on there, and SELECT pg_reload_conf()");
  if (found[1] != "t")
    missing.emplace_back(
        "the role cannot make the primary log its open transactions",
        "run GRANT EXECUTE ON FUNCTION pg_log_standby_snapshot TO " + found[2] + " on the primary");
  return missing;
}

Shortcomings Slot::check_server() {
  if (connection_.server_version() < 130'000)
    return {{"the server is older than PostgreSQL 13", "upgrade it, or use a detector"}};
  const auto found = connection_.row(R"(
      SELECT current_setting('wal_level') <> 'logical',
        NOT EXISTS (SELECT FROM pg_roles WHERE CASE WHEN rolname = current_user THEN rolsuper OR rolreplication
                                               ELSE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE') END),
        (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1 AND NOT temporary) + 2 > current_setting('max_replication_slots')::int,
        (SELECT count(*) FROM pg_stat_replication WHERE application_name <> current_setting('application_name')) >= current_setting('max_wal_senders')::int,
        NOT has_database_privilege(current_database(), 'CREATE') AND NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $2),
        quote_ident(current_user), quote_ident(current_database()))",
                                     {name_, publication_});
  const Shortcomings possible{
      {"wal_level is not logical", "run ALTER SYSTEM SET wal_level = logical, and restart the server"},
      {"the role lacks REPLICATION", "run ALTER ROLE " + found[5] + " REPLICATION"},
      {"max_replication_slots leaves no room for the pipeline's slot and one for first loads",
       "raise it, and restart the server"},
      {"max_wal_senders leaves no sender free", "raise it, and restart the server"},
      {"the role may not create a publication",
       "run GRANT CREATE ON DATABASE " + found[6] + " TO " + found[5]}};
  Shortcomings missing = primary_.is_another() ? check_standby() : Shortcomings();
  for (size_t i = 0; i < possible.size(); ++i) {
    if (found[i] == "t") missing.push_back(possible[i]);
  }
  return missing;
}

Shortcomings Slot::check_table(const TableFacts& table) {
  if (membership(table).id != 0) return {};
  const bool owns_publication =
      connection_.value("SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $1",
                        {publication_}) != "f";
  if (table.owned && owns_publication) return {};
  return {{"the role does not own " + (table.owned ? "the publication" : table.sql_name) +
               ", and so cannot publish " + (table.owned ? table.sql_name : "it"),
           "make it a member of the owner's role, or have the owner add the table to the publication " +
               shown(publication_)}};
}

}  // namespace weir::postgres
