#include "core/engine/group_read.hpp"

#include <thread>

#include "core/engine/holdback.hpp"

namespace weir::core {
namespace {

class GroupRead {
 public:
  GroupRead(Session& session, const DatasetPlan& any_member, const Following* following)
      : session_(session),
        following_(following),
        any_(any_member),
        source_(session.connections().source(*any_member.source)),
        target_(session.connections().target()),
        cancellation_(&session.cancellation()),
        queue_(static_cast<size_t>(session.environment().memory_for_queues()), cancellation_),
        source_scope_(source_, session.manifest().name, cancellation_),
        target_scope_(target_, session.manifest().name, cancellation_) {}

  void add(const Member& member, RunOptions options) {
    const DatasetPlan& plan = *member.result->plan;
    options.continues = plan.loads_alone();
    try {
      recover_last_attempt(target_, *member.result);
      auto start = find_start(session_, target_, plan, *member.peers, options);
      // A first load may have stopped after staging, or have been left to another pass.
      if (!start || (options.continues && start->needs_load(plan))) return;
      auto job = std::make_unique<Job>(session_, target_, plan, std::move(*start), options, *member.result);
      job->open(source_, &executor_);
      active_.push_back({std::move(job), member.result});
    } catch (const Error& error) {
      throw MemberFailure(error, member.result);
    }
  }

  void run(const std::vector<SelectedDataset>& selected, const RunOptions& options) {
    if (active_.empty()) return;
    Read request;
    std::optional<std::chrono::microseconds> every = std::chrono::microseconds::max();
    may_go_on_without_one_ = following_ != nullptr || options.never_waits ||
                             (active_.size() > 1 && !source_.component().can(WEIR_SOURCE_INDIVISIBLE));
    for (Active& member : active_) {
      request.datasets.push_back(member.job->reader().selection());
      source_.services().entries.push_back(&member.job->reader().entries());
      source_.services().roundings.push_back(member.job->reader().rounding());
      every = std::min(every, member.job->commit_every());
      if (may_go_on_without_one_) member.job->tables().never_wait();
      if (following_ != nullptr) member.job->writer().watch_table(target_);
      member.job->flow().connect([&member](const Event& event, const Commit* commit) {
        member.job->consume(event, commit);
        if (commit != nullptr) member.ready = *commit;
      });
    }
    lock_tables(options.locks);
    if (following_ != nullptr) ask_to_follow(request);
    add_inactive(request, selected);
    policy_.emplace(every, session_.environment());
    overlaps_ = any_.loads_alone() && !session_.manifest().commit_every;
    if (overlaps_) policy_->overlap(overlap_interval(session_, options.follows || options.errand));
    {
      const std::jthread reader(
          [&] { cancellation_.cancel_if_fails([&] { read(request, every.has_value()); }); });
      cancellation_.cancel_if_fails([&] { work(); });
    }
    if (!finished_ || has_changed_) target_.abort();
    if (finished_) {
      if (read_failure_) throw Error(*read_failure_);
      tell_committed();
      if (!has_changed_) record_counts();
      for (const Active& member : active_) {
        if (following_ == nullptr && !has_changed_) member.job->set_details();
      }
      return;
    }
    if (failure_ && !session_.cancellation().cancelled()) throw MemberFailure(*failure_);
    cancellation_.throw_if_cancelled();
  }

  bool has_counted() const { return !follows_ && !has_changed_; }

 private:
  struct Active {
    std::unique_ptr<Job> job;
    DatasetResult* result;
    Commit ready;
  };
  struct Task {
    Flow* flow;  // Null for a commit.
    std::function<void()> work;
  };

  void lock_tables(TableLocks* locks) {
    using Use = TableLocks::Use;
    Use use = following_ != nullptr ? Use::stream : Use::catch_up;
    std::set<Table> tables;
    for (const Active& member : active_) {
      tables.insert(member.result->plan->main.table);
      if (member.job->reader().selection().is(WEIR_SELECTION_BACKFILL)) use = Use::load;
    }
    hold_.emplace(locks, use, std::move(tables), cancellation_);
    for (const Active& member : active_) member.job->tables().lock_with(*hold_);
  }

  // A count is compared after the read's last commit, so a read that counts must have one.
  void ask_to_follow(Read& request) {
    const auto counts = [](const Selection& one) { return one.is(WEIR_SELECTION_COUNTED); };
    follows_ = std::ranges::none_of(request.datasets, counts);
    for (Selection& one : request.datasets) one.flags |= WEIR_SELECTION_FOLLOW;
    // Counts that are due at about the same time are made together.
    const int64_t now = now_micros();
    for (const Active& member : active_) {
      const int64_t every = duration_of(member.result->plan->settings.count_every).count();
      if (const auto due = member.job->count_due_at(now))
        count_due_ = std::min(count_due_, std::max(*due, now + std::max(every / 10, 5 * micros_per_second)));
    }
  }

