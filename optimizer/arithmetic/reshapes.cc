// A Reshape also checks the number of elements. The exact rules only drop a check that must pass.

#include <algorithm>
#include <optional>
#include <vector>

#include "optimizer/arithmetic/arithmetic.h"
#include "optimizer/engine/element_count.h"

namespace graphopt {
namespace {

Outcome RemoveRedundantReshape(const Match& m, Patch& /*patch*/) {
  const std::optional<DimVector> sizes = SizesAskedBy(m.root());
  auto stays = [](Dim asked, Dim given) { return asked.Is(-1) || ProvablyEqual(asked, given); };
  if (!sizes || !std::ranges::equal(*sizes, m[kX].shape().dims(), stays) ||
      !ReshapeFits(m.root())) {
    return Decline{"it may change the shape"};
  }
  return m[kX];
}

Outcome RemoveRedundantView(const Match& m, Patch& /*patch*/) {
  const Node& node = m.root();
  const Shape& shape = m[kX].shape();
  if (node.Is("EnsureShape")) {
    const auto& promised = node.attrs().Get<Shape>("shape");
    const bool holds =
        !promised.has_rank() ||
        (shape.has_rank() && std::ranges::equal(promised.dims(), shape.dims(),
                                                [](Dim a, Dim b) { return !a.known() || a == b; }));
    return holds ? Outcome(m[kX]) : Decline{"the shape may be another"};
  }
  if (!ProvablyEqual(shape, node.type().shape)) return kNoMatch;
  if (node.Is("BroadcastTo")) {
    const std::optional<DimVector> sizes = ElementsOf(node.input(1));
    if (!sizes || !ProvablyEqual(Shape(*sizes), shape)) return Decline{"it may change the shape"};
  }
  return m[kX];
}

Outcome CancelViews(const Match& m, Patch& /*patch*/) {
  if (!ProvablyEqual(m[kX].shape(), m.root().type().shape)) return kNoMatch;
  if (!CannotFail(m.root()) || !CannotFail(*m[kInner].node)) return Decline{"one of them may fail"};
  return m[kX];
}

Outcome MergeReshapes(const Match& m, Patch& patch) {
  const Node& inner = *m[kInner].node;
  const std::optional<Count> second = CountAskedBy(m.root());
  if (!CannotFail(inner) && !(inner.Is("Reshape") && Satisfies(second, CountAskedBy(inner)))) {
    return Decline{"the first may fail where the second does not"};
  }
  // Beside a size of 0, what a -1 becomes depends on the input's sizes and not on their product.
  if (!second || (second->open && (second->factor == 0 || !second->unknowns.empty()))) {
    return Decline{"the shape of an empty result may change"};
  }
  return patch.EmitLike(m.root(), {m[kX], m[kY]});
}

Outcome MergeViews(const Match& m, Patch& patch) {
  const std::optional<Dims> sizes = ConstantSizesFor(m.root().type().shape);
  if (!sizes || !CannotFail(m.root()) || !CannotFail(*m[kInner].node))
    return Decline{"the sizes are unknown"};
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return patch.Emit("Reshape", {m[kX], patch.EmitIndices(*sizes, "shape")});
}

Outcome AssumeShapeFits(const Match& m, Patch& patch) {
  if (m[kY].constant() != nullptr) return kNoMatch;
  const std::optional<DimVector> asked = SizesAskedBy(m.root());
  if (!asked || std::ranges::count(*asked, false, &Dim::known) != 1) {
    return Decline{"not just one size is unknown"};
  }
  if (std::ranges::any_of(*asked, [](Dim size) { return size.known() && size.value() <= 0; })) {
    return Decline{"the other sizes would not tell the unknown one"};
  }
  return patch.EmitLike(m.root(),
                        {m[kX], patch.EmitIndices(Shape(*asked).Sizes(), "shape", m[kY].dtype())});
}

Outcome UseConstantShape(const Match& m, Patch& patch) {
  if (m[kY].constant() == nullptr && !ReshapeFits(m.root()))
    return Decline{"the computed size may not fit"};
  return AssumeShapeFits(m, patch);
}

Outcome RemoveTrivialReverse(const Match& m, Patch& /*patch*/) {
  const Shape& shape = m[kX].shape();
  const std::optional<std::vector<bool>> axes = AxesOf(m[kY], shape);
  if (!axes) return Decline{"its axes are unknown"};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((*axes)[axis] && !shape[axis].Is(1)) return Decline{"it may move elements"};
  }
  return m[kX];
}

Outcome RemoveTrivialShuffle(const Match& m, Patch& /*patch*/) {
  const Value input = m.root().input(0);
  const Shape& shape = input.shape();
  const bool has_one_row = shape.rank() == 0 || (shape.rank() > 0 && shape[0].Is(1));
  if (!has_one_row || m.root().fed() || input.type().is_ref) return Decline{"it may move rows"};
  return input;
}

OpSet Views() { return {"Reshape", "ExpandDims", "Squeeze"}; }

}  // namespace

Rules ReshapeRules() {
  using enum Numerics;
  return {
      {"RemoveRedundantReshape", kExact, "A Reshape to the same shape goes.", Op("Reshape", {kX}),
       RemoveRedundantReshape},
      {"RemoveRedundantView", kExact,
       "A Squeeze, BroadcastTo or EnsureShape that changes and checks nothing goes.",
       Op({"Squeeze", "BroadcastTo", "EnsureShape"}, {kX}), RemoveRedundantView},
      {"CancelViews", kExact, "A Reshape, ExpandDims or Squeeze that undoes another goes with it.",
       Op(Views(), {Op(Views(), {kX}).As(kInner)}), CancelViews},
      {"MergeReshapes", kExact, "A view before a Reshape goes, if its check of the size must pass.",
       Op("Reshape", {Op(Views(), {kX}).As(kInner), kY}), MergeReshapes},
      {"MergeViews", kExact, "An ExpandDims or a Squeeze after a Reshape joins it.",
       Op({"ExpandDims", "Squeeze"}, {Op("Reshape", {kX}).As(kInner)}), MergeViews},
      {"UseConstantShape", kExact,
       "A computed shape with one unknown size, which provably fits, becomes a constant with -1.",
       Op("Reshape", {kX, kY}), UseConstantShape},
      {"AssumeShapeFits", kFastMath,
       "The same without the proof, so that a size which does not fit may no longer be an error.",
       Op("Reshape", {kX, kY}), AssumeShapeFits},
      {"RemoveTrivialReverse", kExact, "A reversal of axes of size 1 goes.",
       Op("ReverseV2", {kX, kY}), RemoveTrivialReverse},
      {"RemoveTrivialShuffle", kExact, "A RandomShuffle of one row goes.", AnyNode("RandomShuffle"),
       RemoveTrivialShuffle},
  };
}

}  // namespace graphopt
