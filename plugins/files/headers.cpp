#include "plugins/files/headers.hpp"

#include <format>

namespace weir::files {

Headers::Headers(const std::vector<std::string>& known, std::vector<std::string> last) {
  add(known);
  last_ = std::move(last);
}

void Headers::add(const std::vector<std::string>& names) {
  for (const auto& name : names) {
    if (known_.insert(name).second) by_lower_case_.try_emplace(lower_case(name), name);
  }
  if (!names.empty()) last_ = names;
}

std::vector<std::string> Headers::as_known(std::vector<std::string> names) const {
  std::set<std::string> taken(names.begin(), names.end());
  for (std::string& name : names) {
    const auto same = by_lower_case_.find(lower_case(name));
    if (!known_.contains(name) && same != by_lower_case_.end() && taken.insert(same->second).second)
      name = same->second;
  }
  return names;
}

std::unique_ptr<Records> Headers::open_first_time(const File& file, const Json& options) {
  auto records = open_csv(file, options);
  const auto names = as_known(records->names());
  const bool is_strange =
      !options.contains("header") && !names.empty() && !last_.empty() &&
      std::ranges::none_of(names, [&](const std::string& name) { return known_.contains(name); });
  const bool has_values = std::ranges::any_of(names, looks_like_value);
  const bool had_values = std::ranges::any_of(last_, looks_like_value);
  if (is_strange && has_values && !had_values && names.size() == last_.size()) {
    mendings_[file.name] = {last_, true};
  } else if (is_strange) {
    throw data_error(
        std::format("{}: its first line, {}, has none of the names {} of the file before it; if it is a "
                    "header all the same, set 'header: true'",
                    file.name, shown(join(names)), shown(join(last_))));
  } else if (names != records->names()) {
    mendings_[file.name] = {names};
  }
  return mendings_.contains(file.name) ? open(file, options) : std::move(records);
}

std::unique_ptr<Records> Headers::open(const File& file, const Json& options) const {
  const auto mending = mendings_.find(file.name);
  if (mending == mendings_.end()) return open_csv(file, options);
  Json own = options;
  if (mending->second.lacks_header) own["header"] = false;
  return open_csv(file, own, mending->second.names);
}

bool Headers::is_missing_in(const File& file) const {
  return mendings_.contains(file.name) && mendings_.at(file.name).lacks_header;
}

}  // namespace weir::files
