#include "plugins/files/source.hpp"

#include "plugins/files/date_format.hpp"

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
      Option::choice("thousands", "CSV: the mark between a number's thousands, if it has one",
                     {",", ".", " ", "'"}),
      Option::boolean("trim", "CSV: true drops the spaces round each field; those inside quotes stay"),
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

Schema columns_of(Format& format, const Entry& entry) {
  Schema columns = format.columns();
  if (columns.empty() && !entry.is_folder)
    throw data_error(entry.files.front().name + " is empty, so its columns are unknown");
  if (columns.empty() || !entry.is_folder) return columns;
  // Files that Weir's own tables were exported to may have one.
  std::erase_if(columns, [](const Column& column) { return column.name == file_column; });
  columns.emplace_back(file_column, Kind::text).metadata[WEIR_META_INCIDENTAL] = "true";
  return columns;
}

void survey(Format& format, const std::vector<File>& files, bool sample) {
  expect(files);
  for (const File& file : files) format.survey(file, sample);
}

void read_file(Format& format, const File& file, Schema columns, bool in_folder, const Output& out) {
  const bool names_file = in_folder && columns.back().name == file_column;
  if (names_file) columns.pop_back();
  format.read(file, columns, Output([&](Event event) {
                if (names_file && event.kind == WEIR_EVENT_ROWS)
                  event.batch.columns.push_back(repeated(Kind::text, file.name, event.batch.rows));
                out.emit(std::move(event));
              }));
  file.store->confirm(file.object);
}

std::vector<File> due_files(const Entry& entry, Ledger& ledger) {
  std::vector<File> due;
  for (const File& file : entry.files) {
    const Standing standing = ledger.standing(file);
    if (standing == Standing::touched) ledger.note(file);
    if (standing == Standing::unknown || standing == Standing::changed) due.push_back(file);
  }
  return due;
}

// Those that were loaded, and that a manifest no longer lists.
std::set<std::string> withdrawn_files(const Entry& entry, const Ledger& ledger) {
  if (!entry.manifest) return {};
  const auto loaded = ledger.names();
  std::set<std::string> names(loaded.begin(), loaded.end());
  for (const File& file : entry.files) names.erase(file.name);
  return names;
}

}  // namespace

About FilesSource::about() {
  std::vector options{
      Option::text("url", "A file, or a folder whose files and subfolders are the datasets; a path or s3://")
          .required(),
      s3_option(), Option::choice("format", "If the files' names do not tell", {"csv", "jsonl", "parquet"}),
      Option::text("pattern", "Only files with such names, as in *.csv")};
  std::ranges::copy(reading_options(), std::back_inserter(options));
  return {.name = "files",
          .summary = "CSV, JSON Lines and Parquet files, plain or gzipped, in a folder or on S3",
          .options = options,
          .dataset_options = reading_options()};
}

void FilesSource::validate(const Json& options) {
  check_url("url", options.at("url"));
  check_reading_options(options);
}

FilesSource::FilesSource(const Setup& setup)
    : context_(setup.context),
      options_(setup.options),
      url_(resolved_url(options_.at("url"), context_)),
      store_(open_store(url_, options_, context_)),
      listing_(*store_, url_, options_.value("format", ""), options_.value("pattern", "")) {}

std::vector<Dataset> FilesSource::list() {
  std::vector<Dataset> datasets;
  for (const auto& [name, is_folder] : listing_.datasets())
    datasets.emplace_back("", name, is_folder ? WEIR_DATASET_FEED : 0U);
  return datasets;
}

