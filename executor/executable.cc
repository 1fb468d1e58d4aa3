#include "executor/executable.h"

#include "absl/container/flat_hash_set.h"
#include "executor/gpu/gpu_model.h"
#include "executor/gpu_forms.h"
#include "executor/guards.h"
#include "executor/partition.h"
#include "executor/step_clusters.h"
#include "executor/step_maker.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<OptimizerReport> OptimizeWithin(Graph& graph, const Boundary& boundary,
                                               const Surroundings& surroundings,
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
                   .clustering = surroundings.clustering,
                   .placement = session.soft_placement ? Placement::kSoft : Placement::kStrict,
                   .gpus = {session.usable_gpus(), surroundings.device, GpuFormOf},
                   .verify = session.verify,
                   .mixed_precision = session.mixed_precision,
                   .strip_debug = session.strip_debug});
}

// Folding gives each plan its own copy of a weight; this leaves one.
void ShareConstants(Graph& graph, Model& model) {
  for (Node* node : graph.nodes()) {
    const Tensor* constant = ConstantOf(*node);
    if (constant == nullptr) continue;
    Tensor shared = model.constants->Intern(*constant);
    for (int gpu = 0; gpu < model.options.usable_gpus(); ++gpu)
      model.OnGpu(gpu).DeclareWeight(shared.buffer());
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

}  // namespace

Boundary Boundary::Of(const FunctionBody& body) {
  return {NamesOf(body.arguments), NamesOf(body.results), NamesOf(body.control_results)};
}

absl::StatusOr<Executable> Executable::Make(Graph graph, const Boundary& boundary,
                                            const Surroundings& surroundings, Model& model) {
  Executable result;
  ASSIGN_OR_RETURN(result.report, OptimizeWithin(graph, boundary, surroundings, model.options));
  ShareConstants(graph, model);
  result.graph = std::make_shared<const Graph>(std::move(graph));

  std::vector<Value> inputs;
  std::vector<Value> outputs;
  inputs.reserve(boundary.inputs.size());
  outputs.reserve(boundary.outputs.size());
  for (const auto& name : boundary.inputs) inputs.push_back(result.graph->Find(name)->output());
  for (const auto& name : boundary.outputs) outputs.push_back(result.graph->Find(name)->input(0));
  RETURN_IF_ERROR(CheckAllArgumentsArrive(*result.graph, inputs));
  const Clustering clustering = surroundings.clustering;
  const StepMaker make_step(result.graph, clustering, surroundings.scope, model);
  const bool clusters_steps = clustering == Clustering::kAuto || clustering == Clustering::kAlways;
  ASSIGN_OR_RETURN(const std::vector<Region> regions, clusters_steps
                                                          ? PartitionWithStepClusters(*result.graph)
                                                          : Partition(*result.graph));
  ASSIGN_OR_RETURN(std::unique_ptr<Plan> plan, Plan::Make(inputs, regions, outputs, make_step));
  result.results = outputs;
  result.plan = SettleResults(std::move(outputs), std::move(plan));
  return result;
}

Clustering ClusteringFor(Jit jit) {
  if (jit == Jit::kOff) return Clustering::kMarked;
  return jit == Jit::kAuto ? Clustering::kAuto : Clustering::kAlways;
}

}  // namespace graphopt
