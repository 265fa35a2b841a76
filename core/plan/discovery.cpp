#include "core/plan/discovery.hpp"

#include "core/plan/rules.hpp"
#include "core/support/names.hpp"

namespace weir::core {
namespace {

constexpr const char* first_match_scope = "selection";

// The inverse of Dataset::full_name, as far as rules can tell.
Dataset from_full_name(const std::string& name) {
  const size_t dot = name.find('.');
  return dot == std::string::npos ? Dataset("", name) : Dataset(name.substr(0, dot), name.substr(dot + 1));
}

// Sources with a `schema` of their own are all matched as if they had the first one's.
std::string common_schema(const Manifest& manifest) {
  const auto first =
      std::ranges::find_if(manifest.sources, [](const SourceEntry& one) { return !one.schema.empty(); });
  return first != manifest.sources.end() ? first->schema : "";
}

class Discoverer {
 public:
  Discoverer(Session& session, const Filter& filter, bool use_state)
      : session_(session), manifest_(session.manifest()), filter_(filter), use_state_(use_state) {}

  Discovery run() {
    list_sources();
    for (const auto& [source, listing] : result_.listings) add_selected(*source, listing);
    if (use_state_) add_renamed();
    add_named();
    if (use_state_) {
      add_loaded_before();
      keep_to_first_match();
    }
    for (const auto& [name, known_as] : selected_) {
      for (const SourceEntry& source : manifest_.sources) {
        if (filter_.has(source)) result_.datasets.push_back(plan_for(name, known_as, source));
      }
    }
    std::ranges::stable_sort(result_.datasets, {},
                             [](const DatasetPlan& plan) { return plan.settings.priority; });
    return std::move(result_);
  }

 private:
  void list_sources() {
    for (const auto& name : filter_.sources) {
      auto known = names_of(manifest_.sources, &SourceEntry::name);
      std::erase(known, "");
      if (std::ranges::find(known, name) == known.end())
        throw Refusal("--source: 'sources' has no " + shown(name) + suggestion(name, known));
    }
    for (const SourceEntry& source : manifest_.sources) {
      if (!filter_.has(source)) continue;
      try {
        session_.with_source(source,
                             [&](SourceHandle& handle) { result_.listings[&source] = handle.list(); });
      } catch (const Error& error) {
        result_.listings.erase(&source);
        outages_.emplace(&source, error);
      }
    }
    if (!result_.listings.empty()) return;
    const auto& [source, error] = *outages_.begin();
    throw error.at(source->label());
  }

  void add_selected(const SourceEntry& source, const std::vector<Dataset>& listing) {
    // A source that shows the state table is probably the target itself.
    const bool holds_state =
        use_state_ && std::ranges::find(listing, "_weir_state", &Dataset::name) != listing.end();
    for (const Dataset& dataset : listing) {
      if (!source.schema.empty() && dataset.schema_name != source.schema) continue;
      const Dataset known_as(source.schema.empty() ? dataset.schema_name : common_schema(manifest_),
                             dataset.name);
      const std::string name = source.schema.empty() ? dataset.full_name() : dataset.name;
      found_[{name, &source}] = &dataset;
      const bool own_output = holds_state && session_.find_owned({dataset.schema_name, dataset.name}) &&
                              !session_.states().contains(scope_name(name, source.name));
      if (is_listed(manifest_, known_as) || (!own_output && is_selected(manifest_, known_as)))
        selected_.emplace(name, known_as);
    }
  }

  // They keep the names under which they were loaded, and so their settings and their tables.
  void add_renamed() {
    for (const auto& [scope, state] : session_.states()) {
      const auto source = std::ranges::find(manifest_.sources, state.source, &SourceEntry::name);
      if (source == manifest_.sources.end() || !result_.listings.contains(&*source) ||
          found_.contains({state.dataset, &*source}) || find_renamed(state.dataset, *source) == nullptr)
        continue;
      const Dataset known_as = core::known_as(manifest_, state);
      if (is_selected(manifest_, known_as)) selected_.emplace(state.dataset, known_as);
    }
  }

  // Queries, and names that match nothing, which are errors.
  void add_named() {
    const auto add_unless_matched = [&](const std::string& rule, bool query) {
      const auto matched = [&](const auto& entry) { return rule_matches(rule, entry.second); };
      if (query) std::erase_if(selected_, matched);
      if (!is_pattern(rule) && std::ranges::none_of(selected_, matched) &&
          is_selected(manifest_, from_full_name(rule))) {
        selected_.emplace(rule, from_full_name(rule));
      }
    };
    for (const auto& rule : manifest_.datasets)
      add_unless_matched(rule.pattern, rule.settings.query.has_value());
    if (!manifest_.select) return;
    for (const auto& rule : manifest_.select->include) add_unless_matched(rule, false);
  }

