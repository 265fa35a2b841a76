#include "plugins/lib/ledger/ledger.hpp"

#include <format>

namespace weir::files {

int64_t Ledger::Entry::size() const {
  return parse_number<int64_t>(stamp.substr(0, stamp.find(' '))).value_or(0);
}

std::string Ledger::stamp_of(const File& file) {
  return std::format("{} {}", file.object.size, file.object.modified);
}

Ledger::Ledger(const Context& context) : context_(context) {
  context.visit_entries([&](const char* name, const char* value) {
    const Json parts = Json::parse(value);
    entries_[name] = {parts.at(0), parts.at(1), parts.at(2),
                      parts.size() > 3 ? parts.at(3).get<int64_t>() : 0};
  });
}

const std::string& Ledger::content_of(const File& file) {
  auto [found, fresh] = contents_.try_emplace(file.name, file.object.etag);
  if (fresh && file.object.etag.empty()) found->second = content_hash(file.store->stream(file.object));
  return found->second;
}

FileStatus Ledger::status(const File& file) {
  const auto known = entries_.find(file.name);
  if (known == entries_.end()) return FileStatus::unknown;
  const bool same_stamp =
      known->second.stamp == stamp_of(file) &&
      (known->second.status_changed == 0 || known->second.status_changed == file.object.status_changed);
  // A local file's content is looked at only if its stamp has changed.
  if (same_stamp && file.object.etag.empty()) return FileStatus::same;
  if (known->second.content != content_of(file)) return FileStatus::changed;
  return same_stamp ? FileStatus::same : FileStatus::touched;
}

void Ledger::note(const File& file, const std::string& remark) {
  entries_[file.name] = {stamp_of(file), content_of(file), remark, file.object.status_changed};
  file.store->confirm(file.object);
  put(file.name);
}

void Ledger::set_remark(const std::string& name, std::string remark) {
  entries_.at(name).remark = std::move(remark);
  put(name);
}

void Ledger::put(const std::string& name) {
  const Entry& entry = entries_.at(name);
  context_.put_entry(name,
                     Json::array({entry.stamp, entry.content, entry.remark, entry.status_changed}).dump());
}

void Ledger::rename(const std::string& former, const std::string& name) {
  entries_[name] = entries_.at(former);
  put(name);
  forget(former);
}

void Ledger::forget(const std::string& name) {
  entries_.erase(name);
  context_.delete_entry(name);
}

std::vector<std::string> Ledger::names() const {
  std::vector<std::string> all;
  for (const auto& entry : entries_) all.push_back(entry.first);
  return all;
}

}  // namespace weir::files
