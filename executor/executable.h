#ifndef EXECUTOR_EXECUTABLE_H_
#define EXECUTOR_EXECUTABLE_H_

#include <memory>
#include <string>
#include <vector>

#include "executor/model.h"
#include "executor/plan.h"
#include "graph/function.h"

namespace graphopt {

// The nodes through which a session or a call enters and leaves a graph, by name.
struct Boundary {
  static Boundary Of(const FunctionBody& body);

  std::vector<std::string> inputs;   // `_Recv` or `_Arg` nodes.
  std::vector<std::string> outputs;  // `_Send` or `_Retval` nodes.
  std::vector<std::string> targets;
};

// An optimized graph and its plan.
struct Executable {
  // `scope` goes before the nodes' names to make them unique in the session. `model` must outlive
  // the result.
  static absl::StatusOr<Executable> Make(Graph graph, const Boundary& boundary,
                                         Clustering clustering, std::string_view scope,
                                         Model& model);

  std::shared_ptr<const Graph> graph;
  OptimizerReport report;
  std::unique_ptr<Step> plan;
};

Clustering ClusteringFor(Jit jit);

}  // namespace graphopt

#endif  // EXECUTOR_EXECUTABLE_H_
