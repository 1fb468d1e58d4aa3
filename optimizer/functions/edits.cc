#include "optimizer/functions/edits.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "graph/ops/structure.h"
#include "graph/symbols.h"
#include "graph/traversal.h"
#include "optimizer/engine/node_properties.h"

namespace graphopt {
namespace {

constexpr size_t kMaxBoundBytes = 4 << 10;

bool AllSet(const std::vector<bool>& flags) {
  return std::find(flags.begin(), flags.end(), false) == flags.end();
}

std::vector<bool> NeededBy(const FunctionBody& body, std::span<Node* const> nodes) {
  std::vector<const Node*> roots(nodes.begin(), nodes.end());
  std::vector<bool> needed(body.graph.id_limit());
  MarkNeeded(roots, needed);
  return needed;
}

// The results that are used, or that are all that makes some write or some failure happen.
std::vector<bool> ResultsThatMatter(OpenNode& open, const std::vector<bool>& used,
                                    bool keeps_errors) {
  std::vector<bool> matters;
  matters.reserve(open.ports.size());
  for (const int port : open.ports) matters.push_back(used[port]);
  for (const FunctionBody& body : open.result_bodies()) {
    std::vector<Node*> roots = body.control_results;
    for (size_t i = 0; i < matters.size(); ++i) {
      if (matters[i]) roots.push_back(body.results[i]);
    }
    const std::vector<bool> runs_anyway = NeededBy(body, roots);
    std::vector<const Node*> pending;
    for (const Node* node : body.graph.nodes()) {
      const bool may_fail = keeps_errors && !node->Has(Trait::kOutput) && !CannotFail(*node);
      if ((Writes(*node) || may_fail) && !runs_anyway[node->id()]) pending.push_back(node);
    }
    std::vector<bool> follows(body.graph.id_limit());
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      if (follows[node->id()]) continue;
      follows[node->id()] = true;
      for (const Use use : node->uses()) pending.push_back(use.user);
      pending.insert(pending.end(), node->control_users().begin(), node->control_users().end());
    }
    for (size_t i = 0; i < matters.size(); ++i) {
      if (follows[body.results[i]->id()]) matters[i] = true;
    }
  }
  return matters;
}

class Hoister {
 public:
  Hoister(OpenNode& open, std::span<const Value> arguments, Patch& patch)
      : open_(open), body_(open.bodies[0]), patch_(patch) {
    for (int i = 0; i < std::ssize(arguments); ++i) {
      const bool is_plain = !arguments[i].type().is_ref && arguments[i].dtype() != DType::kUnknown;
      if (is_plain && open.IsInvariant(i)) outside_[body_.arguments[i]->output()] = arguments[i];
    }
  }

  std::vector<Value> Run() && {
    const std::vector<Node*> order = TopologicalOrder(body_.graph).value_or(std::vector<Node*>());
    NodeSet hoisted;
    for (Node* node : order) {
      if (!MayHoist(*node)) continue;
      std::vector<Value> inputs;
      for (const Value input : node->inputs()) inputs.push_back(Outside(input));
      const Value copy = patch_.EmitLike(*node, inputs);
      outside_[node->output()] = copy;
      hoisted.insert(node);
    }
    std::vector<Value> added;
    for (Node* node : hoisted) {
      if (std::ranges::all_of(node->uses(), [&](Use use) { return hoisted.contains(use.user); }))
        continue;
      added.push_back(outside_[node->output()]);
      PassIn(node->output());
    }
    return added;
  }

 private:
  // The op also runs if the body does not, so it must not be able to fail.
  bool MayHoist(const Node& node) const {
    if (node.num_outputs() != 1 || node.Has(Trait::kIdentity) || !node.control_inputs().empty() ||
        !node.control_users().empty() || !IsTransparent(node) || !CannotFail(node)) {
      return false;
    }
    auto is_outside = [&](Value input) {
      return outside_.contains(input) && !input.node->Is("Const");
    };
    return std::ranges::any_of(node.inputs(), is_outside) &&
           std::ranges::all_of(node.inputs(), [&](Value input) {
             const bool is_constant = input.node->Is("Const") && input.constant() != nullptr;
             return is_outside(input) || (is_constant && input.node->control_inputs().empty());
           });
  }

  Value Outside(Value value) {
    const auto [entry, is_new] = outside_.try_emplace(value);
    if (is_new) entry->second = patch_.EmitConstant(*value.constant(), "operand");
    return entry->second;
  }

