#include "graph/status_macros.h"
#include "kernels/layers/gradients.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/onednn.h"

namespace graphopt {
namespace {

using dnnl::memory;

// oneDNN always lists an image's axes as batch, channels, height, width.
memory::desc ImageLayout(const Convolution& convolution, int64_t channels,
                         int64_t WindowAxis::* size) {
  const Window& window = convolution.window;
  return {{convolution.batch, convolution.groups * channels, window.axes[0].*size,
           window.axes[1].*size},
          memory::data_type::f32,
          window.channels_first ? memory::format_tag::nchw : memory::format_tag::nhwc};
}

// And a filter's as groups (if there are several), outputs, inputs, height, width.
Matrices FilterAxes(const Convolution& convolution) {
  const auto& [height, width] = convolution.window.axes;
  const Dims dims = {height.size, width.size, convolution.inputs, convolution.groups,
                     convolution.outputs};
  const Dims strides = DenseStrides(dims);
  Matrices filter;
  for (const int axis : {3, 4, 2, 0, 1}) {
    if (axis == 3 && convolution.groups == 1) continue;
    filter.dims.push_back(dims[axis]);
    filter.strides.push_back(strides[axis]);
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
  Convolution convolution{.batch = input[0]};
  ASSIGN_OR_RETURN(convolution.window, WindowOf(attrs, input, {filter[0], filter[1]}));
  const int64_t channels = input[convolution.window.channels_first ? 1 : 3];
  if (op.name.starts_with("Depthwise")) {
    convolution.groups = channels;
    convolution.inputs = 1;
    convolution.outputs = filter[3];
  } else {
    convolution.groups = channels / filter[2];
    convolution.inputs = filter[2];
    convolution.outputs = filter[3] / convolution.groups;
  }
  return convolution;
}

absl::StatusOr<Kernel> MakeConvolution(const Convolution& convolution, const Tensor* weights,
                                       Ending ending, const Runtime& runtime) {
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
