// Keeps one pipeline up to date until it is stopped. Streams bring the changes of the groups that can be
// followed, and errands do all else beside them. See Roster.
#pragma once

#include "core/schedule/chore.hpp"
#include "core/schedule/presence.hpp"
#include "core/schedule/stream.hpp"
#include "core/schedule/stream_report.hpp"
#include "core/schedule/watch.hpp"

namespace weir::core {

class Follower {
 public:
  // Gets a run's JSON when there is news: rows have moved, or the status has changed.
  using Report = std::function<void(const Json& run)>;

  // `text` is that of the manifest's file.
  Follower(std::filesystem::path file, std::string text, Registry& registry, Filter filter,
           const Cancellation& stop);

  const Manifest& manifest() const { return sessions_.manifest(); }
  // Returns once it is stopped, or if its first run fails as a whole, and not for a reason that may pass, or
  // leaves a reload undone. `options` are for that run.
  void run(const RunOptions& options, const Report& tell);
  // As of the last work that was not stopped.
  bool ok() const { return ok_; }
  // For `--progress`. Safe from any thread.
  Json progress() const;

 private:
  using Clock = Roster::Clock;

  struct RunningErrand {
    Assignment assignment;
    bool is_first = false;
    Clock::time_point start = Clock::now();
    // Set by its thread, before it is over.
    Json run;
    std::optional<Error> error;
    bool moved_rows = false;
    std::exception_ptr refusal;
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void step(const RunOptions& first, const Report& report);
  void start_errands();
  void start_poll(const RunOptions* first, bool is_beside_poll);
  void start_request();
  void start_errand(Assignment assignment, Filter filter, RunOptions options, Errand asked = {});
  void run_errand(RunningErrand& errand, const Filter& filter, RunOptions options);
  void conclude(const RunningErrand& errand, const RunOptions& first, const Report& report);
  void start_threads();
  void report_streams(const Report& report, bool is_last);
  // True if it differs from the last.
  bool update_status();
  void shut_down(const Report& report);

  std::chrono::microseconds poll_every() const;
  // Of errands. Catching up takes a place of its own at the source, and loads and polls take connections.
  std::ptrdiff_t most_of_a_kind() const { return manifest().limits.sequential ? 1 : 3; }

  Sessions sessions_;
  Filter filter_;
  Cancellation stop_;
  Roster roster_{manifest(), filter_};
  std::map<std::string, Watch> watches_;  // By source.
  StreamReport stream_report_{sessions_, roster_, stop_};
  Presence presence_{manifest(), filter_, roster_};

  std::atomic<bool> has_begun_ = false;  // The target is set up, and the `before` hook has run.
  std::atomic<std::chrono::microseconds> commit_every_ =
      manifest().commit_every.value_or(std::chrono::seconds(5));
  bool has_started_ = false;  // The first run is over.
  std::atomic<bool> ok_ = true;
  bool poll_failed_ = false;
  bool members_failed_ = false;
  bool streams_failed_ = false;
  bool finds_new_ = false;
  // A request's members come first, so that they do not stay out of the stream while its other datasets are read.
  std::optional<Request> request_;
  Json answer_;  // For its members.
  Clock::time_point poll_due_ = Clock::now();
  Clock::time_point poll_record_due_ = poll_due_;
  Clock::time_point search_due_ = poll_due_;

  std::set<std::string> watched_;
  std::list<RunningErrand> errands_;
  std::map<std::string, Stream> streams_;
  std::list<Chore> chores_;
};

}  // namespace weir::core
