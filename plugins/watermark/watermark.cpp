// Reads only the rows at or past the greatest value of a column that grows.
#include <deque>
#include <format>

#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/watermark/check.hpp"
#include "plugins/watermark/continuity.hpp"
#include "plugins/watermark/incremental_read.hpp"
#include "plugins/watermark/target_rows.hpp"

namespace weir::watermark {
namespace {

class Watermark : public ReadingDetector {
 public:
  static About about() {
    return {.name = "watermark",
            .summary = "Reads only what is new, by a column that grows",
            .capabilities = WEIR_STAGE_RANGES | WEIR_EXTENDED_TYPES,
            .options = watermark_options()};
  }
  static void validate(const Json& options) { validate_options(options); }
  static DetectorPlan plan(const Json& options, const Dataset& dataset, const Catalog& catalog) {
    return plan_watermark(options, dataset, catalog);
  }

  explicit Watermark(const Setup& setup)
      : context_(setup.context),
        scratch_(context_),
        config_(setup),
        position_(setup.checkpoint),
        settings_(setup.settings),
        run_(settings_.at("run")),
        write_(settings_.at("write")),
        source_(run_.at("source")),
        loaded_(run_.at("loaded")),
        phase_(config_.change_table.empty() ? Phase::changes : Phase::table) {
    if (run_.at("range").is_array()) again_ = run_.at("range");
    if (again_ && !position_.started)
      throw config_error("--range reads again, so the dataset must have been loaded by its watermark first");
    if (config_.find_deletes && (write_ != "merge" || run_.at("target_scans") == false)) {
      throw config_error(
          "find_deletes removes rows by their key, so it needs a key, 'write: merge' and a target that can "
          "read its tables back");
    }
    facts_.utc_offset = run_.at("utc_offset");
    horizon_for(config_.column);
    if (!again_) phases_.push_back(Phase::greatest);
    if (!config_.change_table.empty() && !position_.started) phases_.push_back(Phase::table);
    phases_.push_back(Phase::changes);
    if (keeps_unread_rows()) phases_.push_back(Phase::unread);
  }

  void cancel() noexcept override { scratch_.cancel(); }

  std::optional<Selection> next_read() override {
    if (phases_.empty()) {
      phase_ = Phase::check;
      return check_ ? check_->next_read() : std::nullopt;
    }
    phase_ = phases_.front();
    phases_.pop_front();
    switch (phase_) {
      case Phase::greatest:
        return Selection{.name = config_.change_table,
                         .flags = WEIR_SELECTION_GREATEST | WEIR_SELECTION_FACTS,
                         .columns = {config_.column.name}};
      case Phase::table: return Selection{};
      case Phase::changes: return read_of_changes();
      default: return Selection{.columns = shaper_->schema().key().names()};
    }
  }

 private:
  enum class Phase : uint8_t { greatest, table, changes, unread, check };

  bool has_typed_column() const { return config_.column.meta(WEIR_META_GUESSED) != "nothing"; }
  // Whether the table holds the rows as they are read, and so can stand in for lost state.
  bool is_stored_as_read() const { return config_.change_table.empty() && run_.at("transformed") == false; }
  // Merges can take a row twice, and `apply` tells repeats from the changes that a log holds.
  bool must_not_repeat() const {
    return write_ == "append" &&
           (config_.soft_delete.empty() || (config_.sequence.empty() && config_.change_table.empty()));
  }
  // Only the window's hashes can then tell which rows came before.
  bool never_goes_back() const { return must_not_repeat() && !is_stored_as_read(); }
  // A backfill removes the rows that it is not shown.
  bool keeps_unread_rows() const {
    return config_.start_at && run_.at("repair") == true && write_ == "merge";
  }

  bool can_check() const {
    return write_ == "merge" && !again_ && run_.at("commits") == true && run_.at("target_scans") == true &&
           run_.at("shared") == false;
  }
  // Whether the dataset has, at any time, exactly the rows that the table should have.
  bool has_all_rows() const { return config_.change_table.empty() && run_.at("feed") == false; }
  Remedy remedy() const {
    if (never_goes_back() || !config_.change_table.empty()) return Remedy::none;
    return can_check() && has_all_rows() ? Remedy::compare : Remedy::reread;
  }
  bool is_check_due() const {
    if (!config_.find_deletes || !position_.doubt.empty()) return true;
    return !loaded_ ||
           run_.at("now").get<int64_t>() - position_.keys_compared_at >= config_.find_deletes->count();
  }
  bool checks() const { return can_check() && (has_all_rows() || config_.find_deletes); }

