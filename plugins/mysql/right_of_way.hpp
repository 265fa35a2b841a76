// A migration waits for every open read of its table, and all that comes after the migration waits for that. So a
// long read, or one that a slow target holds up, could bring the application to a halt. This ends the read instead.
#pragma once

#include <thread>

#include "plugins/mysql/connection.hpp"

namespace weir::mysql {

// Lives for as long as the readers hold the table.
class RightOfWay {
 public:
  RightOfWay(std::vector<Connection*> readers, const TableName& table)
      : readers_(std::move(readers)),
        watcher_([this, table](const std::stop_token& stop) { watch(table, stop); }) {}

 private:
  void watch(const TableName& table, const std::stop_token& stop);

  std::vector<Connection*> readers_;
  std::jthread watcher_;
};

}  // namespace weir::mysql
