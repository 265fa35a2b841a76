// Reads CSV, JSON Lines and Parquet. A file is a dataset that is reloaded; a folder's files load once each.
#include <weir/source.hpp>

#include "plugins/files/folder_read.hpp"
#include "plugins/files/spelling.hpp"
#include "plugins/files/target.hpp"
#include "plugins/lib/store/schemes.hpp"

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
      Option::text_list("null_text", "CSV: what stands for NULL, besides an empty field"),
      Option(
          "types",
          "Columns, each with the type to read it as; for CSV and JSON Lines, 'text' reads all as text",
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

// What is wrong with a folder's file is left for the read to say, unless there is nothing else to describe.
void sample(Format& format, const std::vector<File>& files, bool in_folder) {
  expect(files);
  std::optional<Error> fault;
  for (const File& file : files) {
    try {
      format.survey(file, Extent::sample);
    } catch (const Error& error) {
      if (error.status() != WEIR_DATA || !in_folder) throw;
      if (!fault && file.object.size > 0) fault = error;
    }
  }
  if (fault && format.columns().empty()) throw Error(*fault);
}

class FilesSource : public Source {
 public:
  static About about() {
    auto options = with_store_options(
        {Option::text("url",
                      "A file, or a folder whose files and subfolders are the datasets; a path or s3://")
             .required()},
        {Option::choice("format", "If the files' names do not tell", {"csv", "jsonl", "parquet"}),
         Option::text("pattern", "Only files with such names, as in *.csv"),
         Option::duration("settle", "How long a file must have been left alone before it is read")
             .by_default("2s")});
    std::ranges::copy(reading_options(), std::back_inserter(options));
    return {.name = "files",
            .summary = "CSV, JSON Lines and Parquet files, plain or gzipped, in a folder or on S3",
            .options = options,
            .dataset_options = reading_options()};
  }

  static void validate(const Json& options) {
    check_url("url", options.at("url"));
    check_reading_options(options);
  }

  explicit FilesSource(const Setup& setup)
      : context_(setup.context),
        options_(setup.options),
        url_(resolved_url(options_.at("url"), context_)),
        store_(open_store(url_, options_, context_)),
        listing_(*store_, url_, options_.value("format", ""), options_.value("pattern", "")) {}

  std::vector<Dataset> list() override { return listing_.datasets(); }

  Dataset describe(const Selection& wanted) override {
    const Entry entry = entry_of(wanted);
    const Json checkpoint = parse_checkpoint(wanted.checkpoint, 1);
    const auto format = format_for(wanted, entry, checkpoint);
    // The ledger is at hand only in a read, so names and times have to tell which files are new.
    std::vector<File> fresh;
    std::ranges::copy_if(entry.files, std::back_inserter(fresh), [&](const File& file) {
      return wanted.is(WEIR_SELECTION_AGAIN) || file.name > checkpoint.value("position", "") ||
             file.object.modified > checkpoint.value("modified", INT64_MIN);
    });
    sample(*format, fresh, entry.is_folder);
    const uint32_t feed = WEIR_DATASET_FEED | (entry.manifest ? 0U : WEIR_DATASET_FORGETS);
    return {"", wanted.name, entry.is_folder ? feed : 0U, columns_of(*format, entry)};
  }

  void read(const Read& read, const Output& out) override {
    const Selection& wanted = read.dataset();
    const Entry entry = entry_of(wanted);
    for (const auto& name : entry.unsettled)
      context_.warn(name + " is still being written, so it is left for the next run");
    if (!entry.skipped.empty())
      context_.warn("not read, since their names do not tell a format (set 'format' or 'pattern'): " +
                    std::string(cut_to(join(entry.skipped), 300)));
    if (!entry.is_folder || wanted.is(WEIR_SELECTION_WHOLE)) {
      read_whole(wanted, entry, out);
      return;
    }
    const auto format = format_for(wanted, entry, parse_checkpoint(wanted.checkpoint, 1));
    read_folder(wanted, entry, *format, context_, out);
  }

 private:
  Entry entry_of(const Selection& wanted) const {
    Entry entry = listing_.settled_entry(wanted.name, duration_of(options_.at("settle")), context_);
    if (!entry.unsettled.empty() && (!entry.is_folder || wanted.is(WEIR_SELECTION_WHOLE)))
      throw retry_error(*entry.unsettled.begin() +
                        " is still being written; 'settle: 0s' would read it as it is");
    return entry;
  }

  std::unique_ptr<Format> format_for(const Selection& wanted, const Entry& entry,
                                     const Json& checkpoint) const {
    const Json knowledge = checkpoint.value("knowledge", Json::object());
    if (entry.manifest) return listed_format(entry, knowledge, context_);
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
    return name == "parquet" ? parquet_format(knowledge, context_)
                             : text_format(options, knowledge, context_);
  }

  void read_whole(const Selection& wanted, const Entry& entry, const Output& out) const {
    const auto format = format_for(wanted, entry, Json::object());
    expect(entry.files);
    for (const File& file : entry.files) format->survey(file, Extent::types);
    const Schema all = columns_of(*format, entry);
    Schema columns = wanted.of(all);
    if (columns.empty()) throw data_error("the folder has no rows, and so no columns");
    // Rows are counted by a column of the files' own.
    if (entry.is_folder && columns.front().name == file_column) columns.insert(columns.begin(), all.front());
    out.schema(columns);
    for (const File& file : entry.files) read_file(*format, file, columns, entry.is_folder, out);
  }

  Context context_;
  Json options_;
  std::string url_;
  std::unique_ptr<Store> store_;
  Listing listing_;
};

// The same component, under the name that people look for.
template <class Files>
class AsS3 : public Files {
 public:
  using Files::Files;
  static About about() {
    About facts = Files::about();
    facts.name = "s3";
    return facts;
  }
};

}  // namespace
}  // namespace weir::files

WEIR_PLUGIN(WEIR_VERSION, weir::files::FilesSource, weir::files::FilesTarget,
            weir::files::AsS3<weir::files::FilesSource>, weir::files::AsS3<weir::files::FilesTarget>)
