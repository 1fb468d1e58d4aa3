// Which functions may be marked as having to compile.

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "optimizer/clustering/clustering.h"
#include "optimizer/engine/callees.h"
#include "optimizer/engine/node_properties.h"

namespace graphopt {
namespace {

bool HasArgument(const OpDef& op, DType type) {
  return std::ranges::count(op.inputs, type, &ArgDef::type) > 0 ||
         std::ranges::count(op.outputs, type, &ArgDef::type) > 0;
}

// Besides what clusters hold, this admits what TensorFlow's users expect to work in such a function
// and a plan runs between its clusters: control flow, variables, lists, random numbers and checks.
bool MayBeInCompiledFunction(const OpDef& op) {
  if (op.Has(Trait::kCompilable | Trait::kIdentity | Trait::kControlFlow)) return true;
  if (TakesFunctions(op)) return true;
  if (op.shape_rule == nullptr || HasArgument(op, DType::kString)) return false;
  return op.Has(Trait::kStateful | Trait::kInput) || op.outputs.empty() ||
         HasArgument(op, DType::kVariant);
}

// The nodes of the body that its results and control results need.
std::vector<const NodeSpec*> NeededNodes(const FunctionSpec& function) {
  absl::flat_hash_map<std::string_view, const NodeSpec*> unvisited;
  for (const NodeSpec& node : function.nodes) unvisited[node.name] = &node;
  std::vector<const NodeSpec*> needed;
  auto need = [&](std::string_view input) {
    if (input.starts_with('^')) input.remove_prefix(1);
    const auto entry = unvisited.extract(input.substr(0, input.find(':')));
    if (entry) needed.push_back(entry.mapped());
  };
  for (const auto& [name, input] : function.results) need(input);
  for (const auto& [name, input] : function.control_results) need(input);
  for (size_t next = 0; next < needed.size();) std::ranges::for_each(needed[next++]->inputs, need);
  return needed;
}

class Checker {
 public:
  explicit Checker(const FunctionLibrary& library) : library_(library) {}

  absl::Status Run(const Node& call) {
    FollowFunctions(call.op().name, call.attrs());
    while (!pending_.empty()) {
      const FunctionSpec* function = pending_.back();
      pending_.pop_back();
      for (const NodeSpec* node : NeededNodes(*function)) {
        const OpDef* op = FindOp(node->op);
        if (op != nullptr ? !MayBeInCompiledFunction(*op)
                          : !library_.functions.contains(node->op)) {
          return Invalid("it must be compiled, but ", DescribeNode(node->name, node->op),
                         " in function \"", function->signature.name, "\" cannot be");
        }
        FollowFunctions(node->op, node->attrs);
      }
    }
    return absl::OkStatus();
  }

 private:
  void FollowFunctions(std::string_view op, const AttrMap& attrs) {
    ForEachCallee(op, attrs, library_, [&](const FunctionSpec& function) {
      if (seen_.insert(&function).second) pending_.push_back(&function);
    });
  }

  const FunctionLibrary& library_;
  absl::flat_hash_set<const FunctionSpec*> seen_;
  std::vector<const FunctionSpec*> pending_;
};

}  // namespace

absl::Status CheckCompilable(const Node& call, const FunctionLibrary& library) {
  return call.Blame(Checker(library).Run(call));
}

}  // namespace graphopt
