// The command line: finds the subcommand, parses its flags, and turns failures into exit statuses.
#include <boost/program_options.hpp>

#include <format>
#include <iostream>
#include <ranges>

#include "core/support/log.hpp"
#include "core/support/names.hpp"
#include "core/support/program.hpp"
#include "core/support/secrets.hpp"
#include "tools/weir/outcome.hpp"

namespace weir::cli {
namespace {

namespace po = boost::program_options;

std::string overview() {
  std::string text =
      "Weir keeps tables in one system equal to another's.\n\nUsage: weir COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands())
    text += std::format("  {:<12}{}\n", command.name, command.summary.substr(0, command.summary.find('\n')));
  return text +
         "\n'weir COMMAND --help' says more. Exit status: 0 done, 1 failed, 2 bad usage or manifest, 3 "
         "differences.\n";
}

po::options_description describe_flags(const Command& command) {
  std::vector<Flag> flags = command.flags;
  std::ranges::copy(common_flags(), std::back_inserter(flags));
  po::options_description description("Options", 100);
  for (const Flag& flag : flags) {
    if (flag.value_name.empty()) {
      description.add_options()(flag.name.c_str(), flag.help.c_str());
    } else {
      description.add_options()(flag.name.c_str(),
                                po::value<std::vector<std::string>>()->value_name(flag.value_name),
                                flag.help.c_str());
    }
  }
  return description;
}

void set_log_level(const std::string& name) {
  const std::vector<std::string> levels{"trace", "verbose", "info"};
  const auto found = std::ranges::find(levels, name);
  if (found == levels.end())
    throw core::Refusal("--log-level: " + shown(name) + " is not a level" + core::suggestion(name, levels));
  core::set_log_level(static_cast<int32_t>(found - levels.begin()));
}

// In a usage line, [NAME] is optional, NAME... may be repeated, and flags follow the operands.
bool fits_usage(const std::string& usage, size_t count) {
  const std::string operands = usage.substr(0, usage.find(" --"));
  const auto words = std::ranges::count(operands, ' ') + 1;
  return std::cmp_greater_equal(count, words - std::ranges::count(operands, '[')) &&
         (std::cmp_less_equal(count, words) || operands.ends_with("..."));
}

// In a process that was started to report a crash, the command line only tells which runs failed.
using Crash = std::optional<core::Crash>;

int run(const Command& command, const std::vector<std::string>& arguments, const Crash& crash) {
  const auto description = describe_flags(command);
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> flags;
  const std::string usage = "Usage: weir " + command.name + " " + command.operands + " [OPTIONS]";
  try {
    // No abbreviations: a later flag would make one ambiguous, and break the script that used it.
    const auto style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    for (const auto& option :
         po::command_line_parser(arguments).options(description).style(style).run().options) {
      auto& values = option.position_key >= 0 ? operands : flags[option.string_key];
      values.insert(values.end(), option.value.begin(), option.value.end());
    }
  } catch (const po::error& error) {
    throw core::Refusal(std::string(error.what()) + "; see 'weir " + command.name + " --help'");
  }
  if (flags.contains("help")) {
    std::cout << usage << "\n\n" << command.summary << "\n\n" << description;
    return exit_done;
  }
  if (!fits_usage(command.operands, operands.size())) throw core::Refusal(usage);
  // An empty operand is probably a shell variable that is not set. As a dataset, it would match all of them.
  if (std::ranges::count(operands, "") > 0) throw core::Refusal("an operand is empty; " + usage);
  Invocation invocation(std::move(operands), std::move(flags), core::cancel_on_signals());
  set_log_level(invocation.value("log-level").value_or("info"));
  if (crash) return report_crashed_runs(invocation, *crash);
  try {
    return command.run(invocation);
  } catch (const core::Refusal&) {
    throw;
  } catch (const Error& error) {
    throw invocation.pipeline().empty() ? error : error.at(invocation.pipeline());
  }
}

int dispatch(std::vector<std::string> arguments, const Crash& crash) {
  const auto all = commands();
  const auto is_command = [&](const std::string& word) {
    return std::ranges::find(all, word, &Command::name) != all.end();
  };
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--version") {
    std::cout << std::format("weir {} (ABI {}.{})\n", WEIR_VERSION, WEIR_ABI_MAJOR, WEIR_ABI_MINOR);
    return exit_done;
  }
  if (first == "help" && arguments.size() == 2) return dispatch({arguments[1], "--help"}, crash);
  if (first.empty() || first == "--help" || first == "-h" || first == "help") {
    (first.empty() ? std::cerr : std::cout) << overview();
    return first.empty() ? exit_refused : exit_done;
  }
  // Options may stand before the command too.
  auto word = arguments.begin();
  while (first.starts_with('-') && word != arguments.end() && !is_command(*word))
    word += *word == "--plugin-path" && word + 1 != arguments.end() ? 2 : 1;
  if (word == arguments.end() || !is_command(*word))
    throw core::Refusal(shown(first) + " is not a command" +
                        core::suggestion(first, core::names_of(all, &Command::name)));
  const Command& command = *std::ranges::find(all, *word, &Command::name);
  arguments.erase(word);
  return run(command, arguments, crash);
}

int report(const std::exception& error, bool json, int exit_status) {
  const std::string message = core::masked(error.what());
  for (const auto line : std::views::split(message, '\n'))
    std::cerr << "weir: " << core::one_line({line.begin(), line.end()}) << "\n";
  if (json) std::cout << Json{{"status", "failed"}, {"error", message}}.dump() << "\n";
  return exit_status;
}

[[noreturn]] void report_crash(const core::Crash& crash, const std::vector<std::string>& arguments,
                               bool json) {
  try {
    if (crash.note.empty()) throw bug_error(crash.cause);
    dispatch(arguments, crash);
  } catch (const std::exception&) {
    report(bug_error(crash.cause), json, exit_failed);
  }
  std::cout.flush();
  crash.end_process();
}

}  // namespace
}  // namespace weir::cli

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  const bool json = std::ranges::find(arguments, "--json") != arguments.end();
  weir::core::set_up_signals();
  const auto crash = weir::core::take_crash();
  const weir::core::CrashHandler handler(values);
  if (crash) weir::cli::report_crash(*crash, arguments, json);
  try {
    return weir::cli::dispatch(arguments, std::nullopt);
  } catch (const weir::core::Refusal& refusal) {
    return weir::cli::report(refusal, json, weir::cli::exit_refused);
  } catch (const std::exception& error) {
    return weir::cli::report(error, json, weir::cli::exit_failed);
  }
}
