// plugins: what is installed, and the options that each takes.
#include "core/report/text_table.hpp"
#include "core/support/log.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

std::vector<std::string> abilities(const core::Component& component) {
  static const std::vector<std::pair<uint64_t, const char*>> capabilities{
      {WEIR_SOURCE_QUERIES, "queries"}, {WEIR_SOURCE_GREATEST, "greatest"},
      {WEIR_SOURCE_FOLLOWS, "follows"}, {WEIR_SOURCE_INDIVISIBLE, "indivisible"},
      {WEIR_STAGE_CHANGES, "changes"},  {WEIR_STAGE_PARTIAL_ROWS, "partial rows"},
      {WEIR_STAGE_SCANS, "scans"},      {WEIR_STAGE_AFTER_TRANSFORMS, "after transforms"},
      {WEIR_TARGET_CLEAR, "replace"},   {WEIR_TARGET_UPSERT, "upsert"},
      {WEIR_TARGET_DELETE, "delete"},   {WEIR_TARGET_ONE_WRITER, "one writer"}};
  std::vector<std::string> names;
  for (const auto& [bit, name] : capabilities) {
    if (component.can(bit)) names.emplace_back(name);
  }
  for (const char* id : {WEIR_READS, WEIR_CLEANUP, WEIR_SCAN, WEIR_VIEWS, WEIR_DROP, WEIR_EXECUTE}) {
    if (component.abi.extension != nullptr && component.abi.extension(id) != nullptr) names.emplace_back(id);
  }
  return names;
}

std::string type_text(const Json& option) {
  const auto plain = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  if (option.contains("anyOf")) return join(option.at("anyOf"), " or ", type_text);
  if (option.contains("enum")) return join(option.at("enum"), "|", plain);
  const std::string type = plain(option.value("format", option.value("type", Json("any"))));
  static const std::map<std::string, std::string> words{
      {"string", "text"}, {"array", "list"}, {"object", "map"}};
  return words.contains(type) ? words.at(type) : type;
}

void add_options(core::TextTable& table, const Json& schema, const std::string& prefix) {
  const auto required = text_list(schema, "required");
  const Json properties = schema.value("properties", Json::object());
  for (const auto& [name, option] : properties.items()) {
    const Json fallback = option.value("default", Json());
    std::string usual = fallback.is_string() ? fallback.get<std::string>() : fallback.dump();
    if (fallback.empty()) usual = std::ranges::find(required, name) != required.end() ? "(required)" : "";
    table.add({prefix + name, type_text(option) + (option.value("secret", false) ? ", secret" : ""), usual,
               option.value("description", "")});
    add_options(table, option, prefix + name + ".");
  }
}

std::string reference(const core::Component& component) {
  std::string text = component.title() + " " + component.version + ": " +
                     string_or_empty(component.abi.summary) + "\n  library: " + component.library + "\n";
  if (const auto can = abilities(component); !can.empty()) text += "  declares: " + join(can) + "\n";
  for (const auto& [heading, schema] : {std::pair{"option", &component.options_schema},
                                        {"dataset option", &component.dataset_options_schema}}) {
    if (schema->value("properties", Json()).empty()) continue;
    core::TextTable table({heading, "type", "default", ""}, "  ");
    add_options(table, *schema, "");
    text += "\n" + table.render();
  }
  return text;
}

int plugins(Invocation& invocation) {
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
  invocation.print(
      {{"plugins", list}, {"not_loaded", failures}},
      one ? join(components, "\n", [](const core::Component* component) { return reference(*component); })
          : table.render());
  return exit_done;
}

}  // namespace

Command plugins_command() {
  return {"plugins", "[NAME]", 0, 1, "List the plugins, or describe one", {}, plugins};
}

}  // namespace weir::cli