  // So that a table that has vanished is an error.
  void add_loaded_before() {
    for (const auto& [scope, state] : session_.states()) {
      const Dataset known_as = core::known_as(manifest_, state);
      const bool in_manifest = std::ranges::count(manifest_.sources, state.source, &SourceEntry::name) > 0;
      if (!in_manifest || state.query || !is_selected(manifest_, known_as)) continue;
      // A bare name in the manifest stands for this table, so it is not missing a second time.
      if (!selected_.contains(state.dataset) && is_listed(manifest_, known_as)) continue;
      selected_.emplace(state.dataset, known_as);
    }
  }

  void keep_to_first_match() {
    if (!manifest_.select || manifest_.select->future) return;
    const auto stored = std::ranges::find(session_.scopes(), first_match_scope, &Scope::name);
    const Scope scope = stored != session_.scopes().end() ? *stored : Scope{.name = first_match_scope};
    const Json document = parse_object(scope.document.value_or(""));
    if (scope.document) refuse_newer_format(document);
    const std::string rules =
        stable_hash(Json(manifest_.select->include).dump() + Json(manifest_.select->exclude).dump());
    if (document.value("rules", "") == rules) {
      const auto first = document.at("datasets").get<std::set<std::string>>();
      std::erase_if(selected_, [&](const auto& entry) {
        return !first.contains(entry.first) && !is_listed(manifest_, entry.second);
      });
      return;
    }
    const auto names = names_of(selected_, [](const auto& entry) { return entry.first; });
    result_.first_match = scope;
    result_.first_match->document =
        Json{{"format", state_format}, {"rules", rules}, {"datasets", names}}.dump();
  }

  DatasetPlan plan_for(const std::string& name, const Dataset& known_as, const SourceEntry& source) const {
    DatasetPlan plan{.name = name,
                     .log_label = manifest_.name + ": " + dataset_label(name, source.name),
                     .source = &source,
                     .dataset = known_as,
                     .known_as = known_as,
                     .settings = settings_for(manifest_, known_as)};
    const auto found = found_.find({name, &source});
    if (outages_.contains(&source)) {
      plan.error = outages_.at(&source);
    } else if (plan.settings.query) {
      return plan;
    } else if (found != found_.end()) {
      plan.dataset = *found->second;
      plan.id = plan.dataset.id;
    } else if (const Dataset* renamed = find_renamed(name, source)) {
      plan.dataset = *renamed;
      plan.id = renamed->id;
      plan.is_renamed = true;
    } else if (use_state_ && session_.state_of(name, source.name).consumed()) {
      if (!source.schema.empty()) plan.dataset.schema_name = source.schema;
      plan.dataset.flags = WEIR_DATASET_FEED;
    } else {
      plan.error = missing_error(name, source);
    }
    return plan;
  }

  const Dataset* find_renamed(const std::string& name, const SourceEntry& source) const {
    const std::string id = use_state_ ? session_.state_of(name, source.name).id : "";
    const std::vector<Dataset>& listing = result_.listings.at(&source);
    const auto found = std::ranges::find(listing, id, &Dataset::id);
    return !id.empty() && found != listing.end() ? &*found : nullptr;
  }

  Error missing_error(const std::string& name, const SourceEntry& source) const {
    if (use_state_ && session_.states().contains(scope_name(name, source.name))) {
      return config_error(
          "it is gone from the source. Its table stays; take it out of the selection. After that, "
          "'weir drop --dataset' removes it");
    }
    std::vector<std::string> known;
    for (const auto& [where, dataset] : found_) {
      if (where.second == &source)
        known.push_back(name.find('.') == std::string::npos ? dataset->name : where.first);
    }
    return config_error("the source has no such dataset" + suggestion(name, known));
  }

  Session& session_;
  const Manifest& manifest_;
  const Filter& filter_;
  bool use_state_;
  Discovery result_;
  std::map<const SourceEntry*, Error> outages_;
  std::map<std::pair<std::string, const SourceEntry*>, const Dataset*> found_;
  std::map<std::string, Dataset> selected_;  // By name: what rules know it as.
};

}  // namespace

bool Filter::has(const SourceEntry& source) const {
  return sources.empty() || std::ranges::find(sources, source.name) != sources.end();
}

bool Filter::has(const Dataset& dataset) const {
  return datasets.empty() ||
         std::ranges::any_of(datasets, [&](const std::string& rule) { return rule_matches(rule, dataset); });
}

bool Filter::has(const Manifest& manifest, const DatasetState& state) const {
  return has(known_as(manifest, state)) &&
         (sources.empty() || std::ranges::find(sources, state.source) != sources.end());
}

Dataset known_as(const Manifest& manifest, const DatasetState& state) {
  Dataset dataset = from_full_name(state.dataset);
  if (state.dataset == state.name) dataset = Dataset("", state.name);
  if (state.dataset.ends_with("." + state.name))
    dataset = Dataset(state.dataset.substr(0, state.dataset.size() - state.name.size() - 1), state.name);
  if (dataset.schema_name.empty()) dataset.schema_name = common_schema(manifest);
  return dataset;
}

Discovery discover(Session& session, const Filter& filter, bool use_state) {
  return Discoverer(session, filter, use_state).run();
}

}  // namespace weir::core
