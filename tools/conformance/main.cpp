// weir-conformance: runs each check that applies to a library's components, in a process of its own.
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <boost/program_options.hpp>
#include <format>
#include <fstream>
#include <iostream>

#include "core/loader/library.hpp"
#include "core/support/names.hpp"
#include "core/support/program.hpp"
#include "tools/conformance/check.hpp"
#include "tools/conformance/isolation.hpp"
#include "tools/conformance/report.hpp"

namespace weir::conformance {
namespace {

namespace po = boost::program_options;
using Clock = std::chrono::steady_clock;

struct Settings {
  SubjectSpec spec;
  std::string filter = "%";
  std::vector<std::string> left_out;
  std::chrono::microseconds time_limit{};
  bool json = false;
  bool verbose = false;
};

std::vector<Check> all_checks() {
  std::vector<Check> all;
  for (const auto& some : {library_checks(), component_checks(), source_checks(), log_checks(),
                           stage_checks(), target_checks(), commit_checks()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

Json run_in_child(const Check& check, const SubjectSpec& spec) {
  std::optional<Subject> subject;
  Json verdict = verdict_of([&] { check.run(subject.emplace(spec)); });
  const Json after = verdict_of([&] { subject ? subject->tear_down() : void(); });
  return verdict.at(0) == "passed" ? after : verdict;
}

Result run_check(const Check& check, const Settings& settings, const SubjectSpec& spec) {
  const core::TemporaryFolder folder(false);
  const std::string work = folder.path() + "/work";
  const std::string log = folder.path() + "/log";
  const auto start = Clock::now();
  Child child(
      [&](const Child::Send& send) {
        // Memory that is freed too early must not look intact.
        mallopt(M_PERTURB, 0xA5);
        std::filesystem::create_directory(work);
        std::filesystem::current_path(work);
        setenv("TMPDIR", folder.path().c_str(), 1);
        if (!settings.verbose) dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        send(run_in_child(check, spec).dump());
      },
      true);
  Result result{spec.kind == 0 ? "library" : core::kind_name(spec.kind) + " " + spec.name, check.name,
                check.requirement};
  if (const auto line = child.receive(start + settings.time_limit)) {
    const Json verdict = Json::parse(*line);
    result.status = verdict.at(0);
    result.detail = verdict.at(1);
  } else if (const std::string how = child.end(); !how.empty()) {
    result.status = "crashed";
    result.detail = "its process ended with " + how +
                    "; run the check alone with --verbose, under a debugger or a sanitizer";
  } else {
    result.status = "timed out";
    result.detail =
        "it did not end within --timeout; look for a call that blocks, or a loop that ignores a failure or a "
        "cancel";
  }
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return result;
}

// Even to load a library runs its code. One that cannot be loaded has no components, and fails a check.
std::vector<SubjectSpec> specs_for(const Settings& settings) {
  Child child(
      [&](const Child::Send& send) {
        verdict_of([&] {
          for (const auto& component : core::load_library(settings.spec.library))
            send(Json::array({component.abi.kind, component.name}).dump());
        });
      },
      true);
  std::vector<SubjectSpec> specs{settings.spec};
  while (const auto line = child.receive(Clock::now() + settings.time_limit)) {
    SubjectSpec& one = specs.emplace_back(settings.spec);
    one.kind = Json::parse(*line).at(0);
    one.name = Json::parse(*line).at(1);
  }
  return specs;
}

std::vector<Result> run_checks(const Settings& settings) {
  std::vector<Result> results;
  for (const SubjectSpec& spec : specs_for(settings)) {
    for (const Check& check : all_checks()) {
      const std::string full_name =
          spec.kind == 0 ? check.name : core::kind_name(spec.kind) + " " + spec.name + ": " + check.name;
      const auto names_it = [&](const std::string& pattern) {
        return core::matches(pattern, check.name) || core::matches(pattern, full_name);
      };
      if (!check.applies_to(spec.kind) || !names_it(settings.filter) ||
          std::ranges::any_of(settings.left_out, names_it))
        continue;
      results.push_back(run_check(check, settings, spec));
      if (!settings.json) std::cout << result_text(results.back()) << std::flush;
    }
  }
  if (results.empty()) throw core::Refusal("no check of this library matches --filter; --list shows them");
  return results;
}

void list_checks(const Settings& settings) {
  Json listed = Json::array();
  for (const Check& check : all_checks()) {
    if (!core::matches(settings.filter, check.name)) continue;
    listed.push_back({{"name", check.name}, {"requirement", check.requirement}});
    if (!settings.json) std::cout << std::format("{:<26}{}\n", check.name, check.requirement);
  }
  if (settings.json) std::cout << Json{{"checks", listed}}.dump() << "\n";
}

std::filesystem::path existing_file(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) throw core::Refusal("there is no file " + shown(path));
  return std::filesystem::absolute(path);
}

int run_program(int count, char** values) {
  Settings settings;
  std::string library;
  std::string config;
  std::string junit;
  std::string timeout = "2m";
  po::options_description flags(
      "Usage: weir-conformance LIBRARY [OPTIONS]\n\nTests a plugin against plugin.h. Exit status: 0 passed, "
      "1 failed, 2 bad usage.\n\nOptions",
      100);
  flags.add_options()("library", po::value(&library)->value_name("FILE"), "the plugin")(
      "config", po::value(&config)->value_name("FILE"),
      "options, and commands for the system behind the plugin")("list", "show the checks, and run none")(
      "filter", po::value(&settings.filter)->value_name("PATTERN"), "only these checks; % is the wildcard")(
      "except", po::value(&settings.left_out)->value_name("PATTERN"), "not these checks; may be repeated")(
      "seed", po::value(&settings.spec.seed)->value_name("N"),
      "for the data and the moments of kills (default: 0)")(
      "timeout", po::value(&timeout)->value_name("DURATION"), "for each check (default: 2m)")(
      "json", po::bool_switch(&settings.json), "print the results as JSON")(
      "junit", po::value(&junit)->value_name("FILE"), "also write them as JUnit XML")(
      "verbose", po::bool_switch(&settings.verbose), "show what the plugin and the commands log")(
      "help,h", "show this");
  po::variables_map given;
  const auto style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  po::store(po::command_line_parser(count, values)
                .options(flags)
                .style(style)
                .positional(po::positional_options_description().add("library", 1))
                .run(),
            given);
  po::notify(given);
  if (given.contains("help") || given.contains("list")) {
    given.contains("help") ? void(std::cout << flags) : list_checks(settings);
    return 0;
  }
  if (library.empty()) throw core::Refusal("name a library; see --help");
  if (!parse_duration(timeout)) throw core::Refusal("--timeout: expected a duration such as 90s");
  settings.time_limit = *parse_duration(timeout);
  settings.spec.library = existing_file(library);
  if (!config.empty()) settings.spec.config = existing_file(config);

  const auto results = run_checks(settings);
  const uint64_t seed = settings.spec.seed;
  std::cout << (settings.json ? results_json(results, seed).dump() + "\n" : summary_text(results, seed));
  if (!junit.empty() && !(std::ofstream(junit) << results_junit(results) << std::flush))
    throw core::Refusal("cannot write " + shown(junit));
  return std::ranges::any_of(results, &Result::is_bad) ? 1 : 0;
}

}  // namespace
}  // namespace weir::conformance

int main(int count, char** values) {
  weir::core::set_up_signals();
  try {
    return weir::conformance::run_program(count, values);
  } catch (const std::exception& error) {
    std::cerr << "weir-conformance: " << error.what() << "\n";
    return 2;
  }
}
