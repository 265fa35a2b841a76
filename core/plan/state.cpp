#include "core/plan/state.hpp"

#include "core/support/json.hpp"

namespace weir::core {

NLOHMANN_JSON_SERIALIZE_ENUM(Pending, {{Pending::nothing, nullptr},
                                       {Pending::restart, "restart"},
                                       {Pending::reload, "reload"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Countable,
                             {{Countable::yes, true}, {Countable::unknown, nullptr}, {Countable::no, false}})
NLOHMANN_JSON_SERIALIZE_ENUM(Mending, {{Mending::no, nullptr},
                                       {Mending::asked, "asked"},
                                       {Mending::under_way, "under way"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartialLoad, definition, checkpoint)

namespace {

Error damaged(const Scope& scope, const std::string& how) {
  return data_error("the stored state of " + scope.name + " is damaged (" + how +
                    "); restore it, or delete its row and run with 'adopt: true' and --reload");
}

constexpr std::array phase_names{"new", "loading", "catching up", "current", "backfilling"};

// That of a state that names none.
Phase implied_phase(const DatasetState& state) {
  if (state.partial) return Phase::loading;
  return state.loaded ? Phase::current : Phase::is_new;
}

}  // namespace

const char* phase_name(Phase phase) { return phase_names.at(static_cast<size_t>(phase)); }

void DatasetState::ask_for_turn(bool may_lack_deletes) {
  if (turn.empty()) turn = asked_turn;
  lacks_deletes = lacks_deletes || may_lack_deletes;
}

void DatasetState::end_reload() {
  turn.clear();
  lacks_deletes = false;
}

std::string DatasetState::checkpoint(const std::string& component) const {
  return checkpoints.contains(component) ? checkpoints.at(component).dump() : "";
}

std::string DatasetState::reading_component() const {
  for (const auto& component : checkpoints.items()) {
    if (component.key().starts_with("source ") || component.key().starts_with("detector "))
      return component.key();
  }
  return "";
}

std::optional<std::string> DatasetState::position() const {
  const Json value = checkpoints.value(reading_component(), Json::object()).value("position", Json());
  if (value.is_null()) return std::nullopt;
  return plain_text(value);
}

bool DatasetState::consumed() const {
  return checkpoints.value(reading_component(), Json::object()).value("consumed", Json()) == true;
}

const OwnedTable* DatasetState::main_table() const {
  const auto found = std::ranges::find(tables, main_role, &OwnedTable::role);
  return found != tables.end() ? &*found : nullptr;
}

Scope DatasetState::to_scope() const {
  Json owned = Json::array();
  for (const auto& one : tables) {
    owned.push_back({{"role", one.role},
                     {"schema", one.table.schema_name},
                     {"name", one.table.name},
                     {"wanted", one.wanted},
                     {"adopted", one.adopted},
                     {"key", one.key}});
  }
  Json document;
  document["format"] = state_format;
  document["dataset"] = dataset;
  document["source"] = source;
  document["name"] = name;
  if (!id.empty()) document["id"] = id;
  document["query"] = query;
  document["group"] = group;
  if (phase != implied_phase(*this)) document["phase"] = phase_name(phase);
  document["loaded"] = loaded;
  document["holds_rows"] = holds_rows;
  if (partial) document["partial"] = *partial;
  document["pending"] = pending;
  if (!turn.empty()) document["turn"] = turn;
  if (lacks_deletes) document["lacks_deletes"] = true;
  document["fingerprint"] = fingerprint;
  document["checkpoints"] = checkpoints;
  document["tables"] = owned;
  document["column_names"] = column_names;
  document["incomplete_columns"] = incomplete_columns;
  document["revisions"] = revisions;
  if (!overrides.empty()) document["overrides"] = overrides;
  document["backfill"] = backfill;
  if (mending != Mending::no) document["mending"] = mending;
  if (mends_as_reload) document["mends_as_reload"] = true;
  if (mends_by_force) document["mends_by_force"] = true;
  if (!mends_for.is_null()) document["mends_for"] = mends_for;
  if (left_out) document["left_out"] = *left_out;
  if (counted_at != 0) document["counted"] = {{"at", counted_at}, {"agrees", countable}};
  document["may_be_archive"] = may_be_archive;
  document["plain_types"] = plain_types;
  if (!details.empty()) document["details"] = Json::parse(details);
  document["run"] = run;
  document["committed_at"] = committed_at;
  document["as_of"] = as_of;
  return {.name = scope_name(dataset, source), .generation = generation, .document = document.dump()};
}

std::string scope_name(const std::string& dataset, const std::string& source) {
  return Json::array({dataset, source}).dump();
}

std::string dataset_label(const std::string& dataset, const std::string& source) {
  return source.empty() ? dataset : dataset + " (" + source + ")";
}

Json dataset_entry(const std::string& dataset, const std::string& source) {
  return source.empty() ? Json{{"name", dataset}} : Json{{"name", dataset}, {"source", source}};
}

bool is_dataset_scope(const Scope& scope) { return scope.name.starts_with('['); }

void refuse_newer_format(const Json& document) {
  if (document.at("format").get<int>() > state_format) {
    throw config_error("the stored state has format " + document.at("format").dump() +
                       ", but this release reads only up to " + std::to_string(state_format) +
                       "; upgrade Weir");
  }
}

DatasetState parse_state(const Scope& scope) try {
  const Json document = Json::parse(scope.document.value_or(""));
  refuse_newer_format(document);
  DatasetState state;
  state.generation = scope.generation;
  document.at("dataset").get_to(state.dataset);
  document.at("source").get_to(state.source);
  document.at("name").get_to(state.name);
  document.at("query").get_to(state.query);
  document.at("group").get_to(state.group);
  document.at("loaded").get_to(state.loaded);
  state.holds_rows = document.value("holds_rows", false);
  state.partial = optional_at<PartialLoad>(document, "partial");
  const auto* phase = std::ranges::find(phase_names, document.value("phase", ""));
  state.phase =
      phase != phase_names.end() ? static_cast<Phase>(phase - phase_names.begin()) : implied_phase(state);
  document.at("pending").get_to(state.pending);
  if (Json(state.pending) != document.at("pending")) throw damaged(scope, "'pending' has an unknown value");
  state.turn = document.value("turn", "");
  state.lacks_deletes = document.value("lacks_deletes", false);
  state.fingerprint = document.at("fingerprint");
  if (!state.fingerprint.is_null() && !state.fingerprint.is_object())
    throw damaged(scope, "the fingerprint is not an object");
  state.checkpoints = document.at("checkpoints");
  if (!state.checkpoints.is_object() || !std::ranges::all_of(state.checkpoints, &Json::is_object))
    throw damaged(scope, "a checkpoint is not an object");
  for (const Json& one : document.at("tables")) {
    state.tables.push_back({one.at("role"), Table(one.at("schema"), one.at("name")), one.at("wanted"),
                            one.at("adopted"), one.at("key")});
  }
  document.at("column_names").get_to(state.column_names);
  document.at("incomplete_columns").get_to(state.incomplete_columns);
  state.revisions = document.value("revisions", state.revisions);
  state.overrides = document.value("overrides", "");
  state.backfill = document.value("backfill", "");
  state.mending = document.value("mending", Mending::no);
  state.mends_as_reload = document.value("mends_as_reload", false);
  state.mends_by_force = document.value("mends_by_force", false);
  state.mends_for = document.value("mends_for", Json());
  state.id = document.value("id", "");
  state.left_out = optional_at<std::vector<std::string>>(document, "left_out");
  if (document.contains("counted")) {
    document.at("counted").at("at").get_to(state.counted_at);
    document.at("counted").at("agrees").get_to(state.countable);
  }
  // Release 1.0 did not store it, and its watermarks kept their checkpoints under this name.
  state.may_be_archive =
      document.value("may_be_archive", state.checkpoints.contains("detector watermark") && state.loaded);
  state.plain_types = document.value("plain_types", !state.tables.empty());
  if (document.contains("details")) state.details = document.at("details").dump();
  document.at("run").get_to(state.run);
  document.at("committed_at").get_to(state.committed_at);
  document.at("as_of").get_to(state.as_of);
  return state;
} catch (const Json::exception& error) {
  throw damaged(scope, error.what());
}

std::vector<std::string> fingerprint_differences(const Json& stored, const Json& current) {
  std::vector<std::string> parts;
  if (stored.is_null() || current.is_null()) return parts;
  for (const auto& [part, hash] : current.items()) {
    if (stored.value(part, hash) != hash) parts.push_back(part);
  }
  return parts;
}

}  // namespace weir::core
