// Gradients of neural-network layers and losses.

#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

// Biases and losses.

Terms BiasAddGrad(const Backward& op) { return {op.dy(), op.Like("BiasAddGrad", {op.dy()})}; }

Terms BiasAddGradGrad(const Backward& op) {
  return {op.Like("BiasAdd", {Op("ZerosLike", {op.x()}), op.dy()})};
}

Term RowSums(Term x) { return Sum(x, x.builder->Int(-1), /*keep_dims=*/true); }
Term ThroughSoftmax(Term softmax, Term dy) { return (dy - RowSums(dy * softmax)) * softmax; }

Terms SoftmaxGrad(const Backward& op) { return {ThroughSoftmax(op.y(), op.dy())}; }
Terms L2LossGrad(const Backward& op) { return {op.x() * op.dy()}; }

Terms LogSoftmaxGrad(const Backward& op) {
  return {op.dy() - RowSums(op.dy()) * Op("Exp", {op.y()})};
}

// Result 1 is the softmax less the labels, which is the gradient of the loss.
Terms SparseCrossEntropyGrad(const Backward& op) {
  const Term dx = ExpandDims(op.dy(0), -1) * op.y(1);
  return {op.HasDy(1) ? dx + ThroughSoftmax(Op("Softmax", {op.x()}), op.dy(1)) : dx};
}

Terms CrossEntropyGrad(const Backward& op) {
  Term dlabels = ExpandDims(op.dy(0), -1) * Op("LogSoftmax", {op.x()});
  if (op.HasDy(1)) dlabels = dlabels + op.dy(1);
  return {SumToSizes(SparseCrossEntropyGrad(op)[0], ShapeOf(op.x(0))),
          SumToSizes(-dlabels, ShapeOf(op.x(1)))};
}

// Convolutions. The op and its two gradient ops are the three derivatives of one trilinear form, so
// the gradients of each are the other two.

struct Convolution {
  std::string_view forward;
  std::string_view to_input;
  std::string_view to_filter;
};

constexpr Convolution kConv2D{"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"};
constexpr Convolution kConv3D{"Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"};
constexpr Convolution kDepthwise{"DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput",
                                 "DepthwiseConv2dNativeBackpropFilter"};

template <const Convolution& kOps>
Terms ConvolutionGrad(const Backward& op) {
  const Term input = op.x(0);
  const Term filter = op.x(1);
  return {op.Like(kOps.to_input, {ShapeOf(input), filter, op.dy()}),
          op.Like(kOps.to_filter, {input, ShapeOf(filter), op.dy()})};
}

template <const Convolution& kOps>
Terms BackpropInputGrad(const Backward& op) {
  const Term filter = op.x(1);
  return {{},
          op.Like(kOps.to_filter, {op.dy(), ShapeOf(filter), op.x(2)}),
          op.Like(kOps.forward, {op.dy(), filter})};
}

template <const Convolution& kOps>
Terms BackpropFilterGrad(const Backward& op) {
  const Term input = op.x(0);
  return {op.Like(kOps.to_input, {ShapeOf(input), op.dy(), op.x(2)}),
          {},
          op.Like(kOps.forward, {input, op.dy()})};
}

Terms DilationGrad(const Backward& op) {
  const Terms inputs = {op.x(0), op.x(1), op.dy()};
  return {op.Like("Dilation2DBackpropInput", inputs), op.Like("Dilation2DBackpropFilter", inputs)};
}

// Pools. Once the maxima are placed, a pool's gradient op is linear, and `adjoint` is its adjoint.

struct Pool {
  std::string_view forward;
  std::string_view to_input;
  std::string_view adjoint;
};

constexpr Pool kAvgPool{"AvgPool", "AvgPoolGrad", "AvgPool"};
constexpr Pool kAvgPool3D{"AvgPool3D", "AvgPool3DGrad", "AvgPool3D"};
constexpr Pool kMaxPool{"MaxPool", "MaxPoolGrad", "MaxPoolGradGrad"};
constexpr Pool kMaxPoolV2{"MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2"};
constexpr Pool kMaxPool3D{"MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad"};

template <const Pool& kOps>
Terms AvgPoolGrad(const Backward& op) {
  return {op.Like(kOps.to_input, {ShapeOf(op.x()), op.dy()})};
}

template <const Pool& kOps>
Terms AvgPoolGradGrad(const Backward& op) {
  return {{}, op.Like(kOps.adjoint, {op.dy()})};
}

// The V2 ops have the window's size and strides as their last inputs.
template <const Pool& kOps>
Terms MaxPoolGrad(const Backward& op) {
  Terms inputs = op.xs();
  inputs.insert(inputs.begin() + 1, {op.y(), op.dy()});
  return {op.Like(kOps.to_input, inputs)};
}

