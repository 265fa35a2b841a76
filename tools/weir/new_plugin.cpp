// new-plugin: copies an example under another name.
#include <format>
#include <fstream>

#include "core/loader/library.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

// Its name is a word that stands for nothing else in its files.
std::string example_for(const std::string& kind, const std::string& language) {
  const std::map<std::string, std::string> in_cpp{
      {"source", "squares"}, {"detector", "rising"}, {"transform", "redact"}, {"target", "tiny"}};
  if (!in_cpp.contains(kind)) throw core::Refusal("--kind: expected source, detector, transform or target");
  if (language == "c++") return in_cpp.at(kind);
  if (language != "c") throw core::Refusal("--lang: expected c++ or c");
  if (kind != "source") throw core::Refusal("--lang c: only a source has a scaffold in C");
  return "countdown";
}

void check_plugin_name(const std::string& name) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  if (name.empty() || !is_letter(name.front()) ||
      !std::ranges::all_of(name, [&](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }))
    throw core::Refusal(
        "a plugin's name starts with a lower-case letter, and has only those, digits, _ and -");
}

// "my-api" becomes "MyApi".
std::string class_name(const std::string& name) {
  std::string result;
  bool starts_word = true;
  for (const char c : name) {
    if (c != '_' && c != '-') result += starts_word ? static_cast<char>(std::toupper(c)) : c;
    starts_word = c == '_' || c == '-';
  }
  return result;
}

}  // namespace

int new_plugin_command(Invocation& invocation) {
  namespace fs = std::filesystem;
  const std::string& name = invocation.operands().front();
  check_plugin_name(name);
  const std::string example =
      example_for(invocation.value("kind").value_or(""), invocation.value("lang").value_or("c++"));
  const fs::path from = core::program_folder().parent_path() / "share/weir/examples/plugins" / example;
  if (!fs::is_directory(from)) throw config_error("the example " + from.string() + " is not installed");
  if (fs::exists(name)) throw core::Refusal("./" + name + " is there already; choose another name");
  fs::create_directory(name);
  std::set<std::string> made;
  for (const auto& entry : fs::directory_iterator(from)) {
    if (!entry.is_regular_file()) continue;
    const fs::path file = fs::path(name) / core::replace_all(entry.path().filename(), example, name);
    const std::string renamed =
        core::replace_all(core::replace_all(core::read_file(entry.path()), example, name),
                          class_name(example), class_name(name));
    if (!(std::ofstream(file) << renamed << std::flush)) throw config_error("cannot write " + file.string());
    made.insert(file);
  }
  return invocation.finish(
      {{"status", "ok"}, {"files", made}},
      std::format(
          "made {1}\n\nNext:\n  cd {0}\n  cmake -B build -DCMAKE_PREFIX_PATH={2}\n  cmake --build build\n"
          "  weir-conformance build/{0}.so --config conformance.yaml\n  weir run pipeline.yaml --plugin-path "
          "build\n",
          name, join(made), core::program_folder().parent_path().string()));
}

}  // namespace weir::cli
