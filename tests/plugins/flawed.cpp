// A component of each kind, which is sound but for the flaw that WEIR_FLAW names.
#include <thread>
#include <weir/source.hpp>
#include <weir/stage.hpp>
#include <weir/target.hpp>

#pragma push_macro("WEIR_PLUGIN")
#undef WEIR_PLUGIN
#define WEIR_PLUGIN(...)
#include "../../examples/plugins/tiny/tiny.cpp"  // NOLINT(bugprone-suspicious-include): to derive from it
#pragma pop_macro("WEIR_PLUGIN")

namespace {

using namespace weir;

bool has_flaw(std::string_view flaw) { return string_or_empty(std::getenv("WEIR_FLAW")) == flaw; }

// The numbers up to the size of the file `rows`, plus 20.
class FlawedSource : public Source {
 public:
  static About about() {
    const Option token = Option::text("token", "Anything but a long one");
    return {.name = "flawed",
            .summary = "Numbers",
            .options = {has_flaw("unmarked secret") ? token : token.secret()}};
  }

  explicit FlawedSource(const Setup& setup) {
    const std::string token = setup.options.value("token", "");
    if (token.size() > 10)
      throw config_error("the token " + (has_flaw("quotes its secret") ? token : "") + " is wrong");
  }

  std::vector<Dataset> list() override {
    return {{"", "t", WEIR_DATASET_FEED | WEIR_DATASET_UNIQUE_KEY, columns_}};
  }
  uint32_t split(const Read& read) override { return std::min(read.part_count, 3U); }
  void cancel() noexcept override {
    if (has_flaw("crashes on cancel")) std::abort();
  }

  void read(const Read& read, const Output& out) override {
    const Selection& wanted = read.dataset();
    Schema columns = columns_;
    if (has_flaw("described wrongly")) columns[0].type = Kind::int32;
    out.schema(columns);
    std::this_thread::sleep_for(std::chrono::milliseconds(has_flaw("crashes on cancel") ? 100 : 0));
    while (has_flaw("hangs")) std::this_thread::sleep_for(std::chrono::seconds(1));
    const int start = parse_object(wanted.checkpoint).value("next", 0);
    const bool grown = std::filesystem::exists("grown") && !(has_flaw("misses changes") && start > 0);
    for (int n = start; n < (grown ? 30 : 20); ++n) {
      if (wanted.range && has_flaw("open range") && std::to_string(n) == wanted.range->upper) continue;
      if (static_cast<uint32_t>(n) % read.part_count != read.part && !(has_flaw("parts overlap") && n == 0))
        continue;
      out.rows(row(columns, n));
      out.checkpoint(Json{{"next", has_flaw("resumes too early") ? n : n + 1}}.dump());
    }
  }

 private:
  static Batch row(const Schema& columns, int n) {
    static int64_t reused = 0;
    BatchBuilder builder(columns);
    builder[0].append_text(std::to_string(n));
    builder[1].append_bytes(has_flaw("latin-1") ? "\xE9" : "é");
    Batch batch = builder.finish();
    if (has_flaw("reuses its buffer"))
      batch.columns[0] = Array(Kind::int64, 0, 1, {nullptr, &(reused = n), nullptr}, nullptr);
    return batch;
  }

  Schema columns_{{"n", Kind::int64, 1}, {"v", Kind::text}};
};

class FlawedTransform : public Transform {
 public:
  static About about() {
    return {.name = "flawed",
            .summary = "Passes rows on",
            .capabilities = WEIR_STAGE_CHANGES | WEIR_STAGE_PARTIAL_ROWS};
  }
  explicit FlawedTransform(const Setup& /*setup*/) {}

 private:
  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    schema_ = schema;
    kept_ = schema.where(
        [](const Column& column) { return !column.is_unchanged_mark() || !has_flaw("drops the marks"); });
    out.schema(kept_, flags);
  }

  void on_rows(const Batch& batch, const Output& out) override {
    const auto operation = schema_.find(WEIR_COLUMN_OPERATION);
    out.rows(filter(batch.select(schema_.indexes_of(kept_.names())), [&](size_t row) {
      if (has_flaw("skips a header in each batch")) return row > 0;
      return !(has_flaw("drops deletes") && operation && batch[*operation].bytes(row) == "D");
    }));
  }

  void on_other(const Event& event, const Output& out) override {
    if (!has_flaw("swallows snapshots")) out.emit(event);
  }

  Schema schema_;
  Schema kept_;
};

class FlawedDetector : public Detector {
 public:
  static About about() { return {.name = "flawed", .summary = "Passes every row on"}; }
  explicit FlawedDetector(const Setup& setup) : has_run_(!setup.checkpoint.empty()) {}

 private:
  void on_rows(const Batch& batch, const Output& out) override {
    if (!has_run_ || !has_flaw("leaves known rows out")) out.rows(batch);
  }
  void on_checkpoint(Event& event, const Output& /*out*/) override { event.checkpoint = "{}"; }

  bool has_run_;
};

class FlawedTarget : public Tiny {
 public:
  using Tiny::Tiny;

  void begin() override { Tiny::abort(); }
  void abort() override {
    if (has_flaw("keeps aborted rows")) Tiny::commit({});
    Tiny::abort();
  }

  void prepare(const Table& table, const Schema& columns) override {
    Schema given = columns;
    for (Column& column : given) {
      if (has_flaw("ignores renames")) column.metadata.clear();
    }
    Tiny::prepare(table, given);
  }

  void write(const Table& table, int32_t operation, const Schema& columns, const Batch& batch) override {
    Batch rows = batch;
    Schema given = columns;
    for (Array& column : rows.columns) {
      if (has_flaw("ignores offsets"))
        column = Array(column.type(), 0, column.size(), column.buffers(), nullptr);
      if (has_flaw("rounds doubles") && column.type() == Kind::float64)
        column = repeated(Kind::float64, "0.3", column.size());
    }
    if (has_flaw("goes by the first key column") && !given.key().empty())
      given.set_key({given.key().front().name});
    Tiny::write(table,
                has_flaw("appends upserts") && operation == WEIR_WRITE_UPSERT ? WEIR_WRITE_APPEND : operation,
                given, rows);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the SDK finds `scan` by its name
  void scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
            const BatchVisitor& visit) {
    Tiny::scan(table, columns, has_flaw("ignores the match") ? std::nullopt : match, visit);
  }

  TableCounts commit(const std::vector<Scope>& scopes) override {
    std::vector<Scope> given = scopes;
    for (Scope& scope : given) {
      if (const auto stored = load_scopes(scope.name); has_flaw("ignores generations") && !stored.empty())
        scope.generation = stored[0].generation;
      if (has_flaw("keeps cleared entries")) scope.clear_entries = false;
    }
    if (!has_flaw("commits state apart")) return Tiny::commit(given);
    TableCounts counts = Tiny::commit({});
    Tiny::abort();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    Tiny::commit(given);
    return counts;
  }
};

}  // namespace

WEIR_PLUGIN("1.0.0", FlawedSource, FlawedTransform, FlawedDetector, FlawedTarget)
