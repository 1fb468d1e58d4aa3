#ifndef TOOLS_CLI_COMPLETION_H_
#define TOOLS_CLI_COMPLETION_H_

#include <span>
#include <string>

#include "tools/cli/command.h"

namespace graphopt {

// A script that completes commands, flags and their choices in bash and zsh.
std::string CompletionScript(std::span<const Command> commands);

}  // namespace graphopt

#endif  // TOOLS_CLI_COMPLETION_H_
