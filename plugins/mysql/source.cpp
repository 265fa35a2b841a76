// Reads the tables, views and queries of MySQL and MariaDB, and their binary log.
#include <mutex>

#include "plugins/lib/mysql_sql/facts.hpp"
#include "plugins/lib/sql_client/query_text.hpp"
#include "plugins/lib/sql_client/stitch_keys.hpp"
#include "plugins/mysql/log_read.hpp"
#include "plugins/mysql/table_read.hpp"

namespace weir::mysql {
namespace {

constexpr const char* log_group = "log";

class MysqlSource : public Source {
 public:
  static About about() {
    return {
        .name = "mysql",
        .summary = "The tables, views and queries of MySQL and MariaDB, and the changes in their log",
        .capabilities = WEIR_SOURCE_QUERIES | WEIR_SOURCE_GREATEST,
        .options =
            {Option::text("url", "Such as mysql://user:password@host:3306/database").required().secret(),
             Option::text("password", "In place of the URL's, and with no need to escape anything").secret(),
             Option::boolean("changes", "Read changes from the binary log").by_default(false),
             ZeroDates::option()},
        .dataset_options = {LoadRanges::option()}};
  }

  static void validate(const Json& options) { Address::of(options); }

  explicit MysqlSource(const Setup& setup)
      : server_(setup), reads_log_(setup.options.at("changes") == true), read_only_(setup.read_only) {}

  std::vector<Dataset> list() override {
    auto datasets = server_.catalog.list();
    for (Dataset& dataset : datasets) {
      listed_[dataset.full_name()] = dataset;
      if (reads_log_ && (dataset.flags & WEIR_DATASET_VIEW) == 0) dataset.group = log_group;
    }
    return datasets;
  }

  Dataset describe(const Selection& wanted) override {
    Dataset dataset(wanted.schema_name, wanted.name);
    const std::string not_captured = "its changes are not read from the log, since ";
    if (!wanted.query.empty()) {
      server_.connection.use_server_mode(true);
      dataset.columns = server_.catalog.columns_of(as_subquery(wanted.query) + " AS weir_query");
      server_.connection.use_server_mode(false);
      if (reads_log_) dataset.note = not_captured + "it is a query";
      return dataset;
    }
    const TableFacts table = server_.catalog.table({wanted.schema_name, wanted.name});
    dataset.columns = table.columns();
    dataset.estimated_rows = table.rows;
    dataset.details = table.details;
    dataset.flags = (table.is_view ? WEIR_DATASET_VIEW : 0U) |
                    (dataset.columns.key().empty() ? 0U : WEIR_DATASET_UNIQUE_KEY);
    const std::string obstacle = reads_log_ ? obstacle_to(table, wanted) : "";
    if (reads_log_ && obstacle.empty()) {
      describe_feed(table, wanted, dataset);
      return dataset;
    }
    if (reads_log_) dataset.note = not_captured + obstacle;
    facts_.mark_revisions(dataset.columns, wanted.schema_name, wanted.name);
    take_stitch_key(dataset, listed_, [&](const Dataset& keys) {
      return server_.connection.rows("SELECT * FROM " + TableName{keys.schema_name, keys.name}.sql());
    });
    return dataset;
  }

  uint32_t split(const Read& read) override {
    auto opened = std::make_shared<TableRead>(server_, read);
    const std::scoped_lock lock(table_read_mutex_);
    table_read_ = std::move(opened);
    return parts_left_ = table_read_->parts();
  }

  void read(const Read& read, const Output& out) override {
    if (read.dataset().checkpoint.empty() || read.dataset().is(WEIR_SELECTION_IN_RANGES)) {
      table_read_->run(read.part, out);
      if (read.dataset().is(WEIR_SELECTION_FACTS)) out.facts(facts_.of(table_read_->columns().at(0)).dump());
      const std::scoped_lock lock(table_read_mutex_);
      if (--parts_left_ == 0) table_read_.reset();
      return;
    }
    log_read_.emplace(server_, out).run(read, described_);
    log_read_.reset();
  }

  void cancel() noexcept override {
    server_.connection.cancel();
    const std::scoped_lock lock(table_read_mutex_);
    if (table_read_) table_read_->cancel();
  }

