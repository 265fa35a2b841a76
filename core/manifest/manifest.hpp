// A manifest that has been checked, against the plugins that it names too.
#pragma once

#include <filesystem>

#include "core/loader/registry.hpp"
#include "core/manifest/problems.hpp"

namespace weir::core {

struct PluginUse {
  const Component* component = nullptr;
  Json options = Json::object();
};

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

struct Manifest {
  std::string name;
  std::filesystem::path folder;
  std::string timezone;
  std::vector<SourceEntry> sources;
  PluginUse target;
  Json select;  // Null if it is not given.
  Json naming;
  Json defaults;
  std::vector<DatasetRule> datasets;
  Limits limits;
  std::optional<std::chrono::microseconds> commit_every;
  Json hooks;
  Json debug;

  bool debugs(const char* setting) const { return debug.at(setting) == true; }
};

// Throws a Refusal that lists every problem.
Manifest load_manifest(const std::filesystem::path& file, Registry& registry);

}  // namespace weir::core
