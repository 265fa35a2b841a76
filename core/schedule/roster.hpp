// Which of a follower's threads has which dataset of which source. Any thread may use it. Datasets go by their
// scopes, and groups by their group_id.
//
// A dataset that cannot be streamed is polled. If it is a member of a streamed group, the stream keeps the log for
// it. The other members go round these places:
//
//   waiting --> on an errand --> ready --> streamed --> waiting
//
// An errand is an ordinary run beside the stream. It loads or backfills the member, or reads its changes up to
// now, and it is where a member that fails is tried again.
#pragma once

#include <condition_variable>

#include "core/engine/result.hpp"
#include "core/plan/follower_record.hpp"
#include "core/plan/planner.hpp"

namespace weir::core {

// The datasets that one errand is to see to.
struct Assignment {
  int id = 0;
  std::set<std::string> except;  // Names that are with other threads, for all sources.
  int64_t started_at = now_micros();
  bool polls = false;
  bool reads_all = false;  // Even the polled datasets whose time has not come.
  bool has_timed = false;  // The time has come for one of them.
  bool loads = false;
  bool reloads = false;
  bool catches_up = false;
  bool is_asked_for = false;  // So it reads even those that the stream could.
};

// What the streams have committed to one dataset since they were last asked.
struct News {
  std::string name;
  std::string source;
  CommitTotals totals;
  int64_t as_of = 0;
  std::optional<Error> error;
};

class Roster {
 public:
  using Clock = std::chrono::steady_clock;

  // They must outlive it.
  Roster(const Manifest& manifest, const Filter& filter) : manifest_(manifest), filter_(filter) {}

  // Until something has changed that calls for an errand, a stream or a report.
  void wait(const std::stop_token& stop, Clock::time_point until);
  void wake();

  // For the follower. These give nothing if no errand is called for.
  std::optional<Assignment> assign_poll(bool looks_at_all, bool is_beside_poll);
  std::optional<Assignment> assign_members(bool catches_up, bool finds_new);
  // For the members that a request names, or for its other datasets. Members are taken out of their streams first,
  // so it must be called until it gives one.
  std::optional<Assignment> assign_request(const Filter& filter, bool of_members);
  // Each with the name of its source.
  std::map<std::string, std::string> groups() const;
  bool has_failures() const;
  // With `all`, even of the datasets that had no change. If there is news, those that are failing come too.
  std::vector<News> take_news(bool all);
  StreamHealth health() const;
  // For `--progress`.
  Json datasets_json() const;
  double seconds_behind(const std::string& source) const;
  int64_t streamed_rows() const;

  // For an errand: see Errand. `release` ends it, and `pause` is the least before a failed member's next try.
  void choose(Assignment errand, Session& session, Plan& plan);
  void finish(const Assignment& errand, const DatasetResult& result, Clock::duration pause);
  void note_positions(const Assignment& errand, Session& session);
  void release(const Assignment& errand, const std::optional<Error>& failure, Clock::duration pause);

  // For a stream, before each read. These are names, and the second set has the members that must be planned again.
  std::pair<std::set<std::string>, std::set<std::string>> take_members(const std::string& group);
  void hand_back(const std::string& scope, bool is_behind);
  bool must_stop(const std::string& group, bool may_join) const;
  // The scopes of the members that are not streamed, any of which an errand may load at any time.
  std::set<std::string> loading(const std::string& group) const;
  // See Following. A member may for a while need a part of the log that the stream does not know of.
  std::optional<std::map<std::string, std::string>> take_positions(const std::string& group);
  void note_stream_failure(const std::string& group, bool is_failing);
  void note_commit(const std::string& group, const std::vector<News>& news, int64_t as_of, bool caught_up);

  // For the watch on the target.
  std::set<std::string> streamed_scopes(const std::string& source) const;
  void doubt(const std::string& scope);

 private:
  enum class Place : uint8_t { polled, waiting, on_errand, ready, streamed };

  struct Entry {
    Dataset known_as;
    std::string name;
    std::string source;
    std::string group;
    Place place = Place::polled;
    Phase phase = Phase::is_new;
    int errand = 0;
    std::optional<Error> failing;
    bool has_no_plan = false;
    std::optional<int64_t> read_due;  // Of a polled one that is not read at every poll.
    bool is_guest = false;            // A request has named it, and the follower's filter does not.
    bool is_reserved = false;         // For a request.
    bool is_doubted = false;
    bool is_behind = false;  // Its next errand is to catch up.
    bool has_moved = false;  // Since the stream's read began.
    std::string former_group;
    std::string position;  // Of a polled member, when its errand began.
    bool fails_anew = false;
    int setbacks = 0;
    Clock::time_point due;
    double last_catch_up = 0;  // In seconds.
    int64_t current_at = 0;    // Unless the stream's time counts.
    CommitTotals news;

    bool goes_with_stream() const { return place == Place::streamed && phase == Phase::current; }
  };

  void stop_streaming(const Plan& plan);
  // Of the errand's polled members, in the groups that have no stream.
  void claim_logs(const Assignment& errand, Plan& plan);
  Assignment assign(const std::function<bool(const Entry&)>& is_wanted);
  bool any(const std::function<bool(const Entry&)>& test) const;
  // These give true if the errand keeps the dataset.
  static bool take_polled(const Assignment& errand, Entry& entry, const DatasetPlan& plan,
                          const DatasetState& state);
  void keep_log_for(Entry& entry, const std::string& group, const DatasetPlan& plan,
                    const DatasetState& state);
  static bool take_member(const Assignment& errand, Entry& entry, const DatasetPlan& plan,
                          const DatasetState& state);
  std::optional<int64_t> next_read(const DatasetResult& result, int64_t started_at) const;
  const char* phase_of(const Entry& entry) const;
  static void set_back(Entry& entry, Clock::duration pause);
  void leave_stream(Entry& entry);
  int64_t current_at(const Entry& entry) const;

  const Manifest& manifest_;
  const Filter& filter_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_woken_ = false;
  std::map<std::string, Entry> entries_;
  std::set<std::string> restarts_;  // The groups whose streams keep the log for the wrong datasets.
  std::map<std::string, std::map<std::string, std::string>> positions_;  // By group: see `take_positions`.
  std::map<std::string, int> log_owners_;  // Errands, by group. No member of such a group is taken on.
  std::set<std::string> failing_groups_;
  std::map<std::string, int64_t> current_at_;
  int last_errand_ = 0;
  int64_t streamed_rows_ = 0;
};

}  // namespace weir::core
