// Reductions that fold nothing, or that can swap places with a neighbour.

#include <optional>
#include <string_view>
#include <vector>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

Outcome RemoveTrivialReduction(const Match& m, Patch& patch) {
  const Shape& shape = m[kX].shape();
  if (m[kY].constant() != nullptr && m[kY].constant()->size() == 0) return m[kX];
  const std::optional<std::vector<bool>> axes = AxesOf(m[kY], shape);
  if (!axes) return kNoMatch;
  Dims units;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!(*axes)[axis]) continue;
    if (!shape[axis].Is(1)) return kNoMatch;
    units.push_back(axis);
  }
  if (m.root().attrs().Bool("keep_dims")) return m[kX];
  return patch.Emit("Squeeze", {m[kX]},
                    {{"squeeze_dims", AttrList{.ints = {units.begin(), units.end()}}}});
}

Outcome FoldViewIntoReduction(const Match& m, Patch& patch) {
  const Node& reduction = *m[kInner].node;
  const Shape& shape = m[kX].shape();
  const std::optional<std::vector<bool>> axes = AxesOf(m[kY], shape);
  if (!axes || !CannotFail(m.root())) return kNoMatch;
  const bool keeps = !reduction.attrs().Bool("keep_dims");
  DimVector other;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (keeps || !(*axes)[axis]) other.push_back((*axes)[axis] ? Dim(1) : shape[axis]);
  }
  if (!ProvablyEqual(Shape(other), m.root().type().shape)) return kNoMatch;
  if (!patch.HasOneUse(reduction)) return kShared;
  return patch.Emit(reduction.op().name, reduction.inputs(), {{"keep_dims", keeps}});
}

std::string_view OppositeOf(const Node& node) {
  if (node.op().name.starts_with("Arg")) return node.Is("ArgMax") ? "ArgMin" : "ArgMax";
  return node.Is("Max") ? "Min" : "Max";
}

Outcome ReduceBeforeMonotonic(const Match& m, Patch& patch) {
  const Node& function = *m[kInner].node;
  const Node& root = m.root();
  const bool finds_index = root.op().name.starts_with("Arg");
  const bool reverses = function.Has(Trait::kDecreasing);
  if (!IsFloating(m[kX].dtype())) return Decline{"an integer may wrap around"};
  if (!patch.HasOneUse(function)) return kShared;
  if (finds_index && function.Has(Trait::kIdempotent)) return Decline{"the function makes ties"};
  if (root.Is("MaxPool") && reverses) return Decline{"there is no MinPool"};
  if (m[kX].node->Is("BiasAdd")) return Decline{"the function is free at the end of a layer"};
  std::vector<Value> inputs(root.inputs().begin(), root.inputs().end());
  inputs[0] = m[kX];
  const Value reduced = patch.Emit(reverses ? OppositeOf(root) : root.op().name, inputs,
                                   root.attrs(), finds_index ? "" : "reduced");
  return finds_index ? reduced : patch.Emit(function.op().name, {reduced});
}

}  // namespace

Rules ReductionRules() {
  using enum Numerics;
  return {
      {"RemoveTrivialReduction", kExact,
       "A reduction of no axis, or of axes of size 1, at most drops them.",
       Op(Trait::kReduction, {kX, kY}), RemoveTrivialReduction},
      {"FoldViewIntoReduction", kExact,
       "A view that restores or drops the reduced axes becomes `keep_dims`.",
       Op({"Reshape", "ExpandDims", "Squeeze"}, {Op(Trait::kReduction, {kX, kY}).As(kInner)}),
       FoldViewIntoReduction},
      {"ReduceBeforeMonotonic", kFastMath,
       "`Max(f(x))` is `f(Max(x))` for a monotonic `f`; likewise for Min, MaxPool, ArgMax and "
       "ArgMin.",
       Op({"Max", "Min", "MaxPool", "ArgMax", "ArgMin"},
          {Op(Trait::kIncreasing | Trait::kDecreasing, {kX}).As(kInner)}),
       ReduceBeforeMonotonic},
  };
}

}  // namespace graphopt
