#include <algorithm>
#include <numeric>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

Dims InOrder(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

// The permutation of a Transpose, if it is constant and valid.
std::optional<Dims> PermutationOf(const Node& transpose) {
  const Tensor* perm = transpose.input(1).constant();
  if (perm == nullptr || perm->rank() != 1 || perm->size() > kMaxRank) return std::nullopt;
  Dims axes = perm->Integers();
  if (!std::ranges::is_permutation(axes, InOrder(axes.size()))) return std::nullopt;
  return axes;
}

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
  const Tensor perm = Tensor::OfIndices(m.root().input(1).dtype(), {std::ssize(*axes)}, *axes);
  return patch.EmitLike(m.root(), {m[kX], patch.EmitConstant(perm, "perm")});
}

// Whether `operand` is a Transpose of the last two axes, with no check of the rank to lose.
bool SwapsMatrixAxes(Value operand, bool batched) {
  if (!operand.node->Is("Transpose")) return false;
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
    if (batched && IsComplex(operands[i].dtype())) return Decline{"an adjoint also conjugates"};
    if (!SwapsMatrixAxes(operands[i], batched)) continue;
    const Node* transpose = patch.LookThrough(operands[i], "Transpose");
    if (transpose == nullptr) continue;
    operands[i] = transpose->input(0);
    changes.Set(flags[i], !product.attrs().Bool(flags[i]));
  }
  if (changes.entries().empty()) return Decline{"no operand has just its last two axes swapped"};
  return patch.EmitLike(product, {operands[0], operands[1]}, changes);
}

}  // namespace

Rules TransposeRules() {
  using enum Numerics;
  return {
      {"RemoveIdentityTranspose", kExact, Op("Transpose", {kX}), RemoveIdentityTranspose},
      {"MergeTransposes", kExact, Op("Transpose", {Op("Transpose", {kX}).As(kInner)}),
       MergeTransposes},
      // The library may sum a transposed product in another order.
      {"FoldTransposeIntoMatMul", kRounding, Op(Trait::kProduct, {kX, kY}),
       FoldTransposeIntoMatMul},
  };
}

}  // namespace graphopt