  void add_inactive(Read& request, const std::vector<SelectedDataset>& selected) {
    std::set<std::string> running;
    for (const Active& member : active_) running.insert(member.result->plan->scope());
    // Before the states, so that none is missed that gets its position in between.
    const auto loading = following_ != nullptr ? following_->loading() : std::set<std::string>();
    std::map<std::string, Scope> stored;
    // Anew, since members may have committed earlier in this run.
    for (Scope& scope : target_.load_scopes(std::nullopt)) stored[scope.name] = std::move(scope);
    for (const SelectedDataset& other : selected) {
      if (other.source != any_.source || running.contains(other.scope)) continue;
      const DatasetState state =
          stored.contains(other.scope) ? parse_state(stored.at(other.scope)) : DatasetState();
      const bool is_member = state.group == any_.group();
      if (!is_member && !loading.contains(other.scope)) continue;
      Selection& selection = request.datasets.emplace_back(other.selection);
      if (is_member) selection.checkpoint = state.checkpoint(any_.source_component());
      if (!loading.contains(other.scope)) continue;
      selection.flags |= WEIR_SELECTION_LOADING;
      loading_[other.scope] = static_cast<uint32_t>(request.datasets.size() - 1);
    }
  }

  // Notes whose fault the first failure is, before a plugin up the stack can reword it.
  void noting_suspect(Flow* flow, const std::function<void()>& body) try { body(); } catch (...) {
    const bool has_reason = flow != nullptr && flow->cancellation().cancelled();
    const Error error = has_reason ? flow->cancellation().reason() : current_error();
    const auto member = std::ranges::find(active_, flow, [](const Active& one) { return &one.job->flow(); });
    const std::scoped_lock lock(failure_mutex_);
    if (!cancellation_.cancelled()) {
      // The retry is left to whoever reads that member alone.
      const bool goes_alone = may_go_on_without_one_ && error.retry_after().count() == WEIR_RETRY_ALONE;
      failure_.emplace(goes_alone ? config_error(error.what()) : error,
                       member != active_.end() ? member->result : nullptr);
      failure_->must_wait = goes_alone;
      if (flow == nullptr) failure_->suspect = named_by(error);
      if (failure_->suspect == nullptr) failure_->writing = writing_;
    }
    cancellation_.cancel(error);
    throw Error(error);
  }

  // A target's message names the table at fault, if it knows one.
  const DatasetResult* named_by(const Error& error) const {
    const auto named = std::ranges::find_if(writing_, [&](const DatasetResult* member) {
      return std::string_view(error.what())
          .starts_with("table " + member->plan->main.table.full_name() + ":");
    });
    return named != writing_.end() && may_go_on_without_one_ ? *named : nullptr;
  }

  bool in_snapshot() const {
    return std::ranges::any_of(touched_, [&](uint32_t i) { return active_[i].job->reader().in_snapshot(); });
  }

  void touch_all() {
    for (uint32_t i = 0; touched_.size() < active_.size(); ++i) touched_.insert(i);
  }

  void receive(Event event) {
    if (event.kind == WEIR_EVENT_IDLE ||
        (event.kind == WEIR_EVENT_CHECKPOINT && event.dataset == WEIR_ALL_DATASETS)) {
      pause(event);
      return;
    }
    if (event.dataset >= active_.size()) throw bug_error("an event names a dataset that was not asked for");
    policy_->note(event, false);
    Active& member = active_[event.dataset];
    if (event.kind == WEIR_EVENT_CHANGED && following_ != nullptr) {
      member.result->read.stale = has_changed_ = true;
      return;
    }
    touched_.insert(event.dataset);
    noting_suspect(&member.job->flow(), [&] { member.job->reader().receive(std::move(event)); });
  }

  // A read that follows commits so often that a failure loses next to nothing.
  void read(const Read& request, bool keeps_progress) {
    const EventHandler pass_on = std::bind_front(&GroupRead::receive, this);
    Holdback holdback(pass_on, true, session_.environment());
    try {
      source_.read(request, keeps_progress && following_ == nullptr
                                ? std::bind_front(&Holdback::take, &holdback)
                                : pass_on);
    } catch (const Error& error) {
      if (!holdback.keeps_progress(error)) throw;
      read_failure_ = error;
    }
    if (!read_failure_) holdback.release();
    if (has_changed_) {
      queue_.push({nullptr, [this] { finished_ = true; }}, sizeof(Task));
      return;
    }
    if (in_snapshot())
      throw bug_error("a fault in the " + source_.component().title() + ": a read ended inside a snapshot");
    touch_all();
    send_commit(true, !read_failure_);
  }

