// Reads what Qlik Replicate writes to a folder or a bucket: full loads, and the changes after them.
#include <weir/source.hpp>

#include "plugins/lib/store/schemes.hpp"
#include "plugins/replicate/table_feed.hpp"

namespace weir::replicate {
namespace {

std::vector<Option> replicate_options() {
  return files::with_store_options(
      {Option::text("url", "Replicate's target folder: a path, or s3://bucket/folder").required()},
      {
          Option::boolean("delete_after_ingest", "Delete each file once its rows are committed")
              .by_default(false),
          Option::duration("settle", "How long a full load's files must have been quiet").by_default("15m"),
          Option::boolean("in_order",
                          "A promise that change files appear in name order, which saves the journal")
              .by_default(false),
          Option::boolean("change_mask",
                          "In an update, a NULL that the change mask does not mark is unchanged")
              .by_default(false),
          Option::boolean("dfm",
                          "False if the task writes no .dfm files; the header lines then give the columns")
              .by_default(true),
          Option::text("suffix", "Of the change folders").by_default("__ct"),
          Option::text("prefix", "Of the header columns").by_default("header__"),
          Option::text("encoding", "The task's code page, such as windows-1252, if it is not UTF-8"),
          Option::text("delimiter", "Between fields, in place of the .dfm's; 0x0102 gives bytes in hex"),
          Option::text("record_delimiter", "The same, between records"),
          Option::text("null_text", "The same, for NULL"),
          Option::text("quote", "The same, for the character round text"),
          Option::text("escape", "The same, for the character before a quote in text"),
      });
}

Settings settings_of(const Json& options) {
  Settings settings{.suffix = options.at("suffix"),
                    .prefix = lower_case(options.at("prefix").get<std::string>()),
                    .settle = duration_of(options.at("settle")),
                    .deletes = options.at("delete_after_ingest"),
                    .has_dfm = options.at("dfm"),
                    .in_order = options.at("in_order"),
                    .uses_mask = options.at("change_mask"),
                    .encoding = options.value("encoding", ""),
                    .csv = Json::object()};
  for (const auto& [own, theirs] : {std::pair{"delimiter", "fieldDelimiter"},
                                    {"record_delimiter", "recordDelimiter"},
                                    {"null_text", "nullValue"},
                                    {"quote", "quoteChar"},
                                    {"escape", "escapeChar"}}) {
    if (options.contains(own)) settings.csv[theirs] = options.at(own);
  }
  if (settings.suffix.empty()) throw config_error("suffix: it is empty");
  return settings;
}

class ReplicateSource : public Source {
 public:
  static About about() {
    return {.name = "replicate",
            .summary = "The full loads and changes that Qlik Replicate writes to S3 or a folder",
            .options = replicate_options()};
  }
  static void validate(const Json& options) {
    files::check_url("url", options.at("url"));
    if (const Settings settings = settings_of(options); !settings.encoding.empty())
      files::check_encoding(settings.encoding);
  }

  explicit ReplicateSource(const Setup& setup)
      : context_(setup.context),
        settings_(settings_of(setup.options)),
        only_looks_(setup.read_only),
        url_(files::resolved_url(setup.options.at("url"), context_)),
        store_(files::open_store(url_, setup.options, context_)),
        folders_(*store_, url_, settings_) {}

  std::vector<Dataset> list() override { return folders_.tables(); }

  Dataset describe(const Selection& wanted) override {
    return {wanted.schema_name, wanted.name, WEIR_DATASET_FEED,
            TableFeed(folders_, settings_, wanted, context_).columns()};
  }

  void read(const Read& read, const Output& out) override {
    TableFeed table(folders_, settings_, read.dataset(), context_);
    disposals_.clear();
    if (!read.dataset().is(WEIR_SELECTION_WHOLE)) {
      table.read_changes(out, disposals_);
      return;
    }
    if (table.has_change_files() && !only_looks_)
      throw config_error(
          "it has change files, which a read of the whole table would leave out; remove 'detect' and 'write: "
          "replace'");
    table.read_last_load(out);
  }

  void committed(uint32_t /*dataset*/, const std::string& checkpoint) override {
    const int64_t step = Position(checkpoint).step;
    while (!disposals_.empty() && disposals_.begin()->first <= step) {
      for (const files::File& file : disposals_.begin()->second) remove(file.object);
      disposals_.erase(disposals_.begin());
    }
  }

 private:
  // The rows are safe, and the next run tries again.
  void remove(const files::Object& object) {
    try {
      const auto now = store_->find(object.url);
      if (!now || now->etag != object.etag) return;
      store_->confirm(object);
      store_->remove(object.url);
    } catch (const Error& error) {
      if (error.status() != WEIR_CANCELLED) context_.warn(error.what());
    }
  }

  Context context_;
  Settings settings_;
  bool only_looks_;
  std::string url_;
  std::unique_ptr<files::Store> store_;
  Folders folders_;
  Disposals disposals_;
};

}  // namespace
}  // namespace weir::replicate

WEIR_PLUGIN(WEIR_VERSION, weir::replicate::ReplicateSource)
