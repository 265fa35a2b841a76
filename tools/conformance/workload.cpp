#include "tools/conformance/workload.hpp"

#include <format>

namespace weir::conformance {
namespace {

std::string text_for(Type type, int64_t number) {
  constexpr int64_t first_day = 20'000;
  switch (type.kind) {
    case Kind::boolean: return number % 2 == 0 ? "false" : "true";
    case Kind::int8: return std::to_string(number % 100);
    case Kind::text: return number % 10 == 0 ? "" : std::format("näme {}", number);
    case Kind::uuid: return std::format("00000000-0000-4000-8000-{:012}", number);
    case Kind::binary: return std::format("{:08x}", number);
    case Kind::decimal: return format_decimal(number % power_of_ten(type.precision), type.scale);
    case Kind::date: return format_date(first_day + number);
    case Kind::time: return format_time(number * micros_per_second);
    case Kind::timestamp:
    case Kind::instant:
      return format_timestamp((first_day * micros_per_day) + (number * micros_per_second),
                              type == Kind::instant);
    default: return std::to_string(number);
  }
}

}  // namespace

Workload::Workload(Subject& subject) : subject_(subject) {
  if (subject.has("columns")) {
    columns_.clear();
    for (const auto& [name, type] : subject.setting("columns").items())
      columns_.emplace_back(name, parse_type(type.get<std::string>()));
  }
  columns_.at(0).key = 1;
  change({});
}

Row Workload::row_for(int64_t key) {
  Row row;
  ++clock_;
  for (const Column& column : columns_) {
    if (column.key > 0 || column.type.is_moment()) {
      row[column.name] = text_for(column.type, column.key > 0 ? (key * 10) + 1 : clock_);
    } else if (subject_.below(8) > 0) {
      row[column.name] = text_for(column.type, static_cast<int64_t>(subject_.below(10'000)));
    }
  }
  return row;
}

void Workload::note(Row change, const char* operation) {
  change[WEIR_COLUMN_OPERATION] = operation;
  change[WEIR_COLUMN_SEQUENCE] = std::format("{:08}", changes_.size());
  changes_.push_back(std::move(change));
}

void Workload::change(ChangeKinds kinds) {
  const std::string& key_name = columns_.front().name;
  for (size_t left = rows_.size() / 2; left > 0; --left) {
    const auto [key, old] = *std::next(rows_.begin(), static_cast<ptrdiff_t>(subject_.below(rows_.size())));
    const size_t way = subject_.below(kinds.deletes ? 5 : 3);
    if (way >= 3) rows_.erase(key);
    if (way == 4) {
      note({{key_name, old.at(key_name)}}, "D");
      continue;
    }
    const int64_t new_key = way == 3 ? ++keys_ : key;
    Row& row = rows_[new_key] = row_for(new_key);
    Row change = row;
    if (way == 3) change[WEIR_COLUMN_OLD_PREFIX + key_name] = old.at(key_name);
    if (const std::string& kept = columns_[subject_.below(columns_.size())].name;
        kinds.partial_rows && kept != key_name) {
      old.contains(kept) ? void(row[kept] = old.at(kept)) : void(row.erase(kept));
      change.erase(kept);
      change[WEIR_COLUMN_UNCHANGED_PREFIX + kept] = "true";
      has_partial_rows_ = true;
    }
    note(change, "U");
  }
  for (int added = 0; added < 40; ++added) {
    ++keys_;
    note(rows_[keys_] = row_for(keys_), "I");
  }
}

Script Workload::as_table() const {
  const auto rows = std::views::values(rows_);
  return {columns_, {rows.begin(), rows.end()}};
}

Script Workload::as_feed() const {
  Script script{columns_, changes_, true, WEIR_FEED_ORDERED};
  const Column& key = columns_.front();
  script.columns.insert(script.columns.end(), {{WEIR_COLUMN_OPERATION, Kind::text},
                                               {WEIR_COLUMN_SEQUENCE, Kind::text},
                                               {WEIR_COLUMN_OLD_PREFIX + key.name, key.type}});
  for (const Column& column : columns_) {
    if (has_partial_rows_ && column.key == 0)
      script.columns.emplace_back(WEIR_COLUMN_UNCHANGED_PREFIX + column.name, Kind::boolean);
  }
  return script;
}

}  // namespace weir::conformance
