#include "executor/jit/schedule.h"

namespace graphopt {

int Schedule::AddMemory(Memory memory) {
  memories.push_back(std::move(memory));
  return static_cast<int>(memories.size()) - 1;
}

View Schedule::NewTensor(DType dtype, const Dims& dims) {
  return View::Dense(AddMemory({.bytes = ElementCount(dims) * SizeOf(dtype)}), dtype, dims);
}

void Schedule::AddCall(Kernel kernel, std::span<const View> inputs, std::span<const View> outputs) {
  Call call{.kernel = std::move(kernel)};
  for (const View& view : inputs) call.inputs.push_back(Address::Of(view));
  for (const View& view : outputs) call.outputs.push_back(Address::Of(view));
  constexpr int64_t kCyclesPerCall = 100;
  constexpr int64_t kBytesPerCycle = 8;
  call.cost = kCyclesPerCall;
  for (const auto views : {inputs, outputs}) {
    for (const View& view : views)
      call.cost += ElementCount(view.dims) * SizeOf(view.dtype) / kBytesPerCycle;
  }
  if (call.kernel.scratch_bytes > 0) call.scratch = AddMemory({.bytes = call.kernel.scratch_bytes});
  calls.push_back(std::move(call));
}

void Schedule::AddLoop(LoopNest loop, std::span<const View> inputs, std::span<const View> outputs) {
  AddCall({}, inputs, outputs);
  loop.MergeAxes();
  calls.back().loop = std::move(loop);
}

void Schedule::CopyInto(const View& from, const View& to) {
  LoopNest loop{.domain = from.dims.empty() ? Dims{1} : from.dims};
  const int element = loop.body.Input(LaneType(from.dtype), 0);
  loop.loads = {{element, from.BroadcastStrides(loop.domain.size())}};
  loop.stores = {{element, to.BroadcastStrides(loop.domain.size())}};
  AddLoop(std::move(loop), {&from, 1}, {&to, 1});
}

View Schedule::Copy(const View& view) {
  View copy = NewTensor(view.dtype, view.dims);
  CopyInto(view, copy);
  return copy;
}

}  // namespace graphopt
