// Work that a follower does again and again on a thread of its own, with a session that stays open.
#pragma once

#include "core/schedule/sessions.hpp"
#include "core/support/log.hpp"

namespace weir::core {

class Chore {
 public:
  using Work = std::function<void(Session&)>;

  // It runs until `stop` is cancelled. Then it does `last`, unless the work was failing.
  Chore(Sessions& sessions, const Cancellation& stop, std::chrono::microseconds every, Work work,
        Work last = {})
      : thread_([&sessions, &stop, every, work = std::move(work), last = std::move(last)] {
          std::unique_ptr<Session> session;
          const auto attempt = [&](const Work& what) {
            const auto turn = sessions.take_turn();
            try {
              if (!session) session = sessions.open(Sessions::Use::chore, stop);
              what(*session);
              session->connections().target().let_go();
            } catch (const std::exception& error) {
              // Whatever stands in its way stops the datasets too, and they report it.
              log(WEIR_LOG_VERBOSE, sessions.manifest().name + ": " + error.what());
              if (!stop.cancelled()) session.reset();
            }
          };
          do {
            attempt(work);
          } while (sleep_unless_stopped(stop.token(), every));
          if (last && session) attempt(last);
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace weir::core
