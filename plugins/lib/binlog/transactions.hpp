// Puts the log's events together as committed transactions. The log has the rows of an XA transaction before it is
// known whether that commits, and may have rows that went back to a savepoint.
#pragma once

#include <unordered_map>

#include "plugins/lib/binlog/charset.hpp"
#include "plugins/lib/binlog/event_spool.hpp"
#include "plugins/lib/binlog/row_images.hpp"
#include "plugins/lib/binlog/statement.hpp"

namespace weir::mysql {

class Transactions {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;

    // It gets the rows of these tables only. The answer must never change.
    virtual bool wants(const TableName& /*table*/) const { return false; }
    // False if it needs nothing of this transaction but its end.
    virtual bool begin(const TransactionStart& start) = 0;
    virtual void take_rows(const std::shared_ptr<const TableMap>& /*table*/, const LogEvent& /*rows*/) {}
    virtual void take_alterations(std::span<Alteration> /*alterations*/) {}
    virtual void end() {}
    // The rows that it got do not tell what this transaction did. The reason can follow "since".
    virtual void note_gap(const std::string& /*reason*/) {}
    // An XA transaction commits that was prepared before the first event. It may call `adopt_prepared`.
    virtual void find_prepared(const std::string& /*name*/) {}
  };

  Transactions(Listener& listener, Flavour flavour, Charsets& charsets, Context context)
      : listener_(listener), flavour_(flavour), charsets_(charsets), context_(std::move(context)) {}

  void take(const LogEvent& event);
  bool is_open() const { return open_.has_value(); }
  bool has_prepared(const std::string& name) const { return prepared_.contains(name); }
  // From a reader of earlier events.
  void adopt_prepared(Transactions& earlier) { prepared_.merge(earlier.prepared_); }

 private:
  struct KnownTable {
    std::string body;
    std::shared_ptr<const TableMap> map;  // Null unless it is wanted.
  };

  void begin(const LogEvent& event);
  void take_query(const LogEvent& event);
  void end_xa(const Statement& statement);
  void end(bool commits);
  Statement statement_of(const LogEvent& event);
  // Of a table map, or of rows.
  const KnownTable& table_of(const LogEvent& event);
  void hold_or_deliver(const LogEvent& event);
  void deliver(const LogEvent& event);

  Listener& listener_;
  Flavour flavour_;
  Charsets& charsets_;
  Context context_;
  std::unordered_map<uint64_t, KnownTable> tables_;
  std::map<std::string, EventSpool> prepared_;

  std::optional<TransactionStart> open_;
  bool is_wanted_ = false;
  bool has_delivered_ = false;
  std::string xa_name_;
  std::optional<EventSpool> held_;
  std::map<std::string, uint64_t> savepoints_;
};

}  // namespace weir::mysql