  Shortcomings check(const Read& read) {
    Shortcomings missing;
    std::set<std::string> databases;
    for (const Selection& wanted : read.datasets) {
      if (!wanted.query.empty()) continue;
      const TableName name{wanted.schema_name, wanted.name};
      databases.insert(name.database);
      if (const auto table = unreadable(name))
        missing.emplace_back("the user may not read " + table->sql(),
                             server_.binlog.grant("SELECT", table->sql()));
    }
    if (!reads_log_) return missing;
    std::ranges::copy(server_.binlog.check(databases), std::back_inserter(missing));
    for (const std::string& database : databases)
      std::ranges::copy(server_.binlog.check_lock(database), std::back_inserter(missing));
    return missing;
  }

  void stop_following() { log_read_.value().stop_following(); }

 private:
  // That table, or one whose foreign keys may cascade to it. The host reports a table that is not there.
  std::optional<TableName> unreadable(const TableName& name) try {
    const auto table = server_.catalog.find(name);
    if (!table) return std::nullopt;
    server_.connection.describe("SELECT " + join(table->columns().names(), ", ", identifier) + " FROM " +
                                name.sql());
    return reads_log_ && table->obstacle.empty() ? Cascades(server_.catalog).into(*table).hidden
                                                 : std::nullopt;
  } catch (const ServerError& error) {
    if (error.code != ServerError::table_denied && error.code != ServerError::column_denied) throw;
    return name;
  }

  // Why its changes cannot be read from the log, or "".
  std::string obstacle_to(const TableFacts& table, const Selection& wanted) {
    if (!table.obstacle.empty()) return table.obstacle;
    const bool is_keyless = wanted.key.empty() && table.columns().key().empty();
    if (is_keyless && !wanted.is(WEIR_SELECTION_KEYLESS)) return "it has no key";
    const Cascades::Found cascades = Cascades(server_.catalog).into(table);
    if (cascades.hidden) {
      return "the user may not see the foreign keys of " + cascades.hidden->full_name() + "; " +
             server_.binlog.grant("SELECT", cascades.hidden->sql());
    }
    return is_keyless && !cascades.causes.empty() ? "it has no key, and a foreign key cascades to it" : "";
  }

  void describe_feed(const TableFacts& table, const Selection& wanted, Dataset& dataset) {
    dataset.flags |= WEIR_DATASET_FEED | WEIR_DATASET_LOADS_ALONE | WEIR_DATASET_WATCHED;
    dataset.group = log_group;
    described_[table.name] = table.attributes;
    if (wanted.checkpoint.empty()) return;
    const Position position(wanted.checkpoint, server_.binlog.flavour());
    if (!position.failure.empty()) throw config_error(position.failure);
    const LogExtent extent = server_.binlog.extent();
    if (const std::string gap = extent.gap(table.name.database); !gap.empty()) {
      // A read stores it, since nothing will show it once the server is mended.
      if (read_only_) throw config_error(gap);
      return;
    }
    extent.check_holds(position.gtids);
    const ComingRenames coming = server_.renames.find(position, table);
    for (const DefinedColumn& column : position.definition.columns()) {
      const std::string name = coming.present_name(column.name);
      if (!column.known_as.empty() && name != column.known_as && dataset.columns.has(name) &&
          !position.definition.is_taken(name, column))
        dataset.columns.named(name).metadata[WEIR_META_RENAMED_FROM] = column.known_as;
    }
    if (!position.has_given_up() && !(wanted.key.empty() && dataset.columns.key().empty()))
      dataset.flags |= WEIR_DATASET_BACKFILLS;
    dataset.note = position.has_given_up() ? position.outdated : position.backfill_due;
    // A run first reads the log to its end, and that read asks for the backfill.
    if (dataset.note.empty() && read_only_) dataset.note = position.unlogged;
    if (!dataset.note.empty()) dataset.flags |= WEIR_DATASET_STALE;
  }

  Server server_;
  bool reads_log_;
  bool read_only_;
  mysql_sql::Facts facts_{server_.connection};
  std::map<std::string, Dataset> listed_;
  Described described_;
  std::mutex table_read_mutex_;  // Keeps `cancel` away from a read that is being replaced.
  std::shared_ptr<TableRead> table_read_;
  std::atomic<uint32_t> parts_left_ = 0;
  std::optional<LogRead> log_read_;
};

}  // namespace
}  // namespace weir::mysql

WEIR_PLUGIN(WEIR_VERSION, weir::mysql::MysqlSource)
