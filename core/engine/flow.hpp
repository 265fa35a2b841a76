// One dataset's stages, each on its own thread, between a producer and a consumer.
#pragma once

#include "core/engine/queue.hpp"
#include "core/plan/session.hpp"

namespace weir::core {

// Travels with a checkpoint event, and gathers each component's state on the way.
struct Commit {
  Json checkpoints = Json::object();
  std::map<std::string, EntryChanges> entries;
  int64_t as_of = 0;
  bool last = false;
  bool caught_up = false;      // So the dataset is current. The last commit of a read that has failed is not.
  bool mends = false;          // More of a backfill is to come.
  bool lacks_deletes = false;  // A snapshot has come, which removes no row from a shared table.
  int64_t rows_read = 0;       // In the whole run so far, as are the bytes.
  int64_t bytes_read = 0;
  std::string range_end;             // The source's checkpoint, if this commits only a part of a first load.
  std::optional<std::string> stale;  // A detector asks for another read, and with a reason for a backfill.

  bool completes() const { return last && caught_up; }
  void add(const std::string& component, const std::string& checkpoint, EntryChanges changes);
};

struct StageSpec {
  std::string id;  // The name under which it keeps state.
  PluginUse plugin;
  std::string checkpoint;
  EntryStore* entries = nullptr;
  // If given, in place of the flow's.
  std::string settings;
  TableReader* tables = nullptr;
};

class Flow;

// A thread that many flows share, in place of one for each of their stages.
struct Executor {
  const Cancellation& cancellation;
  // `bytes` is how much memory the work holds.
  std::function<void(Flow& flow, std::function<void()> work, size_t bytes)> post;
};

struct FlowSpec {
  std::string label;
  std::string settings;
  std::vector<StageSpec> stages;
  // Marked on the first schema that has all of its columns.
  std::optional<std::vector<std::string>> key;
  TableReader* tables = nullptr;
  const Executor* executor = nullptr;
};

class Flow {
 public:
  // `commit` is set for checkpoint events.
  using Consumer = std::function<void(const Event& event, const Commit* commit)>;

  Flow(Session& session, FlowSpec spec);
  ~Flow();

  // Returns once the last commit is consumed; else throws the first failure of any thread.
  void run(const std::function<void()>& produce, const Consumer& consume);
  // In place of `run`, for a flow that has an executor.
  void connect(Consumer consume) { consumer_ = std::move(consume); }

  Cancellation& cancellation() { return cancellation_; }
  // What the last stage was last given.
  Schema final_input() const { return final_input_.get(); }

  // For the producer. A detector that decides what to read runs on the producer's thread.
  void send(Event event);
  void send(std::shared_ptr<Commit> commit);
  bool detector_reads() const { return on_producer_ > 0; }
  std::optional<Selection> next_read();

 private:
  struct Item {
    Event event;
    std::shared_ptr<Commit> commit;
  };
  class RunningStage;

  void pass_to(size_t index, Item item);
  // On the executor's thread.
  void hand_to(size_t index, const Item& item);
  void admit_schema(size_t index, Event& event);
  void wait_for_commits(int count);
  // Makes a failure the flow's reason, before a plugin up the stack can reword it.
  void noting_failure(const std::function<void()>& work);

  FlowSpec spec_;
  Cancellation cancellation_;
  std::vector<std::unique_ptr<RunningStage>> stages_;
  size_t on_producer_ =
      0;  // How many of them run on the producer's thread: such a detector, and any before it.
  std::deque<Queue<Item>> queues_;  // One before each stage, and one before the consumer.
  std::atomic<size_t> key_marked_at_ = SIZE_MAX;
  std::atomic<bool> is_incomplete_ = false;
  Locked<Schema> final_input_;
  Consumer consumer_;

  std::mutex commits_mutex_;
  std::condition_variable_any commit_done_;
  int commits_done_ = 0;
};

}  // namespace weir::core
