#include "plugins/replicate/control.hpp"

#include <format>
#include <mutex>

#include "plugins/replicate/description.hpp"

namespace weir::replicate {
namespace {

// By column, in lower case, with "line" for where it stands.
using ControlRow = std::map<std::string, std::string>;

// Every dataset, in every poll, asks for the same files.
std::vector<ControlRow> rows_of(const Delivery& delivery, const Settings& settings, const TableNames& table) {
  static std::mutex mutex;
  static std::map<std::string, std::multimap<std::string, ControlRow>> known;
  static auto since = std::chrono::steady_clock::now();
  const files::Object& object = delivery.data->object;
  const std::string id = std::format("{} {} {} {} {} {}", object.url, object.size, object.modified,
                                     settings.suffix, settings.encoding, settings.csv.dump());
  const std::scoped_lock lock(mutex);
  // So that files that are gone are forgotten.
  if (const auto now = std::chrono::steady_clock::now(); now - since > std::chrono::hours(1)) {
    known.clear();
    since = now;
  }
  if (!known.contains(id)) {
    const Description description = describe(delivery, settings);
    std::multimap<std::string, ControlRow> by_table;
    read_records(delivery, description, settings, [&](const files::Record& record) {
      ControlRow row{{"line", std::to_string(record.line)}};
      for (size_t i = 0; i < record.cells.size(); ++i)
        row[lower_case(description.columns[i].name)] = record.cells[i].text;
      std::string name = row["table_owner"] + "." + row["table_name"];
      if (name.ends_with(settings.suffix)) name.resize(name.size() - settings.suffix.size());
      by_table.emplace(name, std::move(row));
    });
    known[id] = std::move(by_table);
  }
  std::vector<ControlRow> rows;
  for (const auto& name : table) {
    const auto [first, end] = known.at(id).equal_range(name);
    std::transform(first, end, std::back_inserter(rows), [](const auto& entry) { return entry.second; });
  }
  return rows;
}

std::map<std::string, std::string> new_names_in(const std::string& details) {
  std::map<std::string, std::string> names;
  const Json columns = parse_foreign(details.empty() ? "{}" : details).value("columns", Json());
  for (const auto& [name, change] : columns.items()) {
    const std::string new_name =
        change.value("columnNewName", Json()).is_string() ? change.at("columnNewName") : "";
    if (!new_name.empty() && new_name != name) names[name] = new_name;
  }
  return names;
}

}  // namespace

DdlHistory::DdlHistory(const Folders& folders, const Settings& settings, const TableNames& table) {
  const auto deliveries = folders.control("attrep_ddl_history");
  is_written_ = deliveries.has_value();
  for (const Delivery& delivery : deliveries.value_or(std::vector<Delivery>())) {
    if (!delivery.is_complete) continue;
    for (ControlRow& row : rows_of(delivery, settings, table)) {
      const int64_t version = parse_number<int64_t>(row["table_version"]).value_or(0);
      version_ = std::max(version_, version);
      if (row["ddl_type"] == "TRUNCATE_TABLE" && !row["change_seq"].empty())
        truncates_.push_back({row["change_seq"],
                              parse_timestamp(row["timestamp"], true).value_or(Micros()).value,
                              delivery.modified()});
      if (row["ddl_type"] != "ALTER_TABLE") continue;
      try {
        Alteration alteration{version, new_names_in(row["details"])};
        // The change table has a row of its own for the same statement.
        const auto same = [&](const Alteration& other) {
          return other.version == version && other.new_names == alteration.new_names;
        };
        if (std::ranges::none_of(alterations_, same)) alterations_.push_back(std::move(alteration));
      } catch (const Json::exception& error) {
        throw data_error(std::format("{}, line {}: DETAILS cannot be read: {}", delivery.data->name,
                                     row["line"], printable(error.what())));
      }
    }
  }
  std::ranges::stable_sort(alterations_, {}, &Alteration::version);
  std::ranges::sort(truncates_, {}, &Truncate::sequence);
}

Schema DdlHistory::renamed(Schema columns, int64_t version) const {
  for (const auto& [made, new_names] : alterations_) {
    if (made < version) continue;
    const Schema before = columns;
    for (Column& column : columns) {
      const auto found = new_names.find(column.name);
      if (found == new_names.end()) continue;
      const bool name_is_free =
          !before.has(found->second) || (version > 0 && made > version && new_names.contains(found->second));
      if (name_is_free) column.name = found->second;
    }
  }
  return columns;
}

void copy_exceptions(const Folders& folders, const Settings& settings, const TableNames& table,
                     files::Ledger& ledger, const Output& out) {
  for (const Delivery& delivery :
       folders.control("attrep_apply_exceptions").value_or(std::vector<Delivery>())) {
    if (!delivery.is_complete) continue;
    auto rows = rows_of(delivery, settings, table);
    if (rows.empty() || ledger.status(*delivery.data) >= files::FileStatus::touched) continue;
    for (ControlRow& row : rows) {
      out.reject({.place = std::format("{}, line {}", delivery.data->name, row["line"]),
                  .reason = printable(std::format("Replicate could not apply it, at {}: {}",
                                                  row["error_time"], row["error"])),
                  .record = printable(row["statement"]),
                  .by_rule = true});
    }
    ledger.note(*delivery.data);
  }
}

}  // namespace weir::replicate