  void PassIn(Value value) {
    const DType dtype = value.dtype();
    const AttrMap attrs = {{"T", dtype},
                           {"index", 0},
                           {std::string(kArgumentShapeAttr), WithoutSymbols(value.shape())}};
    for (FunctionBody& body : open_.bodies) {
      body.arguments.push_back(
          *body.graph.AddNode(body.graph.UnusedName("invariant"), "_Arg", {}, attrs));
    }
    const Value argument = body_.arguments.back()->output();
    body_.graph.ReplaceAllUses(value, argument);
    body_.results.push_back(*body_.graph.AddNode(body_.graph.UnusedName("invariant_RetVal"),
                                                 "_Retval", {&argument, 1},
                                                 {{"T", dtype}, {"index", 0}}));
    open_.ports.push_back(-1);
  }

  OpenNode& open_;
  FunctionBody& body_;
  Patch& patch_;
  absl::flat_hash_map<Value, Value> outside_;  // What a value of the body is before the loop.
};

}  // namespace

bool IsWorthBinding(const Tensor& constant) {
  return constant.valid() && IsReal(constant.dtype()) && constant.byte_size() <= kMaxBoundBytes;
}

bool BindConstants(OpenNode& open, std::span<const ValueType> types) {
  bool changed = false;
  for (int i = 0; i < std::ssize(open.arguments); ++i) {
    const Tensor& constant = types[open.arguments[i]].constant;
    if (!IsWorthBinding(constant) || !open.IsInvariant(i)) continue;
    for (FunctionBody& body : open.bodies) {
      Node* const argument = body.arguments[i];
      // A loop's state still passes through, in case the result is used.
      Node* const own_result = open.kind == OpenNode::Kind::kLoop && &body == open.bodies.data()
                                   ? body.results[i]
                                   : nullptr;
      if (std::ranges::all_of(argument->uses(), [&](Use use) { return use.user == own_result; }))
        continue;
      body.graph.ReplaceAllUses(
          argument->output(),
          body.graph.AddConst(absl::StrCat(argument->name(), "_value"), constant)->output());
      if (own_result != nullptr && own_result->input(0).constant() != nullptr)
        body.graph.SetInput(own_result, 0, argument->output());
      changed = true;
    }
  }
  return changed;
}

bool RemoveUnusedResults(OpenNode& open, const std::vector<bool>& used, bool keeps_errors) {
  const std::vector<bool> kept = ResultsThatMatter(open, used, keeps_errors);
  if (AllSet(kept)) return false;
  open.KeepResults(kept);
  return true;
}

bool RemoveUnusedArguments(OpenNode& open) {
  std::vector<bool> kept(open.arguments.size());
  for (size_t i = 0; i < kept.size(); ++i) {
    kept[i] = std::ranges::any_of(
        open.bodies, [&](const FunctionBody& body) { return HasUsers(*body.arguments[i]); });
  }
  if (AllSet(kept)) return false;
  open.KeepArguments(kept);
  return true;
}

bool RemoveUnusedState(OpenNode& open, const std::vector<bool>& used, bool keeps_errors) {
  const FunctionBody& body = open.bodies[0];
  std::vector<bool> kept = ResultsThatMatter(open, used, keeps_errors);
  std::vector<const Node*> roots(body.control_results.begin(), body.control_results.end());
  absl::flat_hash_map<const Node*, const Node*> results_by_argument;
  for (size_t i = 0; i < kept.size(); ++i) {
    results_by_argument[body.arguments[i]] = body.results[i];
    if (kept[i] || HasUsers(*open.bodies[1].arguments[i])) roots.push_back(body.results[i]);
  }
  std::vector<bool> needed(body.graph.id_limit());
  MarkNeeded(roots, needed, [&](const Node& node) {
    if (const auto found = results_by_argument.find(&node); found != results_by_argument.end())
      roots.push_back(found->second);
  });
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = needed[body.results[i]->id()];
  if (AllSet(kept)) return false;
  open.KeepResults(kept);
  open.KeepArguments(kept);
  return true;
}

std::vector<Value> HoistInvariants(OpenNode& open, std::span<const Value> arguments, Patch& patch) {
  return Hoister(open, arguments, patch).Run();
}

bool HasLooseWrite(const OpenNode& open) {
  return std::ranges::any_of(open.bodies, [](const FunctionBody& body) {
    const std::vector<bool> needed = NeededBy(body, BoundaryOf(body));
    return std::ranges::any_of(
        body.graph.nodes(), [&](const Node* node) { return !needed[node->id()] && Writes(*node); });
  });
}

}  // namespace graphopt
