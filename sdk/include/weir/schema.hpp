// Columns and their metadata, and the way they cross the ABI.
#pragma once

#include <weir/values.hpp>

#include <map>
#include <memory>
#include <vector>

namespace weir {

struct Column {
  std::string name;
  Type type;
  int key = 0;  // The position in the key, from 1.
  std::map<std::string, std::string> metadata;

  Column() = default;
  Column(std::string column_name, Type column_type, int key_position = 0)
      : name(std::move(column_name)), type(column_type), key(key_position) {}
  bool operator==(const Column&) const = default;

  std::string meta(const char* entry) const {
    const auto found = metadata.find(entry);
    return found != metadata.end() ? found->second : "";
  }
  // For whoever changes its values. See WEIR_META_SYSTEM.
  void forget_native_type() {
    for (const char* entry : {WEIR_META_SYSTEM, WEIR_META_DEFINITION, WEIR_META_HOLDS, WEIR_META_DIGITS,
                              WEIR_META_FITTED, WEIR_META_NOTE})
      metadata.erase(entry);
  }
  bool is_unchanged_mark() const { return name.starts_with(WEIR_COLUMN_UNCHANGED_PREFIX); }
  // Whether it is one of plugin.h's WEIR_COLUMN_ columns, and so no data.
  bool describes_change() const {
    return name == WEIR_COLUMN_OPERATION || name == WEIR_COLUMN_SEQUENCE || name == WEIR_COLUMN_TIME ||
           name.starts_with(WEIR_COLUMN_OLD_PREFIX) || is_unchanged_mark();
  }
};

class Schema : public std::vector<Column> {
 public:
  using std::vector<Column>::vector;

  std::optional<size_t> find(std::string_view name) const {
    const auto found = std::ranges::find(*this, name, &Column::name);
    return found != end() ? std::optional(static_cast<size_t>(found - begin())) : std::nullopt;
  }
  bool has(std::string_view name) const { return find(name).has_value(); }
  bool has_all(const std::vector<std::string>& wanted) const {
    return std::ranges::all_of(wanted, [&](const std::string& name) { return has(name); });
  }
  size_t index_of(std::string_view name) const {
    if (const auto index = find(name)) return *index;
    throw config_error("there is no column " + shown(name) + "; the columns are " + join(names()));
  }
  const Column& named(std::string_view name) const { return (*this)[index_of(name)]; }
  Column& named(std::string_view name) { return (*this)[index_of(name)]; }

