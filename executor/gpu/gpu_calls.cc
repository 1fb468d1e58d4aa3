#include "executor/gpu/gpu_calls.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "executor/gpu/cuda_loop.h"
#include "executor/gpu/work.h"
#include "executor/jit/endings.h"
#include "executor/jit/scheduler.h"
#include "executor/jit/sliced_products.h"
#include "graph/status_macros.h"
#include "kernels/gpu/device.h"

namespace graphopt {
namespace {

int64_t Bytes(int64_t elements, const View& view) {
  return elements * static_cast<int64_t>(SizeOf(view.dtype));
}

View DenseAndAligned(const View& view, Schedule& schedule) {
  return view.IsDense() && Bytes(view.offset, view) % gpu::kOperandAlignment == 0
             ? view
             : schedule.Copy(view);
}

// How cuBLASLt can read a view of [batch, rows, columns], if it can. What is row-major here is its
// transpose there.
std::optional<gpu::Gemm::Matrix> AsStored(const View& view) {
  const int64_t batch_stride = view.dims[0] == 1 ? 0 : view.strides[0];
  const uint64_t starts = Bytes(view.offset | batch_stride, view) | gpu::kBlockAlignment;
  for (const int along : {2, 1}) {
    const int across = 3 - along;
    const int64_t leading = view.dims[across] == 1 ? view.dims[along] : view.strides[across];
    if ((view.dims[along] == 1 || view.strides[along] == 1) && leading >= view.dims[along] &&
        batch_stride >= 0) {
      return gpu::Gemm::Matrix{along == 1, leading, batch_stride,
                               uint32_t{1} << std::countr_zero(starts)};
    }
  }
  return std::nullopt;
}

// An operand with the batch of the product's `result` as one axis. It is copied only if it must be.
std::pair<View, gpu::Gemm::Matrix> Stacked(View view, const Matrices& matrices, const Dims& result,
                                           Schedule& schedule) {
  view.dims = matrices.dims;
  view.strides = matrices.strides;
  view.strides = view.BroadcastStrides(result.size());
  std::copy(result.begin(), result.end() - 2, view.dims.begin());
  const Dims stack = {ElementCount(std::span(result).first(result.size() - 2)), view.dims.end()[-2],
                      view.dims.back()};
  if (const std::optional<View> in_place = view.Reshaped(stack)) {
    if (const auto stored = AsStored(*in_place)) return {*in_place, *stored};
  }
  const View copy = View::Dense(schedule.Copy(view).memory, view.dtype, stack);
  return {copy, AsStored(copy).value()};
}

// As transposes, the operands change places.
gpu::Gemm Completed(gpu::Gemm gemm, const StaticOp& op, std::vector<View>& inputs,
                    Schedule& schedule) {
  const Product product = Product::Of(op.attrs(), {inputs[0].dims, inputs[0].strides},
                                      {inputs[1].dims, inputs[1].strides});
  const Dims result = product.ResultDims();
  const auto [a, right] = Stacked(inputs[0], product.a, result, schedule);
  const auto [b, left] = Stacked(inputs[1], product.b, result, schedule);
  inputs[0] = b;
  inputs[1] = a;
  if (op.ending.bias) inputs[2] = DenseAndAligned(inputs[2], schedule);
  return {gemm.dtype,    b.dims[2],      a.dims[1],
          a.dims[2],     a.dims[0],      left,
          right,         op.ending.bias, op.ending.activation == Activation::kRelu,
          gemm.fast_math};
}

absl::StatusOr<View> AddCalls(const StaticGraph& graph, const StaticOp& op,
                              std::vector<View> inputs, Schedule& schedule) {
  if (op.gpu_work == nullptr)
    return op.node->Blame(absl::UnimplementedError("it has no GPU form for such inputs"));
  GpuWork work = *op.gpu_work;
  if (auto* const gemm = std::get_if<gpu::Gemm>(std::get_if<gpu::RoutineSpec>(&work.what))) {
    *gemm = Completed(*gemm, op, inputs, schedule);
  } else {
    for (View& input : inputs) input = DenseAndAligned(input, schedule);
  }
  const Operand& made = graph.tensors[op.outputs[0]];
  View result = schedule.NewTensor(made.dtype, made.dims);
  schedule.AddCall({}, inputs, {&result, 1});
  schedule.calls.back().gpu_work = std::make_shared<GpuWork>(std::move(work));
  return result;
}

}  // namespace

absl::StatusOr<Schedule> ScheduleForGpu(StaticGraph graph, const Runtime& runtime, bool fast_math) {
  MergeProductsOfSlices(graph);
  FuseEndings(graph, fast_math ? Activation::kRelu : Activation::kNone);
  ASSIGN_OR_RETURN(Schedule schedule,
                   MakeSchedule(graph, runtime, std::bind_front(AddCalls, std::cref(graph))));
  for (Call& call : schedule.calls) {
    if (!call.loop) continue;
    ASSIGN_OR_RETURN(KernelSource kernel, EmitCudaLoop(call));
    call.gpu_work = std::make_shared<GpuWork>(std::move(kernel));
  }
  schedule.members = std::move(graph.members);
  return schedule;
}

}  // namespace graphopt
