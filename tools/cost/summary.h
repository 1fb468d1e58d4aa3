#ifndef TOOLS_COST_SUMMARY_H_
#define TOOLS_COST_SUMMARY_H_

// What a model takes, gives, holds and computes.

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// A sum, of which some terms may be unknown.
struct Tally {
  void Add(std::optional<double> term);

  double known = 0;
  bool partial = false;
};

struct ModelSummary {
  struct Port {
    std::string name;
    DType dtype;
    Shape shape;
  };

  struct Op {
    int64_t nodes = 0;  // As written: a function's body counts once.
    Tally flops;        // As run: a function's body counts at each call.
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, Op> ops;
  int64_t nodes = 0;
  int64_t functions = 0;
  // Variables, and the constant arrays that are no indices and no variable's first value.
  Tally parameters;
  Tally parameter_bytes;
  // Work on constants alone is left out. Each branch and each loop's body counts once.
  Tally flops;
  Tally bytes_moved;
  bool has_control_flow = false;
};

// Of what the endpoints need. Without fetches and targets, the outputs are the results of the
// sinks. Shapes that cannot fit are an error.
absl::StatusOr<ModelSummary> Summarize(Graph graph, const Endpoints& endpoints);

}  // namespace graphopt

#endif  // TOOLS_COST_SUMMARY_H_
