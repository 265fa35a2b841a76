// Reads what Qlik Replicate writes to a folder or a bucket: full loads, and the changes after them.
#include <weir/source.hpp>

#include "plugins/lib/store/schemes.hpp"
#include "plugins/replicate/table_feed.hpp"

namespace weir::replicate {
namespace {

class ReplicateSource : public Source {
 public:
  static About about() {
    return {.name = "replicate",
            .summary = "The full loads and changes that Qlik Replicate writes to S3 or a folder",
            .options = replicate_options()};
  }
  static void validate(const Json& options) {
    files::check_url("url", options.at("url"));
    if (const Settings settings(options); !settings.encoding.empty())
      files::check_encoding(settings.encoding);
  }

  explicit ReplicateSource(const Setup& setup)
      : context_(setup.context),
        settings_(setup.options),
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
    if ((read.dataset().flags & WEIR_SELECTION_WHOLE) == 0) {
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
