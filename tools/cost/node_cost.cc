#include "tools/cost/node_cost.h"

#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace graphopt {
namespace {

// Arithmetic carries it from a size to the figures that depend on that.
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

std::optional<double> IfKnown(double count) {
  return std::isfinite(count) ? std::optional(count) : std::nullopt;
}

// Negative axes count from the end.
double Size(const Shape& shape, int axis) {
  if (axis >= shape.rank() || axis < -shape.rank() || !shape[axis].known()) return kUnknown;
  return static_cast<double>(shape[axis].value());
}

// Of all axes but the last `without`.
double Elements(const Shape& shape, int without = 0) {
  double count = shape.rank() < without ? kUnknown : 1;
  for (int axis = 0; axis < shape.rank() - without; ++axis) count *= Size(shape, axis);
  return count;
}

double InputElements(const Node& node) { return Elements(node.input(0).shape()); }
double ResultElements(const Node& node) { return Elements(node.type().shape); }

double ProductFlops(const Node& node) {
  const AttrMap& attrs = node.attrs();
  const bool flips_a = attrs.Bool("transpose_a") || attrs.Bool("adj_x");
  const bool flips_b = attrs.Bool("transpose_b") || attrs.Bool("adj_y");
  // The inner size is in both operands, and fmax takes the one that is known.
  return 2 * ResultElements(node) *
         std::fmax(Size(node.input(0).shape(), flips_a ? -2 : -1),
                   Size(node.input(1).shape(), flips_b ? -1 : -2));
}

double EinsumFlops(const Node& node) {
  const std::pair<std::string_view, std::string_view> sides =
      absl::StrSplit(node.attrs().String("equation"), "->");
  const std::vector<std::string_view> operands = absl::StrSplit(sides.first, ',');
  if (std::ssize(operands) != node.num_inputs()) return kUnknown;
  std::string seen(sides.second);
  double terms = 1;
  for (int i = 0; i < node.num_inputs(); ++i) {
    const std::string_view labels = operands[i];
    const int length = static_cast<int>(labels.size());
    for (int at = 0; at < length; ++at) {
      if (labels[at] == '.' || absl::StrContains(seen, labels[at])) continue;
      seen += labels[at];
      const bool after_ellipsis = absl::StrContains(labels.substr(0, at), '.');
      terms *= Size(node.input(i).shape(), after_ellipsis ? at - length : at);
    }
  }
  if (node.num_inputs() == 1) return terms == 1 ? 0 : terms * ResultElements(node);
  return 2 * terms * ResultElements(node);
}

// Each gradient of a convolution costs what the convolution does.
double ConvolutionFlops(const Node& node) {
  const std::string& op = node.op().name;
  const Shape& filter =
      absl::StrContains(op, "BackpropFilter") ? node.type().shape : node.input(1).shape();
  const Shape& result =
      absl::StrContains(op, "Backprop") ? node.input(2).shape() : node.type().shape;
  return 2 * Elements(result) * Elements(filter, op.starts_with("Depthwise") ? 2 : 1);
}

double PoolFlops(const Node& node) {
  double flops = ResultElements(node);
  for (const int64_t size : node.attrs().Ints("ksize")) flops *= static_cast<double>(size);
  return flops;
}

double AddNFlops(const Node& node) { return (node.num_inputs() - 1) * ResultElements(node); }
// A maximum, a difference, an exponential, a sum and a quotient.
double SoftmaxFlops(const Node& node) { return 5 * InputElements(node); }

// A scale and a shift, and in training also a mean and a variance.
double BatchNormFlops(const Node& node) {
  return (node.attrs().Bool("is_training") ? 6 : 2) * InputElements(node);
}

using FlopRule = double (*)(const Node&);

FlopRule RuleByName(std::string_view op) {
  static const std::initializer_list<std::pair<FlopRule, std::vector<std::string_view>>> kRules = {
      {AddNFlops, {"AddN"}},
      {ProductFlops, {"_FusedMatMul"}},
      {EinsumFlops, {"Einsum"}},
      {ConvolutionFlops,
       {"Conv", "Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", "_FusedConv2D", "Conv3D",
        "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2", "DepthwiseConv2dNative",
        "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"}},
      {PoolFlops, {"MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"}},
      {SoftmaxFlops,
       {"Softmax", "LogSoftmax", "SoftmaxCrossEntropyWithLogits",
        "SparseSoftmaxCrossEntropyWithLogits"}},
      {InputElements, {"ArgMax", "ArgMin", "Cumsum", "Cumprod"}},
  };
  for (const auto& [rule, ops] : kRules) {
    if (std::ranges::find(ops, op) != ops.end()) return rule;
  }
  return nullptr;
}

double Flops(const Node& node) {
  if (node.Has(Trait::kOpaque)) return kUnknown;
  if (const FlopRule rule = RuleByName(node.op().name)) return rule(node);
  if (node.Has(Trait::kProduct)) return ProductFlops(node);
  if (node.Has(Trait::kBatchNorm)) return BatchNormFlops(node);
  if (node.Has(Trait::kReduction)) return InputElements(node);
  return node.Has(Trait::kElementwise) ? ResultElements(node) : 0;
}

double Bytes(const ValueType& type) {
  if (type.dtype == DType::kUnknown) return kUnknown;
  if (!IsReal(type.dtype) && !IsComplex(type.dtype)) return 0;
  return Elements(type.shape) * static_cast<double>(SizeOf(type.dtype));
}

double BytesMoved(const Node& node) {
  constexpr Trait kTouchesNoElements = Trait::kView | Trait::kIdentity | Trait::kShapeOnly |
                                       Trait::kInput | Trait::kOutput | Trait::kControlFlow;
  if (node.Has(kTouchesNoElements) || node.num_inputs() == 0) return 0;
  double bytes = 0;
  for (const Value input : node.inputs()) bytes += Bytes(input.type());
  for (int port = 0; port < node.num_outputs(); ++port) bytes += Bytes(node.type(port));
  return bytes;
}

}  // namespace

NodeCost CostOf(const Node& node) { return {IfKnown(Flops(node)), IfKnown(BytesMoved(node))}; }

std::optional<double> ElementsOf(const Shape& shape) { return IfKnown(Elements(shape)); }

}  // namespace graphopt
