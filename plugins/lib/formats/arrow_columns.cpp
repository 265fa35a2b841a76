// Before plugin.h, whose guard would hide the rest of Arrow's C structs.
#include <arrow/c/abi.h>

#include "plugins/lib/formats/arrow_columns.hpp"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <weir/builder.hpp>
#include <weir/json.hpp>

#include "plugins/lib/columns/widening.hpp"
#include "plugins/lib/formats/arrow_errors.hpp"
#include "plugins/lib/formats/statistics.hpp"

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

Array without_nanoseconds(const ArrayPointer& values, Type to, std::vector<size_t>& cut,
                          const std::string& place) {
  const Array nanos = import_array(value_of(values->View(arrow::int64()), place), Kind::int64, place);
  ColumnBuilder micros(to);
  for (size_t row = 0; row < nanos.size(); ++row) {
    if (nanos.is_null(row)) {
      micros.append_null();
      continue;
    }
    const auto value = nanos.value<int64_t>(row);
    if (value % 1000 != 0) cut.push_back(row);
    micros.append_value((value / 1000) - (value % 1000 < 0 ? 1 : 0));
  }
  return micros.finish();
}

// A column from the text forms that `spell` gives for its rows.
template <class Spell>
Array spelt(size_t rows, Type to, const Spell& spell) {
  ColumnBuilder texts(to);
  for (size_t row = 0; row < rows; ++row) {
    const std::optional<std::string> text = spell(row);
    text ? texts.append_text(*text) : texts.append_null();
  }
  return texts.finish();
}

// Writes the values of a nested array as JSON.
class JsonWriter {
 public:
  JsonWriter(const ArrayPointer& values, const std::string& place) : values_(values) {
    if (values->type_id() == Id::STRUCT) {
      for (const auto& field : static_cast<const arrow::StructArray&>(*values).fields())
        children_.emplace_back(field, place);
    } else if (values->type_id() == Id::MAP) {
      const auto& map = static_cast<const arrow::MapArray&>(*values);
      for (const auto& side : {map.keys(), map.items()}) children_.emplace_back(side, place);
    } else if (arrow::is_nested(values->type_id())) {
      values_ = cast(values, arrow::large_list(values->type()->field(0)), place);
      children_.emplace_back(static_cast<const arrow::LargeListArray&>(*values_).values(), place);
    } else {
      std::vector<size_t> cut;
      plain_ = has_nanoseconds(*values->type())
                   ? import_array(cast(values, arrow::utf8(), place), Kind::text, place)
                   : convert(values, type_for(*values->type()), cut, place);
    }
  }

  std::string text(int64_t row) const {
    if (values_->IsNull(row)) return "null";
    std::vector<std::string> parts;
    switch (values_->type_id()) {
      case Id::STRUCT:
        for (const auto& field : values_->type()->fields())
          parts.push_back(Json(field->name()).dump() + ":" + children_[parts.size()].text(row));
        return "{" + join(parts, ",") + "}";
      case Id::MAP: {
        const auto& map = static_cast<const arrow::MapArray&>(*values_);
        for (int64_t i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
          const std::string key = children_[0].text(i);
          parts.push_back((key.starts_with('"') ? key : Json(key).dump()) + ":" + children_[1].text(i));
        }
        return "{" + join(parts, ",") + "}";
      }
      case Id::LARGE_LIST: {
        const auto& list = static_cast<const arrow::LargeListArray&>(*values_);
        for (int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i)
          parts.push_back(children_[0].text(i));
        return "[" + join(parts, ",") + "]";
      }
      default: return plain_text(static_cast<size_t>(row));
    }
  }

 private:
  std::string plain_text(size_t row) const {
    const std::string text = plain_.text(row);
    const Type type = plain_.type();
    const bool bare =
        type == Kind::boolean || type == Kind::json || (type.kind <= Kind::decimal && is_digit(text.back()));
    return bare ? text : Json(text).dump();
  }

