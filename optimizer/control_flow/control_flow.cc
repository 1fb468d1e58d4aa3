#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "optimizer/engine/node_properties.h"
#include "optimizer/functions/bodies.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// The function that an If or a Case on a constant runs.
const FunctionRef* BranchTaken(const Node& node) {
  const Tensor* choice = node.input(0).constant();
  if (choice == nullptr || choice->rank() != 0 || !IsReal(choice->dtype())) return nullptr;
  const std::vector<FunctionRef>& branches = node.attrs().List("branches").functions;
  if (branches.empty()) {
    return node.attrs().Find<FunctionRef>(choice->DoubleAt(0) != 0 ? "then_branch" : "else_branch");
  }
  return &branches[std::min<size_t>(*choice->data<uint32_t>(), branches.size() - 1)];
}

Outcome TakeBranch(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const FunctionRef* branch = BranchTaken(node);
  if (branch == nullptr || node.fed()) return Decline{"its branch is not known before a run"};
  const PassContext& context = patch.context();
  if (context.bodies.Recurs(node, context.editor.graph().header().library)) {
    return Decline{"its functions recur"};
  }
  const char* op = node.Has(Trait::kStateful) ? "StatefulPartitionedCall" : "PartitionedCall";
  const Value call = patch.Emit(op, node.inputs().subspan(1),
                                {{"f", *branch}, {"Tout", node.attrs().List("Tout")}});
  return ResultsOf(*call.node);
}

Outcome RemoveDeadBranch(const Match& m, Patch& patch) {
  const Node& merge = m.root();
  const Editor& editor = patch.context().editor;
  std::vector<int> live;
  for (int i = 0; i < merge.num_inputs(); ++i) {
    const Value input = merge.input(i);
    if (IsBackEdge(input.node->op().name, merge.op().name)) return kNoMatch;
    if (editor.IsDead(input)) {
      patch.Forget(input);
    } else {
      live.push_back(i);
    }
  }
  if (live.size() != 1 || merge.fed()) return Decline{"more than one of its inputs may be live"};
  if (std::ranges::any_of(merge.control_inputs(),
                          [&](const Node* input) { return patch.facts(*input).conditional; })) {
    return Decline{"only a Merge outlives a dead control input"};
  }
  const Value value = merge.input(live[0]);
  if (!patch.UsedResults()[1]) return patch.Emit("Identity", {value});
  // Through an IdentityN, the index is dead just when the value is.
  const Value index = patch.EmitScalar(DType::kInt32, live[0], "index");
  return ResultsOf(*patch.Emit("IdentityN", {value, index}).node);
}

Outcome RemoveConstantSwitch(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const std::optional<int> port = PortTaken(node);
  if (!port) return kNoMatch;
  if (patch.IsKept(node) || patch.UsedResults()[1 - *port]) {
    return Decline{"callers name it, or a node in its dead branch"};
  }
  Results results(2);
  results[*port] = patch.Emit("Identity", {node.input(0)});
  return results;
}

bool IsInvariantEnter(const Node& node) {
  return node.Is("Enter") && node.attrs().Bool("is_constant") && !node.fed() &&
         node.control_inputs().empty() && !TouchesReference(node);
}

// The op also runs if the loop's body does not, so it must not be able to fail.
Outcome HoistFromFrame(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const Node* enter = nullptr;
  for (const Value input : node.inputs()) {
    if (input.node->Is("Const") && input.constant() != nullptr) continue;
    if (!IsInvariantEnter(*input.node)) return kNoMatch;
    enter = input.node;
  }
  if (enter == nullptr || node.Has(Trait::kIdentity) || node.num_outputs() != 1) return kNoMatch;
  if (!CannotFail(node)) return Decline{"it may fail, in a loop that may not run"};
  std::vector<Value> inputs;
  for (const Value input : node.inputs()) {
    patch.Absorb(*input.node);
    inputs.push_back(input.node->Is("Const") ? patch.EmitConstant(*input.constant(), "operand")
                                             : input.node->input(0));
  }
  patch.LeaveFrame();
  const Value entered = patch.EmitLike(*enter, {patch.EmitLike(node, inputs)});
  return patch.Emit("Identity", {entered}, {}, "inside");
}

// A Switch can go once its dead branch has. Only pruning removes a loop in that branch.
absl::Status Simplify(const PassContext& context) {
  Graph& graph = context.editor.graph();
  auto steers = [](const Node* node) {
    return node->Has(Trait::kControlFlow) || TakesFunctions(*node);
  };
  if (std::ranges::none_of(graph.nodes(), steers)) return absl::OkStatus();
  PassContext everywhere = context;
  everywhere.last_run = -1;
  RETURN_IF_ERROR(ApplyRules(everywhere));
  if (context.rules_fired.empty()) return absl::OkStatus();
  graph.RemoveAllButInputsOf(context.editor.KeptNodes());
  return ApplyRules(everywhere);
}

}  // namespace

Pass ControlFlowPass() {
  using enum Numerics;
  Rules rules = {
      {"TakeBranch", kExact,
       "An If or a Case on a constant becomes a call of the branch that it takes.",
       AnyNode({"If", "StatelessIf", "Case", "StatelessCase"}), TakeBranch},
      {"RemoveDeadBranch", kExact,
       "A Merge of which constant predicates leave one input live gives way to it.",
       AnyNode("Merge"), RemoveDeadBranch},
      {"RemoveConstantSwitch", kExact, "A Switch on a constant gives way to its input.",
       AnyNode("Switch"), RemoveConstantSwitch},
      {"HoistFromFrame", kExact,
       "An op on the invariants of a TF1 loop runs once, before the loop.", Op(OpSet()),
       HoistFromFrame},
  };
  return {"control_flow", PassLabel::kLoop, std::move(rules), Simplify};
}

}  // namespace graphopt
