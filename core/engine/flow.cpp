#include "core/engine/flow.hpp"

#include "core/engine/plain_tables.hpp"
#include "core/support/names.hpp"

namespace weir::core {
namespace {

void check_column_names(const Schema& schema) {
  // Work on a schema grows with the square of its width.
  constexpr size_t max_columns = 10'000;
  if (schema.size() > max_columns)
    throw data_error(
        std::format("it has {} columns, which is past the limit of {}", schema.size(), max_columns));
  std::set<std::string> seen;
  for (const Column& column : schema) {
    if (column.name.empty() || !is_utf8(column.name))
      throw data_error("the column name " + shown(column.name) + " is empty or not UTF-8");
    if (!seen.insert(column.name).second)
      throw data_error("two columns are named " + shown(column.name) + "; rename one");
  }
}

void check_capabilities(const Schema& schema, const Component& stage) {
  for (const Column& column : schema) {
    const bool partial = column.is_unchanged_mark();
    if (!column.describes_change() || stage.can(partial ? WEIR_STAGE_PARTIAL_ROWS : WEIR_STAGE_CHANGES))
      continue;
    throw config_error("the " + stage.title() + " does not take " + (partial ? "partial rows" : "changes") +
                       ", which this dataset has");
  }
}

}  // namespace

void Commit::add(const std::string& component, const std::string& checkpoint, EntryChanges changes) {
  if (!checkpoint.empty()) {
    checkpoints[component] = Json::parse(checkpoint, nullptr, false);
    if (!checkpoints[component].is_object()) throw bug_error("a checkpoint is not a JSON object");
  }
  EntryChanges& all = entries[component];
  for (auto& [key, value] : changes) all[key] = std::move(value);
}

// One stage, with its view of the target, which waits for the commits that the stage has passed on.
class Flow::RunningStage {
 public:
  RunningStage(Flow& flow, size_t index, Session& session, OpenRequest request)
      : flow_(flow),
        index_(index),
        spec_(flow.spec_.stages[index]),
        stage_(spec_.plugin, std::move(request), session.environment(),
               [this](Event event) { forward(std::move(event)); }),
        scope_(stage_, flow.spec_.label, flow.cancellation_) {
    stage_.services().entries = {spec_.entries != nullptr ? spec_.entries : &no_entries_};
    if (flow.spec_.tables != nullptr)
      stage_.services().tables = [this]() -> TableReader& {
        if (stage_.component().can(WEIR_EXTENDED_TYPES)) return tables();
        return plain_tables_.emplace(tables());
      };
  }

  StageHandle& stage() { return stage_; }

  void push(const Item& item) {
    commit_ = item.commit;
    stage_.push(item.event);
    if (commit_) throw bug_error("the " + stage_.component().title() + " did not pass a checkpoint on");
  }

 private:
  TableReader& tables() {
    flow_.wait_for_commits(commits_passed_);
    return spec_.tables != nullptr ? *spec_.tables : *flow_.spec_.tables;
  }

  void forward(Event event) {
    if ((event.kind == WEIR_EVENT_END || event.kind == WEIR_EVENT_FACTS) && index_ + 1 >= flow_.on_producer_)
      return;
    Item item{std::move(event), nullptr};
    if (item.event.kind == WEIR_EVENT_CHECKPOINT) {
      if (!commit_) throw bug_error("it emitted a checkpoint that it was not given");
      item.commit = std::move(commit_);
      item.commit->add(spec_.id, std::exchange(item.event.checkpoint, ""),
                       stage_.services().entries.front()->take_changes());
      if ((item.event.flags & WEIR_CHECKPOINT_STALE) != 0)
        item.commit->stale = std::exchange(item.event.rejection.reason, "");
      item.event.flags &= ~WEIR_CHECKPOINT_STALE;
      ++commits_passed_;
    }
    flow_.pass_to(index_ + 1, std::move(item));
  }

