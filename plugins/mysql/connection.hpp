// A connection through MariaDB's client library, with its failures turned into errors. Its session is in UTC and
// UTF-8, and has no sql_mode.
#pragma once

#include <weir/context.hpp>

#include "plugins/lib/binlog/gtid_set.hpp"
#include "plugins/lib/binlog/sql_type.hpp"
#include "plugins/lib/sql_client/watchdog.hpp"
#include "plugins/mysql/address.hpp"

struct st_mysql;

namespace weir::mysql {

// One that the server sent, with its number.
struct ServerError : Error {
  enum Code : uint16_t {
    database_denied = 1044,
    unknown_column = 1054,
    table_denied = 1142,
    column_denied = 1143,
    no_such_table = 1146,
    lock_timeout = 1205,
    log_unreadable = 1236,
    interrupted = 1317,
    table_changed = 1412,
  };

  ServerError(const Error& error, unsigned number) : Error(error), code(number) {}
  unsigned code;
};

struct ResultField {
  std::string name;
  WireType wire_type;
  SqlType type;
};

class Connection final : public mysql_sql::Session {
 public:
  enum class Purpose : uint8_t { queries, probe };

  Connection(const Address& address, Context context, Purpose purpose = Purpose::queries);
  ~Connection() override;

  // Another one, to the same server.
  std::unique_ptr<Connection> another(Purpose purpose = Purpose::queries) const {
    return std::make_unique<Connection>(address_, context_, purpose);
  }
  const Context& context() const { return context_; }
  Flavour flavour() const { return flavour_; }
  uint64_t id() const { return id_; }

  Rows rows(const std::string& statement) override;
  std::string value(const std::string& statement) { return std::move(row(statement).at(0)); }
  std::vector<ResultField> describe(const std::string& query);
  // Runs a query by the binary protocol, which spares the server the spelling of numbers and times, and rounds no
  // float. `start` comes before the rows, each of which is a packet.
  void stream(const std::string& query, const std::function<void(std::vector<ResultField>)>& start,
              const std::function<void(std::string_view)>& take_row);
  // For a user's query, which is written for the server's own sql_mode.
  void use_server_mode(bool does);

  void send_command(uint8_t command, std::string_view arguments);
  // The next packet of its answer, until the next call.
  std::string_view receive();
  void cancel() noexcept;
  // From another thread, which is about to have the server end it.
  void note_given_way() { has_given_way_ = true; }

 private:
  class Prepared;

  void connect();
  ServerError failure(unsigned code, const char* message) const;
  ServerError failure() const;

  Address address_;
  Context context_;
  bool is_probe_;
  std::shared_ptr<st_mysql> handle_;
  int socket_ = -1;  // A copy, since the library may close its own at any time.
  uint64_t id_ = 0;
  std::atomic<bool> has_given_way_ = false;
  Flavour flavour_ = Flavour::mysql;
  std::unique_ptr<Watchdog> watchdog_;
};

}  // namespace weir::mysql
