#include "kernels/layers/depthwise.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "kernels/cpu/loops.h"

namespace graphopt {

Taps::Taps(const WindowAxis& axis, int64_t position) {
  const int64_t start = (position * axis.stride) - axis.pad_before;
  first = start < 0 ? CeilDiv(-start, axis.dilation) : 0;
  count =
      std::max<int64_t>(std::min(axis.size, CeilDiv(axis.input - start, axis.dilation)) - first, 0);
  if (count == 0) first = 0;
  input = count > 0 ? start + (first * axis.dilation) : 0;
}

Depthwise::Depthwise(const Convolution& conv, int64_t result_step)
    : height_(conv.window.axes[0]),
      width_(conv.window.axes[1]),
      channels_(conv.groups),
      result_step_(result_step) {
  for (int64_t x = 0; x < width_.output; ++x) {
    const Taps taps(width_, x);
    if (!spans_.empty() && taps.count == width_.size && spans_.back().taps.count == width_.size) {
      ++spans_.back().pixels;
    } else {
      spans_.push_back({x, 1, taps});
    }
  }
}

int64_t Depthwise::row_cost() const {
  return width_.output * channels_ * height_.size * width_.size / tiles_.lanes;
}

void Depthwise::RunRow(const ImageRows& input, const float* filter, int64_t row,
                       const TileEnding& ending, float* result) const {
  const Taps down(height_, row % height_.output);
  const int64_t y = (row / height_.output * height_.input) + down.input;
  absl::InlinedVector<int64_t, 8> tap_rows(down.count);
  for (int64_t tap = 0; tap < down.count; ++tap)
    tap_rows[tap] = input.OffsetOf(y + (tap * height_.dilation));
  if (width_.size == 3 && width_.dilation == 1 && width_.stride <= 2 && down.count >= 1 &&
      down.count <= 3 && ending.residual == nullptr) {
    tiles_.slide({.pixels = width_.output,
                  .channels = channels_,
                  .input = input.data,
                  .input_tap_rows = tap_rows.data(),
                  .tap_rows = down.count,
                  .input_pixels = width_.input,
                  .pad_before = width_.pad_before,
                  .stride = width_.stride,
                  .filter = filter + (down.first * width_.size * channels_),
                  .result = result,
                  .result_step = result_step_,
                  .ending = ending});
    return;
  }
  for (const auto& [x, pixels, across] : spans_) {
    tiles_.depthwise({.pixels = pixels,
                      .channels = channels_,
                      .input = input.data + (across.input * channels_),
                      .input_step = width_.stride * channels_,
                      .filter = filter + (((down.first * width_.size) + across.first) * channels_),
                      .tap_rows = down.count,
                      .tap_columns = across.count,
                      .input_tap_rows = tap_rows.data(),
                      .input_tap_column = width_.dilation * channels_,
                      .filter_row = width_.size * channels_,
                      .result = result + (x * result_step_),
                      .result_step = result_step_,
                      .ending = ending.At(0, x * result_step_)});
  }
}

}  // namespace graphopt
