// Datasets, and what is asked of them, as values.
#pragma once

#include <weir/schema.hpp>

namespace weir {

struct Dataset {
  std::string schema_name;
  std::string name;
  uint32_t flags = 0;
  Schema columns;
  std::string group;
  int64_t estimated_rows = 0;
  std::string note;
  std::string id;
  std::string details;  // JSON.

  Dataset() = default;
  Dataset(std::string schema, std::string table, uint32_t dataset_flags = 0, Schema all_columns = {})
      : schema_name(std::move(schema)),
        name(std::move(table)),
        flags(dataset_flags),
        columns(std::move(all_columns)) {}

  std::string full_name() const { return schema_name.empty() ? name : schema_name + "." + name; }
};

// See WeirRange: rows inside it, and rows where the column is NULL, must be read.
struct Range {
  std::string column;
  Type type;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

struct Selection {
  std::string schema_name;
  std::string name;
  std::string query;
  std::string options;  // JSON, as is the checkpoint.
  std::string checkpoint;
  uint32_t flags = 0;
  std::vector<std::string> columns;  // Empty for all.
  std::optional<Range> range;
  std::vector<std::string> key;
  std::string key_ranges;  // JSON.

  bool is(uint32_t flag) const { return (flags & flag) != 0; }

  bool wants(const Column& column) const {
    return columns.empty() || std::ranges::find(columns, column.name) != columns.end();
  }
  // The wanted ones of a dataset's columns, with the manifest's key marked if it is among them.
  Schema of(const Schema& all) const {
    Schema wanted = all.where([&](const Column& column) { return wants(column); });
    if (!key.empty() && wanted.has_all(key)) wanted.set_key(key);
    return wanted;
  }
};

struct Read {
  std::vector<Selection> datasets;
  uint32_t part = 0;
  uint32_t part_count = 1;

  // The only one, unless the source declares groups.
  const Selection& dataset() const { return datasets.front(); }
};

inline Dataset import_dataset(const WeirDataset& from) {
  Dataset dataset(string_or_empty(from.schema_name), string_or_empty(from.name), from.flags,
                  from.columns != nullptr ? import_schema(from.columns) : Schema());
  dataset.group = string_or_empty(from.group);
  dataset.estimated_rows = from.estimated_rows;
  dataset.note = string_or_empty(from.note);
  dataset.id = string_or_empty(from.id);
  dataset.details = string_or_empty(from.details);
  return dataset;
}

// Calls `use` with the dataset as a WeirDataset.
template <class Use>
void with_c_dataset(const Dataset& dataset, const Use& use) {
  auto columns = export_schema(dataset.columns);
  auto c = sized<WeirDataset>();
  c.flags = dataset.flags;
  c.schema_name = null_if_empty(dataset.schema_name);
  c.name = dataset.name.c_str();
  c.group = null_if_empty(dataset.group);
  c.columns = dataset.columns.empty() ? nullptr : columns.get();
  c.estimated_rows = dataset.estimated_rows;
  c.note = null_if_empty(dataset.note);
  c.id = null_if_empty(dataset.id);
  c.details = null_if_empty(dataset.details);
  use(&c);
}

inline void visit_dataset(const WeirDatasetVisitor* visitor, const Dataset& dataset) {
  with_c_dataset(dataset, [&](const WeirDataset* c) { call(visitor->visit, visitor->self, c); });
}

// Calls a C function that answers through a WeirDatasetVisitor.
template <class Function, class... Arguments>
std::vector<Dataset> call_for_datasets(Function function, Arguments... arguments) {
  std::vector<Dataset> datasets;
  const auto collect = [&](const WeirDataset& dataset) { datasets.push_back(import_dataset(dataset)); };
  const auto visitor = visitor_for<WeirDatasetVisitor>(collect);
  call(function, arguments..., &visitor);
  return datasets;
}

inline Selection import_selection(const WeirSelection& from) {
  Selection selection;
  selection.schema_name = string_or_empty(from.schema_name);
  selection.name = string_or_empty(from.name);
  selection.query = string_or_empty(from.query);
  selection.options = string_or_empty(from.options);
  selection.checkpoint = string_or_empty(from.checkpoint);
  selection.flags = from.flags;
  selection.key_ranges = string_or_empty(from.key_ranges);
  if (from.columns != nullptr) selection.columns.assign(from.columns, from.columns + from.column_count);
  if (from.key != nullptr) selection.key.assign(from.key, from.key + from.key_count);
  if (from.range != nullptr) {
    const auto c = known_part(from.range);
    Range& range = selection.range.emplace(Range{});
    range.column = string_or_empty(c.column);
    range.type = find_arrow_format(string_or_empty(c.format)).value_or(Kind::text);
    if (c.lower != nullptr) range.lower = c.lower;
    if (c.upper != nullptr) range.upper = c.upper;
  }
  return selection;
}

// A WeirSelection that points into a Selection, which must outlive it.
class SelectionView {
 public:
  explicit SelectionView(const Selection& from) {
    for (const auto& column : from.columns) columns_.push_back(column.c_str());
    for (const auto& column : from.key) key_.push_back(column.c_str());
    c_.flags = from.flags;
    c_.schema_name = null_if_empty(from.schema_name);
    c_.name = null_if_empty(from.name);
    c_.query = null_if_empty(from.query);
    c_.options = from.options.empty() ? "{}" : from.options.c_str();
    c_.checkpoint = null_if_empty(from.checkpoint);
    c_.key_ranges = null_if_empty(from.key_ranges);
    if (from.range) {
      format_ = arrow_format(from.range->type);
      range_.column = from.range->column.c_str();
      range_.lower = from.range->lower ? from.range->lower->c_str() : nullptr;
      range_.upper = from.range->upper ? from.range->upper->c_str() : nullptr;
    }
  }

  const WeirSelection* get() {
    c_.columns = columns_.empty() ? nullptr : columns_.data();
    c_.column_count = static_cast<uint32_t>(columns_.size());
    c_.key = key_.empty() ? nullptr : key_.data();
    c_.key_count = static_cast<uint32_t>(key_.size());
    range_.format = format_.c_str();
    c_.range = range_.column != nullptr ? &range_ : nullptr;
    return &c_;
  }

 private:
  WeirSelection c_ = sized<WeirSelection>();
  WeirRange range_ = sized<WeirRange>();
  std::string format_;
  std::vector<const char*> columns_;
  std::vector<const char*> key_;
};

}  // namespace weir
