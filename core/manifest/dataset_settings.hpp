// A dataset's settings. Their meanings and defaults are in manifest_schema.cpp.
#pragma once

#include <set>

#include "core/loader/registry.hpp"
#include "core/manifest/schedule.hpp"

namespace weir::core {

// An enum whose `words_of` lists, in the order of its values, how a manifest writes them.
template <class Enum>
concept Choice = requires(Enum value) { words_of(value); };

void to_json(Json& json, Choice auto value) { json = words_of(value).at(static_cast<size_t>(value)); }

template <Choice Enum>
void from_json(const Json& json, Enum& value) {
  const Json words = words_of(value);
  value = static_cast<Enum>(std::ranges::find(words, json) - words.begin());
}

enum class Write : uint8_t { replace, merge, append, none };
inline Json words_of(Write) { return Json::array({"replace", "merge", "append", "none"}); }
enum class Deletes : uint8_t { hard, soft, ignore };
inline Json words_of(Deletes) { return Json::array({"hard", "soft", "ignore"}); }
enum class OnNull : uint8_t { overwrite, keep };
inline Json words_of(OnNull) { return Json::array({"overwrite", "keep"}); }
enum class OnBadRow : uint8_t { fail, reject };
inline Json words_of(OnBadRow) { return Json::array({"fail", "reject"}); }
enum class OnSchemaChange : uint8_t { evolve, fail };
inline Json words_of(OnSchemaChange) { return Json::array({"evolve", "fail"}); }
enum class OnEmptied : uint8_t { fail, go_on };
inline Json words_of(OnEmptied) { return Json::array({"fail", "continue"}); }
enum class Priority : uint8_t { highest, higher, high, normal, low, lower, lowest };
inline Json words_of(Priority) {
  return Json::array({"highest", "higher", "high", "normal", "low", "lower", "lowest"});
}
enum class Loads : uint8_t { new_load, append };
inline Json words_of(Loads) { return Json::array({"new", "append"}); }
enum class Indexes : uint8_t { automatic, always, never, deferred, all };
inline Json words_of(Indexes) { return Json::array({"auto", true, false, "deferred", "all"}); }
// In the order of WEIR_ROUND_NEVER and the others.
enum class FinerTimes : uint8_t { reject, round, truncate };
inline Json words_of(FinerTimes) { return Json::array({"reject", "round", "truncate"}); }
enum class Resolution : uint8_t { exact, day };
inline Json words_of(Resolution) { return Json::array({"exact", "day"}); }
enum class Backdated : uint8_t { splice, truncate };
inline Json words_of(Backdated) { return Json::array({"splice", "truncate"}); }

struct History {
  bool enabled = false;
  std::optional<std::string> from;
  Resolution resolution{};
  Backdated backdated{};
  std::vector<std::string> ignore;
};

struct Patterns {
  std::vector<std::string> include;
  std::vector<std::string> exclude;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Patterns, include, exclude)

struct MaxDeletes {
  std::optional<uint64_t> count;
  double share = 0;  // Only without a count.
};

struct Renames {
  // A former name and the new one. They are in the manifest's order, which a fingerprint depends on.
  std::vector<std::pair<std::string, std::string>> pairs;
};

// The dataset options of a source or a target. They are by plugin, since `sources` may differ in theirs.
struct DatasetOptions {
  std::map<std::string, Json> by_plugin;

  // As JSON text, with defaults.
  std::string of(const Component& plugin) const;
  // The option `types`, if it names columns. A source that has it of its own may take it for all datasets too.
  Json types_of(const PluginUse& source) const;
};

struct DatasetSettings {
  std::optional<std::vector<std::string>> key;  // The planner fills in `key` and `write` if they are absent.
  std::optional<Write> write;
  std::optional<std::string> query;
  std::optional<std::string> table;
  Patterns columns;
  Renames renamed;
  History history;
  bool store_changes = false;
  Deletes deletes{};
  std::optional<MaxDeletes> max_deletes;
  std::string count_every;  // A duration as it was written, which is how stages get it.
  OnNull on_null{};
  OnBadRow on_bad_row{};
  OnSchemaChange on_schema_change{};
  OnEmptied on_emptied{};
  Priority priority{};
  std::optional<Loads> loads;
  Indexes indexes{};
  FinerTimes finer_times{};
  bool adopt = false;

  // Stages are not given the rest, since other plugins' options may hold secrets.
  DatasetOptions source;
  DatasetOptions target;
  std::optional<PluginUse> detect;  // Without a component for "reload".
  std::vector<PluginUse> transforms;
  std::optional<Schedule> schedule;
  bool asks_for_deletes = false;  // The manifest itself says what to do about deleted rows.

  const Component* named_detector() const { return detect ? detect->component : nullptr; }
};

// An entry of `datasets`.
struct DatasetRule {
  std::string pattern;
  DatasetSettings settings;
  std::set<std::string> given;  // The names of the settings that it gives.

  // Replaces what it gives, but adds its transforms to the others.
  void apply_to(DatasetSettings& earlier) const;
};

// These are in the manifest's words. Of DatasetSettings, they cover the members that stages are given.
void from_json(const Json& json, DatasetSettings& settings);
void to_json(Json& json, const DatasetSettings& settings);
void to_json(Json& json, const History& history);

}  // namespace weir::core
