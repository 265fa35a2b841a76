#include "core/engine/reject_log.hpp"

#include "core/manifest/plugin_defaults.hpp"
#include "core/support/names.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

// So that memory stays flat. Further rejects are written each time that they are read.
constexpr size_t max_tracked = 100'000;

// The parts are in the order of their names.
std::string key_hash(const std::map<std::string, std::string>& parts) {
  return parts.empty() ? "" : stable_hash(Json(parts).dump());
}

std::string key_hash(const Rejection& rejection) {
  std::map<std::string, std::string> parts;
  const Json key = Json::parse(rejection.key, nullptr, false);
  if (!key.is_object()) return "";
  for (const auto& [name, value] : key.items())
    parts[name] = value.is_string() ? value.get<std::string>() : "";
  return key_hash(parts);
}

constexpr const char* file_mark = "file:";

std::string file_hash(std::string_view name) { return file_mark + stable_hash(std::string(name)); }

std::string file_in(const std::string& place) {
  return place.substr(0, std::min({place.find(", line "), place.find(", key "), place.find(", column ")}));
}

std::string entry_name(int64_t time) {
  return std::string(RejectLog::component) + "/" + std::to_string(time);
}

}  // namespace

RejectLog::RejectLog(Session& session, const DatasetPlan& plan, DatasetTables& tables,
                     const EntryStore& entries, bool reads_all)
    : session_(session), plan_(plan), tables_(tables), reads_all_(reads_all) {
  for (const auto& [name, hashes] : entries.stored()) {
    const int64_t time = parse_number<int64_t>(name).value_or(0);
    const size_t space = hashes.find(' ');
    const Open open{hashes.substr(0, space), hashes.substr(space + 1)};
    track(time, open);
    index(time, open);
  }
}

void RejectLog::track(int64_t time, const Open& open) {
  open_[time] = open;
  if (!reads_all_ || !open.is_seen) by_row_[open.row].insert(time);
  last_time_ = std::max(last_time_, time);
}

void RejectLog::index(int64_t time, const Open& open) {
  if (!open.key.empty() && !reads_all_)
    (open.key.starts_with(file_mark) ? by_file_ : by_key_).emplace(open.key, time);
}

bool RejectLog::add(const Rejection& rejection) {
  Open open{stable_hash(rejection.place + "\n" + rejection.reason + "\n" + rejection.record),
            key_hash(rejection), true};
  if (open.key.empty() && plan_.forgets()) open.key = file_hash(file_in(rejection.place));
  // In a feed, only a key tells that an equal record is the same row, and not another.
  const auto same = by_row_.find(open.row);
  if (same != by_row_.end() && !same->second.empty() && (reads_all_ || !open.key.empty())) {
    const bool was_seen = std::exchange(open_.at(*same->second.begin()).is_seen, true);
    repeated_.insert(*same->second.begin());
    if (reads_all_) same->second.erase(same->second.begin());
    return !was_seen;
  }
  last_time_ = std::max(now_micros(), last_time_ + 1);
  held_.add({session_.manifest().name, plan_.name, plan_.source->name, format_timestamp(last_time_, true),
             masked(rejection.place), masked(rejection.reason), rejection.record});
  if (held_.full()) write_held();
  // A change from a log or a tap comes only once, and no later one makes up for it.
  if (open_.size() < max_tracked && (!plan_.follows_source() || plan_.forgets())) {
    track(last_time_, open);
    added_.insert(last_time_);
  }
  return true;
}

void RejectLog::note_write(const Event& write) {
  if (write.kind == WEIR_EVENT_WRITE_QUERY) {
    if (by_key_.empty() && by_file_.empty()) return;
    Event rows(WEIR_EVENT_WRITE);
    rows.schema = write.schema;
    tables_.work(write.table,
                 {.kind = WEIR_WORK_READ, .query = write.rejection.record, .columns = write.schema},
                 [&](const Batch& batch) {
                   rows.batch = batch;
                   note_write(rows);
                 });
    return;
  }
  if (!by_key_.empty()) close_by_key(write);
  if (!by_file_.empty() && write.schema.has(WEIR_COLUMN_FILE)) close_by_file(write);
}

void RejectLog::close_by_file(const Event& write) {
  const Array& names = write.batch[write.schema.index_of(WEIR_COLUMN_FILE)];
  for (size_t row = 0; row < names.size(); ++row) {
    if (names.is_null(row) || (row > 0 && names.bytes(row) == names.bytes(row - 1))) continue;
    for (auto [one, last] = by_file_.equal_range(file_hash(names.bytes(row))); one != last;) {
      const bool is_still_bad = repeated_.contains(one->second);
      if (!is_still_bad) close(one->second);
      one = is_still_bad ? std::next(one) : by_file_.erase(one);
    }
  }
}

void RejectLog::close_by_key(const Event& write) {
  const auto key = write.schema.key().where(
      [](const Column& column) { return column.name != plugin_defaults::source_column; });
  const auto places = write.schema.indexes_of(key.names());
  for (size_t row = 0; row < write.batch.rows && !key.empty(); ++row) {
    std::map<std::string, std::string> parts;
    for (const size_t place : places) parts[write.schema[place].name] = write.batch[place].text(row);
    const auto [first, last] = by_key_.equal_range(key_hash(parts));
    for (auto one = first; one != last; ++one) close(one->second);
    by_key_.erase(first, last);
  }
}

void RejectLog::close(int64_t time) {
  by_row_[open_.at(time).row].erase(time);
  open_.erase(time);
  closed_.push_back(time);
}

void RejectLog::write_held() {
  if (!held_.empty())
    tables_.in_transaction([&](TargetHandle& target) { held_.write_to(target, session_.naming()); });
}

void RejectLog::remove_closed() {
  if (closed_.empty() || !session_.manifest().target.component->can(WEIR_TARGET_DELETE)) return;
  const Schema columns = control_tables().rejects.columns.select({"pipeline", "dataset", "rejected_at"});
  BatchBuilder rows(columns);
  for (const int64_t time : closed_)
    rows.append_row({session_.manifest().name, printable(plan_.name), format_timestamp(time, true)});
  tables_.in_transaction([&](TargetHandle& target) {
    target.write(control_tables().rejects.in(session_.naming()), WEIR_WRITE_DELETE, columns, rows.finish());
  });
}

void RejectLog::prepare_commit(Scope& scope, bool is_last) {
  for (auto next = open_.begin(); is_last && reads_all_ && next != open_.end();) {
    const auto& [time, open] = *next++;
    if (!open.is_seen) close(time);
  }
  remove_closed();
  write_held();
  for (const int64_t time : std::exchange(closed_, {})) scope.entries[entry_name(time)] = std::nullopt;
  for (const auto& [time, open] : open_) {
    const bool is_new = added_.contains(time);
    if (is_new || scope.clear_entries) scope.entries[entry_name(time)] = open.row + " " + open.key;
    if (is_new) index(time, open);
  }
  added_.clear();
  repeated_.clear();
}

}  // namespace weir::core
