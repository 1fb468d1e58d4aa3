#ifndef OPTIMIZER_OPTIMIZER_H_
#define OPTIMIZER_OPTIMIZER_H_

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graphopt {

// The device on which placement puts a session's nodes.
inline constexpr std::string_view kCpuDevice = "/job:localhost/replica:0/task:0/device:CPU:0";

// The tensors and nodes that callers name. The optimizer keeps those names and their meaning.
struct Endpoints {
  std::vector<std::string> feeds;    // Tensors that callers may feed.
  std::vector<std::string> fetches;  // Tensors that they read.
  std::vector<std::string> targets;  // Nodes that they run.

  bool operator==(const Endpoints&) const = default;
};

enum class Clustering : uint8_t {
  kNone,    // No clusters at all.
  kMarked,  // Only ops marked `_XlaCompile`: what a session does with auto-clustering off.
  kAuto,
  kAlways,  // Every op that can be compiled, however small its group.
};

enum class Placement : uint8_t {
  kKeep,    // Device strings stay as they are, as in a file.
  kStrict,  // Every node gets a full device name. A device that does not exist is an error.
  kSoft,    // Likewise, but such a node goes to the CPU.
};

struct OptimizerOptions {
  // Names of passes and rules to leave out. Pruning to the endpoints always happens.
  std::set<std::string> disabled;
  bool fast_math = false;
  Clustering clustering = Clustering::kNone;
  Placement placement = Placement::kKeep;
  // Runs the verifier after each pass.
  bool verify = false;
};

// The names of the passes that can be disabled, in their order: "inline", "identities", "fold",
// "cse", "arithmetic", "batch_norm" and "dependencies".
std::vector<std::string_view> PassNames();

// The names of the rules that can be disabled, pass by pass.
std::vector<std::string_view> RuleNames();

// Why a node that asks for `device` cannot be placed, if it cannot. Optimize checks the nodes that
// it keeps.
absl::Status CheckDevice(std::string_view device, Placement placement);

struct PassReport {
  std::string name;
  int nodes_before = 0;
  int nodes_after = 0;
  double seconds = 0;
  std::map<std::string, int> rules_fired;
};

struct OptimizerReport {
  std::vector<PassReport> passes;  // In the order in which they ran.
  std::map<std::string, int> ops_before;
  std::map<std::string, int> ops_after;
  int clusters = 0;
  // The sinks that were kept because the endpoints had no fetch and no target.
  std::vector<std::string> kept_sinks;
};

// Rewrites `graph` in place. Each clustered node gets kClusterAttr; a cluster has no control flow,
// no stateful op and no path that leaves it and comes back. `_Recv` and `_Send` nodes, which a
// session adds, stay as they are if they are targets. After an error the graph is of no use.
absl::StatusOr<OptimizerReport> Optimize(Graph& graph, const Endpoints& endpoints,
                                         const OptimizerOptions& options);

}  // namespace graphopt

#endif  // OPTIMIZER_OPTIMIZER_H_
