// Before plugin.h, whose guard would hide the rest of Arrow's C structs.
#include <arrow/c/abi.h>

#include "plugins/lib/formats/arrow/arrow_columns.hpp"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <weir/builder.hpp>
#include <weir/json.hpp>

#include "plugins/lib/columns/conversion.hpp"
#include "plugins/lib/columns/widening.hpp"
#include "plugins/lib/formats/arrow/arrow_errors.hpp"
#include "plugins/lib/formats/parquet_reader.hpp"
#include "plugins/lib/formats/widened.hpp"

namespace weir::files {
namespace {

using Id = arrow::Type;
using ArrayPointer = std::shared_ptr<arrow::Array>;

ArrayPointer cast(const ArrayPointer& values, const std::shared_ptr<arrow::DataType>& to,
                  const std::string& place) {
  return values->type()->Equals(to) ? values : value_of(arrow::compute::Cast(*values, to), place);
}

std::shared_ptr<arrow::DataType> arrow_type(Type type, const std::string& place) {
  auto schema = export_schema({{"", type}});
  return value_of(arrow::ImportType(schema->children[0]), place);
}

Array import_array(const ArrayPointer& values, Type type, const std::string& place) {
  Owned<ArrowArray> exported;
  check(arrow::ExportRecordBatch(*arrow::RecordBatch::Make(arrow::schema({arrow::field("", values->type())}),
                                                           values->length(), {values}),
                                 exported.get()),
        place);
  return import_batch(exported.get(), {{"", type}})[0];
}

Type nested_type_for(const arrow::DataType& type) {
  std::vector<Member> members;
  for (const auto& field : type.fields()) members.push_back({field->name(), type_for(*field->type())});
  if (type.id() == Id::MAP)
    return Type::map(members[0].type.members()[0].type, members[0].type.members()[1].type);
  if (type.id() != Id::STRUCT) return Type::list(members.at(0).type);
  if (members.empty() || !detail::are_distinct(members))
    throw data_error("a struct has no members, or two of one name: " + shown(type.ToString()));
  return Type::structure(std::move(members));
}

// It shares the buffers of the nesting.
Array convert_nested(ArrayPointer values, Type to, const std::string& place) {
  if (to.kind == Kind::list && values->type_id() != Id::LIST)
    values = cast(values, arrow::list(values->type()->field(0)), place);
  const auto& data = values->data();
  std::vector<Array> children;
  for (const Member& member : to.members()) {
    const auto child = arrow::MakeArray(data->child_data[children.size()]);
    // A map's entries may have other names.
    children.push_back(to.kind == Kind::map ? convert_nested(child, member.type, place)
                                            : convert(child, member.type, place));
  }
  const Array::Buffers buffers{values->null_bitmap_data(),
                               to.has_offsets() ? data->buffers[1]->data() : nullptr, nullptr};
  return {to,
          static_cast<size_t>(data->offset),
          static_cast<size_t>(data->length),
          buffers,
          data,
          std::move(children)};
}

std::shared_ptr<arrow::DataType> type_with_ids(Type type, std::span<const int>& ids) {
  if (type == Kind::uuid) return arrow::extension::uuid();
  if (!type.is_nested()) return type == Kind::json ? arrow::extension::json() : arrow_type(type, "a column");
  arrow::FieldVector fields;
  for (const Member& member : (type.kind == Kind::map ? type.element() : type).members()) {
    const auto id =
        ids.empty() ? nullptr : arrow::key_value_metadata({field_id_mark}, {std::to_string(ids.front())});
    ids = ids.subspan(ids.empty() ? 0 : 1);
    fields.push_back(arrow::field(member.name, type_with_ids(member.type, ids),
                                  type.kind != Kind::map || !fields.empty(), id));
  }
  if (type.kind == Kind::map) return std::make_shared<arrow::MapType>(fields[0], fields[1]);
  return type.kind == Kind::list ? arrow::list(fields[0]) : arrow::struct_(fields);
}

}  // namespace

arrow::MemoryPool* memory_pool() { return arrow::system_memory_pool(); }

Type type_for(const arrow::DataType& type) {
  static const std::map<Id::type, Type> plain{
      {Id::BOOL, Kind::boolean},          {Id::INT8, Kind::int8},
      {Id::INT16, Kind::int16},           {Id::INT32, Kind::int32},
      {Id::INT64, Kind::int64},           {Id::UINT8, Kind::int16},
      {Id::UINT16, Kind::int32},          {Id::UINT32, Kind::int64},
      {Id::UINT64, Type::decimal(20, 0)}, {Id::HALF_FLOAT, Kind::float32},
      {Id::FLOAT, Kind::float32},         {Id::DOUBLE, Kind::float64},
      {Id::BINARY, Kind::binary},         {Id::LARGE_BINARY, Kind::binary},
      {Id::BINARY_VIEW, Kind::binary},    {Id::FIXED_SIZE_BINARY, Kind::binary},
      {Id::DATE32, Kind::date},           {Id::DATE64, Kind::date},
      {Id::TIME32, Kind::time},           {Id::DURATION, Kind::int64}};
  if (plain.contains(type.id())) return plain.at(type.id());
  const auto in_unit = [](Type micros, arrow::TimeUnit::type unit) {
    return unit == arrow::TimeUnit::NANO ? in_nanoseconds(micros) : micros;
  };
  if (type.id() == Id::TIME64) return in_unit(Kind::time, static_cast<const arrow::Time64Type&>(type).unit());
  if (type.id() == Id::TIMESTAMP) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
    return in_unit(timestamp.timezone().empty() ? Kind::timestamp : Kind::instant, timestamp.unit());
  }
  if (type.id() == Id::DICTIONARY)
    return type_for(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return any_decimal_or_text(std::max(0, decimal.precision() - decimal.scale()),
                               std::max(0, decimal.scale()));
  }
  if (type.id() == Id::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionType&>(type);
    if (extension.extension_name() == "arrow.uuid") return Kind::uuid;
    return extension.extension_name() == "arrow.json" ? Kind::json : type_for(*extension.storage_type());
  }
  return arrow::is_nested(type.id()) ? nested_type_for(type) : Kind::text;
}

