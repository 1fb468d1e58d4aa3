#ifndef TOOLS_VERIFY_TRIAL_H_
#define TOOLS_VERIFY_TRIAL_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "graph/graph.h"

namespace graphopt {

// How a frozen model gets its state. A graph that lacks one of these nodes does without it.
struct Loading {
  std::vector<std::string> nodes;  // They run one by one.
  std::map<std::string, Tensor> feeds;
  FileAccess files;
};

// One run of a graph, from a fresh state.
struct Trial {
  // By TensorName::ToString. A graph that lacks one of these nodes runs without that feed.
  std::map<std::string, Tensor> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::vector<std::string> initializers;  // They run first, without feeds.
  Loading loading;                        // Before even those.
};

struct Answers {
  std::vector<Tensor> fetched;
  // What each variable of the graph holds afterwards, by its node. Invalid if it holds nothing.
  std::map<std::string, Tensor> variables;
};

// Runs `graph` as it is written. Random ops that have no seed get a fixed one.
absl::StatusOr<Answers> RunTrial(const Graph& graph, const Trial& trial);

// The steps of such a run, after one that warms up.
absl::StatusOr<Trace> TraceTrial(const Graph& graph, const Trial& trial, Jit jit);

}  // namespace graphopt

#endif  // TOOLS_VERIFY_TRIAL_H_
