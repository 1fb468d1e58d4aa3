#include "executor/jit/view.h"

namespace graphopt {

bool View::IsDense() const {
  int64_t expected = 1;
  for (size_t axis = dims.size(); axis-- > 0; expected *= dims[axis]) {
    if (dims[axis] != 1 && strides[axis] != expected) return ElementCount(dims) == 0;
  }
  return true;
}

// From the last axis on, each new axis takes its share of a run of evenly spaced elements. Old axes
// lengthen the run when it is too short, if they go on from it.
std::optional<View> View::Reshaped(const Dims& to) const {
  View result{memory, dtype, to, DenseStrides(to), offset};
  if (IsDense()) return result;
  size_t next_old = dims.size();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  for (size_t axis = to.size(); axis-- > 0;) {
    while (run_length % to[axis] != 0) {
      --next_old;
      if (dims[next_old] == 1) continue;
      if (run_length == 1) run_stride = strides[next_old];
      if (strides[next_old] != run_stride * run_length) return std::nullopt;
      run_length *= dims[next_old];
    }
    result.strides[axis] = run_stride;
    run_stride *= to[axis];
    run_length /= to[axis];
  }
  return result;
}

View View::Walked(std::span<const AxisWalk> walks, const Dims& to) const {
  View result{memory, dtype, to, {}, offset};
  for (const AxisWalk& walk : walks) {
    result.offset += walk.begin * strides[walk.input_axis];
    result.strides.push_back(walk.step * strides[walk.input_axis]);
  }
  return result;
}

View View::Permuted(const std::vector<int>& axes) const {
  View result{memory, dtype, {}, {}, offset};
  for (const int axis : axes) {
    result.dims.push_back(dims[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Dims View::BroadcastStrides(size_t rank) const {
  Dims result(rank, 0);
  for (size_t back = 1; back <= std::min(rank, dims.size()); ++back) {
    if (dims[dims.size() - back] != 1) result[rank - back] = strides[dims.size() - back];
  }
  return result;
}

}  // namespace graphopt
