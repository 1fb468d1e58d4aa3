#include "tools/cli/completion.h"

#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace graphopt {
namespace {

// Bash splits a word at "=", and zsh does not.
constexpr std::string_view kScript = R"script(# Completion for graphopt. Source it from bash or zsh.
if [ -n "${ZSH_VERSION:-}" ]; then autoload -U +X bashcompinit && bashcompinit; fi
_graphopt() {
  local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD-1]} choices=
  if [ "$word" = = ]; then word=; elif [ "$flag" = = ]; then flag=${COMP_WORDS[COMP_CWORD-2]}; fi
  case "$COMP_CWORD ${COMP_WORDS[1]} $flag $word" in
@CASES  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _graphopt graphopt
)script";

}  // namespace

std::string CompletionScript(std::span<const Command> commands) {
  std::string names = "--help --version";
  std::string cases;
  for (const Command& command : commands) {
    absl::StrAppend(&names, " ", command.name);
    std::string flags = "--help";
    for (const Flag& flag : command.flags) {
      absl::StrAppend(&flags, " --", flag.name);
      if (!absl::StrContains(flag.value, '|')) continue;
      absl::StrAppend(&cases, "    *' ", command.name, " --", flag.name, " '*) choices='",
                      absl::StrReplaceAll(flag.value, {{"|", " "}}), "' ;;\n");
    }
    absl::StrAppend(&cases, "    *' ", command.name, " '*' -'*) choices='", flags, "' ;;\n");
  }
  absl::StrAppend(&cases, "    '1 '*) choices='", names, "' ;;\n");
  return absl::StrReplaceAll(kScript, {{"@CASES", cases}});
}

}  // namespace graphopt
