// One thread reads; another takes each member's events through its stages, and commits all members in one
// transaction.
#include "core/engine/groups.hpp"

#include <thread>

namespace weir::core {
namespace {

class GroupRead {
 public:
  GroupRead(Session& session, const DatasetPlan& any_member)
      : session_(session),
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
      // A first load that stopped after staging has left no position.
      if (!start || (options.continues && start->state.checkpoint(plan.source_component()).empty())) return;
      auto job = std::make_unique<Job>(session_, target_, plan, std::move(*start), options, *member.result);
      job->open(source_, &executor_);
      active_.push_back({std::move(job), member.result});
    } catch (const Error& error) {
      throw MemberFailure(error, member.result);
    }
  }

  void run(const std::vector<SelectedDataset>& selected) {
    if (active_.empty()) return;
    Read request;
    std::optional<std::chrono::microseconds> every = std::chrono::microseconds::max();
    for (Active& member : active_) {
      request.datasets.push_back(member.job->reader().selection());
      source_.services().entries.push_back(&member.job->reader().entries());
      every = std::min(every, member.job->commit_every());
      member.job->flow().connect([&member](const Event& event, const Commit* commit) {
        member.job->writer().consume(event, commit);
        if (commit != nullptr) member.ready = *commit;
      });
    }
    add_inactive(request, selected);
    {
      const std::jthread reader(
          [&] { cancellation_.cancel_if_fails([&] { read(request, CommitPolicy(every)); }); });
      cancellation_.cancel_if_fails([&] { work(); });
    }
    if (finished_) {
      tell_committed();
      record_counts();
      return;
    }
    target_.abort();
    if (failure_ && !session_.cancellation().cancelled()) throw MemberFailure(*failure_);
    cancellation_.throw_if_cancelled();
  }

 private:
  struct Active {
    std::unique_ptr<Job> job;
    const DatasetResult* result;
    Commit ready;
  };
  struct Task {
    Flow* flow;  // Null for a commit.
    std::function<void()> work;
  };

  void add_inactive(Read& request, const std::vector<SelectedDataset>& selected) {
    std::set<std::string> running;
    for (const Active& member : active_) running.insert(member.result->plan->scope());
    std::map<std::string, Scope> stored;
    // Anew, since members may have committed earlier in this run.
    for (Scope& scope : target_.load_scopes(std::nullopt)) stored[scope.name] = std::move(scope);
    for (const SelectedDataset& other : selected) {
      if (other.source != any_.source || running.contains(other.scope) || !stored.contains(other.scope))
        continue;
      const DatasetState state = parse_state(stored.at(other.scope));
      if (state.group != any_.group()) continue;
      request.datasets.push_back(other.selection);
      request.datasets.back().checkpoint = state.checkpoint(any_.source_component());
    }
  }

  // Notes whose fault the first failure is, before a plugin up the stack can reword it.
  void noting_suspect(Flow* flow, const std::function<void()>& body) try { body(); } catch (...) {
    const bool has_reason = flow != nullptr && flow->cancellation().cancelled();
    const Error error = has_reason ? flow->cancellation().reason() : current_error();
    const auto member = std::ranges::find(active_, flow, [](const Active& one) { return &one.job->flow(); });
    const std::scoped_lock lock(failure_mutex_);
    if (!cancellation_.cancelled())
      failure_.emplace(error, member != active_.end() ? member->result : nullptr);
    cancellation_.cancel(error);
    throw Error(error);
  }

  bool in_snapshot() const {
    return std::ranges::any_of(active_,
                               [](const Active& member) { return member.job->reader().in_snapshot(); });
  }

  void read(const Read& request, CommitPolicy policy) {
    source_.read(request, [&](Event event) {
      const bool pauses = event.kind == WEIR_EVENT_IDLE ||
                          (event.kind == WEIR_EVENT_CHECKPOINT && event.dataset == WEIR_ALL_DATASETS);
      const bool commits = policy.commits_at(event, pauses && !in_snapshot());
      if (pauses) {
        for (const Active& member : active_) member.job->reader().receive(event);
        tell_committed();
        if (commits) send_commit(false);
        return;
      }
      if (event.dataset >= active_.size()) throw bug_error("an event names a dataset that was not asked for");
      Job& job = *active_[event.dataset].job;
      noting_suspect(&job.flow(), [&] { job.reader().receive(std::move(event)); });
    });
    if (in_snapshot())
      throw bug_error("a fault in the " + source_.component().title() + ": a read ended inside a snapshot");
    send_commit(true);
  }

  void send_commit(bool last) {
    for (const Active& member : active_) member.job->reader().send_commit(last);
    queue_.push({nullptr, [this, last] { commit(last); }}, sizeof(Task));
  }

  void commit(bool last) {
    std::vector<Writer*> writers;
    for (const Active& member : active_) writers.push_back(&member.job->writer());
    commit_together(target_, writers);
    for (const Active& member : active_) {
      if (member.job->writer().advances()) member.job->reader().note_committed(member.ready);
    }
    finished_ = last;
  }

  void tell_committed() {
    for (uint32_t i = 0; i < active_.size(); ++i) active_[i].job->reader().tell_committed(i);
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
  std::vector<Active> active_;
  bool finished_ = false;
  std::mutex failure_mutex_;
  std::optional<MemberFailure> failure_;
};

}  // namespace

void read_group(const GroupContext& context, const std::vector<Member>& members) {
  GroupRead read(context.session, *members.front().result->plan);
  for (const Member& member : members) read.add(member, context.options);
  read.run(context.selected);
}

}  // namespace weir::core
