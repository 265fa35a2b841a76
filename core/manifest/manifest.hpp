// A manifest that has been checked, against the plugins that it names too.
#pragma once

#include "core/manifest/dataset_settings.hpp"
#include "core/manifest/schedule.hpp"

namespace weir::core {

struct SourceEntry {
  std::string name;    // Empty, unless it is one of `sources`.
  std::string schema;  // If given, its datasets are this schema's, named without it.
  PluginUse plugin;

  std::string label() const { return name.empty() ? "source" : "source " + name; }
};

struct Select : Patterns {
  bool future = true;
};

enum class LetterCase : uint8_t { keep, lower, upper, snake };
inline Json words_of(LetterCase) { return Json::array({"keep", "lower", "upper", "snake"}); }

struct NamingSettings {
  std::string database;
  std::optional<std::string> schema;
  std::optional<std::string> control_schema;
  std::string prefix;
  LetterCase letter_case{};
};

struct Hooks {
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::vector<std::string> on_success;
  std::vector<std::string> on_failure;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Hooks, before, after, on_success, on_failure)

struct Debug {
  bool keep_staging = false;
  bool stop_after_staging = false;
  bool keep_temporary = false;
  bool log_statements = false;

  bool any() const { return keep_staging || stop_after_staging || keep_temporary || log_statements; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Debug, keep_staging, stop_after_staging, keep_temporary, log_statements)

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
  Hooks hooks;
  // Hashes of the whole manifest and of its target, by which `weir serve` notices changes.
  std::string version;
  std::string target_version;
};

struct Manifest : Outline {
  std::vector<SourceEntry> sources;
  PluginUse target;
  std::optional<Select> select;
  NamingSettings naming;
  DatasetSettings defaults;
  std::vector<DatasetRule> datasets;
  Limits limits;
  std::optional<std::chrono::microseconds> commit_every;
  Debug debug;
  std::string public_version;  // As `version`, but no secret has gone into it, so it may be stored.

  bool has_sql_hooks() const { return !hooks.before.empty() || !hooks.after.empty(); }
};

// Throws a Refusal that lists every problem. `text`, if given, stands for what the file holds.
Manifest load_manifest(const std::filesystem::path& file, Registry& registry,
                       const std::optional<std::string>& text = {});
Outline load_outline(const std::filesystem::path& file);

}  // namespace weir::core
