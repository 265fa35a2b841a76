#include "tools/conformance/rows.hpp"

#include <format>
#include <sstream>

namespace weir::conformance {
namespace {

std::string example_of(const Rows& rows) {
  const std::string row =
      join(rows.front(), ", ", [](const auto& cell) { return cell.first + "=" + shown(cell.second); });
  return std::format("{} (such as {})", rows.size(), cut_to(row, 600));
}

std::string fault_in(const Array& values, size_t row) {
  const Type type = values.type();
  if (type.is_bytes() && values.value<int32_t>(row + 1) < values.value<int32_t>(row))
    return "its offsets go back";
  if (values.is_null(row)) return "";
  if (type.is_text() && !is_utf8(values.bytes(row)))
    return "its text is not UTF-8; convert it, send it as binary, or reject the row";
  if (type == Kind::json && !Json::accept(values.bytes(row))) return "it is marked as JSON, but is not";
  if (type == Kind::uuid && !detail::is_uuid(values.bytes(row)))
    return "a UUID must be in lower case, with hyphens";
  if (type == Kind::time && (values.integer(row) < 0 || values.integer(row) > micros_per_day))
    return "the time is outside a day";
  const bool overflows = type.kind == Kind::decimal && (values.integer(row) >= power_of_ten(type.precision) ||
                                                        values.integer(row) <= -power_of_ten(type.precision));
  return overflows ? "it has more digits than its precision" : "";
}

}  // namespace

Rows rows_of(const Schema& columns, const Batch& batch) {
  require_valid(batch);
  Rows rows(batch.rows);
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t row = 0; row < batch.rows; ++row) {
      if (!batch[i].is_null(row)) rows[row][columns[i].name] = batch[i].text(row);
    }
  }
  return rows;
}

Batch batch_of(const Schema& columns, const Rows& rows) {
  BatchBuilder builder(columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    for (const Row& row : rows) {
      const auto cell = row.find(columns[i].name);
      cell != row.end() ? builder[i].append_text(cell->second) : builder[i].append_null();
    }
  }
  return builder.finish();
}

Rows parse_rows(const std::string& lines, const Schema& columns) {
  Rows rows;
  std::istringstream text(lines);
  for (std::string line; std::getline(text, line);) {
    if (trimmed(line).empty()) continue;
    const Json object = Json::parse(line, nullptr, false);
    require(object.is_object(),
            "the 'read_back' command must print a JSON object for each row, not " + shown(line));
    Row& row = rows.emplace_back();
    for (const auto& [name, value] : object.items()) {
      if (!value.is_null()) row[name] = core::plain_text(value);
    }
  }
  return rows_of(columns, batch_of(columns, rows));
}

Rows projected(Rows rows, const Schema& columns) {
  for (Row& row : rows) std::erase_if(row, [&](const auto& cell) { return !columns.has(cell.first); });
  return rows;
}

void require_same(Rows found, Rows expected, const std::string& remedy) {
  std::ranges::sort(found);
  std::ranges::sort(expected);
  Rows missing;
  Rows extra;
  std::ranges::set_difference(expected, found, std::back_inserter(missing));
  std::ranges::set_difference(found, expected, std::back_inserter(extra));
  std::vector<std::string> parts;
  if (!missing.empty()) parts.push_back("rows missing: " + example_of(missing));
  if (!extra.empty()) parts.push_back("rows too many: " + example_of(extra));
  require(parts.empty(), join(parts, "; ") + "; " + remedy);
}

void require_valid(const Batch& batch) {
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    for (size_t row = 0; row < batch.rows; ++row) {
      if (const std::string fault = fault_in(batch[i], row); !fault.empty())
        throw Failure(std::format("column {} of a batch, row {}: {}", i + 1, row + 1, fault));
    }
  }
}

}  // namespace weir::conformance
