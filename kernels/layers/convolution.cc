#include "graph/status_macros.h"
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

}  // namespace

absl::StatusOr<Convolution> Convolution::Of(const OpDef& op, const AttrMap& attrs,
                                            const Dims& input, const Dims& filter) {
  Convolution convolution{.batch = input[0]};
  ASSIGN_OR_RETURN(convolution.window, WindowOf(attrs, input, {filter[0], filter[1]}));
  const int64_t channels = input[convolution.window.channels_first ? 1 : 3];
  if (op.name == "DepthwiseConv2dNative") {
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
  using Described = std::pair<dnnl::primitive_desc, LayerOperands>;
  return MakeLayerKernel(runtime, [&]() -> absl::StatusOr<Described> {
    const auto& [y, x] = convolution.window.axes;
    const Matrices filter = FilterAxes(convolution);
    const memory::desc result = ImageLayout(convolution, convolution.outputs, &WindowAxis::output);
    const memory::desc bias = ending.bias
                                  ? StridedFloats({convolution.groups * convolution.outputs}, {1})
                                  : memory::desc();
    const dnnl::convolution_forward::primitive_desc description(
        CpuEngine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        ImageLayout(convolution, convolution.inputs, &WindowAxis::input), AnyFloats(filter.dims),
        bias, result, {y.stride, x.stride}, {y.dilation - 1, x.dilation - 1},
        {y.pad_before, x.pad_before}, {y.pad_after, x.pad_after}, AttributesFor(ending, result));
    return Described(description, {StridedFloats(filter.dims, filter.strides), weights, ending});
  });
}

}  // namespace graphopt
