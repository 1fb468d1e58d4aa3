// Shape arithmetic that symbolic sizes make needless.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "optimizer/engine/node_properties.h"
#include "optimizer/engine/values.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// Equal shapes are then read from one tensor, and can be merged.
Outcome HoistShape(const Match& m, Patch& patch) {
  constexpr int kMaxSteps = 32;
  Value source = m[kX];
  for (int step = 0; step < kMaxSteps; ++step) {
    Node& node = *source.node;
    if (!IsTransparent(node) || !node.control_inputs().empty() || !CannotFail(node)) break;
    const bool keeps_shape = node.Has(Trait::kElementwise) && node.num_inputs() == 1;
    const auto earlier = std::ranges::find_if(node.inputs(), [&](Value input) {
      return keeps_shape || ProvablyEqual(input.shape(), source.shape());
    });
    if (earlier == node.inputs().end() || std::ranges::any_of(node.inputs(), [&](Value input) {
          return input != *earlier && !patch.facts(*input.node).inert;
        })) {
      break;
    }
    patch.Absorb(node);
    source = *earlier;
  }
  if (source == m[kX]) return kNoMatch;
  return patch.EmitLike(m.root(), {source});
}

Outcome SplitShapeN(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (std::ranges::any_of(node.inputs(),
                          [&](Value input) { return !patch.facts(*input.node).inert; })) {
    return Decline{"each result waits for all of its inputs"};
  }
  const std::vector<bool> used = patch.UsedResults();
  Results shapes(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (used[i] || i == 0)
      shapes[i] = patch.Emit("Shape", {node.input(i)}, {{"out_type", node.type(i).dtype}});
  }
  return shapes;
}

Outcome UseSize(const Match& m, Patch& patch) {
  if (m.root().attrs().Bool("keep_dims") || AxesOf(m[kY], Shape::OfRank(1)) != std::vector{true}) {
    return Decline{"it does not give the number of elements"};
  }
  return patch.Emit("Size", {m[kX]}, {{"out_type", m.root().type().dtype}});
}

// Reshape(Sum(gradient, BroadcastGradientArgs(own, other)), own). The axes depend on whether an
// unknown size is 1, but summing such an axis changes nothing that the Reshape leaves.
Outcome FoldBroadcastGradient(const Match& m, Patch& patch) {
  Node& arguments = *m[kZ].node;
  if (!arguments.Is("BroadcastGradientArgs") || !IsTransparent(arguments)) return kNoMatch;
  const std::optional<DimVector> own = ElementsOf(arguments.input(m[kZ].port));
  const std::optional<DimVector> other = ElementsOf(arguments.input(1 - m[kZ].port));
  const std::optional<DimVector> target = ElementsOf(m[kY]);
  const Shape& whole = m[kX].shape();
  if (!own || !other || !target || !ProvablyEqual(Shape(*own), Shape(*target)) ||
      !BroadcastKeepsShape(whole, Shape(*own)) || !BroadcastKeepsShape(whole, Shape(*other)) ||
      Broadcast(Shape(*own), Shape(*other)) != whole) {
    return Decline{"it is not known which sizes are broadcast"};
  }
  patch.Absorb(arguments);
  const int missing = whole.rank() - static_cast<int>(own->size());
  Dims axes;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (axis < missing || ((*own)[axis - missing].Is(1) && !whole[axis].Is(1)))
      axes.push_back(axis);
  }
  if (axes.empty()) return m[kX];
  const Value sum = patch.EmitLike(*m[kInner].node, {m[kX], patch.EmitIndices(axes, "axes")},
                                   {{"keep_dims", missing == 0}});
  return ProvablyEqual(sum.shape(), Shape(*own)) ? sum : patch.EmitLike(m.root(), {sum, m[kY]});
}

}  // namespace

Pass ShapesPass() {
  using enum Numerics;
  Rules rules = {
      {"HoistShape", kExact,
       "A Shape or a Size reads the earliest tensor that is known to have the same shape.",
       Op({"Shape", "Size"}, {kX}), HoistShape},
      {"SplitShapeN", kExact,
       "A ShapeN becomes Shape ops, which can be folded and merged one by one.", Op("ShapeN"),
       SplitShapeN},
      {"UseSize", kExact, "`Prod(Shape(x))` is `Size(x)`.", Op("Prod", {Op("Shape", {kX}), kY}),
       UseSize},
      {"FoldBroadcastGradient", kExact,
       "The gradient of a broadcast sums over constant axes, or not at all, although sizes are "
       "unknown.",
       Op("Reshape", {Op("Sum", {kX, kZ}).As(kInner), kY}), FoldBroadcastGradient},
  };
  return {"shapes", PassLabel::kShape, std::move(rules)};
}

}  // namespace graphopt
