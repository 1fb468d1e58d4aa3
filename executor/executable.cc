#include "executor/executable.h"

#include "absl/container/flat_hash_set.h"
#include "executor/cluster_step.h"
#include "executor/frame_step.h"
#include "executor/function_steps.h"
#include "executor/guards.h"
#include "executor/op_step.h"
#include "executor/partition.h"
#include "executor/step_clusters.h"
#include "executor/tensor_op_step.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<OptimizerReport> OptimizeWithin(Graph& graph, const Boundary& boundary,
                                               Clustering clustering,
                                               const SessionOptions& session) {
  Endpoints endpoints{.targets = boundary.targets};
  for (const auto* names : {&boundary.inputs, &boundary.outputs}) {
    endpoints.targets.insert(endpoints.targets.end(), names->begin(), names->end());
  }
  // With no endpoints at all the optimizer would keep every sink.
  if (endpoints.targets.empty()) graph.RemoveAllButInputsOf({});
  return Optimize(graph, endpoints,
                  {.only = session.only,
                   .disabled = session.disabled,
                   .fast_math = session.fast_math,
                   .clustering = clustering,
                   .placement = session.soft_placement ? Placement::kSoft : Placement::kStrict,
                   .verify = session.verify,
                   .mixed_precision = session.mixed_precision,
                   .strip_debug = session.strip_debug});
}

// Folding gives each plan its own copy of a weight; this leaves one.
void ShareConstants(Graph& graph, ConstantPool& pool) {
  for (Node* node : graph.nodes()) {
    const Tensor* constant = ConstantOf(*node);
    if (constant == nullptr) continue;
    Tensor shared = pool.Intern(*constant);
    if (shared.buffer() != constant->buffer()) graph.SetAttr(node, "value", std::move(shared));
  }
  graph.Refine();
}

// A user's graph may hold `_Recv` and `_Arg` nodes of its own.
absl::Status CheckAllArgumentsArrive(const Graph& graph, std::span<const Value> inputs) {
  const absl::flat_hash_set<Value> arriving(inputs.begin(), inputs.end());
  for (Node* node : graph.nodes()) {
    if (IsArgument(*node) && !arriving.contains(node->output())) {
      return node->Blame(Invalid("it must be fed, with ", node->type()));
    }
  }
  return absl::OkStatus();
}

std::vector<std::string> NamesOf(std::span<Node* const> nodes) {
  std::vector<std::string> names;
  for (const Node* node : nodes) names.push_back(node->name());
  return names;
}

struct StepMaker {
  absl::StatusOr<std::unique_ptr<Step>> operator()(const Region& region) const {
    if (!region.cluster.empty()) return MakeClusterStep(graph, region, *this, model);
    if (!region.body.empty()) return MakeFrameStep(region, *this);
    const Node& node = *region.nodes[0];
    ASSIGN_OR_RETURN(std::unique_ptr<Step> step, ForNode(node));
    step = ReadReferences(node, std::move(step));
    return region.conditional ? SkipWhenDead(node, std::move(step)) : std::move(step);
  }

  absl::StatusOr<std::unique_ptr<Step>> ForNode(const Node& node) const {
    if (RunsFunctions(node.op())) {
      return MakeFunctionStep({node, graph, absl::StrCat(scope, node.name()), clustering, model});
    }
    if (FindTensorKernel(node) != nullptr) {
      return MakeTensorOpStep(node, absl::StrCat(scope, node.name()), model);
    }
    return MakeOpStep(node, model.runtime());
  }

  std::shared_ptr<const Graph> graph;
  Clustering clustering;
  std::string_view scope;
  Model& model;
};

}  // namespace

Boundary Boundary::Of(const FunctionBody& body) {
  return {NamesOf(body.arguments), NamesOf(body.results), NamesOf(body.control_results)};
}

absl::StatusOr<Executable> Executable::Make(Graph graph, const Boundary& boundary,
                                            Clustering clustering, std::string_view scope,
                                            Model& model) {
  Executable result;
  ASSIGN_OR_RETURN(result.report, OptimizeWithin(graph, boundary, clustering, model.options));
  ShareConstants(graph, *model.constants);
  result.graph = std::make_shared<const Graph>(std::move(graph));

  std::vector<Value> inputs;
  std::vector<Value> outputs;
  inputs.reserve(boundary.inputs.size());
  outputs.reserve(boundary.outputs.size());
  for (const auto& name : boundary.inputs) inputs.push_back(result.graph->Find(name)->output());
  for (const auto& name : boundary.outputs) outputs.push_back(result.graph->Find(name)->input(0));
  RETURN_IF_ERROR(CheckAllArgumentsArrive(*result.graph, inputs));
  const StepMaker make_step{result.graph, clustering, scope, model};
  const bool clusters_steps = clustering == Clustering::kAuto || clustering == Clustering::kAlways;
  ASSIGN_OR_RETURN(const std::vector<Region> regions, clusters_steps
                                                          ? PartitionWithStepClusters(*result.graph)
                                                          : Partition(*result.graph));
  ASSIGN_OR_RETURN(std::unique_ptr<Plan> plan, Plan::Make(inputs, regions, outputs, make_step));
  result.plan = SettleResults(std::move(outputs), std::move(plan));
  return result;
}

Clustering ClusteringFor(Jit jit) {
  if (jit == Jit::kOff) return Clustering::kMarked;
  return jit == Jit::kAuto ? Clustering::kAuto : Clustering::kAlways;
}

}  // namespace graphopt