  Flow& flow_;
  size_t index_;
  const StageSpec& spec_;
  EntryStore no_entries_;
  std::optional<PlainTables> plain_tables_;
  StageHandle stage_;
  Handle::CancelScope scope_;
  std::shared_ptr<Commit> commit_;  // While the stage handles its checkpoint.
  int commits_passed_ = 0;
};

Flow::Flow(Session& session, FlowSpec spec)
    : spec_(std::move(spec)),
      cancellation_(spec_.executor != nullptr ? &spec_.executor->cancellation : &session.cancellation()) {
  // More than a few batches in a queue gains no speed.
  constexpr size_t max_useful_bytes = size_t{9} << 20U;
  const Environment& environment = session.environment();
  const size_t queue_count = spec_.stages.size() + 1;
  const auto share = static_cast<size_t>(environment.memory_for_queues() / environment.parallel_datasets);
  for (size_t i = 0; i < queue_count; ++i)
    queues_.emplace_back(std::min(share / queue_count, max_useful_bytes), cancellation_);
  for (size_t i = 0; i < spec_.stages.size(); ++i) {
    OpenRequest request = session.open_request(WEIR_TRANSFORM);
    request.settings = spec_.stages[i].settings.empty() ? spec_.settings : spec_.stages[i].settings;
    request.checkpoint = spec_.stages[i].checkpoint;
    const Component& component = *spec_.stages[i].plugin.component;
    if (component.extension<WeirReads>(WEIR_READS) && !component.can(WEIR_STAGE_AFTER_TRANSFORMS))
      on_producer_ = i + 1;
    stages_.push_back(std::make_unique<RunningStage>(*this, i, session, std::move(request)));
  }
}

Flow::~Flow() = default;

std::optional<Selection> Flow::next_read() { return stages_[on_producer_ - 1]->stage().next_read(); }

void Flow::send(Event event) { pass_to(0, {std::move(event), nullptr}); }

void Flow::send(std::shared_ptr<Commit> commit) {
  Event event(WEIR_EVENT_CHECKPOINT);
  event.flags = commit->range_end.empty() ? 0U : WEIR_CHECKPOINT_PARTIAL;
  pass_to(0, {std::move(event), std::move(commit)});
}

void Flow::noting_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    cancellation_.cancel(current_error());
    throw;
  }
}

void Flow::pass_to(size_t index, Item item) {
  noting_failure([&] {
    if (item.event.kind == WEIR_EVENT_SCHEMA) admit_schema(index, item.event);
    if (index < on_producer_) {
      cancellation_.throw_if_cancelled();
      stages_[index]->push(item);
      return;
    }
    const size_t bytes = sizeof item + item.event.batch.byte_size() + item.event.rejection.record.size();
    if (spec_.executor == nullptr) {
      queues_[index].push(std::move(item), bytes);
    } else if (index == 0) {
      spec_.executor->post(
          *this, [this, item = std::move(item)] { noting_failure([&] { hand_to(0, item); }); }, bytes);
    } else {
      hand_to(index, item);
    }
  });
}

void Flow::hand_to(size_t index, const Item& item) {
  index < stages_.size() ? stages_[index]->push(item) : consumer_(item.event, item.commit.get());
}

void Flow::admit_schema(size_t index, Event& event) {
  Schema& schema = event.schema;
  check_column_names(schema);
  if (index < stages_.size()) check_capabilities(schema, stages_[index]->stage().component());
  if (const auto& key = spec_.key; key && index <= key_marked_at_) {
    const auto missing =
        std::ranges::find_if(*key, [&](const std::string& name) { return !schema.has(name); });
    if (missing == key->end()) {
      if (schema.key().names() != *key) event.flags &= ~WEIR_FEED_UNIQUE_KEYS;
      schema.set_key(*key);
      key_marked_at_ = index;
    } else if (index + 1 == stages_.size()) {
      throw config_error("key: there is no column " + shown(*missing) + suggestion(*missing, schema.names()));
    }
  }
  if ((event.flags & WEIR_FEED_INCOMPLETE) != 0) is_incomplete_ = true;
  if (index + 1 != stages_.size()) return;
  final_input_.set(schema);
  // Rows depend on it, so it must not be lost in a transform that does not know it.
  if (is_incomplete_) event.flags |= WEIR_FEED_INCOMPLETE;
}

void Flow::wait_for_commits(int count) {
  if (spec_.executor != nullptr) return;
  std::unique_lock lock(commits_mutex_);
  commit_done_.wait(lock, cancellation_.token(), [&] { return commits_done_ >= count; });
  cancellation_.throw_if_cancelled();
}

void Flow::run(const std::function<void()>& produce, const Consumer& consume) {
  const auto until_last_commit = [this](size_t index, const auto& handle) {
    for (bool last = false; !last;) {
      const Item item = queues_[index].pop();
      last = item.commit && item.commit->last;
      handle(item);
    }
  };
  for (const auto& link : stages_) link->stage().open();
  std::vector<std::jthread> threads;
  threads.emplace_back([&] { cancellation_.cancel_if_fails(produce); });
  for (size_t i = on_producer_; i < stages_.size(); ++i) {
    threads.emplace_back([&, i] {
      cancellation_.cancel_if_fails(
          [&] { until_last_commit(i, [&](const Item& item) { stages_[i]->push(item); }); });
    });
  }
  const bool finished = cancellation_.cancel_if_fails([&] {
    until_last_commit(stages_.size(), [&](const Item& item) {
      consume(item.event, item.commit.get());
      if (!item.commit) return;
      const std::scoped_lock lock(commits_mutex_);
      ++commits_done_;
      commit_done_.notify_all();
    });
  });
  threads.clear();
  if (!finished) cancellation_.throw_if_cancelled();
}

}  // namespace weir::core
