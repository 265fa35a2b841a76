// A manifest that has been checked, against the plugins that it names too.
#pragma once

#include <filesystem>

#include "core/loader/registry.hpp"
#include "core/manifest/schedule.hpp"

namespace weir::core {

struct SourceEntry {
  std::string name;    // Empty, unless it is one of `sources`.
  std::string schema;  // If given, its datasets are this schema's, named without it.
  PluginUse plugin;
};

// `defaults`, or an entry of `datasets`: only the settings that it gives. `detect` and each step of
// `transform` are {plugin, options}.
struct DatasetRule {
  std::string pattern;
  Json settings;
};

struct Limits {
  int connections = 0;
  int64_t memory_bytes = 0;
  bool sequential = false;
  std::optional<std::chrono::microseconds> timeout;
  int attempts = 0;
  std::chrono::microseconds backoff{};
};

// What can be known of a manifest without loading a plugin.
struct Outline {
  std::string name;
  std::string description;
  std::vector<std::string> tags;
  std::filesystem::path folder;
  std::string timezone;
  Schedule schedule;
  Json hooks;
  // Hashes of the whole manifest and of its target, by which `weir serve` notices changes.
  std::string version;
  std::string target_version;
};

struct Manifest : Outline {
  std::vector<SourceEntry> sources;
  PluginUse target;
  Json select;  // Null if it is not given.
  Json naming;
  Json defaults;
  std::vector<DatasetRule> datasets;
  Limits limits;
  std::optional<std::chrono::microseconds> commit_every;

  Json debug;

  std::chrono::microseconds poll_every() const { return commit_every.value_or(std::chrono::seconds(5)); }
  bool has_sql_hooks() const { return !hooks.at("before").empty() || !hooks.at("after").empty(); }
  bool debugs(const char* setting) const { return debug.at(setting) == true; }
};

// Throws a Refusal that lists every problem.
Manifest load_manifest(const std::filesystem::path& file, Registry& registry);
// The same, as if the file held `text`.
Manifest parse_manifest(const std::filesystem::path& file, const std::string& text, Registry& registry);
Outline load_outline(const std::filesystem::path& file);

}  // namespace weir::core
