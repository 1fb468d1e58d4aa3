#ifndef EXECUTOR_JIT_DIALECT_H_
#define EXECUTOR_JIT_DIALECT_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/jit/static_graph.h"

namespace graphopt {

// What a device other than the host does in its own way while a cluster is specialized.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // Appends ops that do what `op`, a kKernel with its tensors in place, does. If it returns false,
  // it has added none, and the common lowerings have their turn.
  virtual bool Lower(const StaticOp& op, StaticGraph& graph) const = 0;

  // How many of the node's first inputs are variables that `Update` gives new values for.
  virtual int CountUpdated(const Node& node) const = 0;
  // `inputs` has the variables' values in the place of their handles.
  virtual absl::StatusOr<std::vector<int>> Update(const Node& node, std::span<const int> inputs,
                                                  StaticGraph& graph) const = 0;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_DIALECT_H_
