#include "plugins/replicate/full_load.hpp"

namespace weir::replicate {
namespace {

using files::FileStatus;

// Replicate marks no end of a load, and a new one starts by writing the first file again.
bool adds_to_last_load(const std::vector<Delivery>& written, const std::vector<Delivery>& kept,
                       const Position& position) {
  const bool restarts = std::ranges::count(written, position.load.first, &Delivery::name) > 0;
  return position.load.number > 0 && !restarts && (position.consumed || !kept.empty());
}

void date(FullLoad& found, const Settings& settings, bool follows_changes) {
  std::vector<Description> descriptions;
  for (const Delivery& delivery : found.files) descriptions.push_back(describe(delivery, settings));
  // The parts of a parallel load each have a first file.
  int64_t started = descriptions.front().started;
  for (size_t i = 0; i < found.files.size(); ++i) {
    if (found.files[i].name.ends_with("_00000001")) started = std::min(started, descriptions[i].started);
  }
  const std::vector<Delivery> all = std::exchange(found.files, {});
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_older = descriptions[i].ended != 0 && descriptions[i].ended < started && i > 0;
    (is_older ? found.left_over : found.files).push_back(all[i]);
  }
  found.load.first = found.files.front().name;
  found.load.started = started;
  // Copying files changes their times, so those count only against files that were seen before.
  if (follows_changes)
    found.load.written =
        std::ranges::min(found.files, {}, [](const Delivery& one) { return one.data->object.modified; })
            .data->object.modified /
        1000;
}

}  // namespace

FileStatus status_of(const Delivery& delivery, files::Ledger& ledger) {
  FileStatus least = FileStatus::same;
  for (const files::File& file : delivery.files()) least = std::min(least, ledger.status(file));
  return least;
}

std::string missing_half(const Delivery& delivery) {
  return delivery.data ? delivery.data->name + " waits for its .dfm"
                       : delivery.dfm->name + " waits for its data file";
}

bool has_settled(const Delivery& delivery, const Settings& settings) {
  return settings.settle.count() == 0 || now_micros() - delivery.modified() >= settings.settle.count();
}

std::optional<FullLoad> find_new_load(const std::vector<Delivery>& present, const Position& position,
                                      files::Ledger& ledger, const Settings& settings) {
  const std::string last_number = std::to_string(position.load.number);
  FullLoad found{.load = {.number = position.load.number + 1}};
  std::vector<Delivery> kept;
  bool is_new = false;
  for (const Delivery& delivery : present) {
    const FileStatus status = status_of(delivery, ledger);
    is_new = is_new || status < FileStatus::touched;
    if (status != FileStatus::same) {
      found.files.push_back(delivery);
    } else if (delivery.is_complete && ledger.remark(delivery.data->name) == last_number) {
      kept.push_back(delivery);
    }
  }
  if (!is_new) return std::nullopt;
  for (const Delivery& delivery : found.files) {
    if (!has_settled(delivery, settings))
      found.waits_for = "the full load has not been quiet for as long as 'settle'";
    if (!delivery.is_complete) return FullLoad{.waits_for = missing_half(delivery)};
  }
  if (!found.waits_for.empty()) return found;
  if (!adds_to_last_load(found.files, kept, position)) {
    date(found, settings, position.load.number > 0 || !position.file.empty());
    return found;
  }

  // The whole load is read again.
  const std::string late = found.files.front().data->name;
  found.files.insert(found.files.begin(), kept.begin(), kept.end());
  for (const auto& name : ledger.names()) {
    const auto is_it = [&](const Delivery& one) { return one.data->name == name; };
    if (ledger.remark(name) == last_number && std::ranges::none_of(found.files, is_it))
      throw data_error(late + " adds to a full load of which " + name +
                       " is gone; raise 'settle', and have Replicate reload the table");
  }
  found.load = position.load;
  return found;
}

}  // namespace weir::replicate
