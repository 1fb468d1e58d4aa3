#include "kernels/layers/other_types.h"

#include <Eigen/Core>

#include "kernels/layers/wrapping.h"

namespace graphopt {
namespace {

template <typename T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The matrix at position `index` of the broadcast batch `dims`.
template <typename T>
auto MatrixAt(const T* data, const Matrices& matrices, const Dims& dims, int64_t index) {
  const size_t rows = dims.size() - 2;
  data += matrices.OffsetAt(dims, index);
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

struct ImageStrides {
  int64_t image, channel, pixel;
};

ImageStrides StridesOf(const Window& window, int64_t channels, int64_t WindowAxis::* size) {
  const int64_t pixels = window.Count(size);
  if (window.channels_first) return {channels * pixels, pixels, 1};
  return {channels * pixels, 1, channels};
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
  const Window& window = conv.window;
  const int64_t channels = conv.groups * conv.outputs;
  const ImageStrides in = StridesOf(window, conv.groups * conv.inputs, &WindowAxis::input);
  const ImageStrides out = StridesOf(window, channels, &WindowAxis::output);
  const int64_t positions = window.Count(&WindowAxis::output);
  const int64_t taps = window.Count(&WindowAxis::size);
  const int64_t tap_size = conv.inputs * channels;
  auto shard = [&](int64_t begin, int64_t end) {
    std::vector<T> sums(channels);
    for (int64_t at = begin; at < end; ++at) {
      const int64_t image = at / positions;
      const int64_t position = at % positions;
      std::ranges::fill(sums, 0);
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t pixel = window.PixelUnder(position, tap);
        if (pixel == Window::kPadding) continue;
        AddTap(conv, call.Input<T>(0) + (image * in.image) + (pixel * in.pixel), in.channel,
               call.Input<T>(1) + (tap * tap_size), sums.data());
      }
      T* result = call.Output<T>() + (image * out.image) + (position * out.pixel);
      for (int64_t c = 0; c < channels; ++c) result[c * out.channel] = sums[c];
    }
  };
  call.pool.ParallelFor(conv.batch * positions, taps * tap_size, shard);
  return absl::OkStatus();
}

// Calls `visit(input, weight, result)` with the offsets of each pair of factors under one position
// of the filter in one image, and of the sum that their product goes to.
template <typename Visit>
void ForEachProduct(const Convolution& conv, int64_t image, int64_t tap, const Visit& visit) {
  const Window& window = conv.window;
  const int64_t channels = conv.groups * conv.outputs;
  const ImageStrides in = StridesOf(window, conv.groups * conv.inputs, &WindowAxis::input);
  const ImageStrides out = StridesOf(window, channels, &WindowAxis::output);
  const int64_t positions = window.Count(&WindowAxis::output);
  for (int64_t position = 0; position < positions; ++position) {
    const int64_t pixel = window.PixelUnder(position, tap);
    if (pixel == Window::kPadding) continue;
    const int64_t from = (image * in.image) + (pixel * in.pixel);
    const int64_t to = (image * out.image) + (position * out.pixel);
    int64_t weight = tap * conv.inputs * channels;
    for (int64_t input = 0; input < conv.inputs; ++input) {
      for (int64_t group = 0; group < conv.groups; ++group) {
        const int64_t factor = from + (((group * conv.inputs) + input) * in.channel);
        for (int64_t c = group * conv.outputs; c < (group + 1) * conv.outputs; ++c) {
          visit(factor, weight++, to + (c * out.channel));
        }
      }
    }
  }
}

template <typename T>
absl::Status BackpropToInput(const Convolution& conv, const KernelCall& call) {
  const int64_t taps = conv.window.Count(&WindowAxis::size);
  const int64_t image_size = conv.window.Count(&WindowAxis::input) * conv.groups * conv.inputs;
  auto add = [&](int64_t input, int64_t weight, int64_t result) {
    call.Output<T>()[input] += call.Input<T>(0)[result] * call.Input<T>(1)[weight];
  };
  call.pool.ParallelFor(conv.batch, image_size * conv.outputs, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(call.Output<T>() + (image * image_size), image_size, 0);
      for (int64_t tap = 0; tap < taps; ++tap) ForEachProduct(conv, image, tap, add);
    }
  });
  return absl::OkStatus();
}

template <typename T>
absl::Status BackpropToFilter(const Convolution& conv, const KernelCall& call) {
  const int64_t taps = conv.window.Count(&WindowAxis::size);
  const int64_t pixels = conv.batch * conv.window.Count(&WindowAxis::output);
  const int64_t tap_size = conv.inputs * conv.groups * conv.outputs;
  auto add = [&](int64_t input, int64_t weight, int64_t result) {
    call.Output<T>()[weight] += call.Input<T>(0)[result] * call.Input<T>(1)[input];
  };
  call.pool.ParallelFor(taps, pixels * tap_size, [&](int64_t begin, int64_t end) {
    for (int64_t tap = begin; tap < end; ++tap) {
      std::fill_n(call.Output<T>() + (tap * tap_size), tap_size, 0);
      for (int64_t image = 0; image < conv.batch; ++image) ForEachProduct(conv, image, tap, add);
    }
  });
  return absl::OkStatus();
}

// `make<T>()` gives the function to run on elements of T.
template <typename Make>
std::optional<Kernel> KernelFor(DType dtype, const Make& make) {
  std::optional<Kernel> kernel;
  VisitAmong<double, int32_t, int64_t, uint64_t>(
      dtype, [&]<typename T>() { kernel = Kernel{make.template operator()<Wrapping<T>>()}; });
  return kernel;
}

}  // namespace

std::optional<Kernel> EigenProduct(DType dtype, const Product& product) {
  return KernelFor(dtype, [&]<typename T>() {
    return std::bind_front(Multiply<T>, product, product.ResultDims());
  });
}

std::optional<Kernel> EigenConvolution(DType dtype, const Convolution& convolution) {
  return KernelFor(dtype, [&]<typename T>() { return std::bind_front(Convolve<T>, convolution); });
}

std::optional<Kernel> PlainInputGradient(DType dtype, const Convolution& convolution) {
  return KernelFor(dtype,
                   [&]<typename T>() { return std::bind_front(BackpropToInput<T>, convolution); });
}

std::optional<Kernel> PlainFilterGradient(DType dtype, const Convolution& convolution) {
  return KernelFor(dtype,
                   [&]<typename T>() { return std::bind_front(BackpropToFilter<T>, convolution); });
}

}  // namespace graphopt
