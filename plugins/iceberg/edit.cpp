#include "plugins/iceberg/edit.hpp"

#include "plugins/iceberg/evolution.hpp"

namespace weir::iceberg {

Edit::Edit(Lake& lake, const Metadata& base, const Json& change)
    : lake_(lake),
      change_(change),
      revision_(lake, {change.at("schema"), change.at("name")}, base, reshape(base)),
      columns_(revision_.table().columns()) {
  for (const Column& prepared : columns_from_json(change.value("columns", Json::array()))) {
    if (!prepared.metadata.contains(former_ids_mark)) continue;
    columns_.named(prepared.name).metadata[former_ids_mark] = prepared.meta(former_ids_mark);
    retypes_ = true;
  }
  const auto only_appends = [](const Json& write) { return write.at("operation") == WEIR_WRITE_APPEND; };
  const bool clears = change.at("clear");
  std::optional<Locator> locator;
  if (!clears && (retypes_ || !std::ranges::all_of(change.at("writes"), only_appends)))
    locator.emplace(lake, revision_.table(), revision_.rows());
  // Deletes come first, since a key that is deleted and then upserted is new.
  for (const bool deletes : {true, false}) {
    for (const Json& write : change.at("writes")) {
      if ((write.at("operation") == WEIR_WRITE_DELETE) == deletes)
        take_write(write, locator ? &*locator : nullptr);
    }
  }
  if (locator) take_marks(*locator);
  if (!clears) return;
  for (const ContentFile& file : lake.live_files(base)) revision_.remove(file);
}

Json Edit::reshape(const Metadata& base) {
  Json updates = Json::array();
  if (change_.contains("columns")) {
    const auto [update, id] =
        add_schema(base, schema_with(base, columns_from_json(change_.at("columns")), change_.at("first")));
    if (!update.is_null()) updates.push_back(update);
    if (id != base.json().at("current-schema-id"))
      updates.push_back({{"action", "set-current-schema"}, {"schema-id", update.is_null() ? id : -1}});
  }
  const auto [update, id] = add_spec(base, change_.at("spec"));
  if (!update.is_null()) updates.push_back(update);
  if (id != base.default_spec() && change_.contains("columns"))
    updates.push_back({{"action", "set-default-spec"}, {"spec-id", update.is_null() ? id : -1}});
  spec_ = id;
  return updates;
}

Schema Edit::now(const Schema& written) const {
  Schema columns;
  for (const Column& column : written) {
    const auto found = std::ranges::find_if(columns_, [&](const Column& own) {
      return id_of(own) == id_of(column) ||
             std::ranges::count(parse_object(own.meta(former_ids_mark)), Json(id_of(column))) > 0;
    });
    if (found == columns_.end())
      throw config_error("another writer has dropped the column " + shown(column.name) + "; add it again");
    columns.emplace_back(*found).key = column.key;
  }
  return columns;
}

void Edit::take_write(const Json& write, Locator* locator) {
  const Schema written = columns_from_json(write.at("columns"));
  std::vector<ContentFile> files;
  for (const Json& record : write.at("files")) files.push_back({std::make_shared<const Json>(record), spec_});
  bool is_needed = write.at("operation") != WEIR_WRITE_DELETE;
  if (locator != nullptr && write.at("operation") == WEIR_WRITE_DELETE) {
    locator->find_deleted(files, now(written));
  } else if (locator != nullptr && write.at("operation") == WEIR_WRITE_UPSERT) {
    is_needed = locator->find_replaced(files, now(written));
  } else if (is_needed) {
    for (const ContentFile& file : files) counts_.inserted += file.rows();
  }
  const bool has_old_types = retypes_ && std::ranges::any_of(written, [&](const Column& column) {
                               return find_by_id(columns_, id_of(column)) == nullptr;
                             });
  for (const ContentFile& file : files) {
    if (is_needed) has_old_types ? revision_.rewrite(file, columns_) : revision_.add(*file.record, spec_);
    if (!is_needed || has_old_types) leftovers_.push_back(file.path());
  }
}

void Edit::take_marks(const Locator& locator) {
  counts_ += locator.counts();
  const Marks none;
  std::vector<std::pair<const ContentFile*, const Marks*>> marked;
  LiveRows& rows = revision_.rows();
  for (const ContentFile& file : rows.data_files()) {
    const auto found = locator.marks().find(file.path());
    const Marks& marks = found != locator.marks().end() ? found->second : none;
    const auto count = std::ranges::count(marks, true);
    if (count > 0 && count + std::ranges::count(rows.deleted(file), true) == file.rows()) {
      revision_.remove(file);
    } else if (retypes_ || (count > 0 && change_.at("mode") == "copy-on-write")) {
      revision_.rewrite(file, columns_, marks);
    } else if (count > 0) {
      marked.emplace_back(&file, &marks);
    }
  }
  revision_.mark(marked);
  for (const ContentFile& file : retypes_ ? rows.delete_files() : std::vector<ContentFile>())
    revision_.remove(file);
}

void Edit::remove_leftovers() const {
  for (const auto& url : leftovers_) lake_.remove(url);
}

}  // namespace weir::iceberg
