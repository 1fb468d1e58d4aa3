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

// Pooling and normalization.

Terms MaxPoolGrad(const Backward& op) {
  return {op.Like("MaxPoolGrad", {op.x(), op.y(), op.dy()})};
}
Terms AvgPoolGrad(const Backward& op) {
  return {op.Like("AvgPoolGrad", {ShapeOf(op.x()), op.dy()})};
}
Terms AvgPoolGradGrad(const Backward& op) { return {{}, op.Like("AvgPool", {op.dy()})}; }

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

      {"AvgPool", AvgPoolGrad},
      {"AvgPoolGrad", AvgPoolGradGrad},
      {"FusedBatchNorm", BatchNormV1Grad},
      {"FusedBatchNormV2", BatchNormV2Grad},
      {"FusedBatchNormV3", BatchNormV3Grad},
      {"MaxPool", MaxPoolGrad},
  };
}

}  // namespace graphopt::autodiff
