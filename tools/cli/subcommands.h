#ifndef TOOLS_CLI_SUBCOMMANDS_H_
#define TOOLS_CLI_SUBCOMMANDS_H_

#include "tools/cli/command.h"

namespace graphopt {

// Each is in the file of its name.
Command InspectCommand();
Command OptimizeCommand();
Command CompareCommand();
Command RunCommand();
Command BenchCommand();
Command ServeCommand();
Command TestCommand();
Command OpsCommand();
Command RulesCommand();

}  // namespace graphopt

#endif  // TOOLS_CLI_SUBCOMMANDS_H_
