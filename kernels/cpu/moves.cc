#include "kernels/cpu/moves.h"

#include <utility>
#include <vector>

#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

struct PlannedMove {
  StridedCopy copy;
  int input;
  int output;
};

}  // namespace

Kernel MoveKernel(DType dtype, std::span<const Move> moves, Tensor constant) {
  std::vector<PlannedMove> planned;
  planned.reserve(moves.size());
  for (const Move& move : moves) {
    if (move.input == Move::kConstant && !constant.valid()) {
      constant = StartOfFold(dtype, RowOp::kAdd);
    }
    planned.push_back({StridedCopy(dtype, move.pattern), move.input, move.output});
  }
  return {[planned = std::move(planned), constant = std::move(constant)](const KernelCall& call) {
    for (const PlannedMove& move : planned) {
      void* to = call.outputs[move.output];
      const void* from = to;
      if (move.input != Move::kOwnOutput) {
        from = move.input == Move::kConstant ? constant.raw() : call.inputs[move.input];
      }
      move.copy.Run(from, to, call.pool);
    }
    return absl::OkStatus();
  }};
}

CopyPattern ReadStrided(std::span<const int64_t> sizes, std::span<const int64_t> from_strides) {
  const Dims to_strides = DenseStrides(sizes);
  CopyPattern pattern;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    pattern.axes.push_back({sizes[axis], from_strides[axis], to_strides[axis]});
  }
  return pattern;
}

CopyPattern Inverse(CopyPattern pattern) {
  for (CopyAxis& axis : pattern.axes) std::swap(axis.from_stride, axis.to_stride);
  std::swap(pattern.from_offset, pattern.to_offset);
  return pattern;
}

absl::StatusOr<Kernel> CopyKernel(KernelSetup& setup) {
  return MoveKernel(setup.dtype(0), CopyAll(ElementCount(setup.dims(0))));
}

Kernel ConstantFillKernel(const KernelSetup& setup, Tensor scalar) {
  const Move fill{Repeat(ElementCount(setup.output_dims())), Move::kConstant};
  return MoveKernel(setup.output_dtype(), {{fill}}, std::move(scalar));
}

}  // namespace graphopt
