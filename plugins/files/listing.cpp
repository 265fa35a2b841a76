#include "plugins/files/listing.hpp"

#include <fnmatch.h>
#include <weir/text.hpp>

#include <format>
#include <optional>

namespace weir::files {
namespace {

namespace fs = std::filesystem;

// Lock files, markers such as _SUCCESS, and what tools write before they rename it.
bool is_hidden(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$");
}

class Lister {
 public:
  Lister(fs::path folder, std::string format, std::string pattern)
      : folder_(std::move(folder)), format_(std::move(format)), pattern_(std::move(pattern)) {
    std::ranges::replace(pattern_, '%', '*');
  }

  static fs::path without_gz(const fs::path& path) {
    return lower_case(path.extension().string()) == ".gz" ? path.stem() : path.filename();
  }

  // Unless it was `named`, a file that is plainly of another kind is left alone.
  std::optional<File> file_at(const fs::path& path, bool named) const {
    static const std::map<std::string, std::string> formats{
        {".csv", "csv"},    {".tsv", "csv"},         {".jsonl", "jsonl"}, {".ndjson", "jsonl"},
        {".json", "jsonl"}, {".parquet", "parquet"}, {".pq", "parquet"}};
    const std::string extension = lower_case(without_gz(path).extension().string());
    const std::string own = formats.contains(extension) ? formats.at(extension) : "";
    const bool says_nothing = extension.empty() || extension == ".txt" || extension == ".dat";
    if (!format_.empty() && own != format_ && !says_nothing && !named && pattern_.empty())
      return std::nullopt;
    File file{path, printable(path.lexically_relative(folder_).string()), format_.empty() ? own : format_,
              without_gz(path) != path.filename()};
    return file.format.empty() ? std::nullopt : std::optional(file);
  }

  bool matches(const fs::path& path) const {
    const auto fits = [&](const fs::path& name) { return fnmatch(pattern_.c_str(), name.c_str(), 0) == 0; };
    return !is_hidden(path) &&
           (pattern_.empty() || fits(path.filename()) || fits(path.lexically_relative(folder_)));
  }

  void add_files(const fs::path& folder, Entry& entry) const {
    for (const auto& item : fs::directory_iterator(folder)) {
      if (item.is_directory()) {
        if (!is_hidden(item.path())) add_files(item.path(), entry);
      } else if (matches(item.path())) {
        const auto file = file_at(item.path(), false);
        file ? entry.files.push_back(*file)
             : entry.skipped.push_back(printable(item.path().lexically_relative(folder_).string()));
      }
    }
  }

 private:
  fs::path folder_;
  std::string format_;
  std::string pattern_;
};

}  // namespace

int64_t File::modified() const {
  std::error_code failure;
  const auto time = fs::last_write_time(path, failure);
  if (failure) throw retry_error("cannot read " + name + ": " + failure.message());
  return std::chrono::nanoseconds(std::chrono::file_clock::to_sys(time).time_since_epoch()).count();
}

std::string File::stamp() const {
  std::error_code reported_below;
  return std::format("{} {}", fs::file_size(path, reported_below), modified());
}

std::map<std::string, Entry> list_datasets(const fs::path& root, const std::string& format,
                                           const std::string& pattern) try {
  if (!fs::exists(root)) throw config_error("there is no file or folder " + root.string() + "; check 'url'");
  std::map<std::string, Entry> datasets;
  if (!fs::is_directory(root)) {
    const auto file = Lister(root.parent_path(), format, "").file_at(root, true);
    if (!file)
      throw config_error("the name " + shown(root.filename().string()) +
                         " does not tell its format; set 'format' to csv, jsonl or parquet");
    datasets[printable(Lister::without_gz(root).stem().string())].files.push_back(*file);
    return datasets;
  }
  const Lister lister(root, format, pattern);
  for (const auto& item : fs::directory_iterator(root)) {
    Entry entry{.is_folder = item.is_directory()};
    if (entry.is_folder && !is_hidden(item.path())) lister.add_files(item.path(), entry);
    const auto file =
        !entry.is_folder && lister.matches(item.path()) ? lister.file_at(item.path(), false) : std::nullopt;
    if (file) entry.files.push_back(*file);
    // A folder that has been emptied is still a dataset, which has nothing new.
    if (entry.files.empty() && (!entry.is_folder || is_hidden(item.path()))) continue;
    std::ranges::sort(entry.files, {}, &File::name);
    const fs::path name = entry.is_folder ? item.path().filename() : Lister::without_gz(item.path()).stem();
    const auto [stored, fresh] = datasets.emplace(printable(name.string()), std::move(entry));
    if (!fresh) stored->second.clash = item.path().filename();
  }
  return datasets;
} catch (const fs::filesystem_error& error) {
  throw config_error("cannot read " + error.path1().string() + ": " + error.code().message());
}

}  // namespace weir::files
