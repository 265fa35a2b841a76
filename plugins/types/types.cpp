// The stage after a dataset's transforms, which gives each column the type that it is to be stored as.
#include <list>

#include "plugins/types/choice.hpp"
#include "plugins/types/plain_types.hpp"
#include "plugins/types/read_as.hpp"

namespace weir::types {
namespace {

class Types : public Transform {
 public:
  static About about() {
    return {.name = "types",
            .summary = "Gives each column the best type that the target has; Weir adds it by itself",
            .capabilities = converting_capabilities};
  }

  explicit Types(const Setup& setup)
      : rules_(setup),
        renamed_(setup.settings.at("renamed")),
        memories_(parse_checkpoint(setup.checkpoint, 1).value("columns", std::map<std::string, Memory>())),
        has_checkpoint_(!setup.checkpoint.empty()) {}

 private:
  // Where the tables differ, text counts, since it is what they can all hold.
  void describe_tables(Schema expected) {
    for (const auto& [former, name] : renamed_) {
      if (!expected.has(former)) expected.emplace_back(former, Kind::text);
    }
    stored_.emplace();
    for (const std::string& table : rules_.tables) {
      for (const Column& column : rules_.context.describe_table(table, expected).value_or(Schema())) {
        Column& known = stored_->try_emplace(column.name, column).first->second;
        if (column.type.is_text() && !known.type.is_text()) known = column;
      }
    }
  }

  void follow_rename(const Column& column, const Schema& schema) {
    std::string former = column.meta(WEIR_META_RENAMED_FROM);
    for (const auto& [before, name] : renamed_) {
      if (name == column.name) former = before;
    }
    if (former.empty() || schema.has(former) || stored_->contains(column.name)) return;
    if (auto entry = stored_->extract(former)) stored_->emplace(column.name, entry.mapped());
    if (auto entry = memories_.extract(former)) memories_.emplace(column.name, entry.mapped());
  }

  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    announce(out);
    converter_ = Converter(schema);
    choices_.clear();
    const Schema data = schema.data();
    const bool looks_for_better = rules_.retypes || rules_.plans;
    if (!stored_ && (looks_for_better || !memories_.empty())) describe_tables(data);
    const auto is_needed = [&](const Column& column) {
      return Choice::is_needed(rules_, column) || memories_.contains(column.name) ||
             (looks_for_better && stored_->contains(column.name) &&
              Choice::has_left_text(column, stored_->at(column.name)));
    };
    if (!stored_ && std::ranges::any_of(data, is_needed)) describe_tables(data);
    for (const Column& column : data) {
      if (stored_) follow_rename(column, schema);
      if (!is_needed(column)) continue;
      const auto stored = stored_->find(column.name);
      choices_.emplace_back(rules_, column,
                            stored != stored_->end() ? std::optional(stored->second) : std::nullopt,
                            memories_[column.name], has_rows_);
    }
    if (const auto time = schema.find(WEIR_COLUMN_TIME); time && schema[*time].type.has_nanoseconds()) {
      const Column micros(WEIR_COLUMN_TIME, in_microseconds(schema[*time].type));
      converter_.set(
          micros, [micros](const Array& values) { return converted(values, {}, micros, {WEIR_ROUND_DOWN}); });
    }
    flags_ = flags;
    is_announced_ = false;
    if (std::ranges::none_of(choices_, &Choice::awaits_values)) announce(out);
  }

  void announce(const Output& out) {
    if (std::exchange(is_announced_, true)) return;
    for (const Choice& choice : choices_) {
      converter_.set(choice.output(), choice.conversion());
      (*stored_)[choice.output().name] = choice.in_target();
    }
    remember();
    out.schema(converter_.output(), flags_);
    for (Event& event : std::exchange(held_, {})) out.emit(std::move(event));
  }

  void remember() {
    for (const Choice& choice : choices_) memories_[choice.output().name] = choice.memory();
  }

  void on_rows(const Batch& batch, const Output& out) override {
    if (!has_rows_ && std::ranges::any_of(choices_, &Choice::awaits_commit))
      on_schema(Schema(converter_.input()), flags_, out);
    has_rows_ = true;
    for (Choice& choice : choices_) {
      if (choice.adapt(batch[converter_.input().index_of(choice.output().name)])) is_announced_ = false;
    }
    announce(out);
    remember();
    converter_.pass(batch, out);
  }

  void on_rejected(const Rejection& rejection, const Output& out) override {
    announce(out);
    out.reject(rejection);
  }

  void on_other(const Event& event, const Output& out) override {
    if (event.kind != WEIR_EVENT_SNAPSHOT_BEGIN) announce(out);
    is_announced_ ? out.emit(event) : held_.push_back(event);
  }

  void on_checkpoint(Event& event, const Output& out) override {
    announce(out);
    has_rows_ = false;
    if (has_checkpoint_ || !memories_.empty())
      event.checkpoint = Json{{"version", 1}, {"columns", memories_}}.dump();
  }

  Rules rules_;
  std::map<std::string, std::string> renamed_;
  std::map<std::string, Memory> memories_;
  bool has_checkpoint_;
  std::optional<std::map<std::string, Column>> stored_;
  std::list<Choice> choices_;
  Converter converter_;
  uint32_t flags_ = 0;
  bool has_rows_ = false;  // Of the commit under way.
  // A new column's type may go by its first values. Until they come, the schema waits, and so does a snapshot.
  bool is_announced_ = true;
  std::vector<Event> held_;
};

}  // namespace
}  // namespace weir::types

WEIR_PLUGIN(WEIR_VERSION, weir::types::Types, weir::types::ReadAs, weir::types::PlainTypes)
