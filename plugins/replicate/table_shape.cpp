#include "plugins/replicate/table_shape.hpp"

namespace weir::replicate {

TableShape::TableShape(const Folders& folders, const Settings& settings, const Selection& table,
                       const Position& position, const std::optional<Description>& newest)
    : settings_(settings),
      names_{table.schema_name + "." + table.name, newest ? newest->source_table : position.source_table},
      history_(folders, settings, names_),
      known_(history_.renamed(position.columns, position.table_version)) {
  for (size_t i = 0; i < known_.size(); ++i) {
    if (known_[i].name != position.columns[i].name)
      known_[i].metadata[WEIR_META_RENAMED_FROM] = position.columns[i].name;
  }
}

FileShape TableShape::of(const Description& description, bool has_changes, const Schema& before) const {
  FileShape shape;
  std::optional<size_t> unused;
  const std::map<std::string, std::optional<size_t>*> headers{
      {"change_seq", &shape.sequence}, {"change_oper", &shape.letter}, {"operation", &shape.operation},
      {"timestamp", &shape.time},      {"change_mask", &shape.mask},   {"stream_position", &unused},
      {"transaction_id", &unused},     {"partition_name", &unused}};
  for (size_t i = 0; i < description.columns.size(); ++i) {
    const std::string name = lower_case(description.columns[i].name);
    const std::string rest = name.substr(std::min(name.size(), settings_.prefix.size()));
    if (has_changes && name.starts_with(settings_.prefix) && headers.contains(rest)) {
      *headers.at(rest) = i;
    } else {
      shape.columns.push_back(description.columns[i]);
      shape.places.push_back(i);
    }
  }
  shape.columns = history_.renamed(std::move(shape.columns), description.table_version);
  const auto own = shape.columns.key().names();
  const auto key = own.empty() ? before.key().names() : own;
  shape.columns.set_key(shape.columns.has_all(key) ? key : own);
  for (Column& column : shape.columns) {
    const std::string former =
        known_.has(column.name) ? known_.named(column.name).meta(WEIR_META_RENAMED_FROM) : "";
    if (!former.empty()) column.metadata[WEIR_META_RENAMED_FROM] = former;
  }
  return shape;
}

}  // namespace weir::replicate
