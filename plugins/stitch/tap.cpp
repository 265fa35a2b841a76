#include "plugins/stitch/tap.hpp"

#include <weir/secrets.hpp>

#include <filesystem>
#include <fstream>

namespace weir::stitch {
namespace {

namespace fs = std::filesystem;

// The host masks what the manifest holds, but knows nothing of a file's content.
void collect_secrets(const Json& value, bool is_secret, std::vector<std::string>& secrets) {
  if (value.is_string() && value.get_ref<const std::string&>().size() > 3 &&
      (is_secret || looks_random(value.get_ref<const std::string&>())))
    secrets.push_back(value);
  if (!value.is_structured()) return;
  for (const auto& member : value.items())
    collect_secrets(member.value(), is_secret || names_secret(member.key()), secrets);
}

}  // namespace

std::vector<Option> Tap::options() {
  return files::with_store_options(
      {Option::text_list("command", "The tap and its arguments; no shell reads them"),
       Option("config", "The tap's settings, which it gets in a private file",
              R"({"type":"object","secret":"mixed"})"),
       Option::text("config_file", "A file of them instead, which the tap may rewrite"),
       Option::text_map("env", "Environment variables for the tap").secret(),
       Option::duration("idle_timeout", "How long the tap may send nothing").by_default("1h"),
       Option::text("file", "Saved messages, in place of a command")});
}

void Tap::validate(const Json& options) {
  if (text_list(options, "command").empty() != options.contains("file"))
    throw config_error("give either 'command' or 'file'");
  if (options.contains("config") && options.contains("config_file"))
    throw config_error("give 'config' or 'config_file', not both");
}

Tap::Tap(const Setup& setup)
    : context_(setup.context), options_(setup.options), stores_(options_, context_) {}

files::File Tap::find_file(const std::string& url) {
  files::Store& store = stores_.at(url);
  const auto object = store.find(files::resolved_url(url, context_));
  if (!object) throw config_error("there is no file " + files::resolved_url(url, context_));
  return {&store, *object, url, "", url.ends_with(".gz")};
}

std::string Tap::read_file(const std::string& path) const {
  const auto found = files::local_store(context_)->get(context_.resolve(path));
  if (!found) throw config_error("there is no file " + context_.resolve(path));
  return found->text;
}

void Tap::run(const std::vector<std::string>& flags, FileArguments files,
              const std::function<void(files::ByteReader, const std::string& name)>& consume,
              const std::function<void()>& on_idle) const {
  process::Launch launch{.noun = "tap",
                         .command = text_list(options_, "command"),
                         .environment = options_.value("env", std::map<std::string, std::string>()),
                         .idle_timeout = duration_of(options_.at("idle_timeout")),
                         .verbose_mark = "METRIC",
                         .on_idle = on_idle};
  if (options_.contains("config_file")) {
    collect_secrets(Json::parse(read_file(options_.at("config_file")), nullptr, false), false,
                    launch.secrets);
    launch.command.insert(launch.command.end(), {"--config", context_.resolve(options_.at("config_file"))});
  } else {
    files.emplace(files.begin(), "--config", options_.value("config", Json::object()).dump());
  }
  const fs::path folder = fs::path(context_.temporary_folder()) / ("tap-" + files::random_id());
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::owner_all);
  for (const auto& [flag, content] : files) {
    const fs::path path = folder / (flag.substr(2) + ".json");
    if (!(std::ofstream(path) << content << std::flush))
      throw config_error("cannot write " + path.string() + "; check the space under TMPDIR");
    fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
    launch.command.insert(launch.command.end(), {flag, path});
  }
  launch.command.insert(launch.command.end(), flags.begin(), flags.end());

  launch.private_folder = folder;
  process::run(launch, context_,
               [&](const process::OutputReader& read) { consume(read, "the tap's output"); });
}

}  // namespace weir::stitch
