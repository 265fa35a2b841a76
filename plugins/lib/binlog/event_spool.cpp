#include "plugins/lib/binlog/event_spool.hpp"

#include <filesystem>
#include <format>

namespace weir::mysql {
namespace {

// The type, and the body's length.
constexpr size_t spooled_header_bytes = 5;

}  // namespace

void EventSpool::check_file() const {
  if (!*file_)
    throw config_error("cannot keep a large transaction in " + context_.temporary_folder() + "; is it full?");
}

void EventSpool::add(const LogEvent& event) {
  constexpr size_t most_in_memory = size_t{2} << 20U;
  tail_ += static_cast<char>(event.type);
  put_little(tail_, event.body.size(), 4);
  tail_ += event.body;
  if (tail_.size() < most_in_memory) return;
  if (!file_) {
    const std::string path =
        std::format("{}/events-{}", context_.temporary_folder(), static_cast<void*>(this));
    file_ = std::make_unique<std::fstream>(path,
                                           std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    check_file();
    // It lasts for as long as it is open.
    std::filesystem::remove(path);
  }
  file_->seekp(static_cast<std::streamoff>(written_)) << tail_;
  check_file();
  written_ += std::exchange(tail_, {}).size();
}

void EventSpool::cut_to(uint64_t size) {
  written_ = std::min(written_, size);
  tail_.resize(size - written_);
}

void EventSpool::replay(const std::function<void(const LogEvent&)>& visit) {
  if (file_) file_->seekg(0);
  uint64_t unread = written_;
  Wire tail(tail_);
  std::string buffer;
  const auto take = [&](uint64_t count) -> std::string_view {
    if (unread == 0) return tail.bytes(count);
    buffer.resize(count);
    file_->read(buffer.data(), static_cast<std::streamsize>(count));
    check_file();
    unread -= count;
    return buffer;
  };
  while (unread > 0 || !tail.at_end()) {
    Wire header(take(spooled_header_bytes));
    const auto type = static_cast<EventType>(header.byte());
    visit({type, take(header.little(4))});
  }
}

}  // namespace weir::mysql
