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

// What a graph takes over from the session, or from the node that runs it as a function.
struct Surroundings {
  Clustering clustering;
  int device;         // For nodes that ask for none.
  std::string scope;  // Goes before the nodes' names to make them unique in the session.
};

// An optimized graph and its plan.
struct Executable {
  // `model` must outlive the result.
  static absl::StatusOr<Executable> Make(Graph graph, const Boundary& boundary,
                                         const Surroundings& surroundings, Model& model);

  std::shared_ptr<const Graph> graph;
  OptimizerReport report;
  std::vector<Value> results;
  std::unique_ptr<Step> plan;
};

Clustering ClusteringFor(Jit jit);

}  // namespace graphopt

#endif  // EXECUTOR_EXECUTABLE_H_
