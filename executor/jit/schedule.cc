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
  if (call.kernel.scratch_bytes > 0) call.scratch = AddMemory({.bytes = call.kernel.scratch_bytes});
  calls.push_back(std::move(call));
}

void Schedule::AddLoop(LoopNest loop, std::span<const View> inputs, std::span<const View> outputs) {
  AddCall({}, inputs, outputs);
  loop.MergeAxes();
  calls.back().loop = std::move(loop);
}

View Schedule::Copy(const View& view) {
  const View copy = NewTensor(view.dtype, view.dims);
  LoopNest loop{.domain = view.dims.empty() ? Dims{1} : view.dims};
  const int element = loop.body.Input(LaneType(view.dtype), 0);
  loop.loads = {{element, view.BroadcastStrides(loop.domain.size())}};
  loop.stores = {{element, copy.BroadcastStrides(loop.domain.size())}};
  AddLoop(std::move(loop), {&view, 1}, {&copy, 1});
  return copy;
}

}  // namespace graphopt
