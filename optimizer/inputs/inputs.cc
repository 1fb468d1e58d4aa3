#include "optimizer/inputs/inputs.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

std::string NameFor(Value value) {
  const Node& node = *value.node;
  return node.num_outputs() == 1 ? node.name() : absl::StrCat(node.name(), "_", value.port);
}

class InputChanger {
 public:
  InputChanger(Graph& graph, Endpoints& endpoints) : graph_(graph), endpoints_(endpoints) {}

  absl::Status Cut(std::string_view name) {
    ASSIGN_OR_RETURN(const Value value, graph_.ValueNamed(name));
    const DType dtype = DTypeOf(value);
    if (dtype == DType::kUnknown)
      return value.node->Blame(Invalid("the dtype of its result is unknown"));
    const bool declares = value.node->Has(Trait::kInput);
    const Shape shape =
        declares ? value.node->attrs().Get<Shape>("shape") : WithoutSymbols(value.shape());
    ASSIGN_OR_RETURN(const std::string input,
                     Substitute(value, "Placeholder", {{"dtype", dtype}, {"shape", shape}}));
    endpoints_.feeds.push_back(input);
    return absl::OkStatus();
  }

  absl::Status Narrow(Node* input, const Shape& shape) {
    if (!input->Has(Trait::kInput) || input->attrs().Find<Shape>("shape") == nullptr) {
      return input->Blame(Invalid("it is no placeholder, so its shape cannot be fixed"));
    }
    const auto& declared = input->attrs().Get<Shape>("shape");
    std::optional<Shape> both = Unify(declared, shape);
    if (!both) return input->Blame(Invalid("its shape is ", declared, ", which cannot be ", shape));
    graph_.SetAttr(input, "shape", *std::move(both));
    return absl::OkStatus();
  }

  absl::Status Bind(std::string_view name, const Tensor& tensor) {
    ASSIGN_OR_RETURN(const Value value, graph_.ValueNamed(name));
    const bool declares = value.node->Has(Trait::kInput);
    const Shape shape = declares ? value.node->attrs().Get<Shape>("shape") : value.shape();
    if (DTypeOf(value) != tensor.dtype() || !shape.Admits(tensor.dims())) {
      return value.node->Blame(
          Invalid("it is ", DTypeOf(value), shape, ", and cannot be bound to ", tensor));
    }
    return Substitute(value, "Const", {{"dtype", tensor.dtype()}, {"value", tensor}}).status();
  }

 private:
  // Only its users tell what a custom op gives.
  static DType DTypeOf(Value value) {
    if (value.dtype() != DType::kUnknown) return value.dtype();
    for (const Use use : value.node->uses()) {
      if (use.user->input(use.input) != value) continue;
      int index = use.input;
      for (const ArgDef& arg : use.user->op().inputs) {
        const auto count = static_cast<int>(arg.Count(use.user->attrs()));
        if (index < count) return arg.TypeOf(use.user->attrs(), index);
        index -= count;
      }
    }
    return DType::kUnknown;
  }

  // Puts a new node without inputs in the place of `value`, and returns its name.
  absl::StatusOr<std::string> Substitute(Value value, std::string_view op, AttrMap attrs) {
    Node* const old = value.node;
    std::string name = NameFor(value);
    if (value.type().is_ref) return old->Blame(Invalid("a reference cannot be bound or cut"));
    auto is_it = [&](std::string_view tensor) {
      const TensorName parsed = TensorName::Parse(tensor);
      return parsed.node == old->name() && parsed.port == value.port;
    };
    std::erase_if(endpoints_.feeds, is_it);
    std::ranges::replace_if(endpoints_.fetches, is_it, name);
    const bool is_whole = old->num_outputs() == 1;
    if (is_whole) graph_.Rename(old, graph_.UnusedName("_replaced"));
    ASSIGN_OR_RETURN(Node* const node, graph_.AddNode(name, op, {}, std::move(attrs)));
    node->device = old->device;
    graph_.ReplaceAllUses(value, node->output());
    if (!is_whole) return name;
    for (Node* user : NodeSet(old->control_users())) {
      Graph::RemoveControlEdge(old, user);
      Graph::AddControlEdge(node, user);
    }
    graph_.RemoveNode(old);
    return name;
  }

  Graph& graph_;
  Endpoints& endpoints_;
};

}  // namespace

absl::StatusOr<std::string> NameAfterCut(const Graph& graph, std::string_view tensor) {
  ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(tensor));
  return NameFor(value);
}

absl::StatusOr<Endpoints> ChangeInputs(Graph& graph, Endpoints endpoints,
                                       const InputChanges& changes) {
  if (changes.cuts.empty() && changes.shapes.empty() && changes.values.empty()) return endpoints;
  // What a cut leaves unused must not count among the sinks that are kept by default.
  std::vector<std::string> sinks;
  if (endpoints.fetches.empty() && endpoints.targets.empty()) {
    for (const Node* sink : Sinks(graph)) sinks.push_back(sink->name());
  }
  InputChanger changer(graph, endpoints);
  for (const std::string& name : changes.cuts) RETURN_IF_ERROR(changer.Cut(name));
  for (const auto& [name, shape] : changes.shapes) {
    ASSIGN_OR_RETURN(const std::string input,
                     changes.cuts.contains(name) ? NameAfterCut(graph, name) : name);
    ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(input));
    RETURN_IF_ERROR(changer.Narrow(value.node, shape));
  }
  for (const auto& [name, tensor] : changes.values) RETURN_IF_ERROR(changer.Bind(name, tensor));
  if (!sinks.empty()) {
    sinks.insert(sinks.end(), endpoints.feeds.begin(), endpoints.feeds.end());
    std::vector<Node*> roots;
    for (const std::string& name : sinks) {
      ASSIGN_OR_RETURN(roots.emplace_back(), graph.NodeNamed(TensorName::Parse(name).node));
    }
    graph.RemoveAllButInputsOf(roots);
  }
  return endpoints;
}

}  // namespace graphopt
