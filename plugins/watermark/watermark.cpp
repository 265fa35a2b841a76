// Reads only the rows at or past the greatest value of a column that grows.
#include <deque>
#include <format>

#include "plugins/common/own_rows.hpp"
#include "plugins/watermark/edge.hpp"
#include "plugins/watermark/shaper.hpp"
#include "plugins/watermark/target_rows.hpp"

namespace weir::watermark {
namespace {

class Watermark : public ReadingDetector {
 public:
  static About about() {
    return {.name = "watermark",
            .summary = "Reads only what is new, by a column that grows",
            .capabilities = WEIR_STAGE_RANGES,
            .options = watermark_options()};
  }
  static void validate(const Json& options) { validate_options(options); }
  static DetectorPlan plan(const Json& options, const Dataset& dataset, const Catalog& catalog) {
    return plan_watermark(options, dataset, catalog);
  }

  explicit Watermark(const Setup& setup)
      : context_(setup.context),
        scratch_(context_),
        config_(setup.options),
        position_(setup.checkpoint),
        run_(setup.settings.at("run")),
        write_(setup.settings.at("write")),
        source_(run_.at("source")),
        loaded_(run_.at("loaded")),
        phase_(config_.change_table.empty() ? Phase::changes : Phase::table) {
    if (run_.at("range").is_array()) again_ = run_.at("range");
    if (again_ && !position_.started)
      throw config_error("--range reads again, so the dataset must have been loaded by its watermark first");
    if (config_.find_deletes && write_ != "merge")
      throw config_error("find_deletes removes rows by their key, so it needs a key and 'write: merge'");
    if (has_typed_column()) bounds_of(Scale(config_.column, config_.lookback), config_, position_, again_);

    cap_ = position_.cap;
    if (!again_ && !position_.loading) phases_.push_back(Phase::greatest);
    if (!config_.change_table.empty() && !position_.started) phases_.push_back(Phase::table);
    phases_.push_back(Phase::changes);
    const int64_t now = run_.at("now");
    if (config_.find_deletes && !again_ &&
        (!loaded_ || now - position_.keys_compared_at >= config_.find_deletes->count())) {
      // A first load has just seen every key. An interval of nothing needs no record, so an idle run writes
      // none.
      if (loaded_) phases_.push_back(Phase::keys);
      position_.keys_compared_at = config_.find_deletes->count() > 0 ? now : 0;
    }
    compares_keys_ = phases_.back() == Phase::keys;
  }

  void cancel() noexcept override { scratch_.cancel(); }

  std::optional<Selection> next_read() override {
    if (phases_.empty()) return std::nullopt;
    phase_ = phases_.front();
    phases_.pop_front();
    switch (phase_) {
      case Phase::greatest:
        return Selection{
            .name = config_.change_table, .flags = WEIR_SELECTION_GREATEST, .columns = {config_.column.name}};
      case Phase::table: return Selection{};
      case Phase::changes: return read_of_changes();
      default: return read_of_keys();
    }
  }

 private:
  enum class Phase : uint8_t { greatest, table, changes, keys };

  bool has_typed_column() const { return config_.column.meta(WEIR_META_GUESSED) != "nothing"; }
  // Whether the table holds the rows as they are read, and so can stand in for lost state.
  bool is_stored_as_read() const { return config_.change_table.empty() && run_.at("transformed") == false; }
  // Merges can take a row twice, and `apply` tells repeats from the changes that a log holds.
  bool must_not_repeat() const {
    return write_ == "append" &&
           (config_.soft_delete.empty() || (config_.sequence.empty() && config_.change_table.empty()));
  }

  Selection read_of_changes() {
    if (!position_.started && loaded_ && is_stored_as_read() && run_.at("shared") == false &&
        has_typed_column()) {
      const auto stored = context_.describe_table(main_table, {config_.column});
      if (stored && stored->has(config_.column.name) &&
          stored->named(config_.column.name).type.is_text() == config_.column.type.is_text()) {
        position_.value = greatest_stored(context_, source_, stored->named(config_.column.name));
      }
    }
    Selection read{.name = config_.change_table, .columns = config_.change_columns.names()};
    if (!has_typed_column()) return read;
    const Scale scale(config_.column, config_.lookback);
    const Bounds bounds = bounds_of(scale, config_, position_, again_);
    const auto text = [&](const std::optional<Mark>& mark) {
      return mark ? std::optional(scale.text(*mark)) : std::nullopt;
    };
    if (bounds.lower || bounds.upper)
      read.range = {config_.column.name, scale.type(), text(bounds.lower), text(bounds.upper)};
    return read;
  }

