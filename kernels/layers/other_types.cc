#include "kernels/layers/other_types.h"

#include <Eigen/Core>

#include "graph/status_macros.h"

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

template <typename From, typename To>
void Convert(const From* from, To* to, int64_t count, ThreadPool& pool) {
  constexpr int kCyclesPerElement = 10;
  pool.ParallelFor(count, kCyclesPerElement, [&](int64_t begin, int64_t end) {
    std::transform(from + begin, from + end, to + begin, [](From value) { return To(value); });
  });
}

// `counts` has the sizes of the inputs, then that of the result.
template <typename T>
absl::Status RunWidened(const Kernel& kernel, const Dims& counts, const KernelCall& call) {
  absl::InlinedVector<const void*, 2> inputs;
  char* next = static_cast<char*>(call.scratch);
  for (int i = 0; i < std::ssize(call.inputs); ++i) {
    Convert(call.Input<T>(i), reinterpret_cast<float*>(next), counts[i], call.pool);
    inputs.push_back(next);
    next += AlignedSize(counts[i] * sizeof(float));
  }
  void* const result = next;
  next += AlignedSize(counts.back() * sizeof(float));
  RETURN_IF_ERROR(kernel.run({inputs, {&result, 1}, next, call.pool}));
  Convert(static_cast<const float*>(result), call.Output<T>(), counts.back(), call.pool);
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

Kernel ThroughFloat(const KernelSetup& setup, Kernel float_kernel) {
  Dims counts;
  for (int i = 0; i < setup.num_inputs(); ++i) counts.push_back(ElementCount(setup.dims(i)));
  counts.push_back(ElementCount(setup.output_dims()));
  size_t scratch_bytes = float_kernel.scratch_bytes;
  for (const int64_t count : counts) scratch_bytes += AlignedSize(count * sizeof(float));
  const auto run = setup.dtype(0) == DType::kHalf ? RunWidened<Half> : RunWidened<BFloat16>;
  return {std::bind_front(run, std::move(float_kernel), counts), scratch_bytes};
}

}  // namespace graphopt
