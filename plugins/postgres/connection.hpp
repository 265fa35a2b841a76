// A libpq connection, with its failures turned into errors. Its session is in UTC and UTF-8.
#pragma once

#include <libpq-fe.h>

#include <weir/context.hpp>

#include <span>

#include "plugins/lib/postgres_sql/session.hpp"
#include "plugins/lib/sql_client/watchdog.hpp"

namespace weir::postgres {

using postgres_sql::identifier, postgres_sql::literal, postgres_sql::Parameters, postgres_sql::Rows;

struct Address {
  std::string url;
  // In place of the URL's, if given.
  std::string password;
  std::string database;
  std::string application = "weir";
};

Option url_option();
Option password_option();
void check_url(const std::string& url);

inline constexpr std::string_view binary_format = " (FORMAT binary)";

struct ResultColumn {
  std::string name;
  Oid type;
  int modifier;
};

class Connection final : public postgres_sql::Session {
 public:
  enum class Purpose : uint8_t { queries, replication, probe };
  // A message of a COPY. Empty once there are no more.
  struct Message {
    std::unique_ptr<char, decltype(&PQfreemem)> memory{nullptr, PQfreemem};
    std::string_view bytes;
  };

  Connection(const Address& address, Context context, Purpose purpose = Purpose::queries);

  const Context& context() const { return context_; }
  int server_version() const override { return PQserverVersion(connection_.get()); }
  Rows rows(const std::string& statement, const Parameters& parameters = {}) override;
  Rows prepared_rows(const std::string& statement, const Parameters& parameters) override;
  // As `rows`, without copying them.
  void visit_rows(const std::string& statement, const Parameters& parameters,
                  const std::function<void(std::span<const std::string_view>)>& visit);
  // Returns the number of rows changed.
  int64_t execute(const std::string& statement, const Parameters& parameters = {});
  std::vector<ResultColumn> describe(const std::string& query);
  // Works after a cancel too.
  void roll_back();
  void cancel() noexcept;

  // For COPY TO STDOUT and START_REPLICATION.
  void start_copy(const std::string& statement);
  // Waits for it, and throws if the COPY ends in a failure.
  Message receive();
  // The same for a stream that has no end. While that is quiet, it calls `ask` now and then.
  Message receive_asking(const std::function<void()>& ask);
  // The same, but empty once the stream has been quiet for so long.
  Message receive_within(std::chrono::milliseconds quiet);
  void send(std::string_view bytes);
  void flush();

  // Rows for a COPY FROM STDIN, which goes on until the connection is put to another use. It is of text unless the
  // statement ends in `binary_format`.
  void copy_in(const std::string& statement, std::string_view rows);
  void end_copy_in();

  bool gives_way = false;  // A lock that it cannot get is a WEIR_RETRY_ALONE.

 private:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Result run(const std::string& statement, const Parameters& parameters);
  Result checked(PGresult* result);
  Error failure(const PGresult* result) const;
  Message take_message(bool may_wait);
  void finish_copy();

  Context context_;
  bool is_probe_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  std::shared_ptr<PGcancel> canceller_;
  std::unique_ptr<Watchdog> watchdog_;
  std::string copying_in_;
  std::map<std::string, std::string> prepared_;  // The statements' names.
};

}  // namespace weir::postgres