  Horizon horizon_for(const Column& column) const {
    return {config_, column, position_, facts_, again_, never_goes_back()};
  }

  void resume_from_table() {
    if (position_.started || !loaded_ || !is_stored_as_read() || run_.at("shared") == true ||
        !has_typed_column())
      return;
    const auto stored = context_.describe_table(main_table, {config_.column});
    if (stored && stored->has(config_.column.name) &&
        stored->named(config_.column.name).type.is_text() == config_.column.type.is_text()) {
      position_.value = greatest_stored(context_, source_, stored->named(config_.column.name));
    }
  }

  void look_at_source() {
    resume_from_table();
    take_facts(position_, facts_, horizon_for(config_.column), remedy(), never_goes_back());
    if (position_.doubt.empty() || position_.loading || position_.value) return;
    context_.log(WEIR_LOG_INFO, "reading all its rows again, since " + position_.doubt);
    if (remedy() != Remedy::compare) position_.doubt.clear();
  }

  Selection read_of_changes() {
    Selection read{.name = config_.change_table, .columns = config_.change_columns.names()};
    const Horizon horizon = horizon_for(config_.column);
    const auto& [lower, upper] = horizon.bounds();
    if (lower || upper)
      read.range = {config_.column.name, in_microseconds(config_.column.type), horizon.text_of(lower),
                    horizon.text_of(upper)};
    if (!checks() || !config_.change_table.empty() || position_.loading) return read;
    // A read of everything is its own count.
    counts_rows_ = !read.range;
    if (counts_rows_) delivery_.source = RowCount();
    if (read.range && is_check_due()) read.flags = WEIR_SELECTION_COUNTED;
    return read;
  }

  std::unique_ptr<Shaper> make_shaper(bool with_operations) {
    // Rows of one key are ordered by the watermark, unless another column is named.
    const bool may_share_keys = !config_.change_table.empty() ||
                                (write_ == "merge" && (delivery_.flags & WEIR_FEED_UNIQUE_KEYS) == 0);
    return std::make_unique<Shaper>(
        config_, scratch_, input_, phase_ == Phase::changes && !config_.change_table.empty(),
        config_.sequence.empty() && may_share_keys ? config_.column.name : config_.sequence, with_operations);
  }

  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    input_ = schema;
    if (phase_ == Phase::greatest) facts_.tells_greatest = true;
    if (phase_ == Phase::check) check_->on_schema(schema, out);
    if (phase_ != Phase::table && phase_ != Phase::changes) return;
    delivery_.columns = schema;
    delivery_.flags = flags;
    shaper_ = make_shaper(keeps_unread_rows());
    if (!config_.change_table.empty() || keeps_unread_rows()) flags &= ~WEIR_FEED_UNIQUE_KEYS;
    if (config_.sequence.empty() && config_.change_table.empty() && config_.from.empty())
      flags |= WEIR_FEED_ORDERED;
    if (phase_ == Phase::changes) {
      if (read_) throw retry_error("the dataset's columns changed while it was being read");
      read_ = std::make_unique<IncrementalRead>(context_, config_, position_, schema,
                                                horizon_for(schema.named(config_.column.name)));
      if (position_.first_columns.empty()) position_.first_columns = input_.names();
      std::erase_if(position_.first_columns, [&](const std::string& name) { return !input_.has(name); });
    }
    if (loaded_ && (!read_ || !read_->knows_delivered())) {
      flags |= WEIR_FEED_REPEATS;
      if (must_not_repeat() && (read_ || !position_.started)) hold_back_stored_rows();
    }
    out.schema(shaper_->schema(), flags_ = flags);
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
    unstored_ = std::make_unique<UnstoredRows>(context_, scratch_, source_, input_, compared, config_,
                                               read_->horizon().text_of(read_->horizon().bounds().lower));
  }

  void on_rows(const Batch& batch, const Output& out) override {
    switch (phase_) {
      case Phase::greatest:
        if (!batch[0].is_null(0)) facts_.greatest = batch[0].text(0);
        break;
      case Phase::table: out.rows(shaper_->shape(batch, out)); break;
      case Phase::unread: out.rows(shaper_->marked("K", input_, batch)); break;
      case Phase::check: check_->on_rows(batch, out); break;
      default:
        const Batch fresh = read_->fresh_rows(batch);
        count_rows(batch.rows);
        delivery_.changes += static_cast<int64_t>(fresh.rows);
        unstored_ ? unstored_->add(fresh) : out.rows(shaper_->shape(fresh, out));
    }
  }

