#include <iostream>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "executor/runnable.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

// _Recv, _Send and their like, which a session makes for itself.
bool IsEndpoint(const OpDef& op) {
  return op.name.starts_with('_') && op.Has(Trait::kInput | Trait::kOutput);
}

void PrintRunnableOps() {
  for (const std::string_view name : AllOpNames()) {
    const OpDef& op = *FindOp(name);
    if (IsRunnable(op) && !IsEndpoint(op)) std::cout << name << "\n";
  }
}

// The number of nodes for each op that cannot run.
std::map<std::string, int> MissingOps(const GraphSpec& graph) {
  const auto& functions = graph.header.library.functions;
  std::map<std::string, int> missing;
  auto count = [&](std::span<const NodeSpec> nodes) {
    for (const NodeSpec& node : nodes) {
      if (functions.contains(node.op)) continue;
      const OpDef* op = FindOp(node.op);
      if (op == nullptr || !IsRunnable(*op)) ++missing[node.op];
    }
  };
  count(graph.nodes);
  for (const auto& [name, function] : functions) count(function->nodes);
  return missing;
}

absl::Status Ops(const Arguments& arguments) {
  if (arguments.operands.empty()) {
    PrintRunnableOps();
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const ModelFile model, ReadModel(arguments, arguments.operands[0]));
  const std::map<std::string, int> missing = MissingOps(model.graph);
  if (missing.empty()) {
    std::cout << "No op is missing.\n";
    return absl::OkStatus();
  }
  for (const auto& [op, nodes] : missing) {
    std::cout << absl::CHexEscape(op) << ": " << nodes << (nodes == 1 ? " node" : " nodes")
              << (FindOp(op) == nullptr ? ", not an op of TensorFlow\n" : "\n");
  }
  std::cout << missing.size() << (missing.size() == 1 ? " op is" : " ops are") << " missing.\n";
  return ReportedFailure();
}

}  // namespace

Command OpsCommand() {
  return {
      .name = "ops",
      .operand = "[MODEL]",
      .summary = "List the ops that graphopt runs, or those of a model that it lacks.",
      .details =
          "With MODEL it looks at every node, in functions too, and exits 1 if any op is "
          "missing.",
      .flags = {kTagsFlag},
      .examples = R"(
  # Which convolutions are there?
  graphopt ops | grep Conv

  # Does this model need anything else?
  graphopt ops model.pb
)",
      .run = Ops,
  };
}

}  // namespace graphopt
