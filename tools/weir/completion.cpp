// completion: a script for bash, made from the commands' own descriptions.
#include "tools/weir/command.hpp"

namespace weir::cli {

int completion_command(Invocation& invocation) {
  if (!invocation.operands().empty() && invocation.operands().front() != "bash")
    throw core::Refusal("there is completion only for bash");
  const auto flag_word = [](const Flag& flag) { return "--" + flag.name.substr(0, flag.name.find(',')); };
  const auto all = commands();
  const std::string script = std::format(
      R"sh(_weir() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} choices=
  if ((COMP_CWORD == 1)); then
    choices="{}"
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
    choices+=" {}"
  elif [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == state ]]; then
    choices="show set accept"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _weir weir
)sh",
      join(all, " ", &Command::name),
      join(all, "",
           [&](const Command& command) {
             return std::format("      {}) choices=\"{}\" ;;\n", command.name,
                                join(command.flags, " ", flag_word));
           }),
      join(common_flags(), " ", flag_word));
  return invocation.finish({{"status", "ok"}, {"script", script}}, script);
}

}  // namespace weir::cli