  Selection read_of_keys() const {
    if (shaper_->schema().key().empty())
      throw config_error("find_deletes needs a key among the source's own columns");
    return {.columns = shaper_->schema().key().names()};
  }

  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    input_ = schema;
    if (phase_ == Phase::greatest) return;
    if (phase_ == Phase::keys) {
      out.begin_snapshot("keys");
      return;
    }
    // Rows of one key are ordered by the watermark, unless another column is named.
    const bool may_share_keys =
        !config_.change_table.empty() || (write_ == "merge" && (flags & WEIR_FEED_UNIQUE_KEYS) == 0);
    const std::string sequence =
        config_.sequence.empty() && may_share_keys ? config_.column.name : config_.sequence;
    shaper_ = std::make_unique<Shaper>(config_, scratch_, schema,
                                       phase_ == Phase::changes && !config_.change_table.empty(), sequence);
    if (!config_.change_table.empty() || compares_keys_) flags &= ~WEIR_FEED_UNIQUE_KEYS;
    if (config_.sequence.empty() && config_.change_table.empty() && config_.from.empty())
      flags |= WEIR_FEED_ORDERED;
    if (phase_ == Phase::changes) {
      if (edge_) throw retry_error("the dataset's columns changed while it was being read");
      edge_ = std::make_unique<Edge>(context_, config_, position_, schema, cap_, again_);
      note_first_columns();
    }
    if (loaded_ && (!edge_ || !edge_->knows_delivered())) {
      flags |= WEIR_FEED_REPEATS;
      if (must_not_repeat() && (edge_ || !position_.started)) hold_back_stored_rows();
    }
    out.schema(shaper_->schema(), flags);
  }

  void note_first_columns() {
    if (position_.first_columns.empty()) position_.first_columns = input_.names();
    std::erase_if(position_.first_columns, [&](const std::string& name) { return !input_.has(name); });
  }

  void hold_back_stored_rows() {
    const auto stored = context_.describe_table(main_table, input_);
    if (!stored) return;
    const Schema compared = stored->where(
        [&](const Column& column) { return std::ranges::count(position_.first_columns, column.name) > 0; });
    if (!is_stored_as_read() || !compared.has(config_.column.name)) {
      throw config_error(
          "rows that were appended before would be read again, and since the table does not hold them as "
          "they are read, they cannot be told apart; "
          "run with --reload, or give the dataset a key to merge by");
    }
    unstored_ = std::make_unique<UnstoredRows>(context_, scratch_, source_, input_, compared,
                                               config_.column.name, edge_->lower_text());
  }

  void on_rows(const Batch& batch, const Output& out) override {
    switch (phase_) {
      case Phase::greatest:
        if (!batch[0].is_null(0)) cap_ = batch[0].text(0);
        break;
      case Phase::table: out.rows(shaper_->shape(batch, out)); break;
      case Phase::keys: out.rows(shaper_->present(input_, batch)); break;
      default:
        const Batch fresh = edge_->fresh_rows(batch);
        unstored_ ? unstored_->add(fresh) : out.rows(shaper_->shape(fresh, out));
    }
  }

  void on_rejected(const Rejection& rejection, const Output& out) override {
    // A key that cannot be read was never stored.
    if (phase_ == Phase::table || (phase_ == Phase::changes && (!edge_ || edge_->is_fresh(rejection))))
      out.reject(rejection);
  }

  void on_end(const Output& out) override {
    if (phase_ == Phase::keys) out.end_snapshot("keys");
    if (phase_ != Phase::changes) return;
    if (unstored_) unstored_->finish([&](const Batch& batch) { out.rows(shaper_->shape(batch, out)); });
    const auto limit = edge_->finish(position_, context_);
    if (limit && must_not_repeat() && !is_stored_as_read()) {
      throw config_error(
          std::format("more than {} rows are within the lookback or have no watermark, too many to tell "
                      "apart on the next run; "
                      "raise limits.memory, or give the dataset a key to merge by",
                      *limit));
    }
  }

  void on_checkpoint(Event& event, const Output& /*out*/) override {
    if (run_.at("planning") == true) return;
    Position reached = position_;
    reached.loading = (event.flags & WEIR_CHECKPOINT_PARTIAL) != 0;
    if (reached.loading) {
      if (edge_) edge_->finish(reached, context_);
      reached.value.reset();
      reached.cap = cap_;
    }
    event.checkpoint = reached.to_checkpoint();
  }

  Context context_;
  duck::Scratch scratch_;
  Config config_;
  Position position_;
  Json run_;
  std::string write_;
  std::string source_;
  bool loaded_;  // The table may hold rows of this dataset.
  std::optional<TextRange> again_;
  bool compares_keys_ = false;

  std::deque<Phase> phases_;
  Phase phase_;  // A plan asks for no read, and sends the table's own schema.
  Schema input_;
  std::optional<std::string> cap_;
  std::unique_ptr<Shaper> shaper_;
  std::unique_ptr<Edge> edge_;
  std::unique_ptr<UnstoredRows> unstored_;
};

}  // namespace
}  // namespace weir::watermark

WEIR_PLUGIN(WEIR_VERSION, weir::watermark::Watermark)
