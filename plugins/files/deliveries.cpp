#include "plugins/files/deliveries.hpp"

#include <format>

#include "plugins/files/file_names.hpp"

namespace weir::files {
namespace {

using State = Delivery::State;

// What the ledger remarks of a file.
struct Remark {
  int64_t rank = 0;
  std::string label;
  bool has_rows = true;
  bool is_copy = false;
  bool is_gone = false;  // An earlier run has found it missing or empty.

  static Remark of(const std::string& name, const Ledger& ledger) {
    const Json stored = parse_object(ledger.remark(name));
    return {stored.value("rank", int64_t{0}), stored.value("label", name), stored.value("rows", true),
            stored.value("copy", false), stored.value("gone", false)};
  }

  std::string text(const std::string& name) const {
    Json stored{{"rank", rank}};
    if (label != name) stored["label"] = label;
    if (!has_rows) stored["rows"] = false;
    if (is_copy) stored["copy"] = true;
    if (is_gone) stored["gone"] = true;
    return stored.dump();
  }
};

// What a transfer leaves that fails as it starts, or an editor that saves nothing.
bool is_blank(const File& file) {
  constexpr int64_t most_bytes = 8;
  if (file.object.size == 0) return true;
  return file.object.size <= most_bytes &&
         read_all(file.store->stream(file.object), file.name)
                 .find_first_not_of("\xEF\xBB\xBF\xFF\xFE \r\n") == std::string::npos;
}

class Finder {
 public:
  Finder(const Entry& entry, Ledger& ledger, const Context& context)
      : entry_(entry), ledger_(ledger), context_(context) {}

  std::vector<Delivery> find() {
    sort_out_files();
    follow_moves();
    pass_over_copies();
    list_known();
    list_unknown();
    mark_gone();
    std::ranges::sort(deliveries_, [](const Delivery& a, const Delivery& b) {
      return a.rank != b.rank ? a.rank < b.rank : NameOrder()(a.label, b.label);
    });
    return std::move(deliveries_);
  }

 private:
  Remark remark(const std::string& name) const { return Remark::of(name, ledger_); }
  const Ledger::Entry& noted(const std::string& name) const { return ledger_.entries().at(name); }

  void sort_out_files() {
    for (const File& file : entry_.files) {
      const Standing standing = ledger_.standing(file);
      if (standing >= Standing::touched) {
        Remark known = remark(file.name);
        if (std::exchange(known.is_gone, false) || standing == Standing::touched)
          ledger_.note(file, known.text(file.name));
        unchanged_[file.name] = &file;
      } else if (is_blank(file)) {
        blank_.insert(file.name);
      } else if (standing == Standing::changed && !remark(file.name).is_copy) {
        changed_[file.name] = &file;
      } else {
        if (standing == Standing::changed) ledger_.forget(file.name);
        unknown_.push_back(&file);
      }
    }
  }

  // What was loaded under that name is not there now.
  bool is_displaced(const std::string& name) const {
    return !unchanged_.contains(name) && !entry_.unsettled.contains(name);
  }

  void follow_moves() {
    if (unknown_.empty()) return;
    std::multimap<std::string, std::string> displaced;
    for (const auto& [name, known] : ledger_.entries()) {
      if (is_displaced(name)) displaced.emplace(known.content, name);
    }
    std::vector<const File*> successors;
    std::erase_if(unknown_, [&](const File* file) {
      const auto [first, last] = displaced.equal_range(ledger_.content_of(*file));
      const auto found = std::find_if(first, last, [&](const auto& one) {
        return noted(one.second).stamp == Ledger::stamp_of(*file) ||
               is_same_name_elsewhere(one.second, file->name);
      });
      if (found == last) return false;
      const std::string former = displaced.extract(found).mapped();
      Remark moved = remark(former);
      moved.is_gone = false;
      ledger_.forget(former);
      ledger_.note(*file, moved.text(file->name));
      unchanged_[file->name] = file;
      if (const auto successor = changed_.extract(former)) successors.push_back(successor.mapped());
      return true;
    });
    unknown_.insert(unknown_.end(), successors.begin(), successors.end());
  }

  void pass_over_copies() {
    std::map<std::string, const File*> fresh;
    for (const File* file : unknown_) fresh[file->name] = file;
    std::erase_if(unknown_, [&](const File* file) {
      const auto originals = originals_of(file->name);
      const auto original = std::ranges::find_if(originals, [&](const std::string& name) {
        return fresh.contains(name) ? ledger_.content_of(*fresh.at(name)) == ledger_.content_of(*file)
                                    : ledger_.knows(name) && noted(name).content == ledger_.content_of(*file);
      });
      if (original == originals.end()) return false;
      context_.warn(std::format("{} is a copy of {}, so it is not loaded", file->name, *original));
      ledger_.note(*file, Remark{.label = file->name, .has_rows = false, .is_copy = true}.text(file->name));
      unchanged_[file->name] = file;
      return true;
    });
  }

