#ifndef EXECUTOR_JIT_LOOP_BUILDER_H_
#define EXECUTOR_JIT_LOOP_BUILDER_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "executor/jit/loop_nest.h"
#include "executor/jit/static_graph.h"
#include "executor/jit/view.h"
#include "kernels/elementwise/definitions.h"

namespace graphopt {

// Turns ops over one domain into a loop nest.
class LoopBuilder {
 public:
  LoopBuilder(const StaticGraph& graph, const Dims& domain);

  // Whether the loop can name an element of the tensor.
  bool Has(int tensor) const { return elements_.contains(tensor); }
  // A constant of one element becomes part of the code instead, and `view` is not called.
  void Load(int tensor, absl::FunctionRef<View()> view);
  // A kMap, a kReduce, or a kReshape that changes only leading sizes of 1.
  absl::Status Add(const StaticOp& op);
  void Store(int tensor, const View& view);

  LoopNest loop;
  std::vector<View> inputs;
  std::vector<View> outputs;

 private:
  absl::StatusOr<Element> AddReduction(const StaticOp& op);
  Element NewInput(DType dtype);

  const StaticGraph& graph_;
  absl::flat_hash_map<int, Element> elements_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LOOP_BUILDER_H_
