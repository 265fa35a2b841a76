#include "plugins/lib/data_files/partitioning.hpp"

#include <weir/builder.hpp>

#include <bit>
#include <format>

#include "plugins/lib/columns/conversion.hpp"
#include "plugins/lib/columns/names.hpp"
#include "plugins/lib/formats/statistics.hpp"
#include "plugins/lib/store/store.hpp"

namespace weir::files {
namespace {

constexpr int64_t micros_per_hour = micros_per_day / 24;

// Murmur3 for x86 with 32 bits and the seed 0, which Iceberg's specification fixes.
uint32_t murmur(std::string_view bytes) {
  uint32_t hash = 0;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    uint32_t block = 0;
    std::memcpy(&block, &bytes[at], std::min<size_t>(4, bytes.size() - at));
    hash ^= std::rotl(block * 0xCC9E2D51U, 15) * 0x1B873593U;
    if (at + 4 <= bytes.size()) hash = (std::rotl(hash, 13) * 5) + 0xE6546B64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16U)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13U)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16U);
}

uint32_t bucket_hash(const Array& values, size_t row) {
  const Bound value = bound_of(values, row);
  if (const auto* bytes = std::get_if<std::string>(&value)) return murmur(*bytes);
  if (values.type().kind == Kind::decimal) return murmur(to_big_endian(std::get<Int128>(value)));
  const auto bytes = std::bit_cast<std::array<char, 8>>(static_cast<int64_t>(std::get<Int128>(value)));
  return murmur({bytes.data(), bytes.size()});
}

int64_t days_of(const Array& values, size_t row) {
  const auto value = static_cast<int64_t>(values.integer(row));
  return values.type() == Kind::date ? value : detail::floor_divide(value, micros_per_day);
}

int64_t months_since_1970(int64_t days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % detail::days_per_cycle))};
  const int64_t years = static_cast<int>(date.year()) - 1970 + (days / detail::days_per_cycle * 400);
  return (years * 12) + static_cast<unsigned>(date.month()) - 1;
}

void append_truncated(const Array& values, size_t row, int32_t width, ColumnBuilder& into) {
  if (!values.type().is_bytes()) {
    const Int128 value = values.integer(row);
    into.append_text(format_decimal(value - (((value % width) + width) % width), values.type().scale));
    return;
  }
  const std::string_view bytes = values.bytes(row);
  size_t end = 0;
  for (int32_t count = 0; count < width && end < bytes.size(); ++count) {
    ++end;
    while (values.type().is_text() && end < bytes.size() &&
           (static_cast<unsigned char>(bytes[end]) & 0xC0U) == 0x80U)
      ++end;
  }
  into.append_bytes(bytes.substr(0, end));
}

// "month(ordered)", "bucket(16, id)", or a column's name.
PartitionField parse_field(const std::string& text, const Schema& columns) {
  const size_t open = text.find('(');
  if (find_column(columns, text) != nullptr || open == std::string::npos || !text.ends_with(')'))
    return {text, "identity"};
  PartitionField field{text.substr(open + 1, text.size() - open - 2),
                       lower_case(trimmed(text.substr(0, open)))};
  if (field.transform == "bucket" || field.transform == "truncate") {
    const size_t comma = field.column.find(',');
    field.width = parse_number<int32_t>(trimmed(field.column.substr(0, comma))).value_or(0);
    if (field.width <= 0 || comma == std::string::npos)
      throw config_error("partition_by: " + shown(text) + " needs a number, as in " + field.transform +
                         "(16, id)");
    field.column.erase(0, comma + 1);
  }
  field.column = std::string(trimmed(field.column));
  return field;
}

