#include "core/engine/table_locks.hpp"

namespace weir::core {
namespace {

Error must_wait(const std::string& why) {
  return {WEIR_RETRY, why, std::chrono::milliseconds(WEIR_RETRY_ALONE)};
}

}  // namespace

void TableLocks::Hold::wait_as_stream(std::unique_lock<std::mutex>& lock, const Table& table) {
  auto& holders = locks_->holders_;
  auto& streams = locks_->streams_;
  if (std::ranges::count(streams, this) == 0) streams.push_back(this);
  locks_->released_.wait(lock, cancellation_.token(), [&] { return streams.front() == this; });
  locks_->released_.wait_for(lock, cancellation_.token(), std::chrono::seconds(2), [&] {
    return !holders.contains(table) || holders.at(table)->use_ == Use::load;
  });
  cancellation_.throw_if_cancelled();
  if (!holders.try_emplace(table, this).second) throw must_wait("another source is writing its table");
}

void TableLocks::Hold::take(const Table& table) {
  if (locks_ == nullptr) return;
  std::unique_lock lock(locks_->mutex_);
  auto& holders = locks_->holders_;
  if (holders.contains(table) && holders.at(table) == this) {
    // It has it already.
  } else if (use_ == Use::stream) {
    wait_as_stream(lock, table);
  } else {
    locks_->released_.wait(lock, cancellation_.token(), [&] {
      return std::ranges::none_of(
          tables_, [&](const Table& one) { return holders.contains(one) && holders.at(one) != this; });
    });
    cancellation_.throw_if_cancelled();
    for (const Table& one : tables_) holders[one] = this;
  }
  const int shape = locks_->shapes_[table];
  if (known_shapes_.try_emplace(table, shape).first->second != shape)
    throw must_wait("another source has altered its table");
}

void TableLocks::Hold::note_altered(const Table& table) {
  if (locks_ == nullptr) return;
  if (use_ == Use::stream)
    throw must_wait("its columns have changed, and must be compared with the other sources'");
  take(table);
  const std::scoped_lock lock(locks_->mutex_);
  known_shapes_[table] = ++locks_->shapes_[table];
}

void TableLocks::Hold::after_commit() {
  if (use_ != Use::load) release();
}

void TableLocks::Hold::release() {
  if (locks_ == nullptr) return;
  const std::scoped_lock lock(locks_->mutex_);
  std::erase_if(locks_->holders_, [&](const auto& held) { return held.second == this; });
  std::erase(locks_->streams_, this);
  locks_->released_.notify_all();
}

}  // namespace weir::core
