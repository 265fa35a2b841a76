// The transactions that a source reports as open. See WEIR_SELECTION_FACTS.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <thread>

namespace weir {

class OpenTransactions {
 public:
  using Names = std::set<std::string>;

  // Each one that is reported costs a later run some reading, so the short ones are given time to end.
  Names lasting(const std::function<Names()>& list) {
    constexpr std::chrono::milliseconds longest_wait(200);
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    Names open = list();
    for (std::chrono::milliseconds pause(2);
         !std::ranges::includes(known_, open) && std::chrono::steady_clock::now() < deadline;
         pause += pause / 2) {
      std::this_thread::sleep_for(pause);
      Names later = list();
      std::erase_if(later, [&](const std::string& name) {
        return !open.contains(name) && !name.starts_with("prepared");
      });
      open = std::move(later);
    }
    return known_ = open;
  }

 private:
  Names known_;  // They have outlasted a wait already.
};

}  // namespace weir
