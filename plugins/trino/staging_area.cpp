#include "plugins/trino/staging_area.hpp"

#include <format>
#include <mutex>
#include <regex>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/iceberg/manifests.hpp"
#include "plugins/lib/iceberg/types.hpp"
#include "plugins/lib/store/schemes.hpp"
#include "plugins/trino/reading.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {
namespace {

// Names that all of the process's targets know.
class SharedNames {
 public:
  void set(const std::string& name, bool present) {
    const std::scoped_lock lock(mutex_);
    present ? void(names_.insert(name)) : void(names_.erase(name));
  }
  bool has(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return names_.contains(name);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> names_;
};

// The folders of the stages that this process uses, and the owners whose scopes it has loaded.
SharedNames& known_here() {
  static SharedNames names;
  return names;
}

int64_t now_seconds() { return now_micros() / micros_per_second; }

}  // namespace

Option StagingArea::option() {
  return Option::object("staging", "Where rows wait, as Parquet files that the catalog can read",
                        files::with_store_options({Option::text("url", "s3://bucket/folder").required()}))
      .required();
}

StagingArea::StagingArea(Cluster& cluster, const Json& settings, std::string schema)
    : cluster_(cluster),
      url_(files::resolved_url(settings.at("url"), cluster.context()) + "/" +
           files::path_part(cluster.context().pipeline())),
      schema_(std::move(schema)),
      store_(files::open_store(url_, settings, cluster.context())) {}

void StagingArea::set_owner(const std::string& scope) {
  owner_ = std::format("{:016x}", hash_text(schema_ + "/" + cluster_.context().pipeline() + "/" + scope)[0]);
  known_here().set(owner_, true);
}

bool StagingArea::is_in_use_here(const std::string& stage) const {
  return known_here().has(folder_of(stage));
}

std::vector<std::string> StagingArea::leftovers() {
  constexpr int64_t longest_load_seconds = int64_t{3} * 86'400;
  static const std::regex named("([0-9a-f]+)_([0-9]{1,12})_[0-9a-f]+");
  std::vector<std::string> found;
  for (const files::Object& folder :
       store_->list(url_, files::Depth::children).value_or(std::vector<files::Object>())) {
    std::smatch parts;
    if (!folder.is_folder || !std::regex_match(folder.name, parts, named) || is_in_use_here(folder.name))
      continue;
    if (known_here().has(parts[1]) || std::stoll(parts[2]) < now_seconds() - longest_load_seconds)
      found.push_back(folder.name);
  }
  return found;
}

void StagingArea::remove(const std::string& stage) {
  try {
    cluster_.run(std::format("CALL {}({}, {})", cluster_.name_of("system", "unregister_table"),
                             literal(schema_), literal(table_name(stage))));
  } catch (const Error&) {
    if (find_columns(cluster_, table_of(stage))) throw;
  }
  for (const files::Object& file : store_->files_in(folder_of(stage))) store_->remove(file.url);
}

InputRows::InputRows(StagingArea& staging, const Schema& columns) : staging_(staging) {
  for (const Column& column : columns) {
    const auto number = static_cast<int>(columns_.size());
    iceberg::set_id(columns_.emplace_back(std::format("c{}", number), iceberg::stored_type(column.type)),
                    number + 1);
  }
}

InputRows::~InputRows() {
  if (stage_.empty()) return;
  files_.reset();
  auto ignored = sized<WeirError>();
  if (!is_kept_) guard(&ignored, [&] { staging_.remove(stage_); });
  known_here().set(staging_.folder_of(stage_), false);
}

void InputRows::add(const Batch& batch) {
  // A statement may have a million characters.
  constexpr size_t most_inline_bytes = 200'000;
  rows_ += batch.rows;
  bytes_ += batch.byte_size() + (batch.rows * batch.columns.size() * 40);
  if (rows_ > most_inline_rows || bytes_ > most_inline_bytes) stage();
  files_ ? files_->add(batch) : held_.push_back(batch);
}

const std::string& InputRows::stage() {
  if (!stage_.empty()) return stage_;
  stage_ = std::format("{}_{}_{}", staging_.owner_, now_seconds(), files::random_id());
  known_here().set(staging_.folder_of(stage_), true);
  files_.emplace(staging_.store(),
                 files::FileSetSpec{.folder = staging_.folder_of(stage_) + "/data",
                                    .stem = "rows",
                                    .columns = columns_,
                                    .format = {"parquet", "snappy"},
                                    .file_bytes = int64_t{128} << 20U,
                                    .memory_bytes = staging_.cluster().context().own_memory_bytes() / 2});
  for (const Batch& batch : std::exchange(held_, {})) files_->add(batch);
  return stage_;
}

void InputRows::publish() {
  const std::string folder = staging_.folder_of(stage_);
  const auto put = [&](const std::string& name, std::string_view bytes) {
    staging_.store().put(published_.emplace_back(folder + "/metadata/" + name), bytes);
    return published_.back();
  };
  const Json spec{{"spec-id", 0}, {"fields", Json::array()}};
  const iceberg::Metadata empty(
      iceberg::Metadata::first_document(folder, iceberg::first_schema(columns_), spec, Json::object()), "");
  Json snapshot{{"snapshot-id", 1},
                {"sequence-number", 1},
                {"timestamp-ms", empty.json().at("last-updated-ms")},
                {"schema-id", 0},
                {"summary", {{"operation", "append"}}}};
  std::vector<iceberg::ContentFile> data;
  for (Json& record : iceberg::records_of(*files_))
    published_.push_back(data.emplace_back(std::make_shared<const Json>(std::move(record))).path());
  std::vector<Json> manifests;
  if (!data.empty()) {
    const iceberg::NewManifest manifest = iceberg::make_manifest(empty, snapshot, data);
    manifests.emplace_back(manifest.record)["manifest_path"] = put("manifest.avro", manifest.bytes);
  }
  snapshot["manifest-list"] = put("snapshot.avro", iceberg::manifest_list_bytes(snapshot, manifests));
  const std::string file = "00000-" + empty.uuid() + ".metadata.json";
  put(file, empty.with(iceberg::snapshot_updates(snapshot)).dump());
  Cluster& cluster = staging_.cluster();
  try {
    cluster.run(std::format("CALL {}({}, {}, {}, {})", cluster.name_of("system", "register_table"),
                            literal(staging_.schema_), literal(StagingArea::table_name(stage_)),
                            literal(folder), literal(file)));
  } catch (const Error& error) {
    if (error.status() != WEIR_CONFIG) throw;
    throw error.at(
        "staging needs an Iceberg catalog that has iceberg.register-table-procedure.enabled=true, and that "
        "can read " +
        staging_.url_);
  }
}

std::string InputRows::sql() {
  if (rows_ == 0) stage();
  if (files_) {
    if (published_.empty()) publish();
    return staging_.table_of(stage_);
  }
  std::vector<std::string> rows;
  for (const Batch& batch : held_) {
    for (size_t row = 0; row < batch.rows; ++row) {
      const auto value = [&](const Array& values) {
        return values.is_null(row) ? cast_to("NULL", values.type())
                                   : value_literal(values.type(), values.text(row));
      };
      rows.push_back("ROW(" + join(batch.columns, ", ", value) + ")");
    }
  }
  return std::format("(SELECT * FROM (VALUES {}) AS given({}))", join(rows), join(columns_.names()));
}

bool InputRows::is_intact() {
  return std::ranges::all_of(published_,
                             [&](const std::string& url) { return staging_.store().find(url).has_value(); });
}

}  // namespace weir::trino
