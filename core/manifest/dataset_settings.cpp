#include "core/manifest/dataset_settings.hpp"

#include "core/manifest/schema_check.hpp"

namespace weir::core {
namespace {

// Visits each setting that stages are given, with its name and its member in each of `all`.
void for_each_setting(const auto& visit, auto&... all) {
  visit("columns", all.columns...);
  visit("renamed", all.renamed...);
  visit("history", all.history...);
  visit("store_changes", all.store_changes...);
  visit("deletes", all.deletes...);
  visit("count_every", all.count_every...);
  visit("on_null", all.on_null...);
  visit("on_bad_row", all.on_bad_row...);
  visit("on_schema_change", all.on_schema_change...);
  visit("on_emptied", all.on_emptied...);
  visit("priority", all.priority...);
  visit("indexes", all.indexes...);
  visit("finer_times", all.finer_times...);
  visit("adopt", all.adopt...);
  visit("query", all.query...);
  visit("table", all.table...);
  visit("max_deletes", all.max_deletes...);
  visit("loads", all.loads...);
  visit("key", all.key...);
  visit("write", all.write...);
}

}  // namespace

void from_json(const Json& json, History& history) {
  if (!json.is_object()) return;
  history = {true, optional_at<std::string>(json, "from"), json.at("resolution"), json.at("backdated"),
             json.at("ignore")};
}

void to_json(Json& json, const History& history) {
  json = {{"resolution", history.resolution}, {"backdated", history.backdated}, {"ignore", history.ignore}};
  if (history.from) json["from"] = *history.from;
  if (!history.enabled) json = false;
}

void from_json(const Json& json, MaxDeletes& limit) {
  limit = {optional_at<uint64_t>(json, "count"), json.value("share", 0.0)};
}

void to_json(Json& json, const MaxDeletes& limit) {
  json = limit.count ? Json{{"count", *limit.count}} : Json{{"share", limit.share}};
}

void from_json(const Json& json, Renames& renames) {
  for (const auto& [former, name] : json.items()) renames.pairs.emplace_back(former, name);
}

void to_json(Json& json, const Renames& renames) {
  json = Json::object();
  for (const auto& [former, name] : renames.pairs) json[former] = name;
}

void from_json(const Json& json, DatasetSettings& settings) {
  const auto read = [&](const char* name, auto& member) {
    if constexpr (requires { member.has_value(); }) {
      if (json.contains(name)) json.at(name).get_to(member.emplace());
    } else {
      json.at(name).get_to(member);
    }
  };
  for_each_setting(read, settings);
}

void to_json(Json& json, const DatasetSettings& settings) {
  const auto write = [&](const char* name, const auto& member) {
    if constexpr (requires { member.has_value(); }) {
      if (member) json[name] = *member;
    } else {
      json[name] = member;
    }
  };
  for_each_setting(write, settings);
}

void DatasetRule::apply_to(DatasetSettings& earlier) const {
  const auto replace = [&](const char* name, auto& member, const auto& own) {
    if (given.contains(name)) member = own;
  };
  for_each_setting(replace, earlier, settings);
  replace("source", earlier.source, settings.source);
  replace("target", earlier.target, settings.target);
  replace("detect", earlier.detect, settings.detect);
  replace("schedule", earlier.schedule, settings.schedule);
  replace("deletes", earlier.asks_for_deletes, true);
  std::ranges::copy(settings.transforms, std::back_inserter(earlier.transforms));
}

std::string DatasetOptions::of(const Component& plugin) const {
  const auto found = by_plugin.find(plugin.name);
  Json options = found != by_plugin.end() ? found->second : defaults_of(plugin.dataset_options_schema);
  if (plugin.borrows_types) options.erase("types");
  return options.dump();
}

Json DatasetOptions::types_of(const PluginUse& source) const {
  Json options = source.component->borrows_types ? Json::object() : source.options;
  if (const auto own = by_plugin.find(source.component->name); own != by_plugin.end())
    options.update(own->second, true);
  const Json types = options.value("types", Json());
  const auto is_type = [](const Json& name) {
    return name.is_string() && find_type(name.get<std::string>());
  };
  // Another's source may mean something else by it.
  return types.is_object() && std::ranges::all_of(types, is_type) ? types : Json::object();
}

}  // namespace weir::core
