#include "optimizer/functions/open_node.h"

#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt {
namespace {

template <typename T>
void KeepItems(std::vector<T>& items, const std::vector<bool>& kept) {
  std::vector<T> rest;
  for (size_t i = 0; i < items.size(); ++i) {
    if (kept[i]) rest.push_back(items[i]);
  }
  items = std::move(rest);
}

std::vector<int> CountTo(size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Makes the arguments' shapes admit what an iteration gives. Returns whether any had to change.
bool WidenOnce(FunctionBody& body, std::vector<ValueType>& types) {
  bool changed = false;
  for (size_t i = 0; i < types.size(); ++i) {
    const ValueType& next = body.results[i]->input(0).type();
    const Shape shape = Either(types[i].shape, WithoutSymbols(next.shape));
    const Shape held = Either(types[i].held_shape, next.held_shape);
    if (shape == types[i].shape && held == types[i].held_shape) continue;
    changed = true;
    body.graph.SetAttr(body.arguments[i], kArgumentShapeAttr, types[i].shape = shape);
    body.graph.SetAttr(body.arguments[i], kHeldShapeAttr, types[i].held_shape = held);
  }
  body.graph.Refine();
  return changed;
}

// Finds shapes that hold in every iteration. Where that takes long, it assumes none.
void FindLoopShapes(FunctionBody& body, std::vector<ValueType>& types) {
  constexpr int kMaxWidenings = 8;
  for (int i = 0; i < kMaxWidenings; ++i) {
    if (!WidenOnce(body, types)) return;
  }
  for (size_t i = 0; i < types.size(); ++i) {
    types[i] = {.dtype = types[i].dtype};
    body.graph.EraseAttr(body.arguments[i], kArgumentShapeAttr);
    body.graph.EraseAttr(body.arguments[i], kHeldShapeAttr);
  }
  body.graph.Refine();
}

}  // namespace

std::optional<OpenNode::Kind> OpenNode::KindOf(const Node& node) {
  if (node.Has(Trait::kCall))
    return node.Is("SymbolicGradient") ? std::nullopt : std::optional(Kind::kCall);
  if (node.Is("While") || node.Is("StatelessWhile")) return Kind::kLoop;
  const bool branches =
      node.Is("If") || node.Is("StatelessIf") || node.Is("Case") || node.Is("StatelessCase");
  return branches ? std::optional(Kind::kBranch) : std::nullopt;
}

std::vector<FunctionRef> OpenNode::FunctionsOf(const Node& node) {
  const AttrMap& attrs = node.attrs();
  if (KindOf(node) == Kind::kCall) return {Callee(node)};
  if (KindOf(node) == Kind::kLoop)
    return {attrs.Get<FunctionRef>("body"), attrs.Get<FunctionRef>("cond")};
  if (node.op().name.ends_with("Case")) return attrs.List("branches").functions;
  return {attrs.Get<FunctionRef>("then_branch"), attrs.Get<FunctionRef>("else_branch")};
}

std::span<const Value> OpenNode::ArgumentsOf(const Node& node) {
  return node.inputs().subspan(KindOf(node) == Kind::kBranch ? 1 : 0);
}

absl::StatusOr<OpenNode> OpenNode::Open(const Node& node, std::vector<ValueType> types,
                                        const GraphHeader& header) {
  OpenNode open = {.kind = KindOf(node).value_or(Kind::kCall),
                   .arguments = CountTo(types.size()),
                   .ports = CountTo(node.num_outputs())};
  std::vector<DType> results(node.num_outputs());
  for (const int port : open.ports) results[port] = node.type(port).dtype;
  for (const FunctionRef& function : FunctionsOf(node)) {
    ASSIGN_OR_RETURN(FunctionBody body,
                     InstantiateFunction(node, function, types, results, header));
    if (open.kind == Kind::kLoop && open.bodies.empty()) {
      FindLoopShapes(body, types);
      results = {DType::kUnknown};
    }
    open.bodies.push_back(std::move(body));
  }
  if (open.bodies.empty()) return Invalid("it has no branches");
  return open;
}

bool OpenNode::IsInvariant(int index) const {
  if (kind != Kind::kLoop) return true;
  Value next = bodies[0].results[index]->input(0);
  while (next.node->Has(Trait::kIdentity)) next = next.node->input(next.port);
  return next.node == bodies[0].arguments[index];
}

std::vector<Shape> OpenNode::ResultShapes() {
  std::vector<Shape> shapes;
  for (const auto member : {&ValueType::shape, &ValueType::held_shape}) {
    for (size_t port = 0; port < ports.size(); ++port) {
      auto shape_in = [&](const FunctionBody& body) {
        const Value value =
            kind == Kind::kLoop ? body.arguments[port]->output() : body.results[port]->input(0);
        return WithoutSymbols(value.type().*member);
      };
      Shape shape = shape_in(bodies[0]);
      for (const FunctionBody& body : result_bodies()) shape = Either(shape, shape_in(body));
      shapes.push_back(std::move(shape));
    }
  }
  return shapes;
}

void OpenNode::KeepResults(const std::vector<bool>& kept) {
  KeepItems(ports, kept);
  for (FunctionBody& body : result_bodies()) KeepItems(body.results, kept);
}

void OpenNode::KeepArguments(const std::vector<bool>& kept) {
  KeepItems(arguments, kept);
  for (FunctionBody& body : bodies) KeepItems(body.arguments, kept);
}

void OpenNode::Tidy() {
  for (FunctionBody& body : bodies) {
    body.graph.RemoveAllButInputsOf(BoundaryOf(body));
    for (const std::vector<Node*>* nodes : {&body.arguments, &body.results}) {
      for (int i = 0; i < std::ssize(*nodes); ++i) body.graph.SetAttr((*nodes)[i], "index", i);
    }
    body.graph.Refine();
  }
}

std::vector<Node*> BoundaryOf(const FunctionBody& body) {
  std::vector<Node*> nodes = body.arguments;
  nodes.insert(nodes.end(), body.results.begin(), body.results.end());
  nodes.insert(nodes.end(), body.control_results.begin(), body.control_results.end());
  return nodes;
}

void MarkNeeded(std::vector<const Node*>& roots, std::vector<bool>& needed,
                absl::FunctionRef<void(const Node&)> on_new) {
  while (!roots.empty()) {
    const Node* node = roots.back();
    roots.pop_back();
    if (needed[node->id()]) continue;
    needed[node->id()] = true;
    for (const Value input : node->inputs()) roots.push_back(input.node);
    roots.insert(roots.end(), node->control_inputs().begin(), node->control_inputs().end());
    on_new(*node);
  }
}

}  // namespace graphopt
