#include "kernels/layers/dense_convolution.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"

namespace graphopt {
namespace {

bool Pads(const WindowAxis& axis) { return axis.pad_before > 0 || Reach(axis) > axis.input; }

}  // namespace

int64_t Reach(const WindowAxis& axis) {
  return ((axis.output - 1) * axis.stride) + ((axis.size - 1) * axis.dilation) + 1;
}

bool IsPointwise(const Convolution& conv) {
  const Window& window = conv.window;
  return conv.groups == 1 && window.Count(&WindowAxis::size) == 1 &&
         window.Count(&WindowAxis::stride) == 1 && std::ranges::none_of(window.axes, Pads);
}

PaddedImages::PaddedImages(const Convolution& conv)
    : height_(conv.window.axes[0]),
      width_(conv.window.axes[1]),
      channels_(conv.inputs),
      batch_(conv.batch),
      is_copy_(Pads(height_) || Pads(width_)),
      rows_(is_copy_ ? Reach(height_) : height_.input),
      row_size_((is_copy_ ? Reach(width_) : width_.input) * channels_) {}

const float* PaddedImages::Fill(const float* input, void* scratch, ThreadPool& pool) const {
  if (!is_copy_) return input;
  auto* const padded = static_cast<float*>(scratch);
  const int64_t before = std::min(width_.pad_before * channels_, row_size_);
  const int64_t inside = std::min(width_.input * channels_, row_size_ - before);
  pool.ParallelFor(batch_ * rows_, row_size_ / 2, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      float* const target = padded + (row * row_size_);
      const int64_t y = (row % rows_) - height_.pad_before;
      if (y < 0 || y >= height_.input) {
        std::fill_n(target, row_size_, 0);
        continue;
      }
      std::fill_n(target, before, 0);
      std::copy_n(input + (((row / rows_ * height_.input) + y) * width_.input * channels_), inside,
                  target + before);
      std::fill(target + before + inside, target + row_size_, 0);
    }
  });
  return padded;
}

// Without dilation, a row of taps is one run.
TiledProduct::Left PaddedImages::AsMatrix() const {
  TiledProduct::Left left = {.rows = batch_ * height_.output * width_.output};
  left.row_offsets.reserve(left.rows);
  for (int64_t row = 0; row < batch_ * height_.output; ++row) {
    const int64_t y = (row / height_.output * rows_) + (row % height_.output * height_.stride);
    for (int64_t x = 0; x < width_.output; ++x) {
      left.row_offsets.push_back((y * row_size_) + (x * width_.stride * channels_));
    }
  }
  for (int64_t y = 0; y < height_.size; ++y) {
    for (int64_t x = 0; x < (width_.dilation == 1 ? 1 : width_.size); ++x) {
      left.tap_offsets.push_back((y * height_.dilation * row_size_) +
                                 (x * width_.dilation * channels_));
    }
  }
  return left;
}

absl::StatusOr<TiledProduct> AsProduct(const Convolution& conv, const Tensor* weights,
                                       const Runtime& runtime) {
  const int64_t depth = conv.window.Count(&WindowAxis::size) * conv.inputs;
  TiledProduct::Left left =
      IsPointwise(conv)
          ? TiledProduct::Left{conv.batch * conv.window.Count(&WindowAxis::output), depth}
          : PaddedImages(conv).AsMatrix();
  return TiledProduct::Make(std::move(left), {depth, conv.outputs, conv.outputs}, weights, runtime);
}

}  // namespace graphopt