std::string value_text(const PartitionField& field, const Array& value) {
  if (value.is_null(0)) return "__HIVE_DEFAULT_PARTITION__";
  const auto number = [&] { return int64_t{value.value<int32_t>(0)}; };
  const auto split = [&](int64_t by) {
    return std::pair(detail::floor_divide(number(), by), ((number() % by) + by) % by);
  };
  if (field.transform == "year") return std::to_string(1970 + number());
  if (field.transform == "month")
    return std::format("{:04}-{:02}", 1970 + split(12).first, split(12).second + 1);
  if (field.transform == "hour")
    return std::format("{}-{:02}", format_date(split(24).first), split(24).second);
  return value.text(0);
}

}  // namespace

Type PartitionField::result_type(Type source) const {
  if (source.is_nested()) throw config_error("partition_by: column " + shown(column) + " is nested");
  if (transform == "identity" || transform == "void") return source;
  source = in_microseconds(source);
  if (transform == "day" && source.is_moment()) return Kind::date;
  if ((transform == "year" || transform == "month" || (transform == "hour" && source != Kind::date)) &&
      source.is_moment())
    return Kind::int32;
  if (transform == "bucket" && source != Kind::boolean && !source.is_float()) return Kind::int32;
  if (transform == "truncate" &&
      (source.is_integer() || source.kind == Kind::decimal || source == Kind::text || source == Kind::binary))
    return source;
  throw config_error(
      std::format("partition_by: {} does not apply to column {}, which is {}; the transforms are year, "
                  "month, day, hour, bucket and truncate",
                  shown(transform), shown(column), type_name(source)));
}

Array PartitionField::apply(const Array& values) const {
  if (transform == "identity") return values;
  if (values.type().has_nanoseconds() && transform != "void")
    return apply(converted_whole(values, {}, {column, in_microseconds(values.type())}, {WEIR_ROUND_DOWN}));
  ColumnBuilder result(result_type(values.type()));
  const auto each_value = [&](const auto& append) {
    for (size_t row = 0; row < values.size(); ++row) values.is_null(row) ? result.append_null() : append(row);
    return result.finish();
  };
  const auto numbers = [&](const auto& number_of) {
    return each_value([&](size_t row) {
      result.append_value(static_cast<int32_t>(std::clamp<int64_t>(number_of(row), INT32_MIN, INT32_MAX)));
    });
  };
  if (transform == "void") return each_value([&](size_t) { result.append_null(); });
  if (transform == "truncate")
    return each_value([&](size_t row) { append_truncated(values, row, width, result); });
  if (transform == "bucket")
    return numbers([&](size_t row) { return int64_t{bucket_hash(values, row) & 0x7FFFFFFFU} % width; });
  if (transform == "hour")
    return numbers(
        [&](size_t row) { return detail::floor_divide(values.value<int64_t>(row), micros_per_hour); });
  if (transform == "day") return numbers([&](size_t row) { return days_of(values, row); });
  const int64_t months = transform == "year" ? 12 : 1;
  return numbers(
      [&](size_t row) { return detail::floor_divide(months_since_1970(days_of(values, row)), months); });
}

Option partition_option() {
  return Option::text_list("partition_by",
                           "Columns, or year(c), month(c), day(c), hour(c), bucket(N, c) and truncate(N, c)");
}

std::optional<Partitioning> partitioning_of(const Table& table, const Schema& columns) {
  const Json options = parse_object(table.options);
  if (!options.contains("partition_by") || table.name.starts_with("_weir_")) return std::nullopt;
  Partitioning fields;
  for (const auto& text : text_list(options, "partition_by")) {
    PartitionField field = parse_field(text, columns);
    // The options are those of the history and change tables too, each of which has columns that the others
    // lack.
    const bool is_added = field.column.starts_with("_weir_") || field.column.starts_with("header__");
    if (is_added && !columns.has(field.column)) continue;
    const Column column = column_for("partition_by", columns, field.column);
    field.column = column.name;
    field.result_type(column.type);
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string partition_folder(const Partitioning& fields, const Batch& values) {
  std::string folder;
  for (size_t i = 0; i < fields.size(); ++i)
    folder += std::string(cut_to(path_part(fields[i].name()), 48)) + "=" +
              path_part(value_text(fields[i], values[i])) + "/";
  return folder;
}

}  // namespace weir::files
