#include "plugins/compare/spill_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <format>

namespace weir::compare {

SpillFile::~SpillFile() {
  if (file_ >= 0) close(file_);
}

Error SpillFile::failure() const {
  return config_error(std::format("cannot use a file in {}: {}", context_.temporary_folder(),
                                  std::generic_category().message(errno)));
}

void SpillFile::append(std::string_view bytes) {
  if (held_.size() + bytes.size() > most_in_memory_ && !held_.empty()) flush();
  // Pages that are never used take no memory, and a string that grew would need its room twice.
  if (held_.size() + bytes.size() > long_block) held_.reserve(most_in_memory_);
  held_ += bytes;
  size_ += bytes.size();
}

void SpillFile::flush() {
  if (file_ < 0) {
    std::string path = context_.temporary_folder() + "/hashes-XXXXXX";
    file_ = mkostemp(path.data(), O_CLOEXEC);
    if (file_ < 0 || unlink(path.c_str()) != 0) throw failure();
  }
  while (written_ < size_) {
    const ssize_t count = write(file_, &held_[written_ - start_], size_ - written_);
    if (count < 0) throw failure();
    written_ += static_cast<size_t>(count);
  }
  start_ = size_;
  held_.clear();
  if (std::exchange(most_in_memory_, long_block) > long_block) held_.shrink_to_fit();
}

void SpillFile::fetch(size_t offset, size_t count) {
  // It reads further ahead the longer the reads follow each other.
  const bool reads_on = offset >= start_ && offset <= start_ + held_.size();
  const size_t block = std::clamp(reads_on ? 4 * held_.size() : 0, short_block, long_block);
  if (written_ < size_) flush();
  held_.resize(std::min(std::max(count, block), size_ - offset));
  start_ = offset;
  if (pread(file_, held_.data(), held_.size(), static_cast<off_t>(offset)) != std::ssize(held_))
    throw failure();
}

}  // namespace weir::compare