template <const Pool& kOps>
Terms MaxPoolGradGrad(const Backward& op) {
  Terms inputs = op.xs();
  inputs[2] = op.dy();
  return {{}, {}, op.Like(op.node().Is(kOps.to_input) ? kOps.adjoint : kOps.to_input, inputs)};
}

Terms MaxPoolWithArgmaxGrad(const Backward& op) {
  return {op.Like("MaxPoolGradWithArgmax", {op.x(), op.dy(), op.y(1)})};
}

// Normalization.

Terms ResponseNormGrad(const Backward& op) {
  return {op.Like("LRNGrad", {op.dy(), op.x(), op.y()})};
}

// As in TensorFlow, only result 0 is differentiated.
Terms BatchNormGrad(const Backward& op, std::string_view gradient_op) {
  const bool training = op.attrs().Bool("is_training");
  const Term scale = op.x(1);
  Terms inputs = {op.dy(), op.x(), scale, training ? op.y(3) : op.x(3),
                  training ? op.y(4) : op.x(4)};
  if (op.node().num_outputs() > 5) inputs.push_back(op.y(5));
  Terms dxs = op.Like(gradient_op, inputs).Results(3);
  if (training) return dxs;
  const Term variance = op.x(4) + op.attrs().Float("epsilon");
  dxs.push_back(-dxs[2] * scale * Op("Rsqrt", {variance}));
  dxs.push_back(-0.5 * dxs[1] * scale / variance);
  return dxs;
}

Terms BatchNormV1Grad(const Backward& op) { return BatchNormGrad(op, "FusedBatchNormGrad"); }
Terms BatchNormV2Grad(const Backward& op) { return BatchNormGrad(op, "FusedBatchNormGradV2"); }
Terms BatchNormV3Grad(const Backward& op) { return BatchNormGrad(op, "FusedBatchNormGradV3"); }

}  // namespace

GradientRules LayerGradients() {
  return {
      {"BiasAdd", BiasAddGrad},
      {"BiasAddGrad", BiasAddGradGrad},
      {"BiasAddV1", BiasAddGrad},
      {"L2Loss", L2LossGrad},
      {"LogSoftmax", LogSoftmaxGrad},
      {"Softmax", SoftmaxGrad},
      {"SoftmaxCrossEntropyWithLogits", CrossEntropyGrad},
      {"SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropyGrad},

      {kConv2D.forward, ConvolutionGrad<kConv2D>},
      {kConv2D.to_input, BackpropInputGrad<kConv2D>},
      {kConv2D.to_filter, BackpropFilterGrad<kConv2D>},
      {kDepthwise.forward, ConvolutionGrad<kDepthwise>},
      {kDepthwise.to_input, BackpropInputGrad<kDepthwise>},
      {kDepthwise.to_filter, BackpropFilterGrad<kDepthwise>},

      {kConv3D.forward, ConvolutionGrad<kConv3D>},
      {kConv3D.to_input, BackpropInputGrad<kConv3D>},
      {kConv3D.to_filter, BackpropFilterGrad<kConv3D>},
      {"Dilation2D", DilationGrad},
      {kAvgPool.forward, AvgPoolGrad<kAvgPool>},
      {kAvgPool.to_input, AvgPoolGradGrad<kAvgPool>},
      {kAvgPool3D.forward, AvgPoolGrad<kAvgPool3D>},
      {kAvgPool3D.to_input, AvgPoolGradGrad<kAvgPool3D>},
      {kMaxPool.forward, MaxPoolGrad<kMaxPool>},
      {kMaxPool.to_input, MaxPoolGradGrad<kMaxPool>},
      {kMaxPool.adjoint, MaxPoolGradGrad<kMaxPool>},
      {kMaxPoolV2.forward, MaxPoolGrad<kMaxPoolV2>},
      {kMaxPoolV2.to_input, MaxPoolGradGrad<kMaxPoolV2>},
      {kMaxPoolV2.adjoint, MaxPoolGradGrad<kMaxPoolV2>},
      {kMaxPool3D.forward, MaxPoolGrad<kMaxPool3D>},
      {kMaxPool3D.to_input, MaxPoolGradGrad<kMaxPool3D>},
      {kMaxPool3D.adjoint, MaxPoolGradGrad<kMaxPool3D>},
      {"MaxPoolWithArgmax", MaxPoolWithArgmaxGrad},
      {"FusedBatchNorm", BatchNormV1Grad},
      {"FusedBatchNormV2", BatchNormV2Grad},
      {"FusedBatchNormV3", BatchNormV3Grad},
      {"LRN", ResponseNormGrad},
  };
}

}  // namespace graphopt::autodiff
