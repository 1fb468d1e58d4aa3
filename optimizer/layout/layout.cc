// Transposes move towards the results, where they meet others and cancel.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "optimizer/engine/node_properties.h"
#include "optimizer/engine/values.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// The operands of a node as they were before one permutation.
struct Untransposed {
  Dims permutation;
  std::vector<Value> operands;
  Value perm;  // The constant that holds it.
};

Dims Inverse(const Dims& permutation) {
  Dims inverse(permutation.size());
  for (size_t axis = 0; axis < permutation.size(); ++axis)
    inverse[permutation[axis]] = static_cast<int64_t>(axis);
  return inverse;
}

std::optional<Dims> PermutationGiving(Value value) {
  const Node& node = *value.node;
  if (!node.Is("Transpose") || !IsTransparent(node) || !node.input(0).shape().has_rank())
    return std::nullopt;
  return PermutationOf(node);
}

std::optional<Value> UntransposeConstant(const Tensor& constant, const Dims& permutation,
                                         Patch& patch) {
  if (constant.rank() > std::ssize(permutation)) return std::nullopt;
  Dims dims = constant.dims();
  dims.insert(dims.begin(), permutation.size() - dims.size(), 1);
  const Tensor inverse = Tensor::OfIndices(DType::kInt32, {std::ssize(dims)}, Inverse(permutation));
  return patch.EmitFolded("Transpose", {constant.Reshaped(dims), inverse}, "operand");
}

// Nothing unless one Transpose at least has no other user, so that their number cannot grow, and
// every other operand has the same permutation, is a scalar or is constant.
std::optional<Untransposed> Untranspose(std::span<const Value> operands, Patch& patch) {
  const auto freed = std::ranges::find_if(operands, [&](Value operand) {
    return operand.node->Is("Transpose") && patch.HasOneUse(operand);
  });
  std::optional<Dims> permutation =
      freed != operands.end() ? PermutationGiving(*freed) : std::nullopt;
  if (!permutation) return std::nullopt;
  Untransposed result = {*std::move(permutation), {}, freed->node->input(1)};
  for (const Value operand : operands) {
    std::optional<Value> earlier;
    if (operand.shape().rank() == 0) {
      earlier = operand;
    } else if (PermutationGiving(operand) == result.permutation) {
      patch.Absorb(*operand.node);
      earlier = operand.node->input(0);
    } else if (operand.constant() != nullptr) {
      earlier = UntransposeConstant(*operand.constant(), result.permutation, patch);
    }
    if (!earlier) return std::nullopt;
    result.operands.push_back(*earlier);
  }
  return result;
}

Outcome NotSunk(const Node& node) {
  const bool is_near =
      std::ranges::any_of(node.inputs(), [](Value input) { return input.node->Is("Transpose"); });
  return is_near ? Decline{"the Transpose is shared, or another operand has none like it"}
                 : kNoMatch;
}

Outcome SinkThroughElementwise(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (node.num_inputs() != 1 && !BroadcastsOperands(node) && !node.Is("AddN")) return kNoMatch;
  if (node.Is("Cast") && SizeOf(node.type().dtype) > SizeOf(node.input(0).dtype())) return kNoMatch;
  const std::optional<Untransposed> earlier = Untranspose(node.inputs(), patch);
  if (!earlier) return NotSunk(node);
  return patch.Emit("Transpose", {patch.EmitLike(node, earlier->operands), earlier->perm});
}

Outcome SinkThroughConcat(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const std::span<const Value> parts = node.inputs().first(node.num_inputs() - 1);
  const std::optional<int> axis = AxisOf(node.inputs().back(), node.type().shape);
  std::optional<Untransposed> earlier = axis ? Untranspose(parts, patch) : std::nullopt;
  if (!earlier) return NotSunk(node);
  earlier->operands.push_back(
      patch.EmitScalar(DType::kInt32, static_cast<double>(earlier->permutation[*axis]), "axis"));
  return patch.Emit("Transpose", {patch.EmitLike(node, earlier->operands), earlier->perm});
}

Outcome SinkThroughPad(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const std::optional<Untransposed> earlier = Untranspose(node.inputs().first(1), patch);
  if (!earlier) return NotSunk(node);
  const Dims rows = Inverse(earlier->permutation);
  const std::optional<Value> paddings = patch.EmitFolded(
      "Gather", {*m[kY].constant(), Tensor::OfIndices(DType::kInt32, {std::ssize(rows)}, rows)},
      "paddings");
  if (!paddings) return Decline{"it fails, which is for a run to report"};
  std::vector<Value> inputs(node.inputs().begin(), node.inputs().end());
  inputs[0] = earlier->operands[0];
  inputs[1] = *paddings;
  return patch.Emit("Transpose", {patch.EmitLike(node, inputs), earlier->perm});
}

Outcome SinkThroughReduction(const Match& m, Patch& patch) {
  const Node& node = m.root();
  const std::optional<std::vector<bool>> reduced = AxesOf(m[kY], node.input(0).shape());
  const std::optional<Untransposed> earlier =
      reduced ? Untranspose(node.inputs().first(1), patch) : std::nullopt;
  if (!earlier) return NotSunk(node);
  Dims axes;
  Dims rest;
  for (size_t axis = 0; axis < reduced->size(); ++axis)
    ((*reduced)[axis] ? axes : rest).push_back(earlier->permutation[axis]);
  std::ranges::sort(axes);
  const Value result =
      patch.EmitLike(node, {earlier->operands[0], patch.EmitIndices(axes, "axes")});
  if (node.attrs().Bool("keep_dims")) return patch.Emit("Transpose", {result, earlier->perm});
  if (std::ranges::is_sorted(rest)) return result;
  for (int64_t& axis : rest) axis -= std::ranges::lower_bound(axes, axis) - axes.begin();
  return patch.Emit("Transpose", {result, patch.EmitIndices(rest, "perm")});
}

}  // namespace

Pass LayoutPass() {
  using enum Numerics;
  Rules rules = {
      {"SinkThroughElementwise", kExact,
       "A Transpose moves past an elementwise op whose other operands are transposed alike, or "
       "constant.",
       Op(Trait::kElementwise), SinkThroughElementwise},
      {"SinkThroughConcat", kExact, "Transposes of all parts become one, after the concatenation.",
       Op("ConcatV2"), SinkThroughConcat},
      {"SinkThroughPad", kExact, "A Transpose moves past a Pad.",
       Op({"Pad", "PadV2", "MirrorPad"}, {Op("Transpose"), Constant(kY)}), SinkThroughPad},
      {"SinkThroughReduction", kRounding, "A Transpose moves past a reduction, or goes.",
       Op(Trait::kReduction, {Op("Transpose"), kY}), SinkThroughReduction},
  };
  return {"layout", PassLabel::kLayout, std::move(rules)};
}

}  // namespace graphopt
