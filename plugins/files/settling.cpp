#include "plugins/files/settling.hpp"

#include <thread>

namespace weir::files {
namespace {

using std::chrono::microseconds;

// How much longer each file has to stay as it is.
class Watch {
 public:
  explicit Watch(microseconds time) : time_(time) {}

  microseconds time_left(const File& file) {
    // A time that is further ahead was not given by a clock.
    constexpr microseconds most_skew = std::chrono::minutes(5);
    const microseconds now(now_micros());
    const microseconds modified(file.object.modified / 1000);
    // An object on S3 appears whole.
    if (file.store->is_remote() || modified > now + most_skew || modified + time_ <= now) return {};
    const auto seen = seen_at_.try_emplace({file.name, file.object.size, file.object.modified}, now).first;
    return std::max(microseconds(), std::min(modified, seen->second) + time_ - now);
  }

 private:
  microseconds time_;
  std::map<std::tuple<std::string, int64_t, int64_t>, microseconds> seen_at_;
};

void pause(microseconds time, const Context& context) {
  constexpr microseconds step = std::chrono::milliseconds(100);
  for (; time > microseconds(); time -= step) {
    context.throw_if_cancelled();
    std::this_thread::sleep_for(std::min(time, step));
  }
}

}  // namespace

Entry settled_entry(const Listing& listing, const std::string& dataset, microseconds time,
                    const Context& context) {
  constexpr int most_waits = 2;
  Entry entry = listing.entry(dataset);
  if (entry.manifest) return entry;
  Watch watch(time);
  for (int waits = 0; waits < most_waits; ++waits) {
    microseconds longest{};
    for (const File& file : entry.files) longest = std::max(longest, watch.time_left(file));
    if (longest == microseconds()) return entry;
    pause(longest, context);
    entry = listing.entry(dataset);
  }
  std::erase_if(entry.files, [&](const File& file) {
    return watch.time_left(file) > microseconds() && entry.unsettled.insert(file.name).second;
  });
  return entry;
}

}  // namespace weir::files
