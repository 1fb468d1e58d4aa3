#ifndef EXECUTOR_JIT_STATIC_OPS_H_
#define EXECUTOR_JIT_STATIC_OPS_H_

#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "executor/jit/lowering.h"
#include "executor/jit/static_graph.h"
#include "kernels/kernel.h"

namespace graphopt {

// Adds ops on tensors to a static graph: folded, lowered, or as they are.
class OpSpecializer {
 public:
  OpSpecializer(StaticGraph& graph, const Runtime& runtime, const Dialect* dialect)
      : graph_(graph), runtime_(runtime), lowerer_(graph, dialect) {}

  // Returns the results. A node in a loop's body comes again and again; with the same inputs it
  // gives the same results, which takes it out of the loop.
  absl::StatusOr<std::vector<int>> Add(const Node& node, const std::vector<int>& inputs);

 private:
  absl::StatusOr<std::vector<int>> AddAnew(const Node& node, const std::vector<int>& inputs,
                                           bool varies);
  absl::StatusOr<std::vector<Operand>> Size(const Node& node, std::span<const Operand> inputs,
                                            bool varies) const;

  StaticGraph& graph_;
  const Runtime& runtime_;
  Lowerer lowerer_;
  // By node: its last inputs and results.
  absl::flat_hash_map<const Node*, std::pair<std::vector<int>, std::vector<int>>> last_uses_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_STATIC_OPS_H_
