#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "optimizer/engine/node_properties.h"
#include "optimizer/functions/bodies.h"
#include "optimizer/functions/open_node.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// The function that an If or a Case on a constant runs.
const FunctionRef* BranchTaken(const Node& node) {
  const Tensor* choice = node.input(0).constant();
  if (choice == nullptr || choice->rank() != 0 || !IsReal(choice->dtype())) return nullptr;
  if (node.op().name.ends_with("If")) {
    return node.attrs().Find<FunctionRef>(choice->DoubleAt(0) != 0 ? "then_branch" : "else_branch");
  }
  const std::vector<FunctionRef>& branches = node.attrs().List("branches").functions;
  if (branches.empty()) return nullptr;
  // An index out of range, a negative one too, takes the last branch.
  return &branches[std::min<size_t>(*choice->data<uint32_t>(), branches.size() - 1)];
}

// A node that gives the results of `call`, which replaces a branch, after all of them and all its
// arguments. Inlining would drop those that are not used.
Node& Tie(Node& call, Node& choice, Patch& patch) {
  // The engine only makes the last new node wait, and the call may have effects.
  Graph::AddControlEdge(&choice, &call);
  for (Node* control : patch.root().control_inputs()) Graph::AddControlEdge(control, &call);
  Results all = call.num_outputs() > 0 ? ResultsOf(call) : Results();
  for (const Value argument : call.inputs()) {
    if (!patch.facts(*argument.node).inert) all.push_back(argument);
  }
  if (all.empty()) return call;
  Node& tie = *patch.Emit("IdentityN", all, {}, "results").node;
  if (call.num_outputs() == 0) Graph::AddControlEdge(&call, &tie);
  return tie;
}

Outcome TakeBranch(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const FunctionRef* branch = BranchTaken(node);
  if (branch == nullptr || node.fed()) return Decline{"its branch is not known before a run"};
  const PassContext& context = patch.context();
  if (context.bodies.Recurs(node, context.editor.graph().header().library)) {
    return Decline{"its functions recur"};
  }
  const bool keeps_errors = KeepsErrorsOfUnused(node, context.options);
  Node* choice =
      keeps_errors ? patch.Emit("Identity", {node.input(0)}, {}, "choice").node : nullptr;
  const char* op = node.Has(Trait::kStateful) ? "StatefulPartitionedCall" : "PartitionedCall";
  const Value call = patch.Emit(op, node.inputs().subspan(1),
                                {{"f", *branch}, {"Tout", node.attrs().List("Tout")}});
  return ResultsOf(keeps_errors ? Tie(*call.node, *choice, patch) : *call.node);
}

// What runs for the sake of a Merge's dead inputs, although they never come.
struct Leftovers {
  std::vector<Node*> nodes;  // Live ones that write or may fail.
  bool are_conditional = false;
  // Whether the way to them passes an Enter, or an Exit.
  bool enters = false;
  bool exits = false;
};

// Nothing if the search is too long.
std::optional<Leftovers> LeftoversOf(const Node& merge, Value live, const Patch& patch) {
  const OptimizerOptions& options = patch.context().options;
  // With a bound placeholder or fast math, a node does not stay just because it may fail.
  const bool keeps_errors = !options.fast_math && options.inputs.values.empty();
  Leftovers leftovers;
  std::vector<Node*> pending;
  for (const Value input : merge.inputs()) {
    if (input != live) pending.push_back(input.node);
  }
  absl::flat_hash_set<const Node*> seen;
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    const Facts& facts = patch.facts(*node);
    if (!(keeps_errors ? !facts.inert : facts.writes) || !seen.insert(node).second) continue;
    if (!patch.context().editor.AffordsSearch(seen.size())) return std::nullopt;
    const bool only_hands_on = node->Has(Trait::kIdentity) || node->Is("Switch") ||
                               node->Is("Const") || node->Is("ReadVariableOp") ||
                               node->Is("VariableV2");
    if (!facts.dead && (!only_hands_on || node->fed())) {
      leftovers.nodes.push_back(node);
      leftovers.are_conditional |= facts.conditional;
      continue;
    }
    leftovers.enters |= node->op().name.ends_with("Enter");
    leftovers.exits |= node->op().name.ends_with("Exit");
    for (const Value input : node->inputs()) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs().begin(), node->control_inputs().end());
  }
  return leftovers;
}

void WaitFor(const Leftovers& leftovers, Node* successor, Patch& patch) {
  for (Node* node : leftovers.nodes) {
    const bool needs_anchor = node->num_outputs() == 1 && NeedsAnchor(node->output()) &&
                              node->type().dtype != DType::kUnknown;
    Graph::AddControlEdge(
        needs_anchor ? patch.Emit("Identity", {node->output()}, {}, "anchor").node : node,
        successor);
  }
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
  constexpr Decline kOutlives{"only a Merge outlives a dead control input"};
  if (std::ranges::any_of(merge.control_inputs(),
                          [&](const Node* input) { return patch.facts(*input).conditional; })) {
    return kOutlives;
  }
  const Value value = merge.input(live[0]);
  const std::optional<Leftovers> found = LeftoversOf(merge, value, patch);
  if (!found) return Decline{"too many results share long dead branches"};
  const Leftovers& leftovers = *found;
  const bool may_be_in_other_frames = leftovers.enters && !leftovers.nodes.empty() &&
                                      (leftovers.are_conditional || !leftovers.exits);
  if (may_be_in_other_frames)
    return Decline{"what its dead branch waits for may be in another loop"};
  const bool gives_index = patch.UsedResults()[1];
  if (gives_index && leftovers.are_conditional) return kOutlives;
  // Through an IdentityN, the index is dead just when the value is.
  const Value successor =
      gives_index
          ? patch.Emit("IdentityN", {value, patch.EmitScalar(DType::kInt32, live[0], "index")})
          : patch.Emit(leftovers.are_conditional ? "Merge" : "Identity", {value});
  WaitFor(leftovers, successor.node, patch);
  return ResultsOf(*successor.node);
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