  // Of the names, one whose whole content the file starts with, or "".
  std::string start_of(const File& file, const std::vector<std::string>& names) const {
    // On S3 the ledger has no hashes.
    if (file.store->is_remote() || names.empty()) return "";
    std::set<int64_t> sizes;
    for (const auto& name : names) sizes.insert(noted(name).size());
    sizes.erase(sizes.lower_bound(file.object.size), sizes.end());
    const auto starts = hashes_of_starts(file, sizes);
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      const auto start = starts.find(noted(name).size());
      return start != starts.end() && start->second == noted(name).content;
    });
    return found != names.end() ? *found : "";
  }

  void list_known() {
    for (const auto& [name, known] : ledger_.entries()) {
      const Remark own = remark(name);
      if (own.is_copy) continue;
      labels_.insert(own.label);
      next_rank_ = std::max(next_rank_, own.rank + 1);
      if (!unknown_.empty()) {
        names_by_content_.try_emplace(known.content, name);
        ranks_by_series_[series_of(own.label)][own.label] = own.rank;
      }
      Delivery delivery{State::absent, own.label, own.rank};
      if (changed_.contains(name)) {
        delivery.file = *changed_.at(name);
        delivery.state = start_of(delivery.file, {name}).empty() ? State::changed : State::grown;
      } else if (unchanged_.contains(name)) {
        delivery.file = *unchanged_.at(name);
        delivery.state = State::loaded;
      } else if (!own.has_rows) {
        continue;
      } else if (!own.is_gone && is_displaced(name)) {
        vanished_.push_back(name);
      }
      deliveries_.push_back(std::move(delivery));
    }
  }

  // A file that comes late takes its place among the others of its series. Any other comes last.
  int64_t rank_for(const std::string& name) {
    const std::string series = series_of(name);
    const auto& ranks = ranks_by_series_[series];
    const auto next = ranks.upper_bound(name);
    return !series.empty() && next != ranks.end() ? next->second : next_rank_;
  }

  void list_unknown() {
    std::set<std::string> continued;
    for (const File* file : unknown_) {
      Delivery delivery{State::fresh, file->name, rank_for(file->name), *file};
      // The rows of a file that has moved on keep its name.
      for (int number = 2; !labels_.insert(delivery.label).second; ++number) {
        delivery.label = std::format("{}#{}", file->name, number);
        delivery.rank = next_rank_;
      }
      if (const auto [twin, is_first] = names_by_content_.try_emplace(ledger_.content_of(*file), file->name);
          !is_first)
        delivery.twin = twin->second;
      delivery.former_name = start_of(*file, vanished_);
      if (!delivery.former_name.empty()) {
        const Remark former = remark(delivery.former_name);
        delivery.state = State::grown;
        delivery.rank = former.rank;
        delivery.former_label = *continued.insert(former.label).first;
        std::erase(vanished_, delivery.former_name);
      }
      deliveries_.push_back(std::move(delivery));
    }
    std::erase_if(deliveries_, [&](const Delivery& one) { return continued.contains(one.label); });
  }

  void mark_gone() {
    for (const auto& name : vanished_) {
      if (blank_.contains(name)) {
        context_.warn(name +
                      " is empty now, so the rows that were loaded from it stay; to remove them, send a file "
                      "with no more than its header");
      } else if (!entry_.unsettled.empty()) {
        continue;  // One of those may turn out to continue it.
      }
      Remark gone = remark(name);
      gone.is_gone = true;
      ledger_.set_remark(name, gone.text(name));
    }
  }

  const Entry& entry_;
  Ledger& ledger_;
  const Context& context_;

  // The folder's files.
  std::map<std::string, const File*> unchanged_;
  std::map<std::string, const File*> changed_;
  std::vector<const File*> unknown_;
  std::set<std::string> blank_;

  std::vector<std::string> vanished_;  // Since the last run.
  std::set<std::string> labels_;
  std::map<std::string, std::string> names_by_content_;
  std::map<std::string, std::map<std::string, int64_t, NameOrder>> ranks_by_series_;
  int64_t next_rank_ = 1;
  std::vector<Delivery> deliveries_;
};

}  // namespace

std::vector<Delivery> find_deliveries(const Entry& entry, Ledger& ledger, const Context& context) {
  return Finder(entry, ledger, context).find();
}

void note_delivery(const Delivery& delivery, bool has_rows, Ledger& ledger) {
  if (!delivery.former_name.empty()) ledger.forget(delivery.former_name);
  ledger.note(delivery.file, Remark{delivery.rank, delivery.label, has_rows}.text(delivery.file.name));
}

}  // namespace weir::files
