#include "plugins/mysql/right_of_way.hpp"

#include <condition_variable>
#include <format>

namespace weir::mysql {

// It takes a privilege to see who waits, but none to join the queue.
void RightOfWay::watch(const TableName& table, const std::stop_token& stop) try {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  std::unique_ptr<Connection> probe;
  while (
      !sleeper.wait_for(lock, stop, std::chrono::milliseconds(500), [&] { return stop.stop_requested(); })) {
    if (!probe) {
      probe = readers_.front()->another(Connection::Purpose::probe);
      probe->rows("SET lock_wait_timeout = 1");
    }
    try {
      probe->rows("SELECT 1 FROM " + table.sql() + " LIMIT 0");
    } catch (const ServerError& error) {
      if (error.code != ServerError::lock_timeout) throw;
      for (Connection* reader : readers_) {
        if (stop.stop_requested()) return;
        reader->note_given_way();
        probe->rows_if_allowed(std::format("KILL {}", reader->id()));
      }
      return;
    }
  }
} catch (const std::exception& error) {
  readers_.front()->context().verbose(std::string("cannot tell whether a migration waits: ") + error.what());
}

}  // namespace weir::mysql