  void count_rows(size_t rows) {
    if (counts_rows_ && delivery_.source) delivery_.source->rows += static_cast<int64_t>(rows);
  }

  void on_rejected(const Rejection& rejection, const Output& out) override {
    if (phase_ == Phase::check) check_->on_rejected(rejection, out);
    if (phase_ == Phase::changes) count_rows(1);
    if (phase_ == Phase::table || (phase_ == Phase::changes && (!read_ || read_->is_fresh(rejection)))) {
      ++delivery_.rejected;
      out.reject(rejection);
    }
  }

  void on_other(const Event& event, const Output& out) override {
    if (event.kind != WEIR_EVENT_FACTS) {
      out.emit(event);
      return;
    }
    const Json facts = parse_object(event.rejection.record);
    if (phase_ == Phase::greatest) facts_.take(facts);
    if (phase_ == Phase::changes && facts.contains("rows")) delivery_.source = row_count_in(facts);
    if (phase_ == Phase::check) check_->on_facts(facts);
  }

  void on_end(const Output& out) override {
    if (phase_ == Phase::greatest) look_at_source();
    if (phase_ == Phase::changes) end_changes(out);
    if (phase_ == Phase::check) check_->on_end(out);
  }

  void end_changes(const Output& out) {
    if (unstored_) unstored_->finish([&](const Batch& batch) { out.rows(shaper_->shape(batch, out)); });
    shaper_->finish(out);
    const auto limit = read_->finish(position_, context_);
    if (limit && never_goes_back()) {
      throw config_error(
          std::format("more than {} rows are within the lookback, behind an open transaction or without a "
                      "watermark, too many to tell apart on the next run; set a shorter 'lookback', raise "
                      "limits.memory, or give the dataset a key to merge by",
                      *limit));
    }
    if (read_->misses_witnesses() && !again_ && remedy() != Remedy::none)
      suspect_restore(position_, facts_, "one of the newest rows is gone from the source, or has gone back");
    if (!checks()) return;
    delivery_.made_table = !loaded_ && !position_.loading;
    const bool is_due = is_check_due();
    check_ = std::make_unique<Check>(context_, scratch_, config_, settings_, position_, read_->horizon(),
                                     facts_, delivery_, make_shaper(true), flags_);
    if (!is_due) check_->put_off();
  }

  void on_checkpoint(Event& event, const Output& /*out*/) override {
    if (run_.at("planning") == true) return;
    Position reached = position_;
    reached.loading = (event.flags & WEIR_CHECKPOINT_PARTIAL) != 0;
    if (reached.loading) {
      if (read_) read_->finish(reached, context_);
      reached.forget_value();
      const Horizon horizon = horizon_for(config_.column);
      reached.cap = horizon.text_of(horizon.cap_or_clock());
    }
    event.checkpoint = reached.to_checkpoint();
    if (check_) event.rejection.reason = check_->backfill();
    const bool owes_read =
        !reached.doubt.empty() && !reached.loading && !again_ && remedy() != Remedy::compare;
    if (owes_read || !event.rejection.reason.empty()) event.flags |= WEIR_CHECKPOINT_STALE;
  }

  Context context_;
  duck::Scratch scratch_;
  Config config_;
  Position position_;
  Json settings_;
  const Json& run_;
  std::string write_;
  std::string source_;
  bool loaded_;  // The table may hold rows of this dataset.
  std::optional<TextRange> again_;

  std::deque<Phase> phases_;
  Phase phase_;  // A plan asks for no read, and sends the table's own schema.
  Schema input_;
  uint32_t flags_ = 0;
  SourceFacts facts_;
  Delivery delivery_;
  bool counts_rows_ = false;
  std::unique_ptr<Shaper> shaper_;
  std::unique_ptr<IncrementalRead> read_;
  std::unique_ptr<UnstoredRows> unstored_;
  std::unique_ptr<Check> check_;
};

}  // namespace
}  // namespace weir::watermark

WEIR_PLUGIN(WEIR_VERSION, weir::watermark::Watermark)
