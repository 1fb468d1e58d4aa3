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

// The part of an image under one window.
struct Patch {
  std::pair<int64_t, int64_t> rows, columns;
};

template <typename T>
void SpreadEvenly(const PoolShape& shape, Patch patch, const T* gradient, T* result) {
  using Pixel = Eigen::Array<T, Eigen::Dynamic, 1>;
  const auto [top, bottom] = patch.rows;
  const auto [left, right] = patch.columns;
  const T share = 1 / static_cast<T>((bottom - top) * (right - left));
  for (int64_t i = top; i < bottom; ++i) {
    for (int64_t j = left; j < right; ++j) {
      T* pixel = result + (((i * shape.window.axes[1].input) + j) * shape.channels);
      Eigen::Map<Pixel>(pixel, shape.channels) +=
          Eigen::Map<const Pixel>(gradient, shape.channels) * share;
    }
  }
}

// The first of equal maxima gets all.
template <typename T>
void GiveToMaxima(const PoolShape& shape, Patch patch, const T* image, const T* gradient,
                  T* result) {
  const auto [top, bottom] = patch.rows;
  const auto [left, right] = patch.columns;
  const int64_t row_size = shape.window.axes[1].input * shape.channels;
  for (int64_t c = 0; c < shape.channels; ++c) {
    int64_t best = (top * row_size) + (left * shape.channels) + c;
    T peak = image[best];
    for (int64_t i = top; i < bottom; ++i) {
      for (int64_t j = left; j < right; ++j) {
        const int64_t at = (i * row_size) + (j * shape.channels) + c;
        best = peak < image[at] ? at : best;
        peak = std::max(peak, image[at]);
      }
    }
    result[best] += gradient[c];
  }
}

template <typename T>
absl::Status Unpool(const PoolShape& shape, bool averages, const KernelCall& call) {
  const auto& [y, x] = shape.window.axes;
  const int64_t image_size = y.input * x.input * shape.channels;
  const int64_t pixels = y.output * x.output;
  call.pool.ParallelFor(shape.images, 4 * image_size, [&](int64_t begin, int64_t end) {
    const T* gradient = call.Input<T>(averages ? 1 : 2) + (begin * pixels * shape.channels);
    for (int64_t first = begin * image_size; first < end * image_size; first += image_size) {
      T* result = call.Output<T>() + first;
      std::fill_n(result, image_size, 0);
      for (int64_t pixel = 0; pixel < pixels; ++pixel, gradient += shape.channels) {
        const Patch patch{Covered(y, pixel / x.output), Covered(x, pixel % x.output)};
        if (averages) {
          SpreadEvenly(shape, patch, gradient, result);
        } else {
          GiveToMaxima(shape, patch, call.Input<T>(0) + first, gradient, result);
        }
      }
    }
  });
  return absl::OkStatus();
}

absl::StatusOr<PoolShape> ShapeOfPool(const AttrMap& attrs, const Dims& input) {
  const bool channels_first = attrs.String("data_format") == "NCHW";
  const auto size = attrs.Ints("ksize").subspan(channels_first ? 2 : 1);
  ASSIGN_OR_RETURN(const Window window, WindowOf(attrs, input, {size[0], size[1]}));
  if (channels_first) return PoolShape{window, input[0] * input[1], 1};
  return PoolShape{window, input[0], input[3]};
}

}  // namespace

absl::StatusOr<Kernel> MakePool(const KernelSetup& setup, DType dtype) {
  ASSIGN_OR_RETURN(const PoolShape shape, ShapeOfPool(setup.attrs(), setup.dims(0)));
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

absl::StatusOr<Kernel> MakePoolGradient(const KernelSetup& setup, DType dtype) {
  ASSIGN_OR_RETURN(const PoolShape shape, ShapeOfPool(setup.attrs(), setup.output_dims()));
  const auto run = dtype == DType::kDouble ? Unpool<double> : Unpool<float>;
  return Kernel{std::bind_front(run, shape, setup.op().name == "AvgPoolGrad")};
}

}  // namespace graphopt
