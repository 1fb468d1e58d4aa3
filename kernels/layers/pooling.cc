#include "kernels/layers/pooling.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The V2 ops take `ksize` and `strides` as their last two inputs.
absl::StatusOr<AttrMap> PoolAttrs(KernelSetup& setup) {
  AttrMap attrs = setup.attrs();
  if (!setup.op().name.ends_with("V2")) return attrs;
  for (const int input : {setup.num_inputs() - 2, setup.num_inputs() - 1}) {
    ASSIGN_OR_RETURN(const Dims values, setup.Integers(input));
    attrs.Set(setup.op().inputs[input].name, AttrList{.ints = {values.begin(), values.end()}});
  }
  return attrs;
}

}  // namespace

absl::StatusOr<Pooling> Pooling::Of(KernelSetup& setup, const Dims& input, const Dims& result) {
  ASSIGN_OR_RETURN(const AttrMap attrs, PoolAttrs(setup));
  Pooling pooling;
  pooling.axes.fill({.input = 1, .output = 1});
  if (const int64_t run = ChannelsPooled(attrs); run > 1) {
    pooling.axes[2] = {.size = run, .stride = run, .input = input[3], .output = result[3]};
    pooling.images = input[0] * input[1] * input[2];
    return pooling;
  }
  ASSIGN_OR_RETURN(Window window, ReadWindow(attrs, static_cast<int>(input.size()) - 2));
  ASSIGN_OR_RETURN(const Dims size, SpatialAttr(attrs, "ksize", window));
  ASSIGN_OR_RETURN(window, WindowOf(attrs, input, size));
  // The gradient of an AvgPool may have other sizes than the window leaves.
  for (int i = 0; i < window.rank(); ++i) {
    window.axes[i].output = result[i + (window.channels_first ? 2 : 1)];
  }
  std::ranges::copy_backward(window.axes, pooling.axes.end());
  pooling.images = input[0] * (window.channels_first ? input[1] : 1);
  pooling.channels = window.channels_first ? 1 : input.back();
  return pooling;
}

int64_t Pooling::CostOfRow() const {
  int64_t taps = 1;
  for (const WindowAxis& axis : axes) taps *= std::min(axis.size, axis.input);
  return axes[2].output * channels * taps / 2;
}

Patch Pooling::PatchAtRow(int64_t row) const {
  const auto& [z, y, x] = axes;
  const auto [front, depth] = Covered(z, row / y.output % z.output);
  const auto [top, height] = Covered(y, row % y.output);
  const std::array strides = {y.input * x.input * channels, x.input * channels, channels};
  const int64_t image = row / RowsOfResult() * ImageSize();
  return {image + (front * strides[0]) + (top * strides[1]), {depth, height, 0}, strides};
}

absl::StatusOr<ArgmaxFormat> ArgmaxFormat::Of(const KernelSetup& setup) {
  const DType dtype = setup.attrs().Type("Targmax");
  if (!IsIndex(dtype)) return Invalid("Targmax must be i32 or i64, but is ", dtype);
  const ArgmaxFormat format{dtype == DType::kInt32, setup.attrs().Bool("include_batch_in_index")};
  const int64_t count = ElementCount(std::span(setup.dims(0)).subspan(format.counts_batch ? 0 : 1));
  if (format.is_int32 && !std::in_range<int32_t>(count)) {
    return Invalid("i32 indices cannot name ", count, " elements");
  }
  return format;
}

}  // namespace graphopt
