#include "executor/endpoints.h"

#include "absl/container/flat_hash_map.h"
#include "graph/ops/registry.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

AttrMap TransferAttrs(Value value) {
  return {{"tensor_name", absl::StrCat(value.node->name(), ":", value.port)},
          {"send_device", std::string(kCpuDevice)},
          {"recv_device", std::string(kCpuDevice)},
          {"send_device_incarnation", 0},
          {"client_terminated", true}};
}

absl::StatusOr<Value> TypedValueNamed(const Graph& graph, std::string_view role,
                                      std::string_view name) {
  absl::StatusOr<Value> value = graph.ValueNamed(name);
  if (!value.ok()) return WithContext(value.status(), role);
  if (value->node->Has(Trait::kOpaque)) {
    return value->node->Blame(UnknownOpError(value->node->op().name));
  }
  return value;
}

class Attacher {
 public:
  explicit Attacher(Graph& graph) : graph_(graph) {}

  absl::Status Feed(const std::string& name) {
    ASSIGN_OR_RETURN(const Value value, TypedValueNamed(graph_, "feed", name));
    if (received_.contains(value)) return Invalid("tensor \"", name, "\" is fed twice");
    Node* const node = value.node;
    // Only an input declares a shape; what is inferred elsewhere need not hold of a fed value.
    const Shape shape = node->Has(Trait::kInput) ? node->attrs().Get<Shape>("shape") : Shape();
    AttrMap attrs = TransferAttrs(value);
    attrs.Set("tensor_type", value.dtype());
    attrs.Set(kArgumentShapeAttr, shape);
    ASSIGN_OR_RETURN(Node* const receiver, Add("_Recv", "_recv_", value, {}, std::move(attrs)));
    graph_.ReplaceAllUses(value, receiver->output());
    if (IsOnlyFed(*node)) {
      for (Node* user : NodeSet(node->control_users())) Graph::RemoveControlEdge(node, user);
    }
    received_[value] = receiver;
    result_.boundary.inputs.push_back(receiver->name());
    result_.feeds.push_back({name, value.dtype(), shape});
    return absl::OkStatus();
  }

  absl::Status Fetch(const std::string& name) {
    ASSIGN_OR_RETURN(const Value value, TypedValueNamed(graph_, "fetch", name));
    Node*& sender = sent_[value];
    if (sender == nullptr) {
      const Value source = received_.contains(value) ? received_[value]->output() : value;
      ASSIGN_OR_RETURN(sender, Add("_Send", "_send_", value, {&source, 1}, TransferAttrs(value)));
    }
    result_.boundary.outputs.push_back(sender->name());
    return absl::OkStatus();
  }

  absl::Status Target(const std::string& name) {
    const absl::StatusOr<Node*> node = graph_.NodeNamed(name);
    if (!node.ok()) return WithContext(node.status(), "target");
    if (!IsOnlyFed(**node) || !received_.contains((*node)->output())) {
      result_.boundary.targets.push_back(name);
    }
    return absl::OkStatus();
  }

  AttachedEndpoints Finish() && {
    graph_.Refine();
    return std::move(result_);
  }

 private:
  // Such a node has run once it is fed.
  static bool IsOnlyFed(const Node& node) {
    return node.Has(Trait::kInput) && node.num_inputs() == 0;
  }

  absl::StatusOr<Node*> Add(std::string_view op, std::string_view prefix, Value named_after,
                            std::span<const Value> inputs, AttrMap attrs) {
    const std::string name = absl::StrCat(prefix, named_after.node->name(), "_", named_after.port);
    return graph_.AddNode(graph_.UnusedName(name), op, inputs, std::move(attrs));
  }

  Graph& graph_;
  absl::flat_hash_map<Value, Node*> received_;
  absl::flat_hash_map<Value, Node*> sent_;
  AttachedEndpoints result_;
};

}  // namespace

absl::Status FeedType::Check(const Tensor& value) const {
  if (value.valid() && value.dtype() == dtype && shape.Admits(value.dims())) {
    return absl::OkStatus();
  }
  return Invalid("feed \"", name, "\" has the wrong ", value.dtype() == dtype ? "shape" : "dtype",
                 ": it is ", value, ", but the graph takes ", dtype, shape);
}

absl::StatusOr<AttachedEndpoints> AttachEndpoints(Graph& graph, const Endpoints& endpoints) {
  Attacher attacher(graph);
  for (const std::string& name : endpoints.feeds) RETURN_IF_ERROR(attacher.Feed(name));
  for (const std::string& name : endpoints.fetches) RETURN_IF_ERROR(attacher.Fetch(name));
  for (const std::string& name : endpoints.targets) RETURN_IF_ERROR(attacher.Target(name));
  return std::move(attacher).Finish();
}

}  // namespace graphopt
