#ifndef EXECUTOR_JIT_LOWERING_H_
#define EXECUTOR_JIT_LOWERING_H_

#include "absl/container/flat_hash_map.h"
#include "executor/jit/dialect.h"
#include "executor/jit/static_graph.h"

namespace graphopt {

// Turns ops into ones that can be fused, where there are such.
class Lowerer {
 public:
  Lowerer(StaticGraph& graph, const Dialect* dialect) : graph_(graph), dialect_(dialect) {}

  // Appends ops that do what `op`, a kKernel with its tensors in place, does, or else `op` itself.
  void Lower(StaticOp op);

 private:
  // These two add no op if they return false.
  bool Try(const StaticOp& op);
  bool TryThroughFloat(const StaticOp& op);
  int Widen(const Node* node, int tensor);

  StaticGraph& graph_;
  const Dialect* dialect_;                 // Null for the host.
  absl::flat_hash_map<int, int> widened_;  // The float32 forms of 16-bit tensors.
};

// Whether the common lowerings know the op, for some inputs at least.
bool HasLowering(const OpDef& op);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LOWERING_H_
