// Holds events until it is known whether they count. Only the last few megabytes are in memory.
#pragma once

#include <fstream>
#include <weir/context.hpp>

#include "plugins/lib/binlog/events.hpp"

namespace weir::mysql {

class EventSpool {
 public:
  explicit EventSpool(Context context) : context_(std::move(context)) {}

  void add(const LogEvent& event);
  uint64_t size() const { return written_ + tail_.size(); }
  // To a size that it had.
  void cut_to(uint64_t size);
  void replay(const std::function<void(const LogEvent&)>& visit);

 private:
  void check_file() const;

  Context context_;
  std::unique_ptr<std::fstream> file_;
  uint64_t written_ = 0;
  std::string tail_;
};

}  // namespace weir::mysql
