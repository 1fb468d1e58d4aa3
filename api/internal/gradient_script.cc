#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "api/internal/operation.h"
#include "api/internal/tracer.h"
#include "graph/autodiff/registry.h"
#include "graph/status_macros.h"
#include "kernels/prepare.h"

namespace graphopt::api {
namespace {

// Turns what the gradients need of a graph into a script. Shape arithmetic is done here, once.
class ScriptWriter {
 public:
  explicit ScriptWriter(std::span<const Value> given) {
    for (const Value value : given) {
      if (value.node != nullptr) slots_[value] = script_.slots;
      script_.inputs.push_back(script_.slots++);
    }
  }

  // A gradient has few nodes, so this may recur.
  int SlotOf(Value value) {
    if (const auto found = slots_.find(value); found != slots_.end()) return found->second;
    Node& node = *value.node;
    if (const Tensor known = IndicesOf(value); known.valid() || node.Is("Const")) {
      return slots_[value] =
                 AddLine(ConstantOperation(known.valid() ? known : *value.constant(), true), {}, 1);
    }
    if (DoesNothing(node)) return SlotOf(node.input(0));
    std::vector<int> inputs;
    for (const Value input : node.inputs()) inputs.push_back(SlotOf(input));
    const int first =
        AddLine(OpOperation(node.op(), node.attrs()), std::move(inputs), node.num_outputs());
    for (int port = 0; port < node.num_outputs(); ++port) slots_[node.output(port)] = first + port;
    return first + value.port;
  }

  Script Finish(std::vector<int> results) && {
    script_.results = std::move(results);
    return std::move(script_);
  }

 private:
  int AddLine(std::shared_ptr<const Operation> operation, std::vector<int> inputs, int outputs) {
    script_.lines.push_back({std::move(operation), std::move(inputs), script_.slots});
    return std::exchange(script_.slots, script_.slots + outputs);
  }

  // The value of some sizes or axes, if they can be known now.
  static Tensor IndicesOf(Value value) {
    if (!IsIndex(value.dtype())) return {};
    if (value.constant() != nullptr) return *value.constant();
    const Node& node = *value.node;
    if (node.num_inputs() == 0 || !CanRun(node.op())) return {};
    std::vector<Tensor> inputs;
    for (const Value input : node.inputs()) {
      if (!inputs.emplace_back(IndicesOf(input)).valid()) return {};
    }
    const auto results = Evaluate(node, inputs);
    return results.ok() ? (*results)[value.port] : Tensor();
  }

  static bool DoesNothing(const Node& node) {
    const bool only_reshapes = node.Is("Reshape") || node.Is("Sum") || node.Is("BroadcastTo");
    return only_reshapes && ProvablyEqual(node.type().shape, node.input(0).shape());
  }

  Script script_;
  absl::flat_hash_map<Value, int> slots_;
};

Value AddInput(Graph& graph, const ValueType& type) {
  if (type.constant.valid()) return graph.AddConst("input", type.constant)->output();
  return AddArgumentNode(graph, "input", type, graph.size())->output();
}

}  // namespace

absl::StatusOr<Script> GradientScript(const OpDef& op, const AttrMap& attrs,
                                      std::span<const ValueType> inputs,
                                      const std::vector<bool>& has_dy,
                                      const std::vector<bool>& needed) {
  const autodiff::GradientFunction function = autodiff::FindGradient(op.name);
  if (function == nullptr)
    return absl::NotFoundError(absl::StrCat("op ", op.name, " has no gradient"));
  Graph graph;
  std::vector<Value> given;
  for (const ValueType& type : inputs) {
    if (IsComplex(type.dtype)) return absl::NotFoundError("complex numbers have no gradient");
    given.push_back(AddInput(graph, type));
  }
  ASSIGN_OR_RETURN(Node* const node, graph.AddNode(op.name, op.name, given, attrs));
  for (int port = 0; port < node->num_outputs(); ++port) given.push_back(node->output(port));
  autodiff::Builder builder(graph);
  autodiff::Terms dys(node->num_outputs());
  for (int port = 0; port < node->num_outputs(); ++port) {
    if (has_dy[port])
      dys[port] = builder.Wrap(
          AddInput(graph, {.dtype = node->type(port).dtype, .shape = node->type(port).shape}));
    given.push_back(dys[port].value);
  }
  const autodiff::Terms dxs = function(autodiff::Backward(builder, *node, dys));
  RETURN_IF_ERROR(builder.status());
  ScriptWriter writer(given);
  std::vector<int> results(inputs.size(), -1);
  for (size_t i = 0; i < dxs.size(); ++i) {
    if (needed[i] && dxs[i]) results[i] = writer.SlotOf(dxs[i].value);
  }
  return std::move(writer).Finish(std::move(results));
}

}  // namespace graphopt::api