  void pause(const Event& event) {
    if (has_changed_) return;
    const bool caught_up =
        event.kind == WEIR_EVENT_CHECKPOINT && (event.flags & WEIR_CHECKPOINT_CURRENT) != 0;
    if (!follows_ || caught_up || !event.checkpoint.empty()) touch_all();
    for (const uint32_t i : touched_) active_[i].job->reader().receive(event);
    const bool has_news = as_of_ < event.as_of;
    as_of_ = std::max(as_of_, event.as_of);
    tell_committed();
    policy_->note(event, !in_snapshot());
    // Changes gather while a commit is under way, so a slow target gets fewer and larger ones.
    const bool is_busy = (following_ != nullptr || overlaps_) && commits_under_way_ > 0;
    if (touched_.empty() ? has_news && !is_busy : policy_->commits(is_busy)) send_commit(false, caught_up);
    if (following_ == nullptr) return;
    if (!is_busy) session_.restart_timeout();
    if (follows_ && (is_stale_ || now_micros() >= count_due_ || following_->must_stop()))
      source_.stop_following();
  }

  void send_commit(bool last, bool caught_up) {
    for (const uint32_t i : touched_) active_[i].job->reader().send_commit(last, caught_up);
    ++commits_under_way_;
    queue_.push({nullptr,
                 [this, members = std::exchange(touched_, {}), last, caught_up, as_of = as_of_] {
                   commit(members, as_of, caught_up);
                   finished_ = last;
                 }},
                sizeof(Task));
  }

  void commit(const std::set<uint32_t>& members, int64_t as_of, bool caught_up) {
    std::vector<Writer*> writers;
    std::vector<DatasetResult*> results;
    for (const uint32_t i : members) {
      writers.push_back(&active_[i].job->writer());
      results.push_back(active_[i].result);
      if (active_[i].job->tables().has_written()) writing_.push_back(active_[i].result);
    }
    commit_together(target_, writers);
    writing_.clear();
    for (const uint32_t i : members) {
      const Active& member = active_[i];
      if (member.job->writer().advances()) member.job->reader().note_committed(member.ready);
      member.job->writer().settle();
      if (member.result->read.stale) is_stale_ = true;
    }
    hold_->after_commit();
    untold_.lock()->insert(members.begin(), members.end());
    --commits_under_way_;
    if (following_ == nullptr) return;
    target_.let_go();
    following_->committed(results, as_of, caught_up);
  }

  // False if the log may not be freed.
  bool tell_of_others() {
    const auto positions = following_->take_positions();
    if (!positions) return false;
    for (const auto& [scope, checkpoint] : *positions) {
      if (loading_.contains(scope)) source_.committed(loading_.at(scope), checkpoint);
    }
    return true;
  }

  void tell_committed() {
    if (untold_.lock()->empty() || (following_ != nullptr && !tell_of_others())) return;
    for (const uint32_t i : untold_.take()) active_[i].job->reader().tell_committed(i);
  }

  void record_counts() {
    std::vector<Scope> scopes;
    for (const Active& member : active_) {
      if (auto scope = member.job->record_source_count()) scopes.push_back(std::move(*scope));
    }
    if (!scopes.empty()) target_.transact(scopes);
  }

  void work() {
    while (!finished_) {
      const Task task = queue_.pop();
      noting_suspect(task.flow, task.work);
    }
  }

  Session& session_;
  const Following* following_;
  const DatasetPlan& any_;
  SourceHandle& source_;
  TargetHandle& target_;
  Cancellation cancellation_;
  Queue<Task> queue_;
  Handle::CancelScope source_scope_;
  Handle::CancelScope target_scope_;
  Executor executor_{cancellation_, [this](Flow& flow, std::function<void()> task, size_t bytes) {
                       queue_.push({&flow, std::move(task)}, bytes);
                     }};
  std::optional<TableLocks::Hold> hold_;
  std::vector<Active> active_;
  std::map<std::string, uint32_t> loading_;  // Their places in the read, by scope.
  bool may_go_on_without_one_ = false;
  bool follows_ = false;
  bool overlaps_ = false;  // See CommitPolicy::overlap.
  int64_t count_due_ = INT64_MAX;

  // The reading thread's.
  std::optional<CommitPolicy> policy_;
  std::optional<Error> read_failure_;  // What came before it is committed.
  std::set<uint32_t> touched_;         // The members that the next commit is for.
  int64_t as_of_ = 0;
  bool has_changed_ = false;  // See WEIR_EVENT_CHANGED.

  // The committing thread's.
  std::vector<const DatasetResult*> writing_;
  bool finished_ = false;

  std::atomic<int> commits_under_way_ = 0;
  std::atomic<bool> is_stale_ = false;  // Any member.
  Locked<std::set<uint32_t>> untold_;   // The source has yet to hear of their last commit.
  std::mutex failure_mutex_;
  std::optional<MemberFailure> failure_;
};

}  // namespace

bool read_group(Session& session, const std::vector<SelectedDataset>& selected, const RunOptions& options,
                const std::vector<Member>& members, const Following* following) {
  GroupRead read(session, *members.front().result->plan, following);
  for (const Member& member : members) read.add(member, options);
  read.run(selected, options);
  return read.has_counted();
}

}  // namespace weir::core
