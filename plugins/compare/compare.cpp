// Finds the rows of a full read that the table already has, and marks them or leaves them out. `apply` merges the
// others, and deletes what is missing.
#include <weir/stage.hpp>

#include "plugins/compare/stored_keys.hpp"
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
                            WEIR_STAGE_RANGES | WEIR_STAGE_NEEDS_KEY | WEIR_STAGE_LISTS_UNSEEN |
                            WEIR_EXTENDED_TYPES,
            .options = {Option::text_list("ignore", "Columns whose change alone is no change")}};
  }

  explicit Compare(const Setup& setup)
      : context_(setup.context),
        scratch_(context_),
        ignored_(text_list(setup.options, "ignore")),
        source_(setup.settings.at("run").at("source")),
        key_ranges_(setup.settings.at("run").at("key_ranges")),
        may_list_(setup.settings.at("run").at("lists_unseen")) {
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
    schema_ = schema;
    const Schema compared = compared_columns();
    // After a change of columns in mid-read, the hashes tell nothing.
    conform_.reset();
    if (first && !passes_all_) hash_stored_rows(compared);
    out.schema(conform_ && !keys_ ? with_operation(schema) : schema, flags);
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

  bool can_equal(const Schema& compared, const Schema& stored) const {
    if (!stored.has_all(compared.names())) return false;
    const Schema mapped = context_.stored_types(compared);
    for (size_t i = 0; i < compared.size(); ++i) {
      const Type type = stored.named(compared[i].name).type;
      if (compared[i].meta(WEIR_META_GUESSED) != "nothing" && common_type(type, mapped[i].type) != type)
        return false;
    }
    return true;
  }

  // Leaves `conform_` empty if no row can be equal to a stored one.
  void hash_stored_rows(const Schema& compared) {
    const Schema stored = context_.describe_table(main_table, schema_).value_or(Schema());
    const bool is_comparable = can_equal(compared, stored);
    if (!is_comparable && key_ranges_.empty()) return;
    const auto key = compared.key().names();
    const Schema scanned = stored.select(is_comparable ? compared.names() : key);
    const auto places = scanned.indexes_of(key);
    if (may_list_) keys_.emplace(context_, scanned.select(key));
    stored_.emplace(context_, [&](const BatchVisitor& visit) {
      const auto note = [&](const Batch& batch) {
        if (keys_) keys_->add(batch.select(places));
        visit(batch);
      };
      scan_live_rows(context_, source_, stored, scanned, note, key_ranges_);
    });
    if (keys_) seen_.resize(stored_->size());
    if (is_comparable && stored_->size() > 0)
      conform_ = std::make_unique<Conformer>(scratch_, schema_, scanned);
  }

  void on_rows(const Batch& batch, const Output& out) override {
    if (!conform_) return out.rows(batch);
    const auto hashes = hash_rows((*conform_)(batch));
    Operations operations(schema_, batch);
    std::vector<bool> is_stored(batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) {
      const auto number = operations.has_values(row) ? stored_.value().find(hashes[row]) : std::nullopt;
      // A row that comes again goes on, so that `apply` finds its key repeated.
      if (!number || (keys_ && seen_[*number])) continue;
      operations[row] = 'K';
      is_stored[row] = true;
      if (keys_) seen_[*number] = true;
    }
    out.rows(keys_ ? filter(batch, [&](size_t row) { return !is_stored[row]; })
                   : operations.written_to(schema_, batch));
  }

  void on_other(const Event& event, const Output& out) override {
    Event passed = event;
    if (event.kind == WEIR_EVENT_SNAPSHOT_BEGIN && keys_) passed.flags |= WEIR_SNAPSHOT_LISTS_UNSEEN;
    if (event.kind == WEIR_EVENT_SNAPSHOT_END) {
      conform_.reset();
      stored_.reset();
      list_unseen(out);
    }
    out.emit(std::move(passed));
  }

  void list_unseen(const Output& out) {
    if (!keys_) return;
    Event unseen(WEIR_EVENT_UNSEEN);
    unseen.schema = keys_->columns();
    keys_->visit_unseen(seen_, [&](const Batch& keys) {
      unseen.batch = keys;
      out.emit(unseen);
    });
    keys_.reset();
  }

  Context context_;
  duck::Scratch scratch_;
  std::vector<std::string> ignored_;
  std::string source_;
  std::string key_ranges_;
  bool may_list_;
  bool passes_all_ = false;

  Schema schema_;
  std::unique_ptr<Conformer> conform_;
  std::optional<StoredHashes> stored_;
  // For WEIR_SNAPSHOT_LISTS_UNSEEN.
  std::optional<StoredKeys> keys_;
  std::vector<bool> seen_;
};

}  // namespace
}  // namespace weir::compare

WEIR_PLUGIN(WEIR_VERSION, weir::compare::Compare, weir::compare::Verify)
