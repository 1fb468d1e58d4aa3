#ifndef EXECUTOR_JIT_VIEW_H_
#define EXECUTOR_JIT_VIEW_H_

#include <optional>
#include <span>

#include "executor/jit/static_graph.h"
#include "graph/tensor.h"

namespace graphopt {

// Where a tensor's elements lie in one of a program's memories. Reshapes, transposes and slices
// only make new views, so they cost nothing until something needs the elements in a row.
struct View {
  static View Dense(int memory, DType dtype, const Dims& dims) {
    return {memory, dtype, dims, DenseStrides(dims)};
  }

  bool IsDense() const;
  // Nothing if no strides give the elements in that shape.
  std::optional<View> Reshaped(const Dims& to) const;
  View Walked(std::span<const AxisWalk> walks, const Dims& to) const;
  View Permuted(const std::vector<int>& axes) const;
  // The strides under which it is broadcast to a shape of `rank` axes.
  Dims BroadcastStrides(size_t rank) const;

  int memory = -1;
  DType dtype = DType::kUnknown;
  Dims dims;
  Dims strides;  // In elements, as is the offset.
  int64_t offset = 0;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_VIEW_H_
