#include "plugins/lib/formats/records.hpp"

#include <format>

namespace weir::files {

ReadBuffer::ReadBuffer(ByteReader read, std::string file_name)
    : read_(std::move(read)), file_name_(std::move(file_name)) {
  while (!ended_ && rest().size() < 3) read_more(1);
  if (rest().starts_with("\xEF\xBB\xBF")) consume(3);
  if (rest().starts_with("\xFF\xFE") || rest().starts_with("\xFE\xFF"))
    throw config_error(file_name_ + " is UTF-16, not UTF-8; for CSV, set 'encoding: utf-16'");
}

void ReadBuffer::read_more(size_t line) {
  constexpr size_t least_read = size_t{1} << 18U;
  const size_t held = end_ - start_;
  // Room for a line break, and for the byte that shows it to be whole.
  constexpr size_t most_held = max_record_bytes + 2;
  if (held >= most_held) {
    throw data_error(
        std::format("{}, line {}: a record is longer than the limit of {} MiB; is a quote left open?",
                    file_name_, line, max_record_bytes >> 20U));
  }
  std::memmove(bytes_.data(), bytes_.data() + start_, held);
  start_ = 0;
  // Doubling keeps down the number of times that a long record is scanned.
  const size_t wanted = std::min(std::max(least_read, held), most_held - held);
  if (bytes_.size() < held + wanted + spare_bytes) bytes_.resize(held + wanted + spare_bytes);
  const size_t count = read_(&bytes_[held], wanted);
  end_ = held + count;
  ended_ = count == 0;
}

std::optional<std::string_view> Lines::next() {
  for (size_t searched = 0;;) {
    const std::string_view rest = buffer_.rest();
    const size_t end = rest.find('\n', searched);
    if (end == std::string_view::npos && !buffer_.ended()) {
      searched = rest.size();
      buffer_.read_more(number_ + 1);
      continue;
    }
    if (rest.empty()) return std::nullopt;
    ++number_;
    searched = 0;
    cut_ = end == std::string_view::npos;
    buffer_.consume(cut_ ? rest.size() : end + 1);
    if (const auto line = trimmed(rest.substr(0, end)); !line.empty()) return line;
  }
}

}  // namespace weir::files
