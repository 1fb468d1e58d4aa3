#include "optimizer/engine/node_properties.h"

#include <algorithm>

#include "optimizer/engine/element_count.h"
#include "optimizer/engine/values.h"

namespace graphopt {
namespace {

// Naming a variable or a table neither reads nor changes it.
bool OnlyMakesHandle(const Node& node) {
  return node.num_inputs() == 0 && node.num_outputs() == 1 && node.type().dtype == DType::kResource;
}

// Skipping a random op only changes which numbers it draws later.
bool OnlyReads(const Node& node) {
  return node.Has(Trait::kOnlyReads) || node.attrs().Find("seed2") != nullptr;
}

bool TakesReference(const Node& node) {
  return std::ranges::any_of(node.op().inputs, &ArgDef::is_ref);
}

// Integers can be divided by zero, or raised to a negative power.
bool HasSafeArithmetic(const Node& node) {
  if (!std::ranges::all_of(node.inputs(), [](Value input) { return IsReal(input.dtype()); })) {
    return false;
  }
  return !IsInteger(node.type().dtype) || node.num_inputs() != 2 || Commutes(node) ||
         node.Is("Sub");
}

bool ElementwiseShapesFit(const Node& node) {
  if (node.num_inputs() == 1) return true;
  const Shape& result = node.type().shape;
  if (!BroadcastsOperands(node)) {
    const bool adds_bias = node.Is("BiasAdd") && node.attrs().String("data_format") == "NHWC";
    return std::ranges::all_of(node.inputs(), [&](Value input) {
      const Shape& shape = input.shape();
      if (adds_bias && shape.rank() == 1)
        return result.rank() > 0 && ProvablyEqual(shape[0], result[-1]);
      return ProvablyEqual(shape, result) || (shape.rank() == 0 && result.has_rank());
    });
  }
  const Shape& x = node.input(0).shape();
  const Shape& y = node.input(1).shape();
  return x.rank() == 0 || y.rank() == 0 ||
         (BroadcastKeepsShape(result, x) && BroadcastKeepsShape(result, y));
}

bool ProductShapesFit(const Node& node) {
  const Shape& a = node.input(0).shape();
  const Shape& b = node.input(1).shape();
  if (a.rank() < 2 || b.rank() < 2) return false;
  const AttrMap& attrs = node.attrs();
  if (!ProvablyEqual(a[attrs.Bool("transpose_a") || attrs.Bool("adj_x") ? -2 : -1],
                     b[attrs.Bool("transpose_b") || attrs.Bool("adj_y") ? -1 : -2])) {
    return false;
  }
  for (int axis = -std::min(a.rank(), b.rank()); axis < -2; ++axis) {
    if (!ProvablyEqual(a[axis], b[axis])) return false;
  }
  return true;
}

// The shape rule has then seen all that it would see in a run.
bool AllIsKnown(const Node& node) {
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (!node.type(port).shape.fully_known()) return false;
  }
  return std::ranges::all_of(node.inputs(), [&](Value input) {
    const bool may_be_argument = IsInteger(input.dtype()) && !node.Has(Trait::kElementwise);
    return input.shape().fully_known() && (!may_be_argument || input.constant() != nullptr);
  });
}

// Ops that need no more of their operand than a rank that suits their constant axes.
bool AxesFit(const Node& node) {
  const bool takes_axes =
      node.Has(Trait::kReduction) || node.Is("Transpose") || node.Is("ExpandDims");
  return takes_axes && node.input(0).shape().has_rank() && node.input(1).constant() != nullptr;
}

bool DropsKnownOnes(const Node& squeeze) {
  const Shape& shape = squeeze.input(0).shape();
  return std::ranges::all_of(squeeze.attrs().Ints("squeeze_dims"), [&](int64_t given) {
    const std::optional<int> axis = AxisOf(given, shape);
    return axis && shape[*axis].Is(1);
  });
}

// A shape rule has followed the elements through it. Only an unknown divisor is left to go wrong.
bool IsSafeShapeArithmetic(const Node& node) {
  if (!node.type().elements) return false;
  return !node.Has(Trait::kElementwise) || node.num_inputs() != 2 || Commutes(node) ||
         node.input(1).constant() != nullptr;
}

}  // namespace

