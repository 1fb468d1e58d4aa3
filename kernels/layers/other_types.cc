#include "kernels/layers/other_types.h"

#include <Eigen/Core>

namespace graphopt {
namespace {

// Integers wrap, which C++ promises of unsigned ones only.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

template <typename T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The matrix at position `index` of the broadcast batch `dims`.
template <typename T>
auto MatrixAt(const T* data, const Matrices& matrices, const Dims& dims, int64_t index) {
  const size_t rows = dims.size() - 2;
  for (size_t axis = rows; axis-- > 0; index /= dims[axis]) {
    if (matrices.dims[axis] != 1) data += (index % dims[axis]) * matrices.strides[axis];
  }
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<const RowMajor<T>, Eigen::Unaligned, Strides>(
      data, matrices.dims[rows], matrices.dims[rows + 1],
      Strides(matrices.strides[rows], matrices.strides[rows + 1]));
}

template <typename T>
absl::Status Multiply(const Product& product, const Dims& dims, const KernelCall& call) {
  const int64_t rows = dims[dims.size() - 2];
  const int64_t columns = dims.back();
  auto shard = [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t count = std::min(end - begin, rows - (begin % rows));
      const auto a = MatrixAt(call.Input<T>(0), product.a, dims, begin / rows);
      const auto b = MatrixAt(call.Input<T>(1), product.b, dims, begin / rows);
      Eigen::Map<RowMajor<T>> result(call.Output<T>() + (begin * columns), count, columns);
      if constexpr (std::is_integral_v<T>) {
        result = a.middleRows(begin % rows, count).lazyProduct(b);
      } else {
        result.noalias() = a.middleRows(begin % rows, count) * b;
      }
      begin += count;
    }
  };
  call.pool.ParallelFor(ElementCount(dims) / columns, columns * product.a.dims.back(), shard);
  return absl::OkStatus();
}

// The strides of batch, channel, height and width.
std::array<int64_t, 4> ImageStrides(const Window& window, int64_t channels,
                                    int64_t WindowAxis::* size) {
  const int64_t width = window.axes[1].*size;
  const int64_t pixels = window.axes[0].*size * width;
  if (window.channels_first) return {channels * pixels, pixels, width, 1};
  return {channels * pixels, 1, width * channels, channels};
}

// Adds to `sums` what one input pixel gives under one position of the filter.
template <typename T>
void AddTap(const Convolution& conv, const T* pixel, int64_t channel_stride, const T* tap,
            T* sums) {
  using Vector = Eigen::Array<T, Eigen::Dynamic, 1>;
  for (int64_t input = 0; input < conv.inputs; ++input) {
    for (int64_t group = 0; group < conv.groups; ++group, tap += conv.outputs) {
      const T value = pixel[((group * conv.inputs) + input) * channel_stride];
      Eigen::Map<Vector>(sums + (group * conv.outputs), conv.outputs) +=
          value * Eigen::Map<const Vector>(tap, conv.outputs);
    }
  }
}

template <typename T>
absl::Status Convolve(const Convolution& conv, const KernelCall& call) {
  const auto& [y, x] = conv.window.axes;
  const int64_t channels = conv.groups * conv.outputs;
  const auto in = ImageStrides(conv.window, conv.groups * conv.inputs, &WindowAxis::input);
  const auto out = ImageStrides(conv.window, channels, &WindowAxis::output);
  const int64_t tap_size = conv.inputs * channels;
  auto shard = [&](int64_t begin, int64_t end) {
    std::vector<T> sums(channels);
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      const int64_t image = pixel / (y.output * x.output);
      const int64_t row = pixel / x.output % y.output;
      const int64_t column = pixel % x.output;
      std::ranges::fill(sums, 0);
      for (int64_t tap = 0; tap < y.size * x.size; ++tap) {
        const int64_t i = (row * y.stride) + (tap / x.size * y.dilation) - y.pad_before;
        const int64_t j = (column * x.stride) + (tap % x.size * x.dilation) - x.pad_before;
        if (i < 0 || i >= y.input || j < 0 || j >= x.input) continue;
        AddTap(conv, call.Input<T>(0) + (image * in[0]) + (i * in[2]) + (j * in[3]), in[1],
               call.Input<T>(1) + (tap * tap_size), sums.data());
      }
      T* result = call.Output<T>() + (image * out[0]) + (row * out[2]) + (column * out[3]);
      for (int64_t c = 0; c < channels; ++c) result[c * out[1]] = sums[c];
    }
  };
  call.pool.ParallelFor(conv.batch * y.output * x.output, y.size * x.size * tap_size, shard);
  return absl::OkStatus();
}

