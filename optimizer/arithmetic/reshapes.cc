// A Reshape also checks the number of elements. The exact rules only drop a check that must pass.

#include <algorithm>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

// A number of elements: `factor` times some unknown sizes.
struct Count {
  int64_t factor = 1;
  DimVector unknowns;
  bool open = false;  // Times any whole number, as for a shape with a -1.
};

std::optional<Count> CountOf(const DimVector& sizes) {
  Count count;
  for (const Dim size : sizes) {
    if (size.anonymous()) return std::nullopt;
    if (!size.known()) {
      count.unknowns.push_back(size);
    } else if (size.Is(-1) && !count.open) {
      count.open = true;
    } else if (size.value() < 0 ||
               __builtin_mul_overflow(count.factor, size.value(), &count.factor)) {
      return std::nullopt;
    }
  }
  return count;
}

std::optional<Count> CountOf(const Shape& shape) {
  return shape.has_rank() ? CountOf(shape.dims()) : std::nullopt;
}

std::optional<DimVector> SizesAskedBy(const Node& reshape) {
  return reshape.input(1).shape().rank() == 1 ? ElementsOf(reshape.input(1)) : std::nullopt;
}

std::optional<Count> CountAskedBy(const Node& reshape) {
  const std::optional<DimVector> sizes = SizesAskedBy(reshape);
  return sizes ? CountOf(*sizes) : std::nullopt;
}

// Whether every tensor with `given` elements can take a shape that asks for `asked`.
bool Satisfies(const std::optional<Count>& given, const std::optional<Count>& asked) {
  if (!given || !asked) return false;
  if (asked->open) {
    return asked->unknowns.empty() && asked->factor > 0 && given->factor % asked->factor == 0;
  }
  return !given->open && given->factor == asked->factor &&
         std::ranges::is_permutation(given->unknowns, asked->unknowns);
}

Outcome RemoveRedundantReshape(const Match& m, Patch& /*patch*/) {
  const Shape& shape = m[kX].shape();
  const std::optional<DimVector> sizes = SizesAskedBy(m.root());
  auto stays = [](Dim asked, Dim given) { return asked.Is(-1) || ProvablyEqual(asked, given); };
  if (!sizes || !std::ranges::equal(*sizes, shape.dims(), stays) ||
      !Satisfies(CountOf(shape), CountOf(*sizes))) {
    return Decline{"it may change the shape"};
  }
  return m[kX];
}

Outcome MergeReshapes(const Match& m, Patch& patch) {
  const std::optional<Count> first = CountAskedBy(*m[kInner].node);
  const std::optional<Count> second = CountAskedBy(m.root());
  if (!Satisfies(CountOf(m[kX].shape()), first) && !Satisfies(second, first)) {
    return Decline{"the first Reshape may fail where the second does not"};
  }
  // Beside a size of 0, what a -1 becomes depends on the input's sizes and not on their product.
  if (!second || (second->open && (second->factor == 0 || !second->unknowns.empty()))) {
    return Decline{"the shape of an empty result may change"};
  }
  return patch.EmitLike(m.root(), {m[kX], m[kY]});
}

Outcome AssumeShapeFits(const Match& m, Patch& patch) {
  const std::optional<DimVector> asked = SizesAskedBy(m.root());
  if (!asked || std::ranges::count(*asked, false, &Dim::known) != 1) {
    return Decline{"not just one size is unknown"};
  }
  if (std::ranges::any_of(*asked, [](Dim size) { return size.known() && size.value() <= 0; })) {
    return Decline{"the other sizes would not tell the unknown one"};
  }
  const Dims sizes = Shape(*asked).Sizes();
  const Tensor shape = Tensor::OfIndices(m[kY].dtype(), {std::ssize(sizes)}, sizes);
  return patch.EmitLike(m.root(), {m[kX], patch.EmitConstant(shape, "shape")});
}

Outcome UseConstantShape(const Match& m, Patch& patch) {
  if (!Satisfies(CountOf(m[kX].shape()), CountAskedBy(m.root()))) {
    return Decline{"the computed size may not fit"};
  }
  return AssumeShapeFits(m, patch);
}

}  // namespace

Rules ReshapeRules() {
  using enum Numerics;
  return {
      {"RemoveRedundantReshape", kExact, Op("Reshape", {kX}), RemoveRedundantReshape},
      {"MergeReshapes", kExact, Op("Reshape", {Op("Reshape", {kX}).As(kInner), kY}), MergeReshapes},
      {"UseConstantShape", kExact, Op("Reshape", {kX, kY}), UseConstantShape},
      {"AssumeShapeFits", kFastMath, Op("Reshape", {kX, kY}), AssumeShapeFits},
  };
}

}  // namespace graphopt
