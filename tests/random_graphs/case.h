#ifndef TESTS_RANDOM_GRAPHS_CASE_H_
#define TESTS_RANDOM_GRAPHS_CASE_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "tests/random_graphs/fidelity.h"

namespace graphopt::random_graphs {

struct Function {
  std::string name;
  std::vector<NodeSpec> nodes;  // With `_Arg` and `_Retval` nodes, each kind in its order.
  std::vector<std::string> control_results;
};

// A graph, and how to run it.
struct Case {
  std::vector<NodeSpec> nodes;
  std::vector<Function> functions;
  bool fast_math = false;
  // Whether it has a call to inline, or a branch or a loop that TensorFlow would lower.
  bool prunes_functions = false;

  std::map<std::string, Tensor> feeds;
  std::set<std::string> optional_feeds;  // Those of them that the graph can also compute.
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::vector<std::string> initializers;  // Run before.
  std::vector<std::string> final_reads;   // Fetched after.

  std::map<std::string, Fidelity> fidelities;  // Of the tensors outside branches and loops.
  // The control inputs that decide neither an order of effects nor a frame: the node and "^input".
  std::vector<std::pair<std::string, std::string>> spare_controls;
};

absl::StatusOr<Graph> GraphOf(const Case& test);

// The node of "node", "node:port" or "^node".
std::string NodeNameOf(std::string_view input);

// In the notation for small graphs.
std::string FormatNodes(const std::vector<NodeSpec>& nodes);
// As a golden file. Functions and initializers, which that cannot hold, are in comments.
std::string FormatCase(const Case& test);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_CASE_H_
