#include "plugins/lib/binlog/statement.hpp"

namespace weir::mysql {
namespace {

using Effect = Alteration::Kind;

class StatementParser {
 public:
  StatementParser(Tokens tokens, const std::string& database, bool is_strict)
      : tokens_(std::move(tokens)), database_(database), is_strict_(is_strict) {}

  std::vector<Alteration> parse() {
    if (tokens_.take("set statement")) tokens_.take_until("for");
    if (tokens_.take("alter")) {
      alter();
    } else if (tokens_.take("truncate")) {
      tokens_.take("table");
      add(Effect::truncated, tokens_);
    } else if (tokens_.take_any({"rename table", "rename tables"})) {
      tokens_.take("if exists");
      for (Tokens pair : tokens_.split()) {
        const TableName from = pair.take_table(database_);
        pair.take_until("to");
        rename(from, pair.take_table(database_));
      }
    } else if (tokens_.take_any({"drop table", "drop tables"})) {
      tokens_.take("if exists");
      for (Tokens one : tokens_.split()) add(Effect::replaced, one);
    } else if (tokens_.take_any({"drop database", "drop schema", "create or replace database",
                                 "create or replace schema"})) {
      tokens_.take("if exists");
      found_.push_back({Effect::replaced, {tokens_.take_text(), ""}});
    } else if (tokens_.take_any({"create table", "create or replace table"})) {
      // MySQL logs this one even if the table is there. If it is not, it was dropped, which says enough.
      if (!tokens_.take("if not exists")) add(Effect::replaced, tokens_);
    } else if (tokens_.take_any({"drop index", "create index", "create unique index", "create fulltext index",
                                 "create spatial index"})) {
      tokens_.take_until("on");
      add(Effect::altered, tokens_);
    } else if (tokens_.take_any({"optimize table", "optimize tables"})) {
      for (Tokens one : tokens_.split()) add(Effect::altered, one);
    } else {
      write();
    }
    return std::move(found_);
  }

 private:
  Alteration& add(Effect kind, Tokens& from) {
    found_.push_back({kind, from.take_table(database_)});
    return found_.back();
  }

  void rename(const TableName& from, const TableName& to) {
    found_.push_back({Effect::replaced, from, to});
    found_.push_back({Effect::replaced, to, from});
  }

  void write() {
    if (tokens_.take_any({"insert", "replace"})) {
      while (tokens_.take_any({"low_priority", "delayed", "high_priority", "ignore", "into"})) {
      }
      add(Effect::written, tokens_);
    } else if (tokens_.take("load")) {
      tokens_.take_until("into table");
      add(Effect::written, tokens_);
    } else if (tokens_.take("update")) {
      write_any_of(tokens_.take_until("set"));
    } else if (tokens_.take("delete")) {
      write_any_of(tokens_.take_until("where"));
    } else if (tokens_.take("with")) {
      write_any_of(tokens_);
    } else if (tokens_.take_any({"select", "do", "call"})) {
      found_.push_back({Effect::maybe_written, {}});
      return;
    }
    // Its triggers may write other tables, and it may write through a view.
    if (!found_.empty()) found_.push_back({Effect::maybe_written, {found_.front().table.database, ""}});
  }

  void write_any_of(Tokens names) {
    while (!names.at_end()) {
      if (names.take_any({"from", "low_priority", "quick", "ignore"})) continue;
      if (names.starts_with_name()) {
        add(Effect::written, names);
      } else {
        names.take_text();
      }
    }
  }

  void alter() {
    tokens_.take("online");
    const bool ignores = tokens_.take("ignore");
    if (!tokens_.take("table")) return;
    tokens_.take("if exists");
    table_ = {Effect::altered, tokens_.take_table(database_)};
    if (tokens_.take("wait")) tokens_.take_text();
    tokens_.take("nowait");
    if (ignores) table_.upheaval = "ALTER IGNORE TABLE may have changed its rows";
    for (const Tokens& clause : tokens_.split()) alter_by(clause);
    found_.insert(found_.begin(), std::move(table_));
  }

  void alter_by(Tokens clause) {
    if (clause.starts_with("drop foreign key") || clause.starts_with("drop constraint"))
      table_.may_drop_foreign_key = true;
    if (clause.take("add")) {
      add_columns(clause);
    } else if (clause.take_any({"drop partition", "truncate partition", "exchange partition",
                                "convert partition", "convert table"})) {
      change_partitions(clause);
    } else if (clause.take("drop primary key")) {
      table_.upheaval = "its primary key was dropped";
    } else if (clause.take("drop")) {
      if (names_no_column(clause)) return;
      table_.columns.push_back({.name = column_name(clause)});
    } else if (const bool renames = clause.take("change"); renames || clause.take("modify")) {
      ColumnChange change{.name = column_name(clause)};
      change.new_name = renames ? clause.take_text() : change.name;
      change.type = SqlType::take_from(clause);
      change.may_set_values = !is_strict_ || computes_values(clause) ||
                              (change.type->name == "timestamp" && clause.has("not null"));
      table_.columns.push_back(std::move(change));
    } else if (clause.starts_with("rename column") && clause.take("rename")) {
      std::string name = column_name(clause);
      clause.take("to");
      table_.columns.push_back({std::move(name), clause.take_text()});
    } else if (clause.take_any({"rename index", "rename key"})) {
      return;
    } else if (clause.take("rename")) {
      clause.take_any({"to", "as"});
      rename(table_.table, clause.take_table(database_));
    } else if (!is_harmless(clause)) {
      table_.upheaval = "a migration may have changed its rows";
    }
  }