std::shared_ptr<arrow::DataType> parquet_type(Type type, std::span<const int> ids) {
  return type_with_ids(type, ids);
}

ArrayPointer for_parquet(const Array& values, const std::shared_ptr<arrow::DataType>& type) {
  auto exported = detail::export_column(values);
  ArrayPointer array =
      value_of(arrow::ImportArray(exported.get(), arrow_type(values.type(), "a column")), "a column");
  if (values.type().is_nested()) {
    const auto data = array->data()->Copy();
    data->type = type;
    for (size_t i = 0; i < data->child_data.size(); ++i)
      data->child_data[i] =
          for_parquet(values.children()[i], type->field(static_cast<int>(i))->type())->data();
    return arrow::MakeArray(data);
  }
  if (values.type() == Kind::uuid) {
    constexpr size_t width = 16;
    std::string bytes(values.offset() * width, '\0');
    for (size_t row = 0; row < values.size(); ++row)
      bytes += values.is_null(row) ? std::string(width, '\0') : uuid_bytes(values.bytes(row));
    array = std::make_shared<arrow::FixedSizeBinaryArray>(
        arrow::fixed_size_binary(width), array->length(), arrow::Buffer::FromString(std::move(bytes)),
        array->null_bitmap(), array->null_count(), array->offset());
  }
  return type->id() == Id::EXTENSION ? arrow::ExtensionType::WrapArray(type, array) : array;
}

Array convert(ArrayPointer values, Type to, const std::string& place) {
  const Type own = type_for(*values->type());
  const auto rows = static_cast<size_t>(values->length());
  if (values->type_id() == Id::NA) return repeated(to, std::nullopt, rows);
  const bool is_bare_uuid = to == Kind::uuid && values->type()->Equals(arrow::fixed_size_binary(16));
  const auto is_same = [](const Member& a, const Member& b) { return a.name == b.name; };
  const bool has_same_members =
      own.is_nested() && own.kind == to.kind && std::ranges::equal(own.members(), to.members(), is_same);
  if (own != to && !is_bare_uuid && !has_same_members) return widened(convert(values, own, place), to);
  if (values->type_id() == Id::EXTENSION)
    values = static_cast<const arrow::ExtensionArray&>(*values).storage();
  if (values->type_id() == Id::DICTIONARY)
    values = cast(values, static_cast<const arrow::DictionaryType&>(*values->type()).value_type(), place);
  if (to == Kind::uuid) {
    const auto& ids = static_cast<const arrow::FixedSizeBinaryArray&>(*values);
    return spelt(rows, to, [&](size_t row) {
      return ids.IsNull(static_cast<int64_t>(row))
                 ? std::nullopt
                 : std::optional(uuid_text(ids.GetView(static_cast<int64_t>(row))));
    });
  }
  if (to.is_nested()) return convert_nested(values, to, place);
  values = cast(values, arrow_type(to, place), place);
  const Array column = import_array(values, to, place);
  // Parquet does not check that its text is UTF-8.
  if (to.is_text() && rows > 0 && !is_ascii({column.bytes(0).begin(), column.bytes(rows - 1).end()}))
    check(values->ValidateFull(), place);
  return column;
}

}  // namespace weir::files
