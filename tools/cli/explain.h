#ifndef TOOLS_CLI_EXPLAIN_H_
#define TOOLS_CLI_EXPLAIN_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "optimizer/optimizer.h"
#include "tools/verify/verify.h"

namespace graphopt {

// One line, such as `rule UseLog1p (arithmetic) rewrote node "y" (Log) ...`.
std::string DescribeEvent(const Event& event);

// A line for each event, in their order.
std::string ExplainAll(const OptimizerReport& report);

// The events of one node and of what came to stand for it, and how it ended. It may be a node of
// the graph before, of the graph after, or of a function's body. A node that runs functions has the
// events of their bodies too.
absl::StatusOr<std::string> ExplainNode(const Optimization& optimization, std::string_view name);

}  // namespace graphopt

#endif  // TOOLS_CLI_EXPLAIN_H_
