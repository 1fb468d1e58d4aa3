#include "tools/cost/summary.h"

#include "absl/container/flat_hash_set.h"
#include "graph/function.h"
#include "graph/link.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "tools/cost/called_bodies.h"
#include "tools/cost/node_cost.h"

namespace graphopt {
namespace {

// Prunes, and runs only these passes.
absl::Status RunPasses(Graph& graph, const Endpoints& endpoints,
                       const std::set<std::string>& passes) {
  OptimizerOptions options;
  for (const std::string_view pass : PassNames()) {
    if (!passes.contains(std::string(pass))) options.disabled.emplace(pass);
  }
  return Optimize(graph, endpoints, options).status();
}

// Lets shapes flow into and out of calls, and through arithmetic on shapes.
absl::Status ExposeShapes(Graph& graph, const Endpoints& endpoints) {
  return RunPasses(graph, endpoints, {"inline", "fold"});
}

std::string_view ProducerOf(std::string_view input) { return input.substr(0, input.find(':')); }

void AddParameters(DType dtype, const Shape& shape, ModelSummary& summary) {
  const std::optional<double> count = ElementsOf(shape);
  summary.parameters.Add(count);
  summary.parameter_bytes.Add(count ? std::optional(*count * static_cast<double>(SizeOf(dtype)))
                                    : count);
}

bool IsNumeric(DType dtype) { return IsFloating(dtype) || IsInteger(dtype) || IsComplex(dtype); }

// Counts the nodes of a graph or of a function as they are written.
void CountNodes(std::span<const NodeSpec> nodes, ModelSummary& summary) {
  absl::flat_hash_set<std::string_view> first_values;
  for (const NodeSpec& node : nodes) {
    if ((node.op == "Assign" || node.op == "AssignVariableOp") && node.inputs.size() > 1) {
      first_values.insert(ProducerOf(node.inputs[1]));
    }
  }
  for (const NodeSpec& node : nodes) {
    ++summary.nodes;
    ++summary.ops[node.op].nodes;
    const DType dtype = node.attrs.Type("dtype");
    if (!IsNumeric(dtype)) continue;
    if (OpHas(node.op, Trait::kVariable)) {
      AddParameters(dtype, node.attrs.Get<Shape>("shape"), summary);
    } else if (node.op == "Const" && !IsIndex(dtype) && !first_values.contains(node.name)) {
      const auto& value = node.attrs.Get<Tensor>("value");
      if (value.rank() > 0) AddParameters(dtype, Shape::Of(value.dims()), summary);
    }
  }
}

class CostCounter {
 public:
  explicit CostCounter(ModelSummary& summary) : summary_(summary) {}

  void Count(const Graph& graph) {
    for (const Node* node : graph.nodes()) {
      --budget_;
      summary_.has_control_flow |= node->Has(Trait::kControlFlow);
      if (!CountFunctionsOf(*node, graph.header())) Add(*node, CostOf(*node));
    }
  }

 private:
  void Add(const Node& node, const NodeCost& cost) {
    summary_.flops.Add(cost.flops);
    summary_.bytes_moved.Add(cost.bytes);
    if (cost.flops != 0) summary_.ops[node.op().name].flops.Add(cost.flops);
  }

  // Returns whether the node runs any.
  bool CountFunctionsOf(const Node& node, const GraphHeader& header) {
    const std::vector<FunctionRef> functions = FunctionsRunBy(node);
    for (const FunctionRef& function : functions) {
      summary_.has_control_flow |= !node.Has(Trait::kCall);
      CountBody(node, function, header);
    }
    return !functions.empty();
  }

  // A body that is recursive, too deep or broken is an unknown term.
  void CountBody(const Node& user, const FunctionRef& function, const GraphHeader& header) {
    constexpr size_t kMaxDepth = 100;
    const std::string& name = function.name;
    if (budget_ <= 0 || callers_.size() >= kMaxDepth || !callers_.insert(name).second) {
      Add(user, {});
      return;
    }
    absl::StatusOr<FunctionBody> body = InstantiateRunBy(user, function, header);
    if (body.ok() && ExposeShapes(body->graph, EndpointsOf(*body)).ok()) {
      Count(body->graph);
    } else {
      Add(user, {});
    }
    budget_ -= kCostOfABody;
    callers_.erase(name);
  }

  static Endpoints EndpointsOf(const FunctionBody& body) {
    Endpoints endpoints;
    for (const auto* nodes : {&body.results, &body.control_results}) {
      for (const Node* node : *nodes) endpoints.targets.push_back(node->name());
    }
    return endpoints;
  }

  static constexpr int64_t kCostOfABody = 100;

  ModelSummary& summary_;
  absl::flat_hash_set<std::string> callers_;
  // In nodes. A few functions that each call the next twice stand for more than can be visited.
  int64_t budget_ = 5'000'000;
};

std::vector<std::string> ResultsOfSinks(const Graph& graph) {
  std::vector<std::string> names;
  for (Node* node : Sinks(graph)) {
    for (int port = 0; port < node->num_outputs(); ++port) {
      names.push_back(node->output(port).name());
    }
  }
  return names;
}

}  // namespace

void Tally::Add(std::optional<double> term) {
  known += term.value_or(0);
  partial |= !term.has_value();
}

absl::StatusOr<ModelSummary> Summarize(Graph graph, const Endpoints& endpoints) {
  Endpoints kept = endpoints;
  if (kept.fetches.empty() && kept.targets.empty()) {
    kept.fetches = ResultsOfSinks(graph);
    for (const Node* node : Sinks(graph)) kept.targets.push_back(node->name());
  }
  RETURN_IF_ERROR(RunPasses(graph, kept, {}));

  ModelSummary summary;
  for (const Node* node : graph.nodes()) {
    if (!node->Has(Trait::kInput)) continue;
    summary.inputs.push_back({node->name(), node->type().dtype, node->type().shape});
  }
  ASSIGN_OR_RETURN(const GraphSpec written, Unlink(graph));
  CountNodes(written.nodes, summary);
  for (const auto& [name, function] : written.header.library.functions) {
    ++summary.functions;
    CountNodes(function->nodes, summary);
  }

  RETURN_IF_ERROR(ExposeShapes(graph, kept));
  for (const std::string& name : kept.fetches) {
    ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(name));
    summary.outputs.push_back({name, value.dtype(), value.shape()});
  }
  CostCounter(summary).Count(graph);
  return summary;
}

}  // namespace graphopt
