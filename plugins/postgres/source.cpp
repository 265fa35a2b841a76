// Reads PostgreSQL's tables, views and queries, and its log.
#include <mutex>

#include "plugins/lib/postgres_sql/details.hpp"
#include "plugins/lib/postgres_sql/facts.hpp"
#include "plugins/lib/postgres_sql/snapshot.hpp"
#include "plugins/lib/sql_client/query_text.hpp"
#include "plugins/lib/sql_client/stitch_keys.hpp"
#include "plugins/postgres/digests.hpp"
#include "plugins/postgres/log_read.hpp"
#include "plugins/postgres/table_read.hpp"
#include "plugins/postgres/target.hpp"

namespace weir::postgres {
namespace {

constexpr const char* log_group = "log";

class PostgresSource : public Source {
 public:
  static About about() {
    return {
        .name = "postgres",
        .summary = "The tables, views and queries of PostgreSQL, and the changes in its log",
        .capabilities = WEIR_SOURCE_QUERIES | WEIR_SOURCE_GREATEST,
        .options = {url_option(), password_option(),
                    Option::boolean("changes", "Read changes from the log, by logical replication")
                        .by_default(false),
                    Option::text("slot", "The replication slot; by default it is named after the pipeline"),
                    Option::text("publication", "By default it has the slot's name"),
                    Option::text("primary",
                                 "If 'url' names a standby whose log is read: the URL of its primary")
                        .secret()},
        .dataset_options = {LoadRanges::option(), postgres_sql::row_security_option()}};
  }

  static void validate(const Json& options) {
    check_url(options.at("url"));
    if (options.contains("primary")) check_url(options.at("primary"));
    if (options.contains("slot")) check_slot_name(options.at("slot"));
  }

  explicit PostgresSource(const Setup& setup)
      : address_{setup.options.at("url"), setup.options.value("password", ""), "", postgres_sql::reader_name},
        read_only_(setup.read_only),
        connection_(address_, setup.context) {
    if (setup.options.at("changes") == true) slot_.emplace(connection_, setup);
  }

  std::vector<Dataset> list() override {
    auto datasets = catalog_.list();
    for (Dataset& dataset : datasets) {
      listed_[dataset.full_name()] = dataset;
      if (slot_ && (dataset.flags & WEIR_DATASET_VIEW) == 0) dataset.group = log_group;
    }
    return datasets;
  }

  Dataset describe(const Selection& wanted) override {
    end_digests();
    Dataset dataset(wanted.schema_name, wanted.name);
    const std::string not_captured = "its changes are not read from the log, since ";
    if (!wanted.query.empty()) {
      connection_.execute(postgres_sql::set_row_security(wanted));
      dataset.columns =
          columns_of(catalog_.fields_of("SELECT * FROM " + as_subquery(wanted.query) + " AS weir_query"));
      facts_.mark_revisions(dataset.columns, "");
      if (slot_) dataset.note = not_captured + "it is a query";
      return dataset;
    }
    if (listed_.contains(dataset.full_name())) dataset = listed_.at(dataset.full_name());
    const TableFacts table = catalog_.table_of(wanted);
    dataset.columns = columns_of(table.fields());
    if (wanted.is(WEIR_SELECTION_SURVEY)) {
      connection_.execute(postgres_sql::set_row_security(wanted));
      dataset.columns = wanted.of(dataset.columns);
      if (table.readable) postgres_sql::survey_numbers(connection_, table, dataset.columns);
      return dataset;
    }
    dataset.details = postgres_sql::details_of(connection_, table);
    if (table.readable) facts_.mark_revisions(dataset.columns, table.sql_name);
    if (!dataset.columns.key().empty() && !table.has_heirs) dataset.flags |= WEIR_DATASET_UNIQUE_KEY;
    take_stitch_key(dataset, listed_, [&](const Dataset& keys) {
      return connection_.rows("SELECT * FROM " + identifier(keys.schema_name) + "." + identifier(keys.name));
    });
    if (!slot_) return dataset;

    const std::string obstacle = slot_->obstacle(table, wanted.key, wanted.is(WEIR_SELECTION_KEYLESS));
    if (obstacle.empty()) {
      describe_feed(table, wanted, dataset);
    } else {
      dataset.note = not_captured + obstacle;
      if (!read_only_ && !slot_->hazard(table).empty()) slot_->withdraw(table);
    }
    return dataset;
  }

  uint32_t split(const Read& read) override {
    // One whose commit failed is still open, and would take this read's checkpoint for its own.
    log_read_.reset();
    if (read.dataset().key_ranges.empty()) end_digests();
    has_digested_ = false;
    auto opened =
        std::make_shared<TableRead>(connection_, catalog_, address_, read,
                                    read.dataset().is(WEIR_SELECTION_FIRST) ? &slot_.value() : nullptr);
    const std::scoped_lock lock(table_read_mutex_);
    table_read_ = std::move(opened);
    return parts_left_ = table_read_->parts();
  }

