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
  // A weight of one element becomes part of the code instead, and `view` is not called.
  void Load(int tensor, absl::FunctionRef<View()> view);
  // A kMap, a kReduce, a kColumnSum, or a kReshape that changes only leading sizes of 1.
  absl::Status Add(const StaticOp& op);
  // A kGather or a kShortProduct, which finds its inputs in memory.
  void AddReader(const StaticOp& op, const View& first, const View& second);
  // Stores the result of `op`.
  void Store(const StaticOp& op, const View& view);

  LoopNest loop;
  std::vector<View> inputs;
  std::vector<View> outputs;

 private:
  absl::StatusOr<Element> AddReduction(const StaticOp& op);
  Element Gather(const StaticOp& op, const View& params, const View& indices);
  Element Multiply(const StaticOp& op, const View& a, const View& b);
  // Loads `view`, which lies in the kernel's last input. `position` is for an indexed load.
  Element LoadFromLast(const View& view, int position = -1);
  Element NewInput(DType dtype, int position = -1);

  const StaticGraph& graph_;
  absl::flat_hash_map<int, Element> elements_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LOOP_BUILDER_H_
