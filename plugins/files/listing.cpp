#include "plugins/files/listing.hpp"

#include <fnmatch.h>

#include <filesystem>
#include <thread>

#include "plugins/files/file_names.hpp"

namespace weir::files {
namespace {

namespace fs = std::filesystem;
using std::chrono::microseconds;

// Lock files, markers such as _SUCCESS, and what tools write before they rename it.
bool is_hidden(const std::string& name) {
  const std::string parts = "/" + name;
  return std::ranges::any_of(std::array{"/.", "/_", "/~$"},
                             [&](const char* start) { return parts.find(start) != std::string::npos; });
}

fs::path without_gz(const fs::path& path) {
  return lower_case(path.extension().string()) == ".gz" ? path.stem() : path.filename();
}

void wait_for(microseconds time, const Context& context) {
  constexpr microseconds step = std::chrono::milliseconds(100);
  for (; time > microseconds(); time -= step) {
    context.throw_if_cancelled();
    std::this_thread::sleep_for(std::min(time, step));
  }
}

}  // namespace

Listing::Listing(Store& store, const std::string& url, std::string format, std::string pattern)
    : store_(store), format_(std::move(format)), pattern_(std::move(pattern)) {
  std::ranges::replace(pattern_, '%', '*');
  const auto add = [&](const Object& object) {
    const std::string name = object.is_folder ? object.name : without_gz(object.name).stem().string();
    const auto [place, fresh] = places_.try_emplace(printable(name), object);
    if (!fresh) place->second.clash = object.name;
  };
  if (const auto file = store.find(url)) {
    names_one_file_ = true;
    if (!file_for(*file, file->name))
      throw config_error("the name " + shown(file->name) +
                         " does not tell its format; set 'format' to csv, jsonl or parquet");
    add(*file);
    return;
  }
  const auto children = store.list(url, Depth::children);
  if (!children) throw config_error("there is no file or folder " + url + "; check 'url'");
  if (std::ranges::count(*children, manifest_name, &Object::name) > 0) {
    add({.url = url, .name = std::string(last_part(url)), .is_folder = true});
    return;
  }
  for (const Object& child : *children) {
    // A folder that has been emptied is still a dataset, which has nothing new.
    if (child.is_folder ? !is_hidden(child.name) : matches(child.name) && file_for(child, child.name))
      add(child);
  }
}

// Unless the url names it, a file that is plainly of another kind is left alone.
std::optional<File> Listing::file_for(const Object& object, const std::string& name) const {
  static const std::map<std::string, std::string> formats{
      {".csv", "csv"},    {".tsv", "csv"},         {".jsonl", "jsonl"}, {".ndjson", "jsonl"},
      {".json", "jsonl"}, {".parquet", "parquet"}, {".pq", "parquet"}};
  const std::string extension = lower_case(without_gz(name).extension().string());
  const std::string own = formats.contains(extension) ? formats.at(extension) : "";
  const bool says_nothing = extension.empty() || extension == ".txt" || extension == ".dat";
  if (!format_.empty() && own != format_ && !says_nothing && !names_one_file_ && pattern_.empty())
    return std::nullopt;
  File file{&store_, object, printable(name), format_.empty() ? own : format_,
            without_gz(name) != fs::path(name).filename()};
  return file.format.empty() ? std::nullopt : std::optional(file);
}

bool Listing::matches(const std::string& name) const {
  const auto fits = [&](std::string_view text) {
    return fnmatch(pattern_.c_str(), std::string(text).c_str(), 0) == 0;
  };
  return !is_hidden(name) && (pattern_.empty() || fits(last_part(name)) || fits(name));
}

std::vector<Dataset> Listing::datasets() const {
  std::vector<Dataset> all;
  for (const auto& [name, place] : places_)
    all.emplace_back("", name, place.object.is_folder ? WEIR_DATASET_FEED | WEIR_DATASET_FORGETS : 0U);
  return all;
}

Entry Listing::folder_entry(const Object& folder) const {
  Entry entry{.is_folder = true, .manifest = TableManifest::load(store_, folder.url)};
  if (entry.manifest) {
    entry.files = entry.manifest->present_files(store_, folder.url, printable(folder.name) + "/");
    return entry;
  }
  for (const Object& object : store_.files_in(folder.url)) {
    const std::string name = folder.name + "/" + object.name;
    if (last_part(name) == manifest_name && !is_hidden(fs::path(object.name).parent_path()))
      throw config_error("the folder holds tables that Weir wrote; set 'url' to " + folder.url +
                         ", or to the folder that they are in");
    if (is_hidden(object.name) || !matches(name)) continue;
    const auto file = file_for(object, name);
    file ? entry.files.push_back(*file) : entry.skipped.push_back(printable(name));
  }
  std::ranges::sort(entry.files, NameOrder(), &File::name);
  return entry;
}

Entry Listing::present_entry(const std::string& dataset) const {
  const auto found = places_.find(dataset);
  if (found == places_.end()) throw config_error("its file or folder is gone");
  const auto& [object, clash] = found->second;
  if (!clash.empty())
    throw config_error(shown(clash) +
                       " has the same stem as another file or folder; rename one, or set 'pattern'");
  if (object.is_folder) return folder_entry(object);
  return {.files = {file_for(store_.find(object.url).value_or(object), object.name).value()}};
}

Entry Listing::settled_entry(const std::string& dataset, microseconds time, const Context& context) const {
  std::map<std::tuple<std::string, int64_t, int64_t>, microseconds> seen_at;
  // How much longer the file has to stay as it is.
  const auto time_left = [&](const File& file) -> microseconds {
    // A time that is further ahead was not given by a clock.
    constexpr microseconds most_skew = std::chrono::minutes(5);
    const microseconds now(now_micros());
    const microseconds modified(file.object.modified / 1000);
    // An object on S3 appears whole.
    if (file.store->is_remote() || modified > now + most_skew || modified + time <= now) return {};
    const auto seen = seen_at.try_emplace({file.name, file.object.size, file.object.modified}, now).first;
    return std::max(microseconds(), std::min(modified, seen->second) + time - now);
  };

  constexpr int most_waits = 2;
  Entry entry = present_entry(dataset);
  if (entry.manifest) return entry;
  for (int waits = 0; waits < most_waits; ++waits) {
    microseconds longest{};
    for (const File& file : entry.files) longest = std::max(longest, time_left(file));
    if (longest == microseconds()) return entry;
    wait_for(longest, context);
    entry = present_entry(dataset);
  }
  std::erase_if(entry.files, [&](const File& file) {
    return time_left(file) > microseconds() && entry.unsettled.insert(file.name).second;
  });
  return entry;
}

}  // namespace weir::files
