#include <algorithm>
#include <numeric>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

Outcome RemoveIdentityTranspose(const Match& m, Patch& /*patch*/) {
  const std::optional<Dims> axes = PermutationOf(m.root());
  if (!axes || !std::ranges::is_sorted(*axes)) return Decline{"it may move an axis"};
  if (m[kX].shape().rank() != std::ssize(*axes)) return Decline{"it checks the rank"};
  return m[kX];
}

Outcome MergeTransposes(const Match& m, Patch& patch) {
  const std::optional<Dims> first = PermutationOf(*m[kInner].node);
  std::optional<Dims> axes = PermutationOf(m.root());
  if (!first || !axes || first->size() != axes->size()) return Decline{"a permutation is unknown"};
  for (int64_t& axis : *axes) axis = (*first)[axis];
  if (std::ranges::is_sorted(*axes) && m[kX].shape().rank() == std::ssize(*axes)) return m[kX];
  return patch.EmitLike(m.root(),
                        {m[kX], patch.EmitIndices(*axes, "perm", m.root().input(1).dtype())});
}

Outcome ReplaceTransposeWithReshape(const Match& m, Patch& patch) {
  const Shape& shape = m[kX].shape();
  std::optional<Dims> moved = PermutationOf(m.root());
  if (!moved || shape.rank() != std::ssize(*moved)) return kNoMatch;
  moved->erase(std::ranges::remove_if(
                   *moved, [&](int64_t axis) { return shape[static_cast<int>(axis)].Is(1); })
                   .begin(),
               moved->end());
  if (!std::ranges::is_sorted(*moved)) return kNoMatch;
  const std::optional<Dims> sizes = ConstantSizesFor(m.root().type().shape);
  if (!sizes) return Decline{"its sizes are unknown"};
  // A product takes a swap for nothing, and a Transpose may cancel it.
  if (std::ranges::any_of(m.root().uses(), [](Use use) {
        return use.user->Has(Trait::kProduct) || use.user->Is("Transpose");
      })) {
    return Decline{"its user may absorb it"};
  }
  return patch.Emit("Reshape", {m[kX], patch.EmitIndices(*sizes, "shape")});
}

// Whether `operand` is a transpose of the last two axes, with no check of the rank to lose.
bool SwapsMatrixAxes(Value operand, bool batched) {
  // An adjoint also conjugates, and a MatMul's flag does not.
  if (!operand.node->Is(batched && IsComplex(operand.dtype()) ? "ConjugateTranspose" : "Transpose"))
    return false;
  std::optional<Dims> axes = PermutationOf(*operand.node);
  if (!axes || axes->size() < 2) return false;
  if (std::ssize(*axes) != (batched ? operand.node->input(0).shape().rank() : 2)) return false;
  std::swap(axes->back(), (*axes)[axes->size() - 2]);
  return std::ranges::is_sorted(*axes);
}

Outcome FoldTransposeIntoMatMul(const Match& m, Patch& patch) {
  const Node& product = m.root();
  const bool batched = product.attrs().Find("adj_x") != nullptr;
  using Flags = std::array<std::string_view, 2>;
  const Flags flags = batched ? Flags{"adj_x", "adj_y"} : Flags{"transpose_a", "transpose_b"};
  std::array<Value, 2> operands = {m[kX], m[kY]};
  AttrMap changes;
  for (int i = 0; i < 2; ++i) {
    if (!SwapsMatrixAxes(operands[i], batched)) continue;
    const Node* transpose = patch.LookThrough(operands[i], OpSet());
    if (transpose == nullptr) continue;
    operands[i] = transpose->input(0);
    changes.Set(flags[i], !product.attrs().Bool(flags[i]));
  }
  if (changes.entries().empty()) {
    const bool is_near = m[kX].node->Is("Transpose") || m[kY].node->Is("Transpose");
    return is_near ? Decline{"no operand has just its last two axes swapped"} : kNoMatch;
  }
  return patch.EmitLike(product, {operands[0], operands[1]}, changes);
}

}  // namespace

Rules TransposeRules() {
  using enum Numerics;
  return {
      {"RemoveIdentityTranspose", kExact, "A Transpose that moves nothing goes.",
       Op("Transpose", {kX}), RemoveIdentityTranspose},
      {"MergeTransposes", kExact, "Two Transposes become one, or none.",
       Op("Transpose", {Op("Transpose", {kX}).As(kInner)}), MergeTransposes},
      {"ReplaceTransposeWithReshape", kExact,
       "A Transpose that only moves axes of size 1 is a Reshape.", Op("Transpose", {kX}),
       ReplaceTransposeWithReshape},
      // The library may sum a transposed product in another order.
      {"FoldTransposeIntoMatMul", kRounding,
       "A swap of the last two axes becomes a flag of MatMul or BatchMatMul.",
       Op(Trait::kProduct, {kX, kY}), FoldTransposeIntoMatMul},
  };
}

}  // namespace graphopt
