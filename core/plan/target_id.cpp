#include "core/plan/target_id.hpp"

#include <weir/secrets.hpp>

#include "core/support/names.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

nlohmann::json without_credentials(const Json& options) {
  auto place = nlohmann::json::object();
  for (const auto& [name, value] : options.items()) {
    if (names_secret(name) && name != "url" && name != "uri" && name != "connection") continue;
    if (value.is_object()) place[name] = without_credentials(value);
    if (value.is_string()) place[name] = replace_passwords(value, "");
  }
  return place;
}

// Derived and not random, so that a target that is wiped and loaded again finds its slot, and leaves none
// behind.
std::string id_by_place(const Manifest& manifest) {
  const nlohmann::json place{manifest.target.component->name, without_credentials(manifest.target.options),
                             std::filesystem::weakly_canonical(manifest.folder / ".").string(),
                             manifest.naming.database, manifest.naming.control_schema.value_or("")};
  return stable_hash(place.dump(-1, ' ', false, Json::error_handler_t::replace)).substr(0, 8);
}

bool has_followed_source(const Manifest& manifest, const Scope& scope) {
  if (!is_dataset_scope(scope)) return false;
  const DatasetState state = parse_state(scope);
  const auto source = std::ranges::find(manifest.sources, state.source, &SourceEntry::name);
  return source != manifest.sources.end() && needs_cleanup(*source) &&
         (!state.group.empty() || state.reading_component().starts_with("source "));
}

}  // namespace

bool needs_cleanup(const SourceEntry& source) {
  return source.plugin.component->extension<WeirCleanup>(WEIR_CLEANUP).has_value();
}

std::string find_target_id(const Manifest& manifest, const std::vector<Scope>& scopes) {
  const auto stored = std::ranges::find(scopes, target_id_scope, &Scope::name);
  if (stored != scopes.end()) {
    const Json document = parse_object(stored->document.value_or(""));
    refuse_newer_format(document);
    return document.at("id");
  }
  // Release 1.0 named its slots without one.
  const auto has_slot = [&](const Scope& scope) { return has_followed_source(manifest, scope); };
  return std::ranges::any_of(scopes, has_slot) ? "" : id_by_place(manifest);
}

std::optional<Scope> unsaved_target_id(const std::string& id, const std::vector<Scope>& scopes) {
  if (std::ranges::count(scopes, target_id_scope, &Scope::name) > 0) return std::nullopt;
  return Scope{.name = target_id_scope, .document = Json{{"format", state_format}, {"id", id}}.dump()};
}

}  // namespace weir::core