  void read(const Read& read, const Output& out) override {
    if (read.dataset().checkpoint.empty() || read.dataset().is(WEIR_SELECTION_IN_RANGES)) {
      table_read_->run(read.part, out);
      if (read.dataset().is(WEIR_SELECTION_FACTS)) out.facts(facts_.of(table_read_->table()).dump());
      const std::scoped_lock lock(table_read_mutex_);
      if (--parts_left_ == 0) table_read_.reset();
      return;
    }
    log_read_.emplace(connection_, catalog_, slot_.value(), address_).run(read, out, memory_);
    if (log_read_->is_settled()) log_read_.reset();
  }

  void committed(uint32_t dataset, const std::string& checkpoint) override {
    if (!log_read_) return;
    log_read_->committed(dataset, checkpoint);
    if (log_read_->is_settled()) log_read_.reset();
  }

  void cancel() noexcept override {
    connection_.cancel();
    const std::scoped_lock lock(table_read_mutex_);
    if (table_read_) table_read_->cancel();
  }

  void digest(const Selection& wanted, const Json& /*where*/, const BatchVisitor& visit) {
    end_digests();
    connection_.execute(postgres_sql::set_row_security(wanted));
    connection_.execute(postgres_sql::begin_snapshot(catalog_.table_of(wanted)));
    has_digested_ = true;
    digest_ranges(connection_, catalog_, wanted, "", visit);
  }

  void cleanup() {
    if (slot_) slot_->remove();
  }

  Shortcomings check(const Read& read) {
    Shortcomings missing = slot_ ? slot_->check_server() : Shortcomings();
    if (slot_) slot_->warn_if_unguarded();
    for (const Selection& wanted : read.datasets) {
      const auto table = wanted.query.empty() ? catalog_.find(wanted.schema_name, wanted.name) : std::nullopt;
      if (!table) continue;
      if (!table->readable)
        missing.emplace_back("the role may not read " + table->sql_name,
                             "grant it SELECT on the table and USAGE on the schema");
      if (slot_ && slot_->obstacle(*table, wanted.key, wanted.is(WEIR_SELECTION_KEYLESS)).empty())
        std::ranges::copy(slot_->check_table(*table), std::back_inserter(missing));
    }
    return missing;
  }

  std::optional<int64_t> lag() { return slot_ ? slot_->lag() : std::nullopt; }
  std::optional<int64_t> retained() { return slot_ ? slot_->retained() : std::nullopt; }

  void stop_following() { log_read_.value().stop_following(); }

 private:
  void end_digests() {
    if (std::exchange(has_digested_, false)) connection_.execute("COMMIT");
  }

  void describe_feed(const TableFacts& table, const Selection& wanted, Dataset& dataset) {
    dataset.flags |= WEIR_DATASET_FEED | WEIR_DATASET_LOADS_ALONE | WEIR_DATASET_WATCHED;
    dataset.group = log_group;
    memory_.described[table.oid] = shape_of(table);
    if (wanted.checkpoint.empty()) return;
    const Position position(wanted.checkpoint);
    position.lineage.value_or(Lineage()).check(slot_->primary().connection(), position.lsn);
    for (size_t i = 0; i < table.attributes.size() && table.oid == position.table; ++i) {
      const std::string former = position.column_of(table.attributes[i]).meta(WEIR_META_RENAMED_FROM);
      if (!former.empty()) dataset.columns[i].metadata[WEIR_META_RENAMED_FROM] = former;
    }
    const Membership membership = slot_->membership(table);
    dataset.note = position.break_in_log(table, membership);
    const bool reads_on = dataset.note.empty() && slot_->holds(position.lsn);
    if (reads_on && !(wanted.key.empty() && dataset.columns.key().empty()))
      dataset.flags |= WEIR_DATASET_BACKFILLS;
    if (dataset.note.empty()) dataset.note = position.backfill_due;
    // A run first reads the log to its end, for history's sake, and that read asks for the backfill.
    if (dataset.note.empty() && (read_only_ || !reads_on)) {
      dataset.note = unlogged_change(*slot_, position, table, membership, wanted);
      if (dataset.note.empty()) slot_->check_holds(position.lsn);
    }
    if (!dataset.note.empty()) dataset.flags |= WEIR_DATASET_STALE;
  }

  Address address_;
  bool read_only_;
  Connection connection_;
  Catalog catalog_{connection_};
  postgres_sql::Facts facts_{connection_};
  std::optional<Slot> slot_;
  std::map<std::string, Dataset> listed_;
  std::mutex table_read_mutex_;  // Keeps `cancel` away from a read that is being replaced.
  std::shared_ptr<TableRead> table_read_;
  std::atomic<uint32_t> parts_left_ = 0;
  bool has_digested_ = false;  // And their transaction is still open, for the read.
  std::optional<LogRead> log_read_;
  ReadMemory memory_;
};

}  // namespace
}  // namespace weir::postgres

WEIR_PLUGIN(WEIR_VERSION, weir::postgres::PostgresSource, weir::postgres::PostgresTarget)