  static std::string column_name(Tokens& clause) {
    clause.take("column");
    clause.take_any({"if exists", "if not exists"});
    return clause.take_text();
  }

  static bool names_no_column(Tokens& clause) {
    return clause.take_any({"index", "key", "unique", "primary", "constraint", "foreign", "fulltext",
                            "spatial", "check", "partition", "system versioning", "period for",
                            "vector index"});
  }

  static bool computes_values(const Tokens& definition) {
    return definition.has("as") || definition.has("auto_increment") || definition.has("serial");
  }

  void add_columns(Tokens clause) {
    if (names_no_column(clause)) return;
    clause.take("column");
    clause.take("if not exists");
    for (Tokens one : clause.starts_with("(") ? clause.take_brackets().split() : std::vector{clause}) {
      if (names_no_column(one)) continue;
      ColumnChange change{.new_name = one.take_text()};
      change.type = SqlType::take_from(one);
      change.may_set_values = computes_values(one) || one.has("not null") || one.has("key") ||
                              (one.has("default") && !one.has("default null")) ||
                              change.type->name == "serial" ||
                              (change.type->name == "timestamp" && !one.has("null"));
      table_.columns.push_back(std::move(change));
    }
  }

  void change_partitions(Tokens clause) {
    table_.upheaval = "a partition was dropped, truncated or exchanged";
    table_.moves_rows = true;
    if (clause.has("to partition")) add(Effect::replaced, clause);
    clause.take_until("table");
    if (!clause.at_end()) add(Effect::replaced, clause);
  }

  static bool is_harmless(Tokens clause) {
    // Options need no commas between them, and another engine may not keep the rows.
    if (clause.has("engine") && !clause.has("innodb")) return false;
    // The last is the rest of a list of partitions.
    return clause.take_any({"algorithm",
                            "lock",
                            "alter",
                            "comment",
                            "auto_increment",
                            "force",
                            "row_format",
                            "key_block_size",
                            "default",
                            "character set",
                            "charset",
                            "collate",
                            "enable keys",
                            "disable keys",
                            "order by",
                            "stats_persistent",
                            "stats_auto_recalc",
                            "stats_sample_pages",
                            "encryption",
                            "partition by",
                            "remove partitioning",
                            "reorganize partition",
                            "coalesce partition",
                            "analyze partition",
                            "optimize partition",
                            "rebuild partition",
                            "engine"}) ||
           (!clause.take_text().empty() && clause.at_end());
  }

  Tokens tokens_;
  const std::string& database_;
  bool is_strict_;
  Alteration table_{};
  std::vector<Alteration> found_;
};

}  // namespace

Statement Statement::parse(std::string_view text, const std::string& database, uint64_t sql_mode) {
  if (text == "BEGIN") return {Kind::begin};
  if (text == "COMMIT") return {Kind::commit};
  if (text == "ROLLBACK") return {Kind::rollback};
  // The server spells these itself.
  constexpr std::array<std::pair<std::string_view, Kind>, 6> starts{{{"SAVEPOINT ", Kind::savepoint},
                                                                     {"ROLLBACK TO ", Kind::rollback_to},
                                                                     {"XA START ", Kind::xa_start},
                                                                     {"XA END ", Kind::xa_end},
                                                                     {"XA COMMIT ", Kind::xa_commit},
                                                                     {"XA ROLLBACK ", Kind::xa_rollback}}};
  for (const auto& [start, kind] : starts) {
    if (!text.starts_with(start)) continue;
    const std::string_view name = text.substr(start.size());
    return {
        kind,
        lower_case(start.starts_with("XA") ? name : Tokens(name, {.double_quotes_name = true}).take_text())};
  }
  constexpr uint64_t ansi_quotes = 1U << 2U;
  constexpr uint64_t no_backslash_escapes = 1U << 20U;
  constexpr uint64_t strict = 3U << 21U;
  // No definition is as long, and the tables that a write names come first.
  constexpr size_t most_tokens = 500'000;
  const Quoting quoting{(sql_mode & ansi_quotes) != 0, (sql_mode & no_backslash_escapes) == 0};
  return {.alterations =
              StatementParser({text, quoting, most_tokens}, database, (sql_mode & strict) != 0).parse()};
}

}  // namespace weir::mysql
