#ifndef EXECUTOR_JIT_LAYER_SCHEDULER_H_
#define EXECUTOR_JIT_LAYER_SCHEDULER_H_

#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "executor/jit/schedule.h"
#include "executor/jit/static_graph.h"

namespace graphopt {

// Schedules products and convolutions. Images stay channels-last from layer to layer.
//
// An activation that oneDNN fuses would turn NaN into 0, so the program first checks that what
// enters a chain of layers is finite, and gives up if it is not. What a layer makes of finite
// inputs counts as finite, so a chain costs one check.
class LayerScheduler {
 public:
  LayerScheduler(const StaticGraph& graph, const Runtime& runtime, Schedule& schedule)
      : graph_(graph), runtime_(runtime), schedule_(schedule) {}

  // Returns where the result is.
  absl::StatusOr<View> Add(const StaticOp& layer, std::vector<View> inputs);

  // The right operand of a product of matrices, or a copy in which the rows of what it stands for,
  // once transposed, are contiguous. All products share that copy.
  View WithContiguousRows(const StaticOp& product, const View& right);

 private:
  absl::Status AddProduct(const StaticOp& layer, std::span<const View> inputs, const View& result);
  absl::Status AddConvolution(const StaticOp& layer, Convolution convolution,
                              std::span<View> inputs, const View& result);
  const Tensor* WeightsOf(const StaticOp& layer) const;
  bool IsFinite(int memory);
  void RequireFinite(const View& dense);

  const StaticGraph& graph_;
  const Runtime& runtime_;
  Schedule& schedule_;
  // Equal products share one kernel: a training step has thousands of a few kinds. They go by both
  // operands' sizes and strides, the weights and the ending.
  using ProductKey = std::tuple<Dims, Dims, Dims, Dims, const void*, bool, bool, Activation>;
  absl::flat_hash_map<ProductKey, absl::StatusOr<Kernel>> products_;
  using ViewKey = std::tuple<int, int64_t, Dims, Dims>;
  absl::flat_hash_map<ViewKey, View> row_copies_;
  std::vector<int> uses_ = graph_.CountUses();
  absl::flat_hash_set<int> finite_memories_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LAYER_SCHEDULER_H_
