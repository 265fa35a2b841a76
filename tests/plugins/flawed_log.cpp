// A source that can follow and backfill, and is sound but for the flaw that WEIR_FLAW names.
#include <filesystem>
#include <thread>
#include <weir/builder.hpp>
#include <weir/source.hpp>

namespace {

using namespace weir;

bool has_flaw(std::string_view flaw) { return string_or_empty(std::getenv("WEIR_FLAW")) == flaw; }

// The numbers below 20, or below 30 once there is a file `grown`.
class FlawedLog : public Source {
 public:
  static About about() { return {.name = "flawed_log", .summary = "Numbers"}; }
  explicit FlawedLog(const Setup& /*setup*/) {}

  std::vector<Dataset> list() override {
    Dataset numbers{
        "", "t", WEIR_DATASET_FEED | WEIR_DATASET_LOADS_ALONE | WEIR_DATASET_WATCHED | WEIR_DATASET_BACKFILLS,
        columns_};
    numbers.group = "log";
    return {numbers};
  }

  void read(const Read& read, const Output& out) override {
    const Selection& wanted = read.dataset();
    next_ = parse_object(wanted.checkpoint).value("next", 0);
    out.schema(columns_);
    if (wanted.is(WEIR_SELECTION_BACKFILL)) {
      next_ = has_flaw("backfills all but one") ? 1 : 0;
      if (!has_flaw("backfills without a snapshot")) out.begin_snapshot("all");
      send_new_rows(out);
      if (!has_flaw("backfills without a snapshot")) out.end_snapshot("all");
    }
    send_new_rows(out);
    const bool follows = wanted.is(WEIR_SELECTION_FOLLOW);
    checkpoint(out, follows && !has_flaw("never catches up") ? WEIR_CHECKPOINT_CURRENT : 0U);
    while (follows && !stops_ && !has_flaw("ends by itself")) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      if (!has_flaw("follows nothing")) send_new_rows(out);
      checkpoint(out, 0);
    }
  }

  void stop_following() { stops_ = true; }

 private:
  void send_new_rows(const Output& out) {
    BatchBuilder rows(columns_);
    for (; next_ < (std::filesystem::exists("grown") ? 30 : 20); ++next_)
      rows.append_row({std::to_string(next_)});
    out.rows(rows.finish());
  }

  void checkpoint(const Output& out, uint32_t flags) const {
    out.checkpoint(Json{{"next", next_}}.dump());
    out.to_dataset(WEIR_ALL_DATASETS).checkpoint("", 0, flags);
  }

  Schema columns_{{"n", Kind::int64, 1}};
  int next_ = 0;
  bool stops_ = false;
};

}  // namespace

WEIR_PLUGIN("1.0.0", FlawedLog)
