#include "kernels/layers/tiled_convolution.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/cpu/loops.h"
#include "kernels/layers/tiled_product.h"

namespace graphopt {
namespace {

// The part of the padded input that the window reaches.
int64_t Reach(const WindowAxis& axis) {
  return ((axis.output - 1) * axis.stride) + ((axis.size - 1) * axis.dilation) + 1;
}

// Images with the padding spelt out, so that every tap has something under it.
struct PaddedImages {
  explicit PaddedImages(const Convolution& conv)
      : height(conv.window.axes[0]),
        width(conv.window.axes[1]),
        channels(conv.inputs),
        batch(conv.batch) {
    auto pads = [](const WindowAxis& axis) {
      return axis.pad_before > 0 || Reach(axis) > axis.input;
    };
    is_copy = pads(height) || pads(width);
    rows = is_copy ? Reach(height) : height.input;
    row_size = (is_copy ? Reach(width) : width.input) * channels;
  }

  void Fill(const float* input, float* padded, ThreadPool& pool) const {
    const int64_t before = std::min(width.pad_before * channels, row_size);
    const int64_t inside = std::min(width.input * channels, row_size - before);
    pool.ParallelFor(batch * rows, row_size / 2, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        float* const target = padded + (row * row_size);
        const int64_t y = (row % rows) - height.pad_before;
        if (y < 0 || y >= height.input) {
          std::fill_n(target, row_size, 0);
          continue;
        }
        std::fill_n(target, before, 0);
        std::copy_n(input + (((row / rows * height.input) + y) * width.input * channels), inside,
                    target + before);
        std::fill(target + before + inside, target + row_size, 0);
      }
    });
  }

  // A row for each pixel of the result. Without dilation, a row of taps is one run.
  TiledProduct::Left AsMatrix() const {
    TiledProduct::Left left = {.rows = batch * height.output * width.output};
    left.row_offsets.reserve(left.rows);
    for (int64_t row = 0; row < batch * height.output; ++row) {
      const int64_t y = (row / height.output * rows) + (row % height.output * height.stride);
      for (int64_t x = 0; x < width.output; ++x)
        left.row_offsets.push_back((y * row_size) + (x * width.stride * channels));
    }
    for (int64_t y = 0; y < height.size; ++y) {
      for (int64_t x = 0; x < (width.dilation == 1 ? 1 : width.size); ++x) {
        left.tap_offsets.push_back((y * height.dilation * row_size) +
                                   (x * width.dilation * channels));
      }
    }
    return left;
  }

  WindowAxis height, width;
  int64_t channels, batch;
  bool is_copy;
  int64_t rows, row_size;
};

absl::StatusOr<Kernel> MakeDense(const Convolution& conv, const Tensor* weights, Ending ending,
                                 const Runtime& runtime) {
  const PaddedImages images(conv);
  const int64_t depth = conv.window.Count(&WindowAxis::size) * conv.inputs;
  const bool is_pointwise =
      depth == conv.inputs && !images.is_copy && conv.window.Count(&WindowAxis::stride) == 1;
  TiledProduct::Left left =
      is_pointwise ? TiledProduct::Left{conv.batch * conv.window.Count(&WindowAxis::output), depth}
                   : images.AsMatrix();
  ASSIGN_OR_RETURN(
      TiledProduct product,
      TiledProduct::Make(std::move(left), {depth, conv.outputs, conv.outputs}, weights, runtime));
  auto run = [images, ending, product = std::move(product)](const KernelCall& call) {
    auto* const padded = static_cast<float*>(call.scratch);
    if (images.is_copy) images.Fill(call.Input<float>(0), padded, call.pool);
    const TiledProduct::Operands operands = {images.is_copy ? padded : call.Input<float>(0),
                                             call.Input<float>(1), call.Output<float>(),
                                             EndingOf(ending, call)};
    call.pool.ParallelFor(product.items(), product.item_cost(),
                          [&](int64_t begin, int64_t end) { product.Run(operands, begin, end); });
    return absl::OkStatus();
  };
  return Kernel{std::move(run),
                images.is_copy ? conv.batch * images.rows * images.row_size * sizeof(float) : 0};
}

// The taps along one axis that lie on the input, for one position of the result.
struct Taps {
  Taps(const WindowAxis& axis, int64_t position) {
    const int64_t start = (position * axis.stride) - axis.pad_before;
    first = start < 0 ? CeilDiv(-start, axis.dilation) : 0;
    count = std::max<int64_t>(
        std::min(axis.size, CeilDiv(axis.input - start, axis.dilation)) - first, 0);
    if (count == 0) first = 0;
    input = count > 0 ? start + (first * axis.dilation) : 0;
  }

  int64_t first, count;
  int64_t input;  // Under the first.
};

class Depthwise {
 public:
  Depthwise(const Convolution& conv, Ending ending)
      : height_(conv.window.axes[0]),
        width_(conv.window.axes[1]),
        channels_(conv.groups),
        batch_(conv.batch),
        ending_(ending) {
    for (int64_t x = 0; x < width_.output; ++x) {
      const Taps taps(width_, x);
      if (!spans_.empty() && taps.count == width_.size && spans_.back().taps.count == width_.size) {
        ++spans_.back().pixels;
      } else {
        spans_.push_back({x, 1, taps});
      }
    }
  }

  absl::Status operator()(const KernelCall& call) const {
    const int64_t cost = width_.output * channels_ * height_.size * width_.size / tiles_.lanes;
    call.pool.ParallelFor(batch_ * height_.output, cost, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) RunRow(call, row);
    });
    return absl::OkStatus();
  }

 private:
  struct Span {
    int64_t x, pixels;
    Taps taps;
  };

  void RunRow(const KernelCall& call, int64_t row) const {
    const Taps down(height_, row % height_.output);
    const int64_t y = (row / height_.output * height_.input) + down.input;
    const TileEnding ending = EndingOf(ending_, call);
    for (const auto& [x, pixels, across] : spans_) {
      const int64_t element = ((row * width_.output) + x) * channels_;
      tiles_.depthwise(
          {.pixels = pixels,
           .channels = channels_,
           .input = call.Input<float>(0) + (((y * width_.input) + across.input) * channels_),
           .input_step = width_.stride * channels_,
           .filter =
               call.Input<float>(1) + (((down.first * width_.size) + across.first) * channels_),
           .tap_rows = down.count,
           .tap_columns = across.count,
           .input_tap_row = height_.dilation * width_.input * channels_,
           .input_tap_column = width_.dilation * channels_,
           .filter_row = width_.size * channels_,
           .result = call.Output<float>() + element,
           .ending = ending.At(0, element)});
    }
  }

  WindowAxis height_, width_;
  int64_t channels_, batch_;
  Ending ending_;
  TileKernels tiles_ = HostTiles();
  std::vector<Span> spans_;
};

}  // namespace

bool SuitsTiles(const Convolution& convolution) {
  constexpr int64_t kMostGrowth = 16;
  const Window& window = convolution.window;
  if (window.channels_first || window.rank() != 2) return false;
  if (convolution.groups > 1) return convolution.inputs == 1 && convolution.outputs == 1;
  // A wide dilation could make the padded copy huge.
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return Reach(axis) <= (2 * axis.input) + kMostGrowth;
  });
}

absl::StatusOr<Kernel> MakeTiledConvolution(const Convolution& convolution, const Tensor* weights,
                                            Ending ending, const Runtime& runtime) {
  if (convolution.groups > 1) return Kernel{Depthwise(convolution, ending)};
  return MakeDense(convolution, weights, ending, runtime);
}

}  // namespace graphopt
