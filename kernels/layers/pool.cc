#include "kernels/layers/pool.h"

#include <Eigen/Core>

#include "graph/ops/window.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Channels last. A channels-first tensor is a batch of images of one channel.
struct PoolShape {
  Window window;
  int64_t images;
  int64_t channels;
};

// The input positions under the window of an output position, padding left out.
std::pair<int64_t, int64_t> Covered(const WindowAxis& axis, int64_t position) {
  const int64_t begin = (position * axis.stride) - axis.pad_before;
  return {std::max<int64_t>(begin, 0), std::min(begin + axis.size, axis.input)};
}

template <typename T, bool kAverages>
void PoolRow(const PoolShape& shape, const T* image, int64_t row, T* result) {
  using Pixel = Eigen::Array<T, Eigen::Dynamic, 1>;
  const auto& [y, x] = shape.window.axes;
  const auto [top, bottom] = Covered(y, row);
  for (int64_t column = 0; column < x.output; ++column, result += shape.channels) {
    const auto [left, right] = Covered(x, column);
    Eigen::Map<Pixel> pooled(result, shape.channels);
    // As in TensorFlow, a maximum starts from the lowest finite number and passes over NaN.
    pooled.setConstant(kAverages ? 0 : std::numeric_limits<T>::lowest());
    for (int64_t i = top; i < bottom; ++i) {
      for (int64_t j = left; j < right; ++j) {
        const Eigen::Map<const Pixel> pixel(image + (((i * x.input) + j) * shape.channels),
                                            shape.channels);
        if constexpr (kAverages) {
          pooled += pixel;
        } else {
          pooled = pooled.max(pixel);
        }
      }
    }
    if constexpr (kAverages) pooled /= static_cast<T>((bottom - top) * (right - left));
  }
}

template <typename T, bool kAverages>
absl::Status Pool(const PoolShape& shape, const KernelCall& call) {
  const auto& [y, x] = shape.window.axes;
  const int64_t image_size = y.input * x.input * shape.channels;
  const int64_t row_size = x.output * shape.channels;
  const int64_t taps = std::min(y.size, y.input) * std::min(x.size, x.input);
  call.pool.ParallelFor(shape.images * y.output, row_size * taps / 2, [&](auto begin, auto end) {
    for (int64_t row = begin; row < end; ++row) {
      PoolRow<T, kAverages>(shape, call.Input<T>(0) + (row / y.output * image_size), row % y.output,
                            call.Output<T>() + (row * row_size));
    }
  });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Kernel> MakePool(const KernelSetup& setup, DType dtype) {
  const Dims& input = setup.dims(0);
  const bool channels_first = setup.attrs().String("data_format") == "NCHW";
  const auto size = setup.attrs().Ints("ksize").subspan(channels_first ? 2 : 1);
  ASSIGN_OR_RETURN(const Window window, WindowOf(setup.attrs(), input, {size[0], size[1]}));
  const PoolShape shape = channels_first ? PoolShape{window, input[0] * input[1], 1}
                                         : PoolShape{window, input[0], input[3]};
  Kernel kernel;
  if (setup.op().name == "AvgPool") {
    VisitAmong<float, double>(
        dtype, [&]<typename T>() { kernel.run = std::bind_front(Pool<T, true>, shape); });
  } else {
    VisitAmong<float, double, int8_t, uint8_t, int16_t, uint16_t, int32_t, int64_t>(
        dtype, [&]<typename T>() { kernel.run = std::bind_front(Pool<T, false>, shape); });
  }
  if (!kernel.run) return setup.Unsupported(dtype);
  return kernel;
}

}  // namespace graphopt
