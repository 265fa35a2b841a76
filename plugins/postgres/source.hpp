// Reads PostgreSQL's tables, views and queries, and its log.
#pragma once

#include <mutex>

#include "plugins/lib/postgres_sql/facts.hpp"
#include "plugins/postgres/log_read.hpp"
#include "plugins/postgres/table_read.hpp"

namespace weir::postgres {

class PostgresSource : public Source {
 public:
  static About about();
  static void validate(const Json& options);
  explicit PostgresSource(const Setup& setup);

  std::vector<Dataset> list() override;
  Dataset describe(const Selection& wanted) override;
  uint32_t split(const Read& read) override;
  void read(const Read& read, const Output& out) override;
  void committed(uint32_t dataset, const std::string& checkpoint) override;
  void cancel() noexcept override;

  void cleanup();
  Shortcomings check(const Read& read);
  std::optional<int64_t> lag() { return slot_ ? slot_->lag() : std::nullopt; }

 private:
  void describe_feed(const TableFacts& table, const Selection& wanted, Dataset& dataset);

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
  std::optional<LogRead> log_read_;
};

}  // namespace weir::postgres
