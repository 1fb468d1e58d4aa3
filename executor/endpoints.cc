#include "executor/endpoints.h"

#include "absl/container/flat_hash_map.h"
#include "graph/ops/registry.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

AttrMap TransferAttrs(Value value) {
  return {{"tensor_name", absl::StrCat(value.node->name(), ":", value.port)},
          {"send_device", std::string(kCpuDevice)},
          {"recv_device", std::string(kCpuDevice)},
          {"send_device_incarnation", 0},
          {"client_terminated", true}};
}

std::string NameAfter(Graph& graph, std::string_view prefix, Value tensor) {
  return graph.UnusedName(absl::StrCat(prefix, tensor.node->name(), "_", tensor.port));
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

  // All connections come first, so that each sees what stands in for its own source.
  absl::Status Connect(std::span<const Connection> connections) {
    std::vector<std::pair<Value, Node*>> stand_ins;
    for (const auto& [from_name, to_name] : connections) {
      const absl::StatusOr<Value> from = TypedValueNamed(graph_, "connection", from_name);
      if (!from.ok()) return Invalid(from.status().message());
      ASSIGN_OR_RETURN(const Value to, TypedValueNamed(graph_, "connection", to_name));
      if (from->dtype() != to.dtype()) {
        return Invalid("\"", from_name, "\" is ", from->dtype(),
                       ", so it cannot be connected to \"", to_name, "\", which is ", to.dtype());
      }
      ASSIGN_OR_RETURN(Node* const stand_in, graph_.AddNode(NameAfter(graph_, "_connection_", to),
                                                            "Identity", {&*from, 1}));
      stand_ins.emplace_back(to, stand_in);
    }
    for (const auto& [value, stand_in] : stand_ins) RETURN_IF_ERROR(Replace(value, stand_in));
    return absl::OkStatus();
  }

  absl::Status Feed(const std::string& name) {
    ASSIGN_OR_RETURN(const Value value, TypedValueNamed(graph_, "feed", name));
    const Node* const node = value.node;
    // Only an input declares a shape; what is inferred elsewhere need not hold of a fed value.
    const Shape shape = node->Has(Trait::kInput) ? node->attrs().Get<Shape>("shape") : Shape();
    ASSIGN_OR_RETURN(Node* const receiver, AddReceiver(graph_, value, value.dtype(), shape));
    result_.boundary.inputs.push_back(receiver->name());
    result_.feeds.push_back({name, value.dtype(), shape});
    return Replace(value, receiver);
  }

  absl::Status Fetch(const std::string& name) {
    ASSIGN_OR_RETURN(const Value value, TypedValueNamed(graph_, "fetch", name));
    Node*& sender = sent_[value];
    if (sender == nullptr) {
      const Value source = received_.contains(value) ? received_[value]->output() : value;
      ASSIGN_OR_RETURN(sender, AddSender(graph_, value, source));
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

  absl::Status Replace(Value value, Node* stand_in) {
    if (!received_.emplace(value, stand_in).second) {
      return Invalid("tensor \"", value.name(), "\" is fed twice");
    }
    graph_.ReplaceAllUses(value, stand_in->output());
    if (!IsOnlyFed(*value.node)) return absl::OkStatus();
    for (Node* user : NodeSet(value.node->control_users())) {
      Graph::RemoveControlEdge(value.node, user);
      if (stand_in->num_inputs() > 0) Graph::AddControlEdge(stand_in, user);
    }
    return absl::OkStatus();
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

absl::StatusOr<AttachedEndpoints> AttachEndpoints(Graph& graph, const Endpoints& endpoints,
                                                  std::span<const Connection> connections) {
  if (endpoints.fetches.empty() && endpoints.targets.empty()) {
    return Invalid("a run needs a fetch or a target");
  }
  Attacher attacher(graph);
  RETURN_IF_ERROR(attacher.Connect(connections));
  for (const std::string& name : endpoints.feeds) RETURN_IF_ERROR(attacher.Feed(name));
  for (const std::string& name : endpoints.fetches) RETURN_IF_ERROR(attacher.Fetch(name));
  for (const std::string& name : endpoints.targets) RETURN_IF_ERROR(attacher.Target(name));
  if (!connections.empty()) {
    RETURN_IF_ERROR(WithContext(TopologicalOrder(graph).status(), "with its connections"));
  }
  return std::move(attacher).Finish();
}

absl::StatusOr<Node*> AddReceiver(Graph& graph, Value tensor, DType dtype, const Shape& shape) {
  AttrMap attrs = TransferAttrs(tensor);
  attrs.Set("tensor_type", dtype);
  attrs.Set(kArgumentShapeAttr, shape);
  return graph.AddNode(NameAfter(graph, "_recv_", tensor), "_Recv", {}, std::move(attrs));
}

absl::StatusOr<Node*> AddSender(Graph& graph, Value tensor, Value source) {
  return graph.AddNode(NameAfter(graph, "_send_", tensor), "_Send", {&source, 1},
                       TransferAttrs(tensor));
}

}  // namespace graphopt
