#include "core/report/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <format>

#include "core/report/text_table.hpp"

namespace weir::core {
namespace {

std::string progress_line(const RunResult& run) {
  constexpr size_t bar_width = 20;
  size_t over = 0;
  double share = 0;
  int64_t rows = 0;
  std::vector<std::string> running;
  for (const DatasetResult& dataset : run.datasets) {
    const auto progress = dataset.progress.load();
    const int64_t read = dataset.read.rows;
    const int64_t expected = dataset.plan->dataset.estimated_rows;
    rows += read;
    if (progress == DatasetResult::Progress::over) ++over;
    if (progress != DatasetResult::Progress::running) continue;
    running.push_back(one_line(dataset.plan->label()));
    if (expected > 0) share += std::min(0.95, static_cast<double>(read) / static_cast<double>(expected));
  }
  const auto filled = static_cast<size_t>((share + static_cast<double>(over)) /
                                          static_cast<double>(run.datasets.size()) * bar_width);
  const int64_t rate = rows * 1000 / std::max<int64_t>(1, (now_micros() - run.started_at) / 1000);
  return std::format("[{:-<{}}] {}/{} datasets, {} rows, {} rows/s  {}", std::string(filled, '#'), bar_width,
                     over, run.datasets.size(), with_separators(rows), with_separators(rate), join(running));
}

Json progress_json(const RunResult& run) {
  Json datasets = Json::array();
  for (const DatasetResult& dataset : run.datasets) {
    const auto progress = dataset.progress.load();
    Json entry = dataset_entry(dataset.plan->name, dataset.plan->source->name);
    entry["status"] = progress == DatasetResult::Progress::waiting ? "waiting" : "running";
    entry["read"] = dataset.read.rows.load();
    entry["estimated_rows"] =
        dataset.plan->fingerprint.is_null() || !dataset.was_loaded ? dataset.plan->dataset.estimated_rows : 0;
    if (progress == DatasetResult::Progress::over) {
      entry.update({{"status", dataset.error ? "failed" : "ok"},
                    {"inserted", dataset.counts.inserted},
                    {"updated", dataset.counts.updated},
                    {"deleted", dataset.counts.deleted}});
    }
    datasets.push_back(std::move(entry));
  }
  return {{"pipeline", run.pipeline}, {"status", "running"}, {"datasets", datasets}};
}

}  // namespace

std::jthread report_progress(const RunResult& run, const std::function<void(const Json&)>& report) {
  return std::jthread([&run, report](const std::stop_token& token) {
    do {
      report(progress_json(run));
    } while (sleep_unless_stopped(token, std::chrono::milliseconds(500)));
  });
}

std::jthread show_progress_bar(const RunResult& run) {
  if (isatty(STDERR_FILENO) == 0 || run.datasets.empty()) return {};
  return std::jthread([&run](const std::stop_token& token) {
    while (sleep_unless_stopped(token, std::chrono::milliseconds(100))) {
      winsize terminal{};
      ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
      // A line that wraps cannot be erased.
      show_progress_line(
          std::string(cut_to(progress_line(run), terminal.ws_col > 0 ? terminal.ws_col - 1U : 79U)));
    }
    show_progress_line("");
  });
}

}  // namespace weir::core
