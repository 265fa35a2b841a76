#include "plugins/mysql/log_reader.hpp"

#include <ranges>

namespace weir::mysql {
namespace {

// Takes nothing, so that only prepared transactions are kept.
class PreparedFinder final : public Transactions::Listener {
 public:
  explicit PreparedFinder(const Listener& reader) : reader_(reader) {}

  bool wants(const TableName& table) const override { return reader_.wants(table); }
  bool begin(const TransactionStart& start) override {
    last = start.gtid;
    return false;
  }

  Gtid last;

 private:
  const Listener& reader_;
};

}  // namespace

void LogReader::start(const GtidSet& after, const std::optional<Gtid>& again) try {
  reached_ = again ? after.before(*again) : after;
  stream_.emplace(binlog_, reached_);
  // MariaDB may find only on the way that it lacks what was asked for.
  is_quiet_ = false;
  while (again && !is_in_transaction() && !is_quiet_) take_next_event();
} catch (const ServerError& error) {
  if (!again || error.code != ServerError::log_unreadable) throw;
  start(after);
}

void LogReader::take_next_event() {
  const LogEvent event = stream_->next();
  if (!is_in_transaction()) binlog_.connection().context().throw_if_cancelled();
  is_quiet_ = event.type == EventType::heartbeat;
  current_bytes_ += event.body.size();
  transactions_.take(event);
}

bool LogReader::has_reached(const LogEnd& end) {
  if (is_in_transaction()) return false;
  if (stream_->place() >= end.place) {
    // After a failover, MariaDB may list old transactions that it never sends.
    reached_.add(end.gtids);
    return true;
  }
  // MySQL's log may go on with transactions that have no id, and the server must get to refuse those.
  return reached_.contains(end.gtids) &&
         (binlog_.flavour() == Flavour::mariadb || is_quiet_ || reached_.size() > end.gtids.size());
}

bool LogReader::begin(const TransactionStart& start) {
  current_ = start;
  current_bytes_ = 0;
  return needs_current();
}

void LogReader::end() {
  constexpr size_t most_witness_bytes = size_t{4} << 20U;
  reached_.add(current_.gtid);
  witness_ = {current_.gtid, current_.time};
  if (current_bytes_ > most_witness_bytes) witness_.reset();
}

// It looks through the log's files, from this one back.
void LogReader::find_prepared(const std::string& name) {
  const std::vector<std::string> files = binlog_.files();
  for (const std::string& file : std::views::reverse(files)) {
    if (LogPlace{file, 0} > stream_->place()) continue;
    PreparedFinder finder(*this);
    Transactions earlier(finder, binlog_.flavour(), charsets_, binlog_.connection().context());
    for (LogStream stream(binlog_, LogPlace{file, 4}); finder.last != current_.gtid;) {
      const LogEvent event = stream.next();
      if (stream.place().file != file) break;
      earlier.take(event);
    }
    transactions_.adopt_prepared(earlier);
    if (transactions_.has_prepared(name)) return;
  }
}

}  // namespace weir::mysql
