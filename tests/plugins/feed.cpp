// A source that plays events from files: <path>/<dataset>.json is a list of them, which may grow between
// runs.
#include <weir/source.hpp>

#include <filesystem>
#include <fstream>

namespace {

using weir::Json;

weir::Schema schema_of(const Json& event) {
  weir::Schema schema;
  for (const auto& [name, type] : event.at("schema").items())
    schema.emplace_back(name, weir::parse_type(type.get<std::string>()));
  schema.set_key(weir::text_list(event, "key"));
  return schema;
}

weir::Batch batch_of(const weir::Schema& schema, const Json& rows) {
  weir::BatchBuilder builder(schema);
  for (const Json& row : rows) {
    std::vector<std::optional<std::string>> cells;
    for (const Json& cell : row) {
      cells.emplace_back(cell.is_string() ? cell.get<std::string>() : cell.dump());
      if (cell.is_null()) cells.back().reset();
    }
    builder.append_row(cells);
  }
  return builder.finish();
}

class Feed : public weir::Source {
 public:
  static weir::About about() {
    return {.name = "feed",
            .summary = "Plays events from files",
            .options = {
                weir::Option::text("path", "A folder").required(),
                weir::Option::integer("parts", "How many parts to split a read into").by_default(1),
                weir::Option::text("token", "A secret that its errors give away").secret().by_default("")}};
  }

  explicit Feed(const weir::Setup& setup)
      : context_(setup.context),
        folder_(context_.resolve(setup.options.at("path"))),
        parts_(setup.options.at("parts")),
        token_(setup.options.at("token")) {}

  std::vector<weir::Dataset> list() override {
    std::vector<weir::Dataset> datasets;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      if (entry.path().extension() == ".json")
        datasets.emplace_back("", entry.path().stem(), WEIR_DATASET_FEED);
    }
    return datasets;
  }

  weir::Dataset describe(const weir::Selection& wanted) override {
    weir::Dataset dataset("", wanted.name, WEIR_DATASET_FEED);
    for (const Json& event : events_of(wanted.name)) {
      if (event.contains("schema")) dataset.columns = schema_of(event);
    }
    return dataset;
  }

  uint32_t split(const weir::Read& read) override {
    name_ = read.dataset().name;
    return parts_;
  }

  void read(const weir::Read& read, const weir::Output& out) override {
    const Json events = events_of(read.dataset().name);
    const size_t start = weir::parse_checkpoint(read.dataset().checkpoint, 1).value("position", size_t{0});
    weir::Schema schema;
    std::optional<uint32_t> unsent_flags;
    const auto send_schema = [&] {
      if (unsent_flags) out.schema(schema, *unsent_flags);
      unsent_flags.reset();
    };
    for (size_t i = 0; i < events.size(); ++i) {
      const Json& event = events[i];
      if (event.contains("schema")) {
        schema = schema_of(event);
        unsent_flags = (event.value("ordered", false) ? WEIR_FEED_ORDERED : 0U) |
                       (event.value("unique", false) ? WEIR_FEED_UNIQUE_KEYS : 0U);
      } else if (i >= start && i % read.part_count == read.part) {
        send_schema();
        event == "checkpoint" ? out.checkpoint(Json{{"position", i + 1}}.dump()) : play(event, schema, out);
      }
    }
    send_schema();
    out.checkpoint(Json{{"position", events.size()}}.dump());
  }

  void committed(uint32_t /*dataset*/, const std::string& checkpoint) override {
    std::ofstream(folder_ / (name_ + ".committed"), std::ios::app) << checkpoint << "\n";
  }

 private:
  Json events_of(const std::string& name) const {
    return Json::parse(std::ifstream(folder_ / (name + ".json")));
  }

  void play(const Json& event, const weir::Schema& schema, const weir::Output& out) const {
    if (event == "begin") out.begin_snapshot("snapshot");
    if (event == "end") out.end_snapshot("snapshot");
    if (event.contains("rows")) out.rows(batch_of(schema, event.at("rows")));
    if (event.contains("short_batch")) out.rows(batch_of(schema, event.at("short_batch")).select({0}));
    if (event.contains("reject"))
      out.reject(
          {"the feed", "it is bad", "", event.at("reject").is_null() ? "" : event.at("reject").dump()});
    if (event.contains("fail")) throw weir::Error(event.at("fail"), "it failed with the token " + token_);
  }

  weir::Context context_;
  std::filesystem::path folder_;
  uint32_t parts_;
  std::string token_;
  std::string name_;
};

}  // namespace

WEIR_PLUGIN("1.0.0", Feed)
