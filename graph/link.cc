#include "graph/link.h"

#include "absl/container/flat_hash_map.h"
#include "graph/limits.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

// Up to this producer version, a Placeholder's empty shape meant an unknown one.
constexpr int kLastProducerWithoutScalarPlaceholders = 21;

bool IsControl(std::string_view input) { return input.starts_with('^'); }

std::string_view ProducerName(std::string_view input) {
  return IsControl(input) ? input.substr(1) : TensorName::Parse(input).node;
}

class Linker {
 public:
  Linker(Graph& graph, std::vector<NodeSpec> specs) : graph_(graph), specs_(std::move(specs)) {}

  absl::Status Run() {
    RETURN_IF_ERROR(IndexNames());
    ASSIGN_OR_RETURN(const std::vector<int> order, Order());
    for (const int index : order) RETURN_IF_ERROR(Add(specs_[index]));
    for (const BackEdge& edge : back_edges_) RETURN_IF_ERROR(Close(edge));
    graph_.Refine();
    return absl::OkStatus();
  }

 private:
  struct BackEdge {
    const NodeSpec* merge;
    int input;
  };

  absl::Status IndexNames() {
    index_of_.reserve(specs_.size());
    for (int index = 0; index < std::ssize(specs_); ++index) {
      const NodeSpec& spec = specs_[index];
      if (spec.name.empty()) return Invalid("node ", index, " (", spec.op, ") has no name");
      if (spec.op.empty()) return Invalid("node \"", spec.name, "\" has no op");
      if (!index_of_.emplace(spec.name, index).second) {
        return Invalid("two nodes are named \"", spec.name, "\"");
      }
    }
    return absl::OkStatus();
  }

  absl::Status DanglingEdge(const NodeSpec& spec, std::string_view input) const {
    std::vector<std::string_view> names;
    for (const NodeSpec& other : specs_) {
      if (&other != &spec) names.emplace_back(other.name);
    }
    return Invalid(DescribeNode(spec.name, spec.op), ": its input \"", input,
                   "\" is not in the graph", DidYouMean(ProducerName(input), names));
  }

  bool ClosesLoop(const NodeSpec& spec, std::string_view input) const {
    if (!IsBackEdge("NextIteration", spec.op)) return false;  // Spares most nodes the look-up.
    const auto producer = index_of_.find(TensorName::Parse(input).node);
    return producer != index_of_.end() && IsBackEdge(specs_[producer->second].op, spec.op);
  }

  absl::StatusOr<std::vector<int>> Order() const {
    std::vector<std::vector<int>> inputs(specs_.size());
    for (int index = 0; index < std::ssize(specs_); ++index) {
      const NodeSpec& spec = specs_[index];
      for (const std::string& input : spec.inputs) {
        const auto producer = index_of_.find(ProducerName(input));
        if (producer == index_of_.end()) {
          if (graph_.Find(ProducerName(input)) == nullptr) return DanglingEdge(spec, input);
        } else if (IsControl(input) || !IsBackEdge(specs_[producer->second].op, spec.op)) {
          inputs[index].push_back(producer->second);
        }
      }
    }
    return TopologicalOrder(inputs, [&](int i) -> std::string_view { return specs_[i].name; });
  }

  absl::StatusOr<Value> Resolve(const NodeSpec& spec, std::string_view input) const {
    absl::StatusOr<Value> value = graph_.ValueNamed(input);
    if (value.ok()) return value;
    return WithContext(value.status(), DescribeNode(spec.name, spec.op));
  }

  // A back edge's producer does not exist yet. Another input stands in for it until Close.
  absl::StatusOr<std::vector<Value>> DataInputs(const NodeSpec& spec) {
    std::vector<Value> inputs;
    Value stand_in;
    for (int i = 0; i < std::ssize(spec.inputs); ++i) {
      if (IsControl(spec.inputs[i])) continue;
      if (i != std::ssize(inputs)) {
        return Invalid(DescribeNode(spec.name, spec.op), ": control inputs must come last");
      }
      Value& input = inputs.emplace_back();
      if (ClosesLoop(spec, spec.inputs[i])) {
        back_edges_.push_back({&spec, i});
        continue;
      }
      ASSIGN_OR_RETURN(input, Resolve(spec, spec.inputs[i]));
      stand_in = input;
    }
    for (Value& input : inputs) {
      if (input.node == nullptr) input = stand_in;
      if (input.node == nullptr) {
        return Invalid(DescribeNode(spec.name, spec.op), ": nothing enters its loop");
      }
    }
    return inputs;
  }

  absl::Status Add(NodeSpec& spec) {
    if (spec.op == "Placeholder" &&
        graph_.header().producer <= kLastProducerWithoutScalarPlaceholders &&
        spec.attrs.Get<Shape>("shape").rank() == 0) {
      spec.attrs.Set("shape", Shape());
    }
    ASSIGN_OR_RETURN(const std::vector<Value> inputs, DataInputs(spec));
    ASSIGN_OR_RETURN(Node* const node,
                     graph_.AddNode(spec.name, spec.op, inputs, std::move(spec.attrs)));
    node->device = std::move(spec.device);
    node->extra = std::move(spec.extra);
    for (const std::string& input : spec.inputs) {
      if (IsControl(input)) Graph::AddControlEdge(graph_.Find(ProducerName(input)), node);
    }
    return absl::OkStatus();
  }

  absl::Status Close(const BackEdge& edge) {
    Node* merge = graph_.Find(edge.merge->name);
    ASSIGN_OR_RETURN(const Value next, Resolve(*edge.merge, edge.merge->inputs[edge.input]));
    if (next.dtype() != merge->type().dtype) {
      return merge->Blame(Invalid("input ", edge.input, " must be ", merge->type().dtype,
                                  ", but is ", next.dtype()));
    }
    graph_.SetInput(merge, edge.input, next);
    return absl::OkStatus();
  }

  Graph& graph_;
  std::vector<NodeSpec> specs_;
  absl::flat_hash_map<std::string_view, int> index_of_;
  std::vector<BackEdge> back_edges_;
};

}  // namespace

absl::StatusOr<Graph> Link(GraphSpec spec) {
  Graph graph(std::move(spec.header));
  RETURN_IF_ERROR(LinkInto(graph, std::move(spec.nodes)));
  return graph;
}

absl::Status LinkInto(Graph& graph, std::vector<NodeSpec> nodes) {
  if (const int64_t count = graph.size() + std::ssize(nodes); count > limits::nodes.value) {
    return limits::nodes.Refuse(absl::StrCat("a graph of ", count, " nodes"));
  }
  return Linker(graph, std::move(nodes)).Run();
}

NodeSpec Unlink(const Node& node) {
  NodeSpec spec{.name = node.name(),
                .op = node.op().name,
                .device = node.device,
                .attrs = node.attrs(),
                .extra = node.extra};
  for (const Value input : node.inputs()) spec.inputs.push_back(input.name());
  for (const Node* input : node.control_inputs()) spec.inputs.push_back("^" + input->name());
  return spec;
}

absl::StatusOr<GraphSpec> Unlink(const Graph& graph) {
  ASSIGN_OR_RETURN(const std::vector<Node*> order, TopologicalOrder(graph));
  GraphSpec spec{.header = graph.header()};
  spec.nodes.reserve(order.size());
  for (const Node* node : order) spec.nodes.push_back(Unlink(*node));
  return spec;
}

}  // namespace graphopt
