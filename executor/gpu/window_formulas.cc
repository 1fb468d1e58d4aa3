// Convolutions, pools and their gradients, in the forms that cuDNN has.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/gpu/formulas.h"
#include "graph/ops/window.h"

namespace graphopt {
namespace {

using Direction = gpu::Correlation::Direction;

// The order of axes in which the one at `from` has moved to `to`.
Dims Moving(int from, int to, int rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

// The images on both sides of a window, with one batch axis and their channels last.
struct Images {
  Dims DimsOf(int64_t WindowAxis::* side, int64_t channels) const {
    Dims dims = {batch};
    for (const WindowAxis& axis : window.axes) dims.push_back(axis.*side);
    dims.push_back(channels);
    return dims;
  }
  Dims input() const { return DimsOf(&WindowAxis::input, input_channels); }
  Dims result() const { return DimsOf(&WindowAxis::output, result_channels); }
  int rank() const { return window.rank() + 2; }

  Term FromGiven(const Term& images) const {
    const Dims given = images.dims();
    Dims dims(given.end() - rank() + 1, given.end());
    dims.insert(dims.begin(), batch);
    return images.Reshaped(dims).Permuted(
        Moving(window.channels_first ? 1 : rank() - 1, rank() - 1, rank()));
  }

  Term ToGiven(const Term& images) const {
    return images.Permuted(Moving(rank() - 1, window.channels_first ? 1 : rank() - 1, rank()));
  }

  // cuDNN counts in 32 bits, and has no windows of one axis.
  bool SuitLibrary(DType dtype) const {
    auto is_small = [](const WindowAxis& axis) {
      return std::in_range<int16_t>(
          std::max({axis.size, axis.stride, axis.dilation, axis.pad_before, axis.pad_after}));
    };
    return IsFloating(dtype) && window.rank() > 1 && std::ranges::all_of(window.axes, is_small) &&
           std::in_range<int32_t>(std::max(ElementCount(input()), ElementCount(result())));
  }

  gpu::Sliding Sliding(DType dtype) const {
    gpu::Sliding sliding = {dtype,
                            {static_cast<int>(batch), static_cast<int>(input_channels)},
                            {static_cast<int>(batch), static_cast<int>(result_channels)}};
    for (const WindowAxis& axis : window.axes) {
      sliding.input.push_back(static_cast<int>(axis.input));
      sliding.result.push_back(static_cast<int>(axis.output));
      sliding.window.push_back(static_cast<int>(axis.size));
      sliding.strides.push_back(static_cast<int>(axis.stride));
      sliding.padding.push_back(static_cast<int>(axis.pad_before));
    }
    return sliding;
  }

  Window window;
  int64_t batch = 0;
  int64_t input_channels = 0;
  int64_t result_channels = 0;
};

// cuDNN pads both sides alike. Where that gives other sizes, the input gets margins of its own.
class Correlator {
 public:
  static std::optional<Correlator> Of(Formula& f, const Dims& input, const Dims& filter) {
    const absl::StatusOr<Convolution> convolution =
        Convolution::Of(f.node().op(), f.attrs(), input, filter);
    if (!convolution.ok()) return std::nullopt;
    Correlator correlator(f, *convolution);
    if (!correlator.images_.SuitLibrary(correlator.dtype_)) return std::nullopt;
    return correlator;
  }

  // A pointwise layer is a product, which can have an ending.
  Term Forward(const Term& input, const Term& filter) const {
    const Term images = Padded(input);
    if (!IsPointwise())
      return images_.ToGiven(Launch(Direction::kForward, images, Packed(filter), images_.result()));
    const int64_t depth = images_.input_channels;
    return images_.ToGiven(Multiply(images.Reshaped({images.size() / depth, depth}),
                                    filter.Reshaped({depth, images_.result_channels}))
                               .Reshaped(images_.result()));
  }

  Term InputGradient(const Term& filter, const Term& gradient) const {
    const Dims padded = images_.input();
    std::vector<SliceAxis> inside(padded.size());
    for (size_t axis = 0; axis < padded.size(); ++axis) {
      inside[axis] = {margins_[2 * axis], 1,
                      padded[axis] - margins_[2 * axis] - margins_[(2 * axis) + 1]};
    }
    return images_.ToGiven(
        Launch(Direction::kInputGradient, Packed(filter), images_.FromGiven(gradient), padded)
            .Sliced(inside));
  }

  Term FilterGradient(const Term& input, const Term& gradient) const {
    Dims packed = images_.DimsOf(&WindowAxis::size, images_.input_channels / groups_);
    packed[0] = images_.result_channels;
    return Launch(Direction::kFilterGradient, Padded(input), images_.FromGiven(gradient), packed)
        .Permuted(Moving(0, images_.rank() - 1, images_.rank()));
  }

 private:
  Correlator(Formula& f, const Convolution& convolution)
      : formula_(&f),
        dtype_(f.node().type().dtype),
        groups_(convolution.groups),
        images_{convolution.window, convolution.batch, groups_ * convolution.inputs,
                groups_ * convolution.outputs},
        margins_(2 * images_.rank()) {
    for (int index = 0; index < images_.window.rank(); ++index) {
      WindowAxis& axis = images_.window.axes[index];
      const int64_t room =
          axis.input + (2 * axis.pad_before) - ((axis.size - 1) * axis.dilation) - 1;
      if (room >= 0 && (room / axis.stride) + 1 == axis.output) continue;
      axis.input += axis.pad_before + axis.pad_after;
      margins_[(2 * index) + 2] = std::exchange(axis.pad_before, 0);
      margins_[(2 * index) + 3] = axis.pad_after;
    }
  }

  bool IsPointwise() const {
    return groups_ == 1 && std::ranges::all_of(images_.window.axes, [](const WindowAxis& axis) {
             return axis.size == 1 && axis.stride == 1 && axis.pad_before == 0;
           });
  }

  Term Padded(const Term& input) const {
    return Pad(images_.FromGiven(input), margins_, formula_->Scalar(dtype_, 0));
  }

  Term Packed(const Term& filter) const {
    const int64_t outputs = images_.result_channels;
    return filter.Reshaped({filter.size() / outputs, outputs}).Permuted({1, 0});
  }

  Term Launch(Direction direction, const Term& first, const Term& second, const Dims& dims) const {
    gpu::Correlation spec = {
        images_.Sliding(dtype_), direction, {}, static_cast<int>(groups_), formula_->fast_math()};
    for (const WindowAxis& axis : images_.window.axes)
      spec.dilations.push_back(static_cast<int>(axis.dilation));
    return formula_->Launch({std::move(spec)}, {{first, second}}, dtype_, dims);
  }

  Formula* formula_;
  DType dtype_;
  int64_t groups_;
  Images images_;
  Dims margins_;
};

Terms Convolve(Formula& f) {
  const auto correlator = Correlator::Of(f, f.input(0).dims(), f.input(1).dims());
  return correlator ? Terms{correlator->Forward(f.input(0), f.input(1))} : Terms();
}

Terms InputGradient(Formula& f) {
  const auto correlator = Correlator::Of(f, f.result_dims(), f.input(1).dims());
  return correlator ? Terms{correlator->InputGradient(f.input(1), f.input(2))} : Terms();
}

Terms FilterGradient(Formula& f) {
  const auto correlator = Correlator::Of(f, f.input(0).dims(), f.result_dims());
  return correlator ? Terms{correlator->FilterGradient(f.input(0), f.input(2))} : Terms();
}

// Nothing for a pool over channels, or one with a window that has only padding.
std::optional<Images> PooledImages(Formula& f, const Dims& input) {
  const absl::StatusOr<Window> unsized = ReadWindow(f.attrs(), static_cast<int>(input.size()) - 2);
  if (!unsized.ok() || ChannelsPooled(f.attrs()) > 1) return std::nullopt;
  const absl::StatusOr<Dims> size = SpatialAttr(f.attrs(), "ksize", *unsized);
  const absl::StatusOr<Window> window =
      size.ok() ? WindowOf(f.attrs(), input, *size) : size.status();
  auto misses = [](const WindowAxis& axis) {
    return std::max(axis.pad_before, axis.pad_after) >= axis.size;
  };
  if (!window.ok() || std::ranges::any_of(window->axes, misses)) return std::nullopt;
  const int64_t channels = input.end()[window->ChannelAxis()];
  const Images images = {*window, input[0], channels, channels};
  return images.SuitLibrary(f.node().type().dtype) ? std::optional(images) : std::nullopt;
}

Term Pool(const Images& images, bool averages, const Term& input) {
  return input.formula().Launch({gpu::Pool{images.Sliding(input.dtype()), averages}}, {&input, 1},
                                input.dtype(), images.result());
}

template <bool kAverages>
Terms PoolForward(Formula& f) {
  const std::optional<Images> images = PooledImages(f, f.input(0).dims());
  return images ? Terms{images->ToGiven(Pool(*images, kAverages, images->FromGiven(f.input(0))))}
                : Terms();
}

// As on the CPU, the maxima that are given are not trusted.
template <bool kAverages>
Terms PoolGradient(Formula& f) {
  const std::optional<Images> images = PooledImages(f, f.result_dims());
  const Term gradient = f.input(kAverages ? 1 : 2);
  if (!images || gradient.size() != ElementCount(images->result())) return {};
  Terms operands = {images->FromGiven(gradient)};
  if (operands[0].dims() != images->result()) return {};
  if (!kAverages) {
    operands.push_back(images->FromGiven(f.input(0)));
    operands.push_back(Pool(*images, kAverages, operands[1]));
  }
  const gpu::Pool spec = {images->Sliding(gradient.dtype()), kAverages, /*is_gradient=*/true};
  return {images->ToGiven(f.Launch({spec}, operands, gradient.dtype(), images->input()))};
}

}  // namespace

void AddWindowFormulas(FormulaTable& table) {
  auto add = [&](std::initializer_list<const char*> ops, FormulaWriter write) {
    for (const char* op : ops) table.ops[op] = write;
  };
  add({"Conv", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}, Convolve);
  add({"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"},
      InputGradient);
  add({"Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter"},
      FilterGradient);
  add({"AvgPool", "AvgPool3D"}, PoolForward<true>);
  add({"MaxPool", "MaxPool3D"}, PoolForward<false>);
  add({"AvgPoolGrad", "AvgPool3DGrad"}, PoolGradient<true>);
  add({"MaxPoolGrad"}, PoolGradient<false>);
}

}  // namespace graphopt
