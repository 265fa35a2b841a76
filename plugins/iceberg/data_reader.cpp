#include "plugins/iceberg/data_reader.hpp"

#include <format>

#include "plugins/lib/scratch/conform.hpp"

namespace weir::iceberg {

DataReader::DataReader(Lake& lake, const Metadata& table, const ContentFile& file)
    : lake_(lake), reader_(files::open_parquet(lake.open(file), lake.context)), starts_{0} {
  const Schema& own = reader_->columns();
  for (size_t i = 0; i < own.size(); ++i) {
    if (id_of(own[i]) >= 0) places_[id_of(own[i])] = i;
  }
  // A file that was added from elsewhere has no ids, and the table says which names stand for them.
  if (places_.empty()) {
    for (const Json& field : parse_object(table.property("schema.name-mapping.default"))) {
      for (const auto& name : text_list(field, "names")) {
        if (own.has(name) && field.contains("field-id")) places_[field.at("field-id")] = own.index_of(name);
      }
    }
  }
  if (places_.empty())
    throw config_error(file.path() + " has no field ids, and the table has no name mapping for it");
  const Json& fields = table.spec(file.spec).at("fields");
  const Json& values = file.record->at("partition");
  for (size_t i = 0; i < std::min(fields.size(), values.size()) && file.content() == Content::data; ++i) {
    if (fields[i].at("transform") == "identity" && !places_.contains(fields[i].at("source-id")) &&
        !values[i].is_null())
      throw config_error(
          file.path() +
          " lacks its partition column, as a file from Hive does; rewrite the table's files first");
  }
  for (int group = 0; group < groups(); ++group)
    starts_.push_back(starts_.back() + static_cast<size_t>(reader_->rows_in(group)));
  if (std::cmp_not_equal(starts_.back(), file.rows()))
    throw data_error(
        std::format("{} has {} rows, but its manifest says {}", file.path(), starts_.back(), file.rows()));
}

std::optional<size_t> DataReader::place_of(int id) const {
  return places_.contains(id) ? std::optional(places_.at(id)) : std::nullopt;
}

bool DataReader::may_have(int group, const Sought& sought) const {
  return sought.rows.may_be_in([&](size_t i) {
    const auto place = place_of(id_of(sought.columns[i]));
    return place ? reader_->statistics(group, *place, sought.columns[i].type) : files::Statistics();
  });
}

void DataReader::read(int group, const Schema& columns, const Visitor& visit) const {
  files::ParquetReader::Places places;
  Schema as_read = columns;
  for (Column& column : as_read) {
    if (column.metadata.contains(foreign_mark))
      throw config_error("column " + shown(column.name) + " is a " + column.meta(WEIR_META_NATIVE) +
                         ", which Weir cannot read back");
    auto& place = places.emplace_back(place_of(id_of(column)));
    for (const Json& former : parse_object(column.meta(former_ids_mark))) {
      if (place || !place_of(former)) continue;
      place = place_of(former);
      column.type = reader_->columns()[*place].type;
    }
  }
  auto conform = as_read != columns ? std::optional<Conformer>(std::in_place, lake_.scratch, as_read, columns)
                                    : std::nullopt;
  size_t first = starts_[static_cast<size_t>(group)];
  reader_->read(group, places, as_read, [&](const Batch& batch) {
    lake_.context.throw_if_cancelled();
    visit(conform ? (*conform)(batch) : batch, first);
    first += batch.rows;
  });
}

void DataReader::read_all(const Schema& columns, const Visitor& visit) const {
  for (int group = 0; group < groups(); ++group) read(group, columns, visit);
}

}  // namespace weir::iceberg
