// plugins: what is installed, and the options that each takes.
#include <ranges>

#include "core/manifest/manifest_schema.hpp"
#include "core/manifest/schema_check.hpp"
#include "core/report/text_table.hpp"
#include "core/support/log.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

std::vector<std::string> abilities(const core::Component& component) {
  static const std::vector<std::pair<uint64_t, const char*>> capabilities{
      {WEIR_SOURCE_QUERIES, "queries"},
      {WEIR_SOURCE_GREATEST, "greatest"},
      {WEIR_SOURCE_INDIVISIBLE, "indivisible"},
      {WEIR_STAGE_CHANGES, "changes"},
      {WEIR_STAGE_PARTIAL_ROWS, "partial rows"},
      {WEIR_STAGE_SCANS, "scans"},
      {WEIR_STAGE_AFTER_TRANSFORMS, "after transforms"},
      {WEIR_STAGE_RANGES, "ranges"},
      {WEIR_TARGET_CLEAR, "replace"},
      {WEIR_TARGET_UPSERT, "upsert"},
      {WEIR_TARGET_DELETE, "delete"},
      {WEIR_TARGET_ONE_WRITER, "one writer"},
      {WEIR_TARGET_INDEXES, "indexes"}};
  std::vector<std::string> names;
  for (const auto& [bit, name] : capabilities) {
    if (component.can(bit)) names.emplace_back(name);
  }
  for (const char* id : {WEIR_READS, WEIR_CLEANUP, WEIR_CHECK, WEIR_LAG, WEIR_MAINTAIN, WEIR_SCAN, WEIR_VIEWS,
                         WEIR_DROP, WEIR_EXECUTE}) {
    if (component.abi.extension != nullptr && component.abi.extension(id) != nullptr) names.emplace_back(id);
  }
  return names;
}

std::string type_text(const Json& option) {
  if (option.contains("anyOf")) return join(option.at("anyOf"), " or ", type_text);
  if (option.contains("enum")) return join(option.at("enum"), "|", core::plain_text);
  const std::string type = core::plain_text(option.value("format", option.value("type", Json("any"))));
  static const std::map<std::string, std::string> words{
      {"string", "text"}, {"array", "list"}, {"object", "map"}};
  return words.contains(type) ? words.at(type) : type;
}

using OptionRows = std::vector<std::vector<std::string>>;

// Each has a name, a type, a default and a description.
OptionRows option_rows(const Json& schema, const std::string& prefix = "") {
  OptionRows rows;
  for (const Json& choice : schema.value("anyOf", Json::array()))
    std::ranges::move(option_rows(choice, prefix), std::back_inserter(rows));
  const auto required = text_list(schema, "required");
  const Json properties = schema.value("properties", Json::object());
  for (const auto& [name, option] : properties.items()) {
    const Json fallback = option.value("default", Json());
    std::string usual = core::plain_text(fallback);
    if (fallback.empty()) usual = std::ranges::find(required, name) != required.end() ? "(required)" : "";
    rows.push_back({prefix + name, type_text(option) + (core::holds_secrets(option) ? ", secret" : ""), usual,
                    option.value("description", "")});
    std::ranges::move(option_rows(option, prefix + name + "."), std::back_inserter(rows));
  }
  return rows;
}

std::string markdown_table(const std::string& heading, const Json& schema) {
  const auto escaped = [](std::string text) {
    for (const std::string mark : {"\\", "|", "<", "_", "*", "$"})
      text = core::replace_all(text, mark, "\\" + mark);
    return text;
  };
  const auto line = [&](const std::vector<std::string>& row) {
    return "| `" + row.front() + "` | " + join(row | std::views::drop(1), " | ", escaped) + " |\n";
  };
  const auto rows = option_rows(schema);
  return rows.empty()
             ? ""
             : "\n| " + heading + " | Type | Default | Meaning |\n|---|---|---|---|\n" + join(rows, "", line);
}

std::string markdown_reference(const std::vector<const core::Component*>& components) {
  std::string text =
      "# Options\n\nEvery key of a manifest, and every option of the plugins. `weir plugins --markdown` "
      "prints this page.\n\n## The manifest\n" +
      markdown_table("Key", core::manifest_schema()) +
      markdown_table("Dataset setting", core::dataset_schema());
  for (const auto* component : components) {
    text += "\n## " + core::kind_name(component->abi.kind) + " `" + component->name + "`\n\n" +
            string_or_empty(component->abi.summary) + ".\n" +
            markdown_table("Option", component->options_schema) +
            markdown_table("Dataset option", component->dataset_options_schema);
  }
  return text;
}

std::string reference(const core::Component& component) {
  std::string text = component.title() + " " + component.version + ": " +
                     string_or_empty(component.abi.summary) + "\n  library: " + component.library + "\n";
  if (const auto can = abilities(component); !can.empty()) text += "  declares: " + join(can) + "\n";
  for (const auto& [heading, schema] : {std::pair{"option", &component.options_schema},
                                        {"dataset option", &component.dataset_options_schema}}) {
    if (schema->value("properties", Json()).empty()) continue;
    core::TextTable table({heading, "type", "default", ""}, "  ");
    for (auto& row : option_rows(*schema)) table.add(std::move(row));
    text += "\n" + table.render();
  }
  return text;
}

}  // namespace

int plugins_command(Invocation& invocation) {
  auto components = invocation.registry().all();
  const auto failures = invocation.registry().failures();
  for (const auto& failure : failures) core::log(WEIR_LOG_WARNING, failure);
  const bool one = !invocation.operands().empty();
  if (one) {
    const std::string& wanted = invocation.operands().front();
    std::set<std::string> known;
    for (const auto* component : components) known.insert(component->name);
    std::erase_if(components, [&](const core::Component* component) { return component->name != wanted; });
    if (components.empty())
      throw core::Refusal("there is no plugin " + shown(wanted) +
                          core::suggestion(wanted, {known.begin(), known.end()}));
  }
  if (invocation.has("schema") || invocation.has("markdown")) {
    const Json schema = core::editor_schema(components);
    return invocation.finish(
        schema, invocation.has("schema") ? schema.dump(1) + "\n" : markdown_reference(components));
  }
  Json list = Json::array();
  core::TextTable table({"kind", "name", "version", ""});
  for (const auto* component : components) {
    const std::string kind = core::kind_name(component->abi.kind);
    const std::string summary = string_or_empty(component->abi.summary);
    table.add({kind, component->name, component->version, summary});
    list.push_back({{"name", component->name},
                    {"kind", kind},
                    {"version", component->version},
                    {"summary", summary},
                    {"library", component->library},
                    {"capabilities", abilities(*component)},
                    {"options", component->options_schema},
                    {"dataset_options", component->dataset_options_schema}});
  }
  return invocation.finish(
      {{"status", "ok"}, {"plugins", list}, {"not_loaded", failures}},
      one ? join(components, "\n", [](const core::Component* component) { return reference(*component); })
          : table.render());
}

}  // namespace weir::cli
