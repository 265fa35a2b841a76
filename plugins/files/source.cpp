// Reads CSV, JSON Lines and Parquet files. A file is a dataset that is reloaded; a folder's files load once
// each.
#include <weir/source.hpp>

#include "plugins/files/date_format.hpp"
#include "plugins/files/format.hpp"
#include "plugins/files/input.hpp"

namespace weir::files {
namespace {

// They may be given for the source, or for one dataset.
std::vector<Option> reading_options() {
  return {
      Option::text("delimiter",
                   "CSV: the character between fields, if it is not to be sniffed from , ; | and tab"),
      Option::text("quote", "CSV: the character round a field, if not the double quote; \"\" for none"),
      Option::text("escape",
                   "CSV: the character before a quote inside a field, if quotes are not only doubled"),
      Option::text("encoding", "CSV: such as windows-1252 or utf-16, if it is not UTF-8"),
      Option::choice("decimal", "CSV: the decimal mark", {".", ","}),
      Option::text("date_format", "Such as %d/%m/%Y, for dates that read two ways"),
      Option::integer("skip", "CSV: how many lines come before the header"),
      Option::boolean("header",
                      "CSV: false if there is none; the columns are then column_1, column_2 and so on"),
      Option::text("null_text", "CSV: what stands for NULL, besides an empty field"),
      Option(
          "types", "CSV and JSON Lines: columns, each with its type, or 'text' for all",
          R"({"anyOf":[{"type":"string","enum":["text"]},{"type":"object","additionalProperties":{"type":"string"}}]})")};
}

void check_reading_options(const Json& options) {
  for (const std::string name : {"delimiter", "quote", "escape"}) {
    const std::string text = options.value(name, ",");
    const bool fits = (text.size() == 1 && text != "\n" && text != "\r") || text == "\\t" || text == "tab" ||
                      (text.empty() && name != "delimiter");
    if (!fits) throw config_error(name + ": expected one ASCII character, or 'tab'");
  }
  if (options.contains("encoding")) check_encoding(options.at("encoding"));
  if (options.contains("date_format")) check_date_format(options.at("date_format").get<std::string>());
  for (const Json& type : options.value("types", Json::object())) parse_type(type.get<std::string>());
}

// The files of a folder that were loaded, each with its stamp and the hash of its content.
class Ledger {
 public:
  explicit Ledger(const Context& context) : context_(context) {
    context.visit_entries([&](const char* name, const char* value) { loaded_[name] = value; });
  }

  bool knows(const File& file) const { return loaded_.contains(file.name); }

  // Whether it is new, or its content has changed. It will be noted as loaded with the next checkpoint.
  bool is_due(const File& file) {
    const auto known = loaded_.find(file.name);
    const std::string stamp = file.stamp();
    if (known != loaded_.end() && known->second.starts_with(stamp + " ")) return false;
    const std::string hash = content_hash(file);
    entries_[file.name] = stamp + " " + hash;
    if (known == loaded_.end() || !known->second.ends_with(hash)) return true;
    note(file);
    return false;
  }

  void note(const File& file) { context_.put_entry(file.name, entries_.at(file.name)); }

 private:
  const Context& context_;
  std::map<std::string, std::string> loaded_;
  std::map<std::string, std::string> entries_;
};

class FilesSource : public Source {
 public:
  static About about() {
    std::vector options{
        Option::text("url", "A file, or a folder whose files and subfolders are the datasets").required(),
        Option::choice("format", "If the files' names do not tell", {"csv", "jsonl", "parquet"}),
        Option::text("pattern", "Only files with such names, as in *.csv")};
    std::ranges::copy(reading_options(), std::back_inserter(options));
    return {.name = "files",
            .summary = "CSV, JSON Lines and Parquet files, plain or gzipped",
            .options = options,
            .dataset_options = reading_options()};
  }

  static void validate(const Json& options) {
    const std::string url = options.at("url");
    if (url.find("://") != std::string::npos && !url.starts_with("file://"))
      throw config_error("url: expected a path on this machine");
    check_reading_options(options);
  }

  explicit FilesSource(const Setup& setup) : context_(setup.context), options_(setup.options) {
    std::string url = options_.at("url");
    if (url.starts_with("file://")) url.erase(0, std::strlen("file://"));
    datasets_ = list_datasets(std::filesystem::path(context_.resolve(url)).lexically_normal(),
                              options_.value("format", ""), options_.value("pattern", ""));
  }

  std::vector<Dataset> list() override {
    std::vector<Dataset> datasets;
    for (const auto& [name, entry] : datasets_)
      datasets.emplace_back("", name, entry.is_folder ? WEIR_DATASET_FEED : 0U);
    return datasets;
  }