std::unique_ptr<Format> FilesSource::format_for(const Selection& wanted, const Entry& entry,
                                                const Json& checkpoint) const {
  const Json knowledge = checkpoint.value("knowledge", Json::object());
  if (entry.manifest) return listed_format(entry, knowledge, context_);
  const std::string name =
      entry.files.empty() ? checkpoint.value("format", "csv") : entry.files.front().format;
  const auto other = std::ranges::find_if(entry.files, [&](const File& file) { return file.format != name; });
  if (other != entry.files.end())
    throw config_error(entry.files.front().name + " and " + other->name +
                       " differ in format; choose one with 'format' or 'pattern'");
  Json options = options_;
  options.update(parse_object(wanted.options), true);
  check_reading_options(options);
  return name == "parquet" ? parquet_format(knowledge, context_) : text_format(options, knowledge, context_);
}

Dataset FilesSource::describe(const Selection& wanted) {
  const Entry entry = listing_.entry(wanted.name);
  const Json checkpoint = parse_checkpoint(wanted.checkpoint, 1);
  const auto format = format_for(wanted, entry, checkpoint);
  // The ledger is at hand only in a read, so names and times have to tell which files are new.
  std::vector<File> fresh;
  std::ranges::copy_if(entry.files, std::back_inserter(fresh), [&](const File& file) {
    return file.name > checkpoint.value("position", "") ||
           file.object.modified > checkpoint.value("modified", INT64_MIN);
  });
  survey(*format, fresh, true);
  return {"", wanted.name, entry.is_folder ? WEIR_DATASET_FEED : 0U, columns_of(*format, entry)};
}

void FilesSource::read(const Read& read, const Output& out) {
  const Selection& wanted = read.dataset();
  const Entry entry = listing_.entry(wanted.name);
  if (!entry.skipped.empty())
    context_.warn("not read, since their names do not tell a format (set 'format' or 'pattern'): " +
                  std::string(cut_to(join(entry.skipped), 300)));
  entry.is_folder && (wanted.flags & WEIR_SELECTION_WHOLE) == 0 ? read_new(wanted, entry, out)
                                                                : read_whole(wanted, entry, out);
}

void FilesSource::read_whole(const Selection& wanted, const Entry& entry, const Output& out) const {
  const auto format = format_for(wanted, entry, Json::object());
  survey(*format, entry.files, false);
  const Schema all = columns_of(*format, entry);
  Schema columns = wanted.of(all);
  if (columns.empty()) throw data_error("the folder has no rows, and so no columns");
  // Rows are counted by a column of the files' own.
  if (entry.is_folder && columns.front().name == file_column) columns.insert(columns.begin(), all.front());
  out.schema(columns);
  for (const File& file : entry.files) read_file(*format, file, columns, entry.is_folder, out);
}

void FilesSource::read_new(const Selection& wanted, const Entry& entry, const Output& out) const {
  Json checkpoint = parse_checkpoint(wanted.checkpoint, 1);
  const auto format = format_for(wanted, entry, checkpoint);
  Ledger ledger(context_);
  const auto due = due_files(entry, ledger);
  const auto withdrawn = withdrawn_files(entry, ledger);
  survey(*format, due, false);
  const Schema columns = wanted.of(columns_of(*format, entry));
  if (!columns.empty()) out.schema(columns);
  for (const File& file : due) {
    const bool replaces = ledger.knows(file.name) && !columns.empty();
    if (replaces) out.begin_snapshot(file.name, file_column, file.name);
    if (!columns.empty()) read_file(*format, file, columns, true, out);
    if (replaces) out.end_snapshot(file.name);
    ledger.note(file);
    checkpoint.update({{"version", 1},
                       {"position", std::max(checkpoint.value("position", ""), file.name)},
                       {"modified", std::max(checkpoint.value("modified", INT64_MIN), file.object.modified)},
                       {"format", file.format},
                       {"knowledge", format->knowledge()}});
    // What a manifest shows at once commits at once.
    if (!entry.manifest) out.checkpoint(checkpoint.dump());
  }
  // Last, so that in a merge the rows that a reload brought again stay.
  for (const auto& name : withdrawn) {
    out.begin_snapshot(name, file_column, name);
    out.end_snapshot(name);
    ledger.forget(name);
  }
  out.checkpoint(due.empty() ? "" : checkpoint.dump());
}

}  // namespace weir::files
