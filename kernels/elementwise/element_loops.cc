#include "kernels/elementwise/element_loops.h"

#include <algorithm>

#include "kernels/elementwise/tiling.h"

namespace graphopt {
namespace {

// Each run lies within one row: the last of the collapsed axes.
class RowByRow {
 public:
  RowByRow(const ElementLoop& loop, std::vector<BroadcastInput> inputs, const Dims& output)
      : loop_(loop), inputs_(std::move(inputs)), axes_(CollapseAxes(output, inputs_)) {}

  absl::Status operator()(const KernelCall& call) const {
    const int64_t row_size = axes_.dims.back();
    call.pool.ParallelFor(ElementCount(axes_.dims), loop_.cost, [&](int64_t begin, int64_t end) {
      while (begin < end) {
        const int64_t count = std::min(end - begin, row_size - (begin % row_size));
        loop_.run(RunAt(call, begin, count));
        begin += count;
      }
    });
    return absl::OkStatus();
  }

 private:
  ElementRun RunAt(const KernelCall& call, int64_t first, int64_t count) const {
    ElementRun run{.output = call.Output<char>() + (first * SizeOf(loop_.result)), .count = count};
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const int64_t offset = OffsetOf(first, axes_.dims, axes_.strides[i]);
      run.inputs[i] = call.Input<char>(i) + (offset * inputs_[i].lane_bytes);
      run.steps[i] = axes_.strides[i].back();
    }
    return run;
  }

  ElementLoop loop_;
  std::vector<BroadcastInput> inputs_;
  BroadcastAxes axes_;
};

}  // namespace

Kernel LoopKernel(const ElementLoop& loop, std::span<const Operand> inputs, const Dims& output) {
  std::vector<BroadcastInput> layouts;
  layouts.reserve(inputs.size());
  for (const Operand& input : inputs) layouts.push_back({input.dims, SizeOf(input.dtype)});
  return {RowByRow(loop, std::move(layouts), output)};
}

}  // namespace graphopt
