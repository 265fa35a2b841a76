// The `sql` transform.
#include <weir/stage.hpp>

#include "plugins/lib/columns/narrowing.hpp"
#include "plugins/lib/columns/rounding.hpp"
#include "plugins/sql/profile.hpp"
#include "plugins/sql/step.hpp"

namespace weir::sql {
namespace {

constexpr std::array actions{"filter", "add", "rename", "drop", "cast", "lookup", "check"};

std::vector<std::string> actions_in(const Json& options) {
  std::vector<std::string> given;
  std::ranges::copy_if(actions, std::back_inserter(given),
                       [&](const char* action) { return options.contains(action); });
  return given;
}

class SqlTransform : public Transform {
 public:
  static About about() {
    return {
        .name = "sql",
        .summary = "Filters, adds, renames, drops, casts, looks up and checks, in DuckDB's SQL",
        .capabilities = WEIR_STAGE_CHANGES | WEIR_STAGE_PARTIAL_ROWS | WEIR_EXTENDED_TYPES,
        .options = {
            Option::text("filter", "Keep the rows for which this is true"),
            Option::text_map("add", "New or replaced columns, each with its expression"),
            Option::text_map("rename", "Columns, each with its new name"),
            Option::text_list("drop", "Columns to leave out"),
            Option::text_map("cast",
                             "Columns, each with its new type; a value that would change is a bad row"),
            Option::object(
                "lookup", "Columns from the matching row of another table",
                {Option("table", "One of the target's", R"({"type":"string","format":"table"})").required(),
                 Option::text_map("on", "Own columns, each with the column that it must equal").required(),
                 Option::text_map("add", "New columns, each with the column that it is taken from")
                     .by_default(Json::object()),
                 Option::choice("missing", "What a row without a match gets", {"empty", "reject"})
                     .by_default("empty")}),
            Option::text("check", "A condition that no row may make false"),
            Option::choice("action", "For a row that fails the check (default: reject)",
                           {"reject", "warn", "fail"})}};
  }

  static void validate(const Json& options) {
    const auto given = actions_in(options);
    if (given.size() != 1)
      throw config_error("a step does exactly one of " + join(actions) +
                         (given.empty() ? "" : "; make " + join(given, " and ") + " steps of their own"));
    if (options.contains("action") && !options.contains("check"))
      throw config_error("'action' goes with 'check'");
    for (const Json& type : options.value("cast", Json::object())) parse_type(type.get<std::string>());
  }

  explicit SqlTransform(const Setup& setup)
      : context_(setup.context), scratch_(context_), options_(setup.options), settings_(setup.settings) {}

  void cancel() noexcept override { scratch_.cancel(); }

 private:
  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    flush(out);
    for (const auto& step : steps_) step->report();
    steps_.clear();
    const bool merges_changes =
        settings_.value("write", "") == "merge" && settings_.at("run").at("incremental") == true;
    Binding binding{context_,
                    scratch_,
                    schema,
                    flags,
                    text_list(settings_, "key"),
                    merges_changes,
                    Expression::types_in(settings_),
                    rounding_in(settings_)};
    const std::string action = actions_in(options_).at(0);
    try {
      bind(action, binding);
    } catch (const Error& error) {
      throw error.at(action);
    }
    const bool runs_statements = action != "rename" && action != "drop" && action != "cast";
    held_ = runs_statements ? std::make_unique<BatchBuilder>(schema) : nullptr;
    out.schema(binding.schema, binding.flags);
  }

  void on_rows(const Batch& batch, const Output& out) override {
    if (held_ && batch.rows < batch_rows / 4 && batch.byte_size() < batch_bytes / 4) {
      held_->append_batch(batch);
      if (held_->full()) flush(out);
      return;
    }
    flush(out);
    run(batch, out);
  }

  void on_rejected(const Rejection& rejection, const Output& out) override { pass_on(rejection, 0, out); }

  void on_checkpoint(Event& /*event*/, const Output& out) override {
    flush(out);
    for (const auto& step : steps_) step->report();
  }

  void on_other(const Event& event, const Output& out) override {
    flush(out);
    out.emit(event);
  }

  void bind(const std::string& action, Binding& binding) {
    const Json& given = options_.at(action);
    if (action == "filter") steps_.push_back(filter_step(binding, given));
    if (action == "check")
      steps_.push_back(check_step(binding, given, options_.value("action", "reject"),
                                  "it fails the check " + shown(given.get<std::string>())));
    if (action == "rename") steps_.push_back(rename_step(binding, given));
    if (action == "drop") steps_.push_back(drop_step(binding, given));
    if (action == "lookup") add_lookup_steps(binding, given, steps_);
    if (action != "add" && action != "cast") return;
    for (const auto& [name, value] : given.items()) {
      const std::string text = value;
      try {
        steps_.push_back(
            action == "add" ? derive(binding, name, Expression(scratch_, text, binding.schema, binding.types))
                            : cast_step(binding, name, parse_type(text)));
      } catch (const Error& error) {
        throw action == "add" ? error.at("column " + shown(name)) : error;
      }
    }
  }

  void run(Batch batch, const Output& out) {
    const size_t bytes = batch.byte_size();
    for (size_t i = 0; i < steps_.size(); ++i) {
      batch =
          steps_[i]->apply(batch, Output([&](Event event) { pass_on(std::move(event.rejection), i, out); }));
    }
    out.rows(cut_loose(std::move(batch), bytes));
  }

  void flush(const Output& out) {
    if (held_ && held_->rows() > 0) run(held_->finish(), out);
  }

  // Passes a rejection on, with its key as the steps from `first` on would have made it.
  void pass_on(Rejection rejection, size_t first, const Output& out) const {
    Json key = Json::parse(rejection.key, nullptr, false);
    if (key.is_object()) {
      for (size_t i = first; i < steps_.size(); ++i) steps_[i]->follow_key(key);
      rejection.key = key.dump();
    }
    out.reject(std::move(rejection));
  }

  Context context_;
  duck::Scratch scratch_;
  Json options_;
  Json settings_;
  Steps steps_;
  // Small batches are joined, since a statement costs much the same for few rows as for many.
  std::unique_ptr<BatchBuilder> held_;
};

}  // namespace
}  // namespace weir::sql

WEIR_PLUGIN(WEIR_VERSION, weir::sql::SqlTransform, weir::sql::Profile)