  Dataset describe(const Selection& wanted) override {
    const Entry& entry = entry_of(wanted);
    const Json checkpoint = parse_checkpoint(wanted.checkpoint, 1);
    const auto format = format_for(wanted, entry, checkpoint);
    // The ledger is at hand only in a read, so names and times have to tell which files are new.
    for (const File& file : entry.files) {
      if (file.name > checkpoint.value("position", "") ||
          file.modified() > checkpoint.value("modified", INT64_MIN))
        format->survey(file, true);
    }
    return {"", wanted.name, entry.is_folder ? WEIR_DATASET_FEED : 0U, columns_of(*format, entry)};
  }

  void read(const Read& read, const Output& out) override {
    const Selection& wanted = read.dataset();
    const Entry& entry = entry_of(wanted);
    const bool keeps_ledger = entry.is_folder && (wanted.flags & WEIR_SELECTION_WHOLE) == 0;
    Json checkpoint = parse_checkpoint(wanted.checkpoint, 1);
    const auto format = format_for(wanted, entry, checkpoint);
    if (!entry.skipped.empty())
      context_.warn("not read, since their names do not tell a format (set 'format' or 'pattern'): " +
                    std::string(cut_to(join(entry.skipped), 300)));

    Ledger ledger(context_);
    std::vector<std::pair<const File*, std::string>> due;
    for (const File& file : entry.files) {
      const std::string stamp = file.stamp();
      if (keeps_ledger && !ledger.is_due(file)) continue;
      due.emplace_back(&file, stamp);
      format->survey(file, false);
    }
    const Schema columns = wanted.of(columns_of(*format, entry));
    if (columns.empty() && !keeps_ledger) throw data_error("the folder has no rows, and so no columns");
    if (!columns.empty()) out.schema(columns);

    checkpoint["version"] = 1;
    for (const auto& [file, stamp] : due) {
      const bool replaces = keeps_ledger && ledger.knows(*file) && !columns.empty();
      if (replaces) out.begin_snapshot(file->name, file_column, file->name);
      if (!columns.empty()) read_file(*format, *file, columns, entry.is_folder, out);
      if (file->stamp() != stamp)
        throw retry_error(file->name +
                          " changed while it was being read; write files under another name, and rename them "
                          "when they are whole");
      if (replaces) out.end_snapshot(file->name);
      if (!keeps_ledger) continue;
      ledger.note(*file);
      checkpoint["position"] = std::max(checkpoint.value("position", ""), file->name);
      checkpoint["modified"] = std::max(checkpoint.value("modified", INT64_MIN), file->modified());
      checkpoint["format"] = file->format;
      checkpoint["knowledge"] = format->knowledge();
      out.checkpoint(checkpoint.dump());
    }
    if (keeps_ledger && due.empty()) out.checkpoint("");
  }

 private:
  const Entry& entry_of(const Selection& wanted) const {
    const auto found = datasets_.find(wanted.name);
    if (found == datasets_.end()) throw config_error("its file or folder is gone");
    if (!found->second.clash.empty())
      throw config_error(shown(found->second.clash) +
                         " has the same stem as another file or folder; rename one, or set 'pattern'");
    return found->second;
  }

  std::unique_ptr<Format> format_for(const Selection& wanted, const Entry& entry,
                                     const Json& checkpoint) const {
    const std::string name =
        entry.files.empty() ? checkpoint.value("format", "csv") : entry.files.front().format;
    const auto other =
        std::ranges::find_if(entry.files, [&](const File& file) { return file.format != name; });
    if (other != entry.files.end())
      throw config_error(entry.files.front().name + " and " + other->name +
                         " differ in format; choose one with 'format' or 'pattern'");
    Json options = options_;
    options.update(parse_object(wanted.options), true);
    check_reading_options(options);
    const Json knowledge = checkpoint.value("knowledge", Json::object());
    return name == "parquet" ? parquet_format(knowledge, context_)
                             : text_format(options, knowledge, context_);
  }

  static Schema columns_of(Format& format, const Entry& entry) {
    Schema columns = format.columns();
    if (columns.empty() && !entry.is_folder)
      throw data_error(entry.files.front().name + " is empty, so its columns are unknown");
    if (columns.empty() || !entry.is_folder) return columns;
    // Files that Weir's own tables were exported to may have one.
    std::erase_if(columns, [](const Column& column) { return column.name == file_column; });
    columns.emplace_back(file_column, Kind::text).metadata[WEIR_META_INCIDENTAL] = "true";
    return columns;
  }

  static void read_file(Format& format, const File& file, Schema columns, bool in_folder, const Output& out) {
    if (!in_folder || columns.back().name != file_column) {
      format.read(file, columns, out);
      return;
    }
    columns.pop_back();
    format.read(file, columns, Output([&](Event event) {
                  if (event.kind == WEIR_EVENT_ROWS)
                    event.batch.columns.push_back(repeated(Kind::text, file.name, event.batch.rows));
                  out.emit(std::move(event));
                }));
  }

  Context context_;
  Json options_;
  std::map<std::string, Entry> datasets_;
};

}  // namespace
}  // namespace weir::files

WEIR_PLUGIN(WEIR_VERSION, weir::files::FilesSource)
