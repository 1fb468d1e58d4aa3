#ifndef OPTIMIZER_OPTIMIZER_H_
#define OPTIMIZER_OPTIMIZER_H_

#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/device_name.h"
#include "graph/graph.h"

namespace graphopt {

// The same as DeviceName(kCpu).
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
  kSoft,    // Likewise, but such a node goes to a device that does.
};

enum class GpuForm : uint8_t {
  kNone,   // The node runs on the CPU, whatever it asks for.
  kAlone,  // It runs on a GPU, but in no cluster.
  kClusterable,
};

// What placement may use besides the CPU.
struct Gpus {
  int count = 0;
  int usual_device = kCpu;  // For nodes that ask for none.
  GpuForm (*form_of)(const Node&) = nullptr;
};

struct Rule;

// What the user of a file decides about its inputs. Each is keyed by the name of a tensor.
struct InputChanges {
  std::map<std::string, Tensor> values;  // Placeholders that become constants.
  std::map<std::string, Shape> shapes;   // Inputs whose shapes are narrowed.
  std::set<std::string> cuts;            // Tensors that become placeholders.
};

struct OptimizerOptions {
  // If there are any, the only passes and rules to run.
  std::set<std::string> only;
  // Names of passes and rules to leave out. Pruning to the endpoints always happens.
  std::set<std::string> disabled;
  bool fast_math = false;
  Clustering clustering = Clustering::kNone;
  Placement placement = Placement::kKeep;
  Gpus gpus;
  // Runs the verifier after each pass.
  bool verify = false;

  InputChanges inputs;
  DType mixed_precision = DType::kUnknown;  // kHalf or kBFloat16 turns it on.
  DType weight_storage = DType::kUnknown;   // kInt8, kHalf or kBFloat16 turns it on.
  bool strip_debug = false;
  bool strip_devices = false;

  // Fills the report's `events`.
  bool explain = false;
  // Stops rewriting after so many. The rewrites before are the same whatever the limit.
  int64_t max_rewrites = std::numeric_limits<int64_t>::max();
  // For tests: more rules, which are applied before the others.
  const std::vector<Rule>* extra_rules = nullptr;
  // Hears of each pass as it begins.
  std::function<void(std::string_view pass)> on_pass;
};

// The name that a tensor of `graph` has once it is among the `cuts`: that of its node, with
// "_<port>" after it if the node has other results.
absl::StatusOr<std::string> NameAfterCut(const Graph& graph, std::string_view tensor);

// The names of the passes that can be disabled, in their order.
std::vector<std::string_view> PassNames();

struct RuleInfo {
  std::string_view pass;
  std::string_view name;
  std::string_view numerics;  // "exact", "rounding", "fast-math", "integers" or "opt-in".
  std::string_view summary;
};

// Every rule, pass by pass.
std::vector<RuleInfo> AllRules();

// Why a node that asks for `device` cannot be placed, if it cannot. Optimize checks the nodes that
// it keeps.
absl::Status CheckDevice(std::string_view device, Placement placement, int gpus = 0);

struct PassReport {
  std::string name;
  int nodes_before = 0;
  int nodes_after = 0;
  double seconds = 0;
  std::map<std::string, int> rules_fired;
};

// Something that a rule did to a node, or did not.
struct Event {
  bool fired = false;
  std::string pass;
  std::string rule;
  std::string function;  // Empty outside the bodies of functions.
  std::string node;
  std::string op;
  std::string reason;                 // Why it declined.
  std::vector<std::string> absorbed;  // The other nodes that it looked through.
  std::vector<std::string> results;   // The nodes that it made, or that stand for this one now.
};

struct OptimizerReport {
  std::vector<PassReport> passes;  // In the order in which they ran.
  std::map<std::string, int> ops_before;
  std::map<std::string, int> ops_after;
  int clusters = 0;
  int64_t rewrites = 0;
  std::vector<Event> events;  // In order, and only with `explain`.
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