  ArrayPointer values_;
  std::vector<JsonWriter> children_;
  Array plain_;
};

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
      {Id::TIME32, Kind::time},           {Id::TIME64, Kind::time},
      {Id::DURATION, Kind::int64}};
  if (plain.contains(type.id())) return plain.at(type.id());
  if (type.id() == Id::TIMESTAMP)
    return static_cast<const arrow::TimestampType&>(type).timezone().empty() ? Kind::timestamp
                                                                             : Kind::instant;
  if (type.id() == Id::DICTIONARY)
    return type_for(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return decimal_or_text(std::max(0, decimal.precision() - decimal.scale()), std::max(0, decimal.scale()));
  }
  if (type.id() == Id::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionType&>(type);
    if (extension.extension_name() == "arrow.uuid") return Kind::uuid;
    return extension.extension_name() == "arrow.json" ? Kind::json : type_for(*extension.storage_type());
  }
  return arrow::is_nested(type.id()) ? Kind::json : Kind::text;
}

std::shared_ptr<arrow::DataType> parquet_type(Type type) {
  if (type == Kind::uuid) return arrow::extension::uuid();
  return type == Kind::json ? arrow::extension::json() : arrow_type(type, "a column");
}

ArrayPointer for_parquet(const Array& values) {
  auto exported = detail::export_column(values);
  ArrayPointer array =
      value_of(arrow::ImportArray(exported.get(), arrow_type(values.type(), "a column")), "a column");
  if (values.type() == Kind::uuid) {
    constexpr size_t width = 16;
    std::string bytes(values.offset() * width, '\0');
    for (size_t row = 0; row < values.size(); ++row)
      bytes += values.is_null(row) ? std::string(width, '\0') : uuid_bytes(values.bytes(row));
    array = std::make_shared<arrow::FixedSizeBinaryArray>(
        arrow::fixed_size_binary(width), array->length(), arrow::Buffer::FromString(std::move(bytes)),
        array->null_bitmap(), array->null_count(), array->offset());
  }
  const auto type = parquet_type(values.type());
  return type->id() == Id::EXTENSION ? arrow::ExtensionType::WrapArray(type, array) : array;
}

Array widened(const Array& values, Type to) {
  if (values.type() == to || (values.type().is_text() && to.is_text())) return values.as(to);
  const bool widens_float = values.type() == Kind::float32 && to == Kind::float64;
  return spelt(values.size(), to, [&](size_t row) {
    return values.is_null(row) ? std::nullopt
                               : std::optional(widens_float ? format_float<double>(values.value<float>(row))
                                                            : values.text(row));
  });
}

bool has_nanoseconds(const arrow::DataType& type) {
  if (type.id() == Id::TIMESTAMP)
    return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::NANO;
  return type.id() == Id::TIME64 &&
         static_cast<const arrow::Time64Type&>(type).unit() == arrow::TimeUnit::NANO;
}

Array convert(ArrayPointer values, Type to, std::vector<size_t>& cut, const std::string& place) {
  const Type own = type_for(*values->type());
  const auto rows = static_cast<size_t>(values->length());
  if (values->type_id() == Id::NA) return repeated(to, std::nullopt, rows);
  const bool is_bare_uuid = to == Kind::uuid && values->type()->Equals(arrow::fixed_size_binary(16));
  if (own != to && !is_bare_uuid) return widened(convert(values, own, cut, place), to);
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
  if (arrow::is_nested(values->type_id())) {
    const JsonWriter writer(values, place);
    return spelt(rows, to, [&](size_t row) {
      return values->IsNull(static_cast<int64_t>(row))
                 ? std::nullopt
                 : std::optional(writer.text(static_cast<int64_t>(row)));
    });
  }
  if (has_nanoseconds(*values->type())) return without_nanoseconds(values, to, cut, place);
  values = cast(values, arrow_type(to, place), place);
  const Array column = import_array(values, to, place);
  // Parquet does not check that its text is UTF-8.
  if (to.is_text() && rows > 0 && !is_ascii({column.bytes(0).begin(), column.bytes(rows - 1).end()}))
    check(values->ValidateFull(), place);
  return column;
}

}  // namespace weir::files
