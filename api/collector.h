#ifndef API_COLLECTOR_H_
#define API_COLLECTOR_H_

#include <string>
#include <vector>

#include "executor/trace.h"
#include "graph/graph_spec.h"

namespace graphopt::api {

// What one call of a function ran. RunOf, in tools/golden/matchers.h, gives it to the matchers.
struct CollectedCall {
  std::string function;
  GraphSpec graph;  // The function's body: its arguments, its ops, then its results.
  Trace trace;      // The labels.
  std::vector<Tensor> results;

  // The call as a graph of its own that starts from the variables' values before it, and the feeds
  // of that graph.
  GraphSpec standalone;
  std::vector<Tensor> arguments;
};

// While it lives, it gets each call that this thread runs. Such calls wait for compilation.
class GraphCollector {
 public:
  enum class Stage : uint8_t { kPlaced, kOptimized };

  explicit GraphCollector(Stage stage = Stage::kOptimized);
  GraphCollector(const GraphCollector&) = delete;
  GraphCollector& operator=(const GraphCollector&) = delete;
  ~GraphCollector();

  const std::vector<CollectedCall>& calls() const { return calls_; }

 private:
  friend class Collection;

  Stage stage_;
  std::vector<CollectedCall> calls_;
};

}  // namespace graphopt::api

#endif  // API_COLLECTOR_H_
