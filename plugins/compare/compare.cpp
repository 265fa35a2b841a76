// Marks the rows of a full read that the table already has. `apply` merges the others, and deletes what is
// missing.
#include <future>
#include <weir/stage.hpp>

#include "plugins/compare/hash_columns.hpp"
#include "plugins/compare/verify.hpp"
#include "plugins/lib/columns/live_rows.hpp"
#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/widening.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::compare {
namespace {

class Compare : public Detector {
 public:
  static About about() {
    return {.name = "compare",
            .summary = "Finds inserts, updates and deletes by comparing a full read with the table",
            .capabilities = WEIR_STAGE_AFTER_TRANSFORMS | WEIR_STAGE_SCANS | WEIR_STAGE_CHANGES |
                            WEIR_STAGE_RANGES | WEIR_STAGE_NEEDS_KEY | WEIR_EXTENDED_TYPES,
            .options = {Option::text_list("ignore", "Columns whose change alone is no change")}};
  }

  explicit Compare(const Setup& setup)
      : context_(setup.context),
        scratch_(context_),
        ignored_(text_list(setup.options, "ignore")),
        source_(setup.settings.at("run").at("source")) {
    const Json& run = setup.settings.at("run");
    const Json& history = setup.settings.at("history");
    // Under `truncate`, history must be shown all that a run brings.
    passes_all_ = run.at("reload") == true || run.at("first_load") == true || run.at("planning") == true ||
                  (history.is_object() && history.at("backdated") == "truncate");
  }

  void cancel() noexcept override { scratch_.cancel(); }

 private:
  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    const bool first = schema_.empty();
    release_spooled(out);
    schema_ = schema;
    const Schema compared = compared_columns();
    // After a change of columns in mid-read, the hashes tell nothing.
    conform_.reset();
    if (first && !passes_all_) hash_stored_rows(compared);
    out.schema(conform_ ? with_operation(schema) : schema, flags);
  }

  Schema compared_columns() const {
    Schema compared = schema_.data();
    for (const auto& name : ignored_) {
      const Column column = column_for("ignore", schema_, name);
      if (column.key > 0) throw config_error("ignore: " + shown(name) + " is part of the key");
      std::erase(compared, column);
    }
    return compared;
  }

  // Some rows are hashed on another thread while the target reads the next.
  void scan_hashes(const Schema& stored, const Schema& columns,
                   const std::function<void(const std::vector<RowHash>&)>& visit) {
    std::vector<Batch> held;
    size_t held_bytes = 0;
    std::future<std::vector<RowHash>> hashing;
    const auto hand_over = [&] {
      if (hashing.valid()) visit(hashing.get());
      held_bytes = 0;
      hashing = std::async(std::launch::async, [batches = std::exchange(held, {})] {
        std::vector<RowHash> all;
        for (const Batch& batch : batches) std::ranges::copy(hash_rows(batch), std::back_inserter(all));
        return all;
      });
    };
    scan_live_rows(context_, source_, stored, columns, [&](const Batch& batch) {
      held_bytes += held.emplace_back(batch).byte_size();
      if (held_bytes >= batch_bytes) hand_over();
    });
    hand_over();
    visit(hashing.get());
  }

  // Leaves `conform_` empty if no row can be equal to a stored one.
  void hash_stored_rows(const Schema& compared) {
    const Schema stored = context_.describe_table(main_table, schema_).value_or(Schema());
    const Schema mapped = context_.stored_types(compared);
    for (size_t i = 0; i < compared.size(); ++i) {
      if (!stored.has(compared[i].name)) return;
      const Type type = stored.named(compared[i].name).type;
      if (compared[i].meta(WEIR_META_GUESSED) != "nothing" && common_type(type, mapped[i].type) != type)
        return;
    }
    const Schema as_stored = stored.select(compared.names());
    const size_t most_in_memory =
        static_cast<size_t>(context_.own_memory_bytes()) / 2 / HashSet::bytes_per_hash;
    std::deque<RowHash> hashes;
    std::optional<duck::Appender> spilled;
    scan_hashes(stored, as_stored, [&](const std::vector<RowHash>& more) {
      hashes.insert(hashes.end(), more.begin(), more.end());
      if (!spilled && hashes.size() > most_in_memory)
        spilled.emplace(duck::fill(*scratch_, "stored", hash_columns()));
      if (spilled) spilled->add(with_hashes({}, std::exchange(hashes, {})));
    });
    if (!spilled && hashes.empty()) return;
    conform_ = std::make_unique<Conformer>(scratch_, schema_, as_stored);
    if (!spilled) {
      stored_ = std::make_unique<HashSet>(hashes);
      return;
    }
    spilled->finish();
    Schema spooled = with_hash(weir::numbered(schema_));
    spooled.emplace_back("n", Kind::int64);
    spool_ = std::make_unique<duck::Appender>(duck::fill(*scratch_, "arrived", spooled));
  }

  void on_rows(const Batch& batch, const Output& out) override {
    if (!conform_) {
      out.rows(batch);
      return;
    }
    const auto hashes = hash_rows((*conform_)(batch));
    if (spool_) {
      Batch spooled = with_hashes(batch, hashes);
      spooled.columns.push_back(counting_from(spool_->rows(), batch.rows));
      spool_->add(spooled);
      return;
    }
    Operations operations(schema_, batch);
    stored_->find(hashes, [&](size_t row, size_t /*slot*/) {
      if (operations.has_values(row)) operations[row] = 'K';
    });
    out.rows(operations.written_to(schema_, batch));
  }

  void release_spooled(const Output& out) {
    if (!spool_) return;
    spool_->finish();
    std::vector<bool> changed(static_cast<size_t>(spool_->rows()));
    spool_.reset();
    scratch_->query("SELECT n FROM arrived ANTI JOIN stored USING (high, low)", {{"n", Kind::int64}},
                    [&](const Batch& batch) {
                      for (size_t row = 0; row < batch.rows; ++row)
                        changed[batch[0].value<size_t>(row)] = true;
                    });
    // A plain scan keeps the order of arrival.
    size_t arrival = 0;
    scratch_->query("SELECT " + duck::name_list(weir::numbered(schema_)) + " FROM arrived", schema_,
                    [&](const Batch& batch) {
                      Operations operations(schema_, batch);
                      for (size_t row = 0; row < batch.rows; ++row) {
                        if (!changed[arrival++] && operations.has_values(row)) operations[row] = 'K';
                      }
                      out.rows(operations.written_to(schema_, batch));
                    });
    scratch_->execute("DROP TABLE arrived; DROP TABLE stored");
  }

  void on_other(const Event& event, const Output& out) override {
    if (event.kind == WEIR_EVENT_SNAPSHOT_END) {
      release_spooled(out);
      stored_.reset();
    }
    out.emit(event);
  }

  Context context_;
  duck::Scratch scratch_;
  std::vector<std::string> ignored_;
  std::string source_;
  bool passes_all_ = false;

  Schema schema_;
  std::unique_ptr<Conformer> conform_;
  // The stored rows' hashes are in memory, or else the new rows wait on disk to be joined with them.
  std::unique_ptr<HashSet> stored_;
  std::unique_ptr<duck::Appender> spool_;
};

}  // namespace
}  // namespace weir::compare

WEIR_PLUGIN(WEIR_VERSION, weir::compare::Compare, weir::compare::Verify)
