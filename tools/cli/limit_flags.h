// The flags that move limits. Each is declared with its limit.

#ifndef TOOLS_CLI_LIMIT_FLAGS_H_
#define TOOLS_CLI_LIMIT_FLAGS_H_

#include <span>

#include "absl/status/statusor.h"
#include "graph/limits.h"
#include "tools/cli/command.h"

namespace graphopt {

using Limits = std::span<Limit* const>;

// Those of every command that reads a graph.
Limits GraphLimits();

void AddLimitFlags(Limits limits, Command& command);
absl::Status ApplyLimitFlags(Limits limits, const Arguments& arguments);

}  // namespace graphopt

#endif  // TOOLS_CLI_LIMIT_FLAGS_H_
