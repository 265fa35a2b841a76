#include "plugins/iceberg/draft.hpp"

#include "plugins/iceberg/evolution.hpp"
#include "plugins/lib/formats/widened.hpp"

namespace weir::iceberg {

bool is_unclaimed(const Metadata& table, const std::string& pipeline) {
  return table.property(creator_property) == pipeline && table.property(applied_prefix + pipeline).empty() &&
         table.snapshots().empty();
}

Draft::Draft(Lake& lake, Table name, std::optional<Metadata> base)
    : lake_(lake), name_(std::move(name)), base_(std::move(base)), mode_(lake.options().at("mode")) {
  if (!base_) return;
  columns_ = base_->columns();
  partitioning_ = base_->partitioning(base_->default_spec());
}

void Draft::create(const Table& table, const Schema& columns) {
  const Schema numbered = with_ids(columns, {}, 0);
  const Json spec =
      spec_fields(files::partitioning_of(table, numbered).value_or(files::Partitioning()), numbered);
  lake_.catalog->create_namespace(name_.schema_name);
  lake_.catalog->create(name_, first_schema(numbered), {{"spec-id", 0}, {"fields", spec}},
                        {{creator_property, lake_.context.pipeline()},
                         {"write.metadata.delete-after-commit.enabled", "true"},
                         {"write.metadata.previous-versions-max", "20"}});
  base_ = lake_.catalog->load(name_);
  if (!base_) throw retry_error("the table " + name_.full_name() + " was dropped as soon as it was made");
  columns_ = base_->columns();
}

void Draft::choose_partitioning(const Table& table) {
  for (const Json& spec : base_->json().at("partition-specs")) {
    for (const Json& field : spec.at("fields")) {
      const Schema stored = base_->columns();
      const Column* source = find_by_id(stored, field.at("source-id"));
      if (source != nullptr && find_by_id(columns_, id_of(*source)) == nullptr &&
          columns_.has(source->name) && !is_first_)
        throw config_error("column " + shown(source->name) +
                           " partitions the table, and Iceberg cannot change it to " +
                           type_name(columns_.named(source->name).type) +
                           "; keep its type with a 'cast' transform, or drop the table");
    }
  }
  const auto wanted = files::partitioning_of(table, columns_);
  partitioning_ = wanted.value_or(files::Partitioning());
  for (const Json& field :
       wanted || is_first_ ? Json::array() : base_->spec(base_->default_spec()).at("fields")) {
    const Column* source = find_by_id(columns_, field.at("source-id"));
    if (source == nullptr)
      throw config_error("the table is partitioned by a column that is not written; set 'partition_by'");
    partitioning_.push_back(partition_field(field, source->name));
  }
  for (const files::PartitionField& field : partitioning_) {
    if (field.result_type(columns_.named(field.column).type).is_float())
      throw config_error("partition_by: column " + shown(field.column) +
                         " is a float, whose equal values need not look alike");
  }
}

void Draft::prepare(const Table& table, const Schema& columns) {
  finish_files();
  if (!base_) create(table, columns);
  is_first_ = is_unclaimed(*base_, lake_.context.pipeline());
  columns_ = with_ids(columns, columns_, base_->json().at("last-column-id"));
  choose_partitioning(table);
  mode_ = parse_object(table.options).value("mode", mode_);
  is_prepared_ = true;
  // The files need their ids now. A schema that is added, but not made current, keeps other writers off them.
  const int last_id = base_->json().at("last-column-id");
  if (std::ranges::none_of(columns_, [&](const Column& column) { return id_of(column) > last_id; })) return;
  base_ = lake_.catalog->commit(
      name_, *base_, Json::array({add_schema(*base_, schema_with(*base_, columns_, is_first_)).first}));
  if (!base_) throw retry_error("another writer changed " + name_.full_name() + " meanwhile");
}

void Draft::write(int32_t operation, const Schema& columns, const Batch& batch) {
  if (!base_) throw retry_error("the table " + name_.full_name() + " is missing");
  if (operation == WEIR_WRITE_CLEAR) {
    clears_ = true;
    return;
  }
  Schema own = columns_.select(columns.names());
  for (size_t i = 0; i < own.size(); ++i) own[i].key = columns[i].key;
  auto open = std::ranges::find_if(written_, [&](const Written& one) {
    return one.is_open && one.operation == operation && one.set.spec().columns == own;
  });
  if (open == written_.end()) {
    const bool deletes = operation == WEIR_WRITE_DELETE;
    open = written_.emplace(open, operation,
                            lake_.new_files(*base_, deletes ? "keys" : "rows", own,
                                            deletes ? files::Partitioning() : partitioning_));
  }
  Batch rows = batch;
  for (size_t i = 0; i < own.size(); ++i) rows.columns[i] = files::widened(batch[i], own[i].type);
  open->set.add(rows);
}

void Draft::finish_files() {
  for (Written& one : written_) {
    if (std::exchange(one.is_open, false)) one.set.finish();
  }
}

Json Draft::change() {
  Json change{{"id", files::random_id()},
              {"schema", name_.schema_name},
              {"name", name_.name},
              {"uuid", base_->uuid()},
              {"mode", mode_},
              {"clear", clears_},
              {"spec", spec_fields(partitioning_, columns_)},
              {"writes", Json::array()}};
  if (is_prepared_) change.update({{"columns", columns_to_json(columns_)}, {"first", is_first_}});
  for (Written& one : written_) {
    change.at("writes").push_back({{"operation", one.operation},
                                   {"columns", columns_to_json(one.set.spec().columns)},
                                   {"files", records_of(one.set)}});
  }
  return change;
}

void Draft::discard() {
  for (Written& one : written_) one.set.discard();
}

}  // namespace weir::iceberg