// Calls `visit(input, weight, result)` with the offsets of each pair of factors under one position
// of the filter in one image, and of the sum that their product goes to.
template <typename Visit>
void ForEachProduct(const Convolution& conv, int64_t image, int64_t tap, const Visit& visit) {
  const auto& [y, x] = conv.window.axes;
  const int64_t channels = conv.groups * conv.outputs;
  const auto in = ImageStrides(conv.window, conv.groups * conv.inputs, &WindowAxis::input);
  const auto out = ImageStrides(conv.window, channels, &WindowAxis::output);
  for (int64_t pixel = 0; pixel < y.output * x.output; ++pixel) {
    const int64_t i = (pixel / x.output * y.stride) + (tap / x.size * y.dilation) - y.pad_before;
    const int64_t j = (pixel % x.output * x.stride) + (tap % x.size * x.dilation) - x.pad_before;
    if (i < 0 || i >= y.input || j < 0 || j >= x.input) continue;
    const int64_t from = (image * in[0]) + (i * in[2]) + (j * in[3]);
    const int64_t to = (image * out[0]) + (pixel * out[3]);
    int64_t weight = tap * conv.inputs * channels;
    for (int64_t input = 0; input < conv.inputs; ++input) {
      for (int64_t group = 0; group < conv.groups; ++group) {
        for (int64_t c = group * conv.outputs; c < (group + 1) * conv.outputs; ++c) {
          visit(from + (((group * conv.inputs) + input) * in[1]), weight++, to + (c * out[1]));
        }
      }
    }
  }
}

absl::Status BackpropToInput(const Convolution& conv, const KernelCall& call) {
  const auto& [y, x] = conv.window.axes;
  const int64_t taps = y.size * x.size;
  const int64_t image_size = y.input * x.input * conv.groups * conv.inputs;
  auto add = [&](int64_t input, int64_t weight, int64_t result) {
    call.Output<double>()[input] += call.Input<double>(0)[result] * call.Input<double>(1)[weight];
  };
  call.pool.ParallelFor(conv.batch, image_size * conv.outputs, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(call.Output<double>() + (image * image_size), image_size, 0);
      for (int64_t tap = 0; tap < taps; ++tap) ForEachProduct(conv, image, tap, add);
    }
  });
  return absl::OkStatus();
}

absl::Status BackpropToFilter(const Convolution& conv, const KernelCall& call) {
  const auto& [y, x] = conv.window.axes;
  const int64_t pixels = conv.batch * y.output * x.output;
  const int64_t tap_size = conv.inputs * conv.groups * conv.outputs;
  auto add = [&](int64_t input, int64_t weight, int64_t result) {
    call.Output<double>()[weight] += call.Input<double>(0)[result] * call.Input<double>(1)[input];
  };
  call.pool.ParallelFor(y.size * x.size, pixels * tap_size, [&](int64_t begin, int64_t end) {
    for (int64_t tap = begin; tap < end; ++tap) {
      std::fill_n(call.Output<double>() + (tap * tap_size), tap_size, 0);
      for (int64_t image = 0; image < conv.batch; ++image) ForEachProduct(conv, image, tap, add);
    }
  });
  return absl::OkStatus();
}

}  // namespace

std::optional<Kernel> EigenProduct(DType dtype, const Product& product) {
  std::optional<Kernel> kernel;
  VisitAmong<double, int32_t, int64_t>(dtype, [&]<typename T>() {
    kernel = Kernel{std::bind_front(Multiply<Wrapping<T>>, product, product.ResultDims())};
  });
  return kernel;
}

std::optional<Kernel> EigenConvolution(DType dtype, const Convolution& convolution) {
  std::optional<Kernel> kernel;
  VisitAmong<double, int32_t, int64_t>(dtype, [&]<typename T>() {
    kernel = Kernel{std::bind_front(Convolve<Wrapping<T>>, convolution)};
  });
  return kernel;
}

Kernel DoubleInputGradient(const Convolution& convolution) {
  return {std::bind_front(BackpropToInput, convolution)};
}

Kernel DoubleFilterGradient(const Convolution& convolution) {
  return {std::bind_front(BackpropToFilter, convolution)};
}

}  // namespace graphopt