bool TouchesReference(const Node& node) {
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (node.type(port).is_ref) return true;
  }
  return std::ranges::any_of(node.inputs(), [](Value input) { return input.type().is_ref; });
}

bool HasUsers(const Node& node) { return !node.uses().empty() || !node.control_users().empty(); }

bool HasEffect(const Node& node) {
  if (node.Has(Trait::kCall) || TouchesReference(node)) return true;
  return node.Has(Trait::kStateful) && !node.Has(Trait::kInput) && !OnlyMakesHandle(node);
}

bool Writes(const Node& node) {
  if (node.Has(Trait::kInput | Trait::kOutput | Trait::kControlFlow)) return false;
  if (!node.Has(Trait::kStateful | Trait::kCall) && !TakesReference(node)) return false;
  return !OnlyMakesHandle(node) && !OnlyReads(node);
}

bool IsTransparent(const Node& node) {
  if (node.fed() || !node.shape_error().ok() || TouchesReference(node)) return false;
  if (node.Has(Trait::kStateful | Trait::kOpaque | Trait::kCall | Trait::kControlFlow)) {
    return false;
  }
  return std::ranges::none_of(node.inputs(),
                              [](Value input) { return input.dtype() == DType::kUnknown; });
}

bool CannotFail(const Node& node) {
  if (!node.shape_error().ok()) return false;
  // A Placeholder fails unless it is fed. The stateful inputs are those that a caller fills.
  if (node.Has(Trait::kInput)) return node.fed() || node.Has(Trait::kStateful);
  if (node.Has(Trait::kIdentity | Trait::kShapeOnly)) return true;
  if (node.num_outputs() == 0) return node.Is("NoOp");
  if (node.num_inputs() == 0) return node.Is("Const") || OnlyMakesHandle(node);
  if (!node.Has(Trait::kCompilable) || node.fed()) return false;
  if (node.num_outputs() == 1 && node.type().constant.valid()) return true;
  if (IsSafeShapeArithmetic(node) || AxesFit(node)) return true;
  if (node.Has(Trait::kElementwise)) {
    return HasSafeArithmetic(node) && (ElementwiseShapesFit(node) || AllIsKnown(node));
  }
  if (node.Has(Trait::kProduct)) return ProductShapesFit(node);
  if (node.Is("Squeeze")) return DropsKnownOnes(node);
  if (node.Is("Reshape")) return ReshapeFits(node);
  if (node.Is("ZerosLike") || node.Is("OnesLike")) return IsReal(node.type().dtype);
  return node.Has(Trait::kView | Trait::kConvolution | Trait::kTrustsValues) && AllIsKnown(node);
}

bool TakesFunctions(const OpDef& op) {
  return op.Has(Trait::kCall) || std::ranges::any_of(op.attrs, [](const AttrDef& attr) {
           return attr.kind == "func" || attr.kind == "list(func)";
         });
}

std::optional<int> PortTaken(const Node& node) {
  if (!node.Has(Trait::kControlFlow) || node.num_inputs() != 2 || node.fed()) return std::nullopt;
  const Tensor* choice = node.input(1).constant();
  if (!node.op().name.ends_with("Switch") || choice == nullptr || choice->rank() != 0) {
    return std::nullopt;
  }
  return *choice->data<bool>() ? 1 : 0;
}

bool Commutes(const Node& node) {
  return node.num_inputs() == 2 && node.Has(Trait::kCommutative | Trait::kSum) &&
         node.input(0).dtype() != DType::kString;
}

bool ToleratesAnyShapes(const Node& node) {
  const bool* is_strict = node.attrs().Find<bool>("incompatible_shape_error");
  return is_strict != nullptr && !*is_strict;
}

// TensorFlow calls the operands of such ops x and y, and those of the others otherwise.
bool BroadcastsOperands(const Node& node) {
  const std::vector<ArgDef>& operands = node.op().inputs;
  return node.Has(Trait::kElementwise) && operands.size() == 2 && operands[0].name == "x" &&
         operands[1].name == "y" && !node.Is("ApproximateEqual") && !ToleratesAnyShapes(node);
}

}  // namespace graphopt
