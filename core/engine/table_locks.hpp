// Keeps a follower's threads from writing one table at the same time, as those of different sources would.
#pragma once

#include <condition_variable>
#include <deque>

#include "core/plan/session.hpp"

namespace weir::core {

class TableLocks {
 public:
  enum class Use : uint8_t {
    stream,    // For each commit. It takes each table as it comes to it, and waits for none for long.
    catch_up,  // For each commit, all its tables.
    load,      // All its tables, until it is done.
  };

  // One read's share. Any of the read's threads may use it.
  class Hold {
   public:
    // Without `locks` it does nothing.
    Hold(TableLocks* locks, Use use, std::set<Table> tables, const Cancellation& cancellation)
        : locks_(locks), use_(use), tables_(std::move(tables)), cancellation_(cancellation) {}
    ~Hold() { release(); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    // Before each use of the table. It fails with WEIR_RETRY_ALONE if a stream would have to wait, or if another
    // has altered the table since this first used it.
    void take(const Table& table);
    // Before a commit that alters the table. A stream fails here, since it has not compared its source with the others.
    void note_altered(const Table& table);
    void after_commit();

   private:
    void wait_as_stream(std::unique_lock<std::mutex>& lock, const Table& table);
    void release();

    TableLocks* locks_;
    Use use_;
    std::set<Table> tables_;
    const Cancellation& cancellation_;
    std::map<Table, int> known_shapes_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable_any released_;
  std::map<Table, const Hold*> holders_;
  std::map<Table, int> shapes_;  // How often each has been altered.
  // Streams take tables in any order, so they commit in turn. It is the first one's.
  std::deque<const Hold*> streams_;
};

}  // namespace weir::core
