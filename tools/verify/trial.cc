#include "tools/verify/trial.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "kernels/resources.h"

namespace graphopt {
namespace {

// All get the same, since inlining renames them. Each node still has a stream of its own.
void SeedRandomOps(std::vector<NodeSpec>& nodes) {
  for (NodeSpec& node : nodes) {
    const OpDef* op = FindOp(node.op);
    if (op == nullptr || std::ranges::count(op->attrs, "seed2", &AttrDef::name) == 0) continue;
    if (node.attrs.Int("seed") == 0 && node.attrs.Int("seed2") == 0) node.attrs.Set("seed2", 1);
  }
}

// By way of the form that a file has, so that what runs is what would be written.
absl::StatusOr<Graph> SeededCopy(const Graph& graph) {
  ASSIGN_OR_RETURN(GraphSpec spec, Unlink(graph));
  SeedRandomOps(spec.nodes);
  for (auto& [name, function] : spec.header.library.functions) {
    auto seeded = std::make_shared<FunctionSpec>(*function);
    SeedRandomOps(seeded->nodes);
    function = std::move(seeded);
  }
  return Link(std::move(spec));
}

struct ReadyRun {
  std::shared_ptr<const Callable> callable;
  std::vector<Tensor> feeds;
};

// With those of the feeds that the graph has.
absl::StatusOr<ReadyRun> Plan(Session& session, const Graph& graph, Endpoints endpoints,
                              const std::map<std::string, Tensor>& feeds) {
  ReadyRun run;
  for (const auto& [name, value] : feeds) {
    if (graph.Find(TensorName::Parse(name).node) == nullptr) continue;
    endpoints.feeds.push_back(name);
    run.feeds.push_back(value);
  }
  ASSIGN_OR_RETURN(run.callable, session.Prepare(endpoints));
  return run;
}

// Runs the initializers, and plans the rest.
absl::StatusOr<ReadyRun> Prepare(const Graph& graph, const Trial& trial, SessionOptions options) {
  ASSIGN_OR_RETURN(Graph seeded, SeededCopy(graph));
  options.files = trial.loading.files;
  Session session(std::move(seeded), std::move(options));
  for (const std::string& node : trial.loading.nodes) {
    if (graph.Find(node) == nullptr) continue;
    ASSIGN_OR_RETURN(const ReadyRun load,
                     Plan(session, graph, {.targets = {node}}, trial.loading.feeds));
    RETURN_IF_ERROR(load.callable->Run(load.feeds, {}).status());
  }
  if (!trial.initializers.empty()) {
    ASSIGN_OR_RETURN(const auto initializer, session.Prepare({.targets = trial.initializers}));
    RETURN_IF_ERROR(initializer->Run({}, {}).status());
  }
  return Plan(session, graph, {.fetches = trial.fetches, .targets = trial.targets}, trial.feeds);
}

// In a graph of its own, as the node's control inputs must not run again.
absl::StatusOr<Tensor> ReadVariable(const Node& variable, const SessionOptions& options) {
  Graph graph;
  ASSIGN_OR_RETURN(Node* const copy,
                   graph.AddNode(variable.name(), variable.op().name, {}, variable.attrs()));
  const Value handle = copy->output();
  const std::string name = graph.UnusedName("read");
  if (variable.Is("VarHandleOp")) {
    const AttrMap attrs = {{"dtype", variable.attrs().Type("dtype")}};
    RETURN_IF_ERROR(graph.AddNode(name, "ReadVariableOp", {&handle, 1}, attrs).status());
  } else {
    RETURN_IF_ERROR(graph.AddNode(name, "Identity", {&handle, 1}).status());
  }
  Session session(std::move(graph), options);
  ASSIGN_OR_RETURN(const auto reader, session.Prepare({.fetches = {name}}));
  const absl::StatusOr<std::vector<Tensor>> values = reader->Run({}, {});
  if (absl::IsFailedPrecondition(values.status())) return Tensor();
  RETURN_IF_ERROR(values.status());
  return values->front();
}

}  // namespace

absl::StatusOr<Answers> RunTrial(const Graph& graph, const Trial& trial) {
  SessionOptions options = SessionOptions::Unoptimized();
  options.variables = std::make_shared<ResourceStore>();
  ASSIGN_OR_RETURN(const ReadyRun run, Prepare(graph, trial, options));
  Answers answers;
  ASSIGN_OR_RETURN(answers.fetched, run.callable->Run(run.feeds, {}));
  for (const Node* node : graph.nodes()) {
    if (!node->Has(Trait::kVariable)) continue;
    ASSIGN_OR_RETURN(answers.variables[node->name()], ReadVariable(*node, options));
  }
  return answers;
}

absl::StatusOr<Trace> TraceTrial(const Graph& graph, const Trial& trial, Jit jit) {
  SessionOptions options = SessionOptions::Unoptimized();
  options.jit = jit;
  ASSIGN_OR_RETURN(const ReadyRun run, Prepare(graph, trial, std::move(options)));
  RETURN_IF_ERROR(run.callable->Run(run.feeds, {.wait_for_compilation = true}).status());
  Trace trace;
  RETURN_IF_ERROR(run.callable->Run(run.feeds, {.trace = &trace}).status());
  return trace;
}

}  // namespace graphopt
