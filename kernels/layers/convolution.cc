#include "absl/strings/match.h"
#include "graph/status_macros.h"
#include "kernels/layers/gradients.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/onednn.h"
#include "kernels/layers/tiled_convolution.h"

namespace graphopt {
namespace {

using dnnl::memory;

// oneDNN always lists an image's axes as batch, channels, then those of the window.
memory::desc ImageLayout(const Convolution& convolution, int64_t channels,
                         int64_t WindowAxis::* size) {
  using enum memory::format_tag;
  constexpr memory::format_tag kFormats[][2] = {{nwc, ncw}, {nhwc, nchw}, {ndhwc, ncdhw}};
  const Window& window = convolution.window;
  memory::dims dims = {convolution.batch, convolution.groups * channels};
  dims.reserve(2 + window.rank());
  for (const WindowAxis& axis : window.axes) dims.push_back(axis.*size);
  return {dims, memory::data_type::f32, kFormats[window.rank() - 1][window.channels_first ? 1 : 0]};
}

// And a filter's as groups (if there are several), outputs, inputs, then those of the window.
Matrices FilterAxes(const Convolution& convolution) {
  const Dims channels = {convolution.inputs, convolution.groups, convolution.outputs};
  Matrices filter{{convolution.groups, convolution.outputs, convolution.inputs},
                  {convolution.outputs, 1, convolution.groups * convolution.outputs}};
  int64_t stride = convolution.window.Count(&WindowAxis::size) * ElementCount(channels);
  for (const WindowAxis& axis : convolution.window.axes) {
    stride /= axis.size;
    filter.dims.push_back(axis.size);
    filter.strides.push_back(stride);
  }
  if (convolution.groups == 1) {
    filter.dims.erase(filter.dims.begin());
    filter.strides.erase(filter.strides.begin());
  }
  return filter;
}

// A convolution in oneDNN's terms.
struct Geometry {
  explicit Geometry(const Convolution& convolution)
      : input(ImageLayout(convolution, convolution.inputs, &WindowAxis::input)),
        result(ImageLayout(convolution, convolution.outputs, &WindowAxis::output)) {
    const Matrices axes = FilterAxes(convolution);
    filter = AnyFloats(axes.dims);
    given_filter = StridedFloats(axes.dims, axes.strides);
    for (const WindowAxis& axis : convolution.window.axes) {
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      before.push_back(axis.pad_before);
      after.push_back(axis.pad_after);
    }
  }

  dnnl::convolution_forward::primitive_desc Forward(dnnl::prop_kind kind, Ending ending) const {
    const memory::desc bias =
        ending.bias ? StridedFloats({result.get_dims()[1]}, {1}) : memory::desc();
    return {CpuEngine(), kind,    kDirect, input,  filter, bias,
            result,      strides, gaps,    before, after,  AttributesFor(ending, result)};
  }

  template <typename Gradient>
  dnnl::primitive_desc Backward() const {
    return typename Gradient::primitive_desc(
        CpuEngine(), kDirect, input, filter, result, strides, gaps, before, after,
        Forward(dnnl::prop_kind::forward_training, {}), AttributesFor({}, result));
  }

  static constexpr dnnl::algorithm kDirect = dnnl::algorithm::convolution_direct;
  memory::desc input, result, filter, given_filter;
  memory::dims strides, gaps, before, after;
};

using Described = std::pair<dnnl::primitive_desc, LayerOperands>;

}  // namespace

absl::StatusOr<Convolution> Convolution::Of(const OpDef& op, const AttrMap& attrs,
                                            const Dims& input, const Dims& filter) {
  const size_t rank = filter.size() - 2;
  Convolution convolution{.batch = ElementCount(std::span(input).first(input.size() - rank - 1))};
  ASSIGN_OR_RETURN(convolution.window, WindowOf(attrs, input, {filter.begin(), filter.end() - 2}));
  const int64_t channels = input.end()[convolution.window.ChannelAxis()];
  if (absl::StrContains(op.name, "Depthwise")) {
    convolution.groups = channels;
    convolution.inputs = 1;
    convolution.outputs = filter.back();
  } else {
    convolution.groups = channels / filter[rank];
    convolution.inputs = filter[rank];
    convolution.outputs = filter.back() / convolution.groups;
  }
  return convolution;
}

absl::StatusOr<Kernel> MakeConvolution(const Convolution& convolution, const Tensor* weights,
                                       Ending ending, const Runtime& runtime) {
  if (convolution.RunsOnTiles()) return MakeTiledConvolution(convolution, weights, ending, runtime);
  return MakeLayerKernel(runtime, [&]() -> absl::StatusOr<Described> {
    const Geometry geometry(convolution);
    return Described(geometry.Forward(dnnl::prop_kind::forward_inference, ending),
                     {geometry.given_filter, weights, ending});
  });
}

absl::StatusOr<Kernel> MakeInputGradient(const Convolution& convolution, const Tensor* weights,
                                         const Runtime& runtime) {
  return MakeLayerKernel(runtime, [&]() -> absl::StatusOr<Described> {
    const Geometry geometry(convolution);
    return Described(geometry.Backward<dnnl::convolution_backward_data>(),
                     {geometry.given_filter, weights, {}, LayerPass::kInputGradient});
  });
}

absl::StatusOr<Kernel> MakeFilterGradient(const Convolution& convolution, const Runtime& runtime) {
  return MakeLayerKernel(runtime, [&]() -> absl::StatusOr<Described> {
    const Geometry geometry(convolution);
    return Described(geometry.Backward<dnnl::convolution_backward_weights>(),
                     {geometry.given_filter, nullptr, {}, LayerPass::kWeightGradient});
  });
}

}  // namespace graphopt