  std::vector<std::string> names() const {
    std::vector<std::string> result;
    result.reserve(size());
    for (const auto& column : *this) result.push_back(column.name);
    return result;
  }
  // Where each of the named columns stands.
  std::vector<size_t> indexes_of(const std::vector<std::string>& wanted) const {
    std::vector<size_t> indexes;
    indexes.reserve(wanted.size());
    for (const auto& name : wanted) indexes.push_back(index_of(name));
    return indexes;
  }
  Schema select(const std::vector<std::string>& wanted) const {
    Schema result;
    for (const auto& name : wanted) result.push_back(named(name));
    return result;
  }
  template <class Predicate>
  Schema where(const Predicate& keep) const {
    Schema result;
    std::ranges::copy_if(*this, std::back_inserter(result), keep);
    return result;
  }
  Schema data() const {
    return where([](const Column& column) { return !column.describes_change(); });
  }
  Schema key() const {
    Schema result = where([](const Column& column) { return column.key > 0; });
    std::ranges::sort(result, {}, &Column::key);
    return result;
  }
  void set_key(const std::vector<std::string>& wanted) {
    for (auto& column : *this) column.key = 0;
    int position = 0;
    for (const auto& name : wanted) named(name).key = ++position;
  }
};

// Owns an ArrowSchema or an ArrowArray.
template <class Struct>
class Owned {
 public:
  Owned() = default;
  // Takes it, as the C Data Interface moves a struct.
  explicit Owned(Struct* from) : value_(*from) { from->release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(&other.value_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  Struct* get() { return &value_; }
  Struct* operator->() { return &value_; }
  // NULL if it is empty.
  Struct* if_set() { return value_.release != nullptr ? &value_ : nullptr; }

 private:
  Struct value_{};
};

namespace detail {

// What an exported struct points to. Each child owns its own, so that a consumer may move it out.
template <class Struct, class Payload>
struct Exported {
  Payload payload;
  std::vector<Owned<Struct>> children;
  std::vector<Struct*> pointers;

  static Owned<Struct> finish(std::unique_ptr<Exported> self, Struct value) {
    for (auto& child : self->children) self->pointers.push_back(child.get());
    value.n_children = static_cast<int64_t>(self->pointers.size());
    value.children = self->pointers.data();
    value.private_data = self.release();
    value.release = [](Struct* released) {
      delete static_cast<Exported*>(released->private_data);
      released->release = nullptr;
    };
    return Owned<Struct>(&value);
  }
};

inline std::string encode_metadata(const Column& column) {
  auto entries = column.metadata;
  if (column.key > 0) entries[WEIR_META_KEY] = std::to_string(column.key);
  if (column.type.is_text() && column.type != Kind::text) entries[WEIR_META_TYPE] = type_name(column.type);
  std::string bytes;
  if (entries.empty()) return bytes;
  const auto add_count = [&](size_t count) {
    const auto value = static_cast<int32_t>(count);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  add_count(entries.size());
  for (const auto& [name, value] : entries) {
    add_count(name.size());
    bytes += name;
    add_count(value.size());
    bytes += value;
  }
  return bytes;
}

inline void decode_metadata(const char* bytes, Column& column) {
  const auto next_count = [&] {
    int32_t count = 0;
    std::memcpy(&count, bytes, sizeof count);
    bytes += sizeof count;
    if (count < 0) throw bug_error("column " + shown(column.name) + " has malformed metadata");
    return static_cast<size_t>(count);
  };
  const auto next_text = [&] {
    const size_t length = next_count();
    bytes += length;
    return std::string(bytes - length, length);
  };
  for (size_t left = next_count(); left > 0; --left) {
    const std::string name = next_text();
    const std::string value = next_text();
    if (name == WEIR_META_KEY) {
      column.key = parse_number<int>(value).value_or(0);
    } else if (name != WEIR_META_TYPE) {
      column.metadata[name] = value;
    } else if (const auto type = find_type(value); type && type->is_text() && column.type.is_text()) {
      column.type = *type;
    }
  }
}

using ExportedSchema = Exported<ArrowSchema, std::array<std::string, 3>>;

inline Owned<ArrowSchema> export_field(std::array<std::string, 3> format_name_metadata,
                                       std::vector<Owned<ArrowSchema>> children) {
  auto owner = std::make_unique<ExportedSchema>();
  owner->payload = std::move(format_name_metadata);
  owner->children = std::move(children);
  ArrowSchema field{};
  field.format = owner->payload[0].c_str();
  field.name = owner->payload[1].c_str();
  field.metadata = null_if_empty(owner->payload[2]);
  field.flags = ARROW_FLAG_NULLABLE;
  return ExportedSchema::finish(std::move(owner), field);
}

inline Owned<ArrowSchema> export_column_type(const Column& column) {
  std::vector<Owned<ArrowSchema>> children;
  for (const Member& member : column.type.members())
    children.push_back(export_column_type({member.name, member.type}));
  if (column.type.kind == Kind::map) children[0]->flags = children[0]->children[0]->flags = 0;
  return export_field({arrow_format(column.type), column.name, encode_metadata(column)}, std::move(children));
}

inline std::optional<Type> nested_from(std::string_view format, std::vector<Member> members) {
  if (format == "+s" && !members.empty() && are_distinct(members)) return Type::structure(std::move(members));
  if (members.size() != 1) return std::nullopt;
  if (format == "+l") return Type::list(members[0].type);
  const auto entry = members[0].type.members();
  if (format != "+m" || members[0].type.kind != Kind::structure || entry.size() != 2) return std::nullopt;
  return Type::map(entry[0].type, entry[1].type);
}

inline Column import_column_type(const ArrowSchema* field, int depth = 0) {
  if (field == nullptr || (field->n_children > 0 && field->children == nullptr))
    throw bug_error("a schema lacks one of its columns");
  const std::string name = string_or_empty(field->name);
  // A map takes two levels.
  if (depth > 2 * max_nesting) throw data_error("column " + shown(name) + " is nested too deeply");
  std::vector<Member> members;
  for (int64_t i = 0; i < field->n_children; ++i) {
    Column member = import_column_type(field->children[i], depth + 1);
    members.push_back({std::move(member.name), member.type});
  }
  const std::string format = string_or_empty(field->format);
  const auto type =
      format.starts_with('+') ? nested_from(format, std::move(members)) : find_arrow_format(format);
  if (!type || field->dictionary != nullptr) {
    throw bug_error("column " + shown(name) + " has the Arrow format " + shown(format) +
                    ", which plugin.h does not permit");
  }
  Column column(name, *type);
  if (field->metadata != nullptr) decode_metadata(field->metadata, column);
  return column;
}

}  // namespace detail

inline Owned<ArrowSchema> export_schema(const Schema& schema) {
  std::vector<Owned<ArrowSchema>> fields;
  for (const auto& column : schema) fields.push_back(detail::export_column_type(column));
  return detail::export_field({"+s", "", ""}, std::move(fields));
}

inline Schema import_schema(const ArrowSchema* from) {
  if (from == nullptr || from->release == nullptr || string_or_empty(from->format) != "+s" ||
      (from->n_children > 0 && from->children == nullptr)) {
    throw bug_error("a schema is missing, or is not a struct");
  }
  Schema schema;
  for (int64_t i = 0; i < from->n_children; ++i)
    schema.push_back(detail::import_column_type(from->children[i]));
  return schema;
}

}  // namespace weir
