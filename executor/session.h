#ifndef EXECUTOR_SESSION_H_
#define EXECUTOR_SESSION_H_

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/trace.h"
#include "graph/graph.h"
#include "graph/graph_spec.h"
#include "kernels/file_access.h"
#include "optimizer/optimizer.h"

namespace graphopt {

class ResourceStore;

namespace gpu {
class Gpu;
}

enum class Jit : uint8_t {
  kOff,     // No auto-clustering. Ops marked `_XlaCompile` are still compiled.
  kAuto,    // Clusters compile in the background while their plain plan answers.
  kAlways,  // Every op that can be compiled is, before it first runs.
};

struct SessionOptions {
  std::set<std::string> disabled;  // Passes and rules, as in OptimizerOptions.
  bool fast_math = false;
  // These three are as in OptimizerOptions.
  std::set<std::string> only;
  DType mixed_precision = DType::kUnknown;
  bool strip_debug = false;
  bool soft_placement = true;
  bool verify = false;  // As in OptimizerOptions.
  Jit jit = Jit::kAuto;
  // Where variables live. Sessions that are given one store share them; null gives a new one.
  std::shared_ptr<ResourceStore> variables;
  // Each at its index. The first takes the nodes that ask for no device. They must outlive the
  // session's callables and variables.
  std::vector<gpu::Gpu*> gpus;
  FileAccess files;

  // Runs the graph as it is written, calls inlined: the reference for tests and speed-ups.
  static SessionOptions Unoptimized();
};

struct RunOptions {
  // If set, receives a record of each step. A traced run waits for compilation.
  Trace* trace = nullptr;
  bool wait_for_compilation = false;
  // Asked between steps, and within long compiled ones from any thread. An error, such as
  // CANCELLED, ends the run with it.
  std::function<absl::Status()> interruption;
};

// A graph that is optimized and planned for one set of endpoints. Thread-safe. It may outlive its
// session.
class Callable {
 public:
  virtual ~Callable() = default;

  // `feeds` are in the order of the endpoints' feeds, and the results in that of their fetches.
  // A feed of the wrong dtype or shape is an INVALID_ARGUMENT that names it.
  virtual absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> feeds,
                                                  const RunOptions& options) const = 0;

  // The optimized graph as TensorFlow shows it: `_Recv` for feeds, `_Send` for fetches, and
  // `_XlaCompile` and `_XlaRun` in place of each cluster.
  virtual GraphSpec PartitionGraph() const = 0;
  virtual const OptimizerReport& report() const = 0;
};

// One run whose feeds and fetches come in several steps. No node runs twice in it. Thread-safe:
// steps take turns. It may outlive its session.
class PartialRun {
 public:
  virtual ~PartialRun() = default;

  // Takes some of the declared feeds and gives some of the declared fetches, each in one step only.
  // Each declared target runs in the first step that has its feeds; those of `endpoints` are
  // ignored. A step that is refused changes nothing.
  virtual absl::StatusOr<std::vector<Tensor>> Step(const Endpoints& endpoints,
                                                   std::span<const Tensor> feeds,
                                                   const RunOptions& options) = 0;

  // Whether all feeds and fetches are used, or a step has failed while it ran.
  virtual bool ended() const = 0;
};

// Makes one tensor stand in for another, as if that were fed.
struct Connection {
  std::string from;
  std::string to;
};

// A graph, and the callables made from it. Thread-safe.
class Session {
 public:
  Session(Graph graph, SessionOptions options);
  ~Session();

  // Adds nodes and functions, all or none. Functions that the graph has already are skipped.
  absl::Status Extend(GraphSpec more);

  // Optimizes and plans, unless a callable for these endpoints is in the session's bounded cache.
  // A tensor may be fetched twice, or both fed and fetched.
  absl::StatusOr<std::shared_ptr<const Callable>> Prepare(const Endpoints& endpoints);
  // The same, but a callable that has connections is not cached.
  absl::StatusOr<std::shared_ptr<const Callable>> PrepareConnected(
      const Endpoints& endpoints, std::span<const Connection> connections);

  // Steps are optimized and planned as they come, and later runs that take the same reuse them.
  absl::StatusOr<std::unique_ptr<PartialRun>> SetUpPartialRun(const Endpoints& endpoints);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace graphopt

#endif  // EXECUTOR_SESSION_H_
