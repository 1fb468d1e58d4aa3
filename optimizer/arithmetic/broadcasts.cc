// Between broadcasts that are spelt out and those that an elementwise op does by itself.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

bool TilesOnlyUnitAxes(const Node& tile) {
  const std::optional<DimVector> multiples = ElementsOf(tile.input(1));
  return multiples &&
         std::ranges::equal(*multiples, tile.input(0).shape().dims(),
                            [](Dim multiple, Dim size) { return multiple.Is(1) || size.Is(1); });
}

// The smaller value that `operand` repeats.
std::optional<Value> Repeated(Value operand, Patch& patch) {
  Node& node = *operand.node;
  if (!IsTransparent(node) || !IsReal(operand.dtype())) return std::nullopt;
  if (node.Is("ZerosLike") || node.Is("OnesLike")) {
    patch.Absorb(node);
    return patch.EmitScalar(operand.dtype(), node.Is("OnesLike") ? 1 : 0);
  }
  if (node.Is("Fill") && node.input(1).shape().rank() == 0) return node.input(1);
  if (node.Is("BroadcastTo") && BroadcastKeepsShape(operand.shape(), node.input(0).shape()))
    return node.input(0);
  if (node.Is("Tile") && TilesOnlyUnitAxes(node)) return node.input(0);
  return std::nullopt;
}

Outcome RemoveExplicitBroadcast(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (!BroadcastsOperands(node)) return kNoMatch;
  for (const int side : {1, 0}) {
    std::array<Value, 2> operands = {node.input(0), node.input(1)};
    const Value spelt_out = operands[side];
    if (!BroadcastKeepsShape(operands[1 - side].shape(), spelt_out.shape())) continue;
    const std::optional<Value> repeated = Repeated(spelt_out, patch);
    if (!repeated) continue;
    // Its sizes are those of the other operand, so it cannot fail.
    patch.Absorb(*spelt_out.node);
    operands[side] = *repeated;
    return patch.EmitLike(node, operands);
  }
  return kNoMatch;
}

Outcome ShrinkUniformConstant(const Match& m, Patch& patch) {
  constexpr int64_t kFewestElements = 64;
  const Node& node = m.root();
  if (!BroadcastsOperands(node)) return kNoMatch;
  for (const int side : {1, 0}) {
    std::array<Value, 2> operands = {node.input(0), node.input(1)};
    const Tensor* constant = operands[side].constant();
    if (constant == nullptr || constant->size() < kFewestElements || !IsUniform(*constant))
      continue;
    if (!BroadcastKeepsShape(operands[1 - side].shape(), operands[side].shape()))
      return kMayBroadcast;
    const std::string element(constant->data<char>(), SizeOf(constant->dtype()));
    operands[side] =
        patch.EmitConstant(Tensor::FromBytes(constant->dtype(), {}, element).value(), "scalar");
    return patch.EmitLike(node, operands);
  }
  return kNoMatch;
}

Outcome ReplaceMulWithTile(const Match& m, Patch& patch) {
  const Shape& shape = m[kX].shape();
  Dims multiples = m[kY].constant()->dims();
  if (shape.rank() < std::ssize(multiples)) return Decline{"the ones may raise the rank"};
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  multiples.insert(multiples.begin(), shape.rank() - multiples.size(), 1);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (multiples[axis] == 1 || shape[axis].Is(1)) continue;
    if (!shape[axis].known()) return Decline{"a size may or may not be 1"};
    multiples[axis] = 1;
  }
  return patch.Emit("Tile", {m[kX], patch.EmitIndices(multiples, "multiples")});
}

Outcome ReplacePackWithTile(const Match& m, Patch& patch) {
  constexpr int kFewestCopies = 5;
  const Node& pack = m.root();
  if (std::ranges::any_of(pack.inputs(), [&](Value input) { return input != m[kX]; }))
    return kNoMatch;
  if (pack.num_inputs() < kFewestCopies) return Decline{"so few copies are cheaper as they are"};
  const std::optional<int> axis = AxisOf(pack.attrs().Int("axis"), pack.type().shape);
  if (!axis) return Decline{"the rank is unknown"};
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  Dims multiples(pack.type().shape.rank(), 1);
  multiples[*axis] = pack.num_inputs();
  const Value one =
      patch.Emit("ExpandDims", {m[kX], patch.EmitScalar(DType::kInt32, *axis, "axis")}, {}, "one");
  return patch.Emit("Tile", {one, patch.EmitIndices(multiples, "multiples")});
}

// An axis that is not repeated can be merged into the one before it.
Outcome MergeTileAxes(const Match& m, Patch& patch) {
  const Node& tile = *m[kInner].node;
  const Shape& shape = tile.input(0).shape();
  const std::optional<Dims> multiples = IntegersOf(tile.input(1));
  if (!multiples || !shape.fully_known()) return Decline{"the sizes are unknown"};
  // What a -1 of the last Reshape becomes would then depend on the sizes, not on their product.
  if (tile.type().shape.ElementCount().Is(0)) return Decline{"the result is empty"};
  if (!patch.HasOneUse(tile) || !patch.HasOneUse(tile.input(0))) return kShared;
  if (!CannotFail(*tile.input(0).node)) return Decline{"the first Reshape may fail"};
  Dims sizes;
  Dims repeats;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((*multiples)[axis] == 1 && axis > 0) {
      sizes.back() *= shape[axis].value();
    } else {
      sizes.push_back(shape[axis].value());
      repeats.push_back((*multiples)[axis]);
    }
  }
  if (std::ssize(sizes) == shape.rank()) return kNoMatch;
  const Value merged =
      patch.Emit("Reshape", {m[kX], patch.EmitIndices(sizes, "shape")}, {}, "merged");
  return patch.EmitLike(
      m.root(), {patch.EmitLike(tile, {merged, patch.EmitIndices(repeats, "multiples")}), m[kY]});
}

}  // namespace

Rules BroadcastRules() {
  using enum Numerics;
  return {
      {"RemoveExplicitBroadcast", kExact,
       "An elementwise op takes what a Fill, ZerosLike, OnesLike, BroadcastTo or Tile repeats.",
       Op(Trait::kElementwise), RemoveExplicitBroadcast},
      {"ShrinkUniformConstant", kExact,
       "An elementwise op takes a scalar for a constant of 64 or more equal elements.",
       Op(Trait::kElementwise), ShrinkUniformConstant},
      {"ReplaceMulWithTile", kExact, "A product with ones that broadcast is a Tile.",
       Op("Mul", {kX, Splat(kY, 1)}), ReplaceMulWithTile},
      {"ReplacePackWithTile", kExact, "A Pack of five or more copies is a Tile.", Op("Pack", {kX}),
       ReplacePackWithTile},
      {"MergeTileAxes", kExact, "A Tile between two Reshapes, as in upsampling, gets fewer axes.",
       Op("Reshape", {Op("Tile", {Op("Reshape", {kX})}).As(kInner), kY}), MergeTileAxes},
  };
}

}  // namespace graphopt
