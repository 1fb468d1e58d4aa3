#include "graph/autodiff/backprop.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "graph/autodiff/registry.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt::autodiff {
namespace {

// Handles and unknown dtypes count, so that a path through them is refused and not taken for zero.
bool MayCarryGradient(DType dtype) {
  return !IsInteger(dtype) && dtype != DType::kBool && dtype != DType::kString;
}

// The `f` of a SymbolicGradient that differentiates the call.
FunctionRef Differentiated(const Node& call) {
  const bool calls_attr = FindOp(call.op().name) != nullptr && !call.Is("SymbolicGradient");
  if (calls_attr) return call.attrs().Get<FunctionRef>("f");
  return {call.op().name, call.attrs()};
}

class Backprop {
 public:
  explicit Backprop(Graph& graph) : graph_(graph), builder_(graph) {}

  absl::StatusOr<std::vector<Value>> Run(std::span<const Seed> seeds,
                                         std::span<const Source> sources) {
    ASSIGN_OR_RETURN(const std::vector<Node*> order, TopologicalOrder(graph_));
    FindDependents(sources);
    for (const Seed& seed : seeds) Accumulate(seed.value, builder_.Wrap(seed.gradient));
    for (Node* node : std::views::reverse(order)) RETURN_IF_ERROR(node->Blame(Visit(*node)));
    std::vector<Value> gradients;
    for (const Source& source : sources) {
      builder_.Follow(*source.value.node);
      const Term gradient = Total(source.value);
      gradients.push_back((gradient ? gradient : Zeros(source)).value);
      RETURN_IF_ERROR(source.value.node->Blame(builder_.status()));
    }
    return gradients;
  }

 private:
  // A value that depends on a source.
  struct Dependent {
    DType dtype;  // Of its gradient.
    Terms parts;  // What its users have added to its gradient.
  };

  void FindDependents(std::span<const Source> sources) {
    std::vector<Node*> pending;
    std::vector<bool> reached(graph_.id_limit());
    auto add = [&](Value value, DType dtype) {
      if (!MayCarryGradient(dtype)) return;
      if (dependents_.try_emplace(value, Dependent{dtype}).second) pending.push_back(value.node);
    };
    for (const Source& source : sources) {
      if (source.dtype != DType::kResource) add(source.value, source.dtype);
    }
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      for (const auto [user, index] : node->uses()) {
        const auto input = dependents_.find(user->input(index));
        if (input == dependents_.end()) continue;
        if (user->Has(Trait::kIdentity)) {
          add(user->output(index), input->second.dtype);
        } else if (!reached[user->id()]) {
          reached[user->id()] = true;
          for (int i = 0; i < user->num_outputs(); ++i) add(user->output(i), user->type(i).dtype);
        }
      }
    }
  }

  void Accumulate(Value value, Term gradient) {
    const auto found = dependents_.find(value);
    if (gradient && found != dependents_.end()) found->second.parts.push_back(gradient);
  }

  // Empty if no gradient has reached the value.
  Term Total(Value value) {
    const auto found = dependents_.find(value);
    if (found == dependents_.end() || found->second.parts.empty()) return {};
    Terms& parts = found->second.parts;
    parts = {AddN(parts)};
    return parts[0];
  }

  Term Zeros(const Source& source) {
    const Term value = builder_.Wrap(source.value);
    if (value.dtype() != DType::kResource) return Op("ZerosLike", {value});
    if (source.dtype == DType::kResource) return value;
    return Op("Fill", {Op("VariableShape", {value}), builder_.Scalar(source.dtype, 0)});
  }

  Terms CallGradient(const Backward& op) const {
    const Node& call = op.node();
    Terms inputs = op.xs();
    std::ranges::copy(op.dys(), std::back_inserter(inputs));
    AttrList dtypes;
    for (const Value input : call.inputs()) {
      const auto found = dependents_.find(input);
      dtypes.types.push_back(found != dependents_.end() ? found->second.dtype : input.dtype());
    }
    return Op("SymbolicGradient", inputs, {{"f", Differentiated(call)}, {"Tout", dtypes}})
        .Results(call.num_inputs());
  }

  absl::Status Visit(Node& node) {
    auto is_dependent = [&](Value input) { return dependents_.contains(input); };
    if (std::ranges::none_of(node.inputs(), is_dependent)) return absl::OkStatus();
    builder_.Follow(node);
    Terms dys(node.num_outputs());
    for (int port = 0; port < node.num_outputs(); ++port) dys[port] = Total(node.output(port));
    if (std::ranges::none_of(dys, &Term::operator bool)) return absl::OkStatus();
    const GradientFunction function = FindGradient(node.op().name);
    if (function == nullptr && !node.Has(Trait::kCall)) {
      return absl::NotFoundError(absl::StrCat("op ", node.op().name, " has no gradient"));
    }
    auto is_complex = [](Value input) { return IsComplex(input.dtype()); };
    if (std::ranges::any_of(node.inputs(), is_complex)) {
      return absl::NotFoundError("complex numbers have no gradient");
    }
    // Gradient functions rely on what the shape rule checks.
    RETURN_IF_ERROR(node.shape_error());
    const Backward op(builder_, node, std::move(dys));
    const Terms dxs = function != nullptr ? function(op) : CallGradient(op);
    for (int i = 0; i < std::ssize(dxs); ++i) Accumulate(node.input(i), dxs[i]);
    return builder_.status();
  }

  Graph& graph_;
  Builder builder_;
  absl::flat_hash_map<Value, Dependent> dependents_;
};

}  // namespace

absl::StatusOr<std::vector<Value>> AddGradients(Graph& graph, std::span<const Seed> seeds,
                                                std::span<const Source> sources) {
  return Backprop(graph).Run(seeds, sources);
}

}  // namespace graphopt::autodiff
