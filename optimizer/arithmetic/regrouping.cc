// Sums and products in another order, which is only exact for integers.

#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

constexpr Decline kOutOfRange{"the new constant is out of range"};

std::span<const Value> Inputs(const Node& node) { return node.inputs(); }

bool IsUsableFactor(const Tensor& factor) { return AllFinite(factor) && !IsSplat(factor, 0); }

Outcome RemoveSingleAddN(const Match& m, Patch& /*patch*/) {
  if (m.root().num_inputs() != 1) return kNoMatch;
  return m[kX];
}

Outcome ReplaceRepeatedAdd(const Match& m, Patch& patch) {
  const std::span<const Value> terms = m.root().inputs();
  if (terms.size() < 3 || std::ranges::any_of(terms, [&](Value term) { return term != m[kX]; }))
    return kNoMatch;
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  return patch.Emit("Mul",
                    {m[kX], patch.EmitScalar(m[kX].dtype(), m.root().num_inputs(), "count")});
}

// What is left of each term without `common`, which is its divisor or either of its factors.
std::optional<std::vector<Value>> Cofactors(const Node& sum, const OpDef& op, Value common,
                                            const Patch& patch) {
  std::vector<Value> rest;
  for (const Value term : sum.inputs()) {
    const Node& node = *term.node;
    if (&node.op() != &op || !patch.HasOneUse(node) || !IsTransparent(node)) return std::nullopt;
    const bool comes_first = Commutes(node) && node.input(0) == common;
    if (!comes_first && node.input(1) != common) return std::nullopt;
    rest.push_back(node.input(comes_first ? 1 : 0));
  }
  return rest;
}

Outcome HoistCommonFactor(const Match& m, Patch& patch) {
  const Node& sum = m.root();
  const Node& first = *m[kInner].node;
  if (!first.Is("Mul") && !IsFloating(m[kX].dtype())) return kNoMatch;
  const std::optional<std::vector<Value>> rest = Cofactors(sum, first.op(), m[kY], patch);
  if (!rest) return kNoMatch;
  if (sum.Is("AddN") && !HaveOneShape(*rest))
    return Decline{"the other factors may differ in shape"};
  for (const Value term : sum.inputs()) patch.Absorb(*term.node);
  return patch.Emit(first.op().name, {patch.Emit(sum.op().name, *rest, {}, "sum"), m[kY]});
}

Outcome CombineAdds(const Match& m, Patch& patch) {
  auto adds_alike = [](const Node& node) {
    return (node.Has(Trait::kSum) || node.Is("AddN")) && HaveOneShape(node.inputs());
  };
  const auto terms = Flatten(patch, adds_alike, Inputs);
  if (!terms) return kNoMatch;
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  return patch.Emit("AddN", *terms);
}

Outcome FoldAddNConstants(const Match& m, Patch& patch) {
  std::vector<Value> terms;
  std::vector<Tensor> constants;
  for (const Value term : m.root().inputs()) {
    if (term.constant() == nullptr) {
      terms.push_back(term);
    } else {
      constants.push_back(*term.constant());
    }
  }
  if (constants.size() < 2) return kNoMatch;
  const std::optional<Value> sum = patch.EmitFolded("AddN", constants, "constants");
  if (!sum) return Decline{"it fails, which is for a run to report"};
  terms.push_back(*sum);
  return patch.Emit("AddN", terms);
}

// False of a BiasAdd that an AddV2 could not stand for.
bool AddsAlongRows(const Node& node) {
  if (!node.Is("BiasAdd")) return true;
  const Shape& shape = node.input(0).shape();
  return node.attrs().String("data_format") == "NHWC" && shape.rank() >= 2 &&
         ProvablyEqual(Shape{shape[-1]}, node.input(1).shape());
}

// (x + y) + z, (x - y) + z and so on, or (x * y) * z, for constant y and z.
Outcome RegroupConstants(const Match& m, Patch& patch) {
  const Node& inner = *m[kInner].node;
  const bool multiplies = inner.Is("Mul");
  if (multiplies != m.root().Is("Mul") || m[kX].constant() != nullptr || !IsReal(m[kX].dtype()))
    return kNoMatch;
  if (!AddsAlongRows(inner) || !AddsAlongRows(m.root()))
    return Decline{"a BiasAdd checks its sizes, or is in NCHW"};
  if (!patch.HasOneUse(inner)) return kShared;
  const Tensor& y = *m[kY].constant();
  const Tensor& z = *m[kZ].constant();
  if (!BroadcastKeepsShape(m[kY].shape(), m[kZ].shape()) &&
      !BroadcastKeepsShape(m[kZ].shape(), m[kY].shape())) {
    return Decline{"the constant would grow"};
  }
  if (!IsCommonNumber(y.dtype())) return kNoKernel;
  const char* joins = inner.Is("Sub") == m.root().Is("Sub") ? "AddV2" : "Sub";
  const std::optional<Value> both =
      patch.EmitFolded(multiplies ? "Mul" : joins, {y, z}, "constant");
  if (!both || !(multiplies ? IsUsableFactor : AllFinite)(*both->constant())) return kOutOfRange;
  const bool outgrows_bias = inner.Is("BiasAdd") && both->shape().rank() != 1;
  return patch.Emit(outgrows_bias ? "AddV2" : inner.op().name, {m[kX], *both});
}

Outcome CombineFactors(const Match& m, Patch& patch) {
  auto multiplies = [](const Node& node) { return node.Is("Mul"); };
  std::optional<std::vector<Value>> factors = Flatten(patch, multiplies, Inputs);
  if (!factors || !IsCommonNumber(m[kX].dtype())) return kNoMatch;
  const auto scalars = std::ranges::stable_partition(*factors, [](Value factor) {
    return factor.constant() == nullptr || factor.shape().rank() != 0;
  });
  if (scalars.size() < 2 || scalars.size() == factors->size()) return kNoMatch;
  std::optional<Value> scale = scalars.front();
  for (const Value scalar : scalars | std::views::drop(1)) {
    scale = patch.EmitFolded("Mul", {*scale->constant(), *scalar.constant()}, "scale");
    if (!scale || !IsUsableFactor(*scale->constant())) return kOutOfRange;
  }
  Value product = factors->front();
  for (auto next = factors->begin() + 1; next != scalars.begin(); ++next) {
    product = patch.Emit("Mul", {product, *next}, {}, "factors");
  }
  return patch.Emit("Mul", {product, *scale});
}

// (x op y) op z, where y op z is the smaller tensor.
Outcome MinimizeBroadcasts(const Match& m, Patch& patch) {
  const Node& inner = *m[kInner].node;
  const std::optional<Shape> joined = Broadcast(m[kY].shape(), m[kZ].shape());
  if (inner.Is("Mul") != m.root().Is("Mul") || !joined || !joined->fully_known() ||
      !IsReal(m[kX].dtype()))
    return kNoMatch;
  const Dim large = m[kX].shape().ElementCount();
  const Dim small = joined->ElementCount();
  if (!small.known() || (large.known() && large.value() <= small.value()) ||
      m[kX].shape().rank() < joined->rank())
    return kNoMatch;
  if (m[kY].constant() != nullptr && m[kZ].constant() != nullptr) return kNoMatch;
  if (!patch.HasOneUse(inner)) return kShared;
  return patch.EmitLike(m.root(), {m[kX], patch.EmitLike(inner, {m[kY], m[kZ]})});
}

OpSet Sums() { return {"Add", "AddV2", "AddN"}; }
OpSet Associative() { return {"Add", "AddV2", "Mul"}; }
OpSet Linear() { return {"Add", "AddV2", "BiasAdd", "Sub", "Mul"}; }

}  // namespace

Rules RegroupingRules() {
  using enum Numerics;
  return {
      {"RemoveSingleAddN", kExact, "An AddN of one term is that term.", Op("AddN", {kX}),
       RemoveSingleAddN},
      {"ReplaceRepeatedAdd", kIntegers, "`AddN(x, x, x)` is `x * 3`.", Op("AddN", {kX}),
       ReplaceRepeatedAdd},
      {"HoistCommonFactor", kIntegers,
       "`a * x + b * x` is `(a + b) * x`; likewise for differences, AddN and a common divisor.",
       Op({"Add", "AddV2", "AddN", "Sub"}, {Op({"Mul", "RealDiv"}, {kX, kY}).As(kInner)}),
       HoistCommonFactor},
      {"RegroupConstants", kIntegers,
       "`(x + 1) + 2` is `x + 3`; likewise for biases, differences and products.",
       Op(Linear(), {Op(Linear(), {kX, Constant(kY)}).As(kInner), Constant(kZ)}), RegroupConstants},
      {"CombineFactors", kIntegers, "The constant scalars in a tree of products become one.",
       Op("Mul", {kX}), CombineFactors},
      {"MinimizeBroadcasts", kIntegers,
       "In a sum or a product of three, the small operands meet first.",
       Op(Associative(), {Op(Associative(), {kX, kY}).As(kInner), kZ}), MinimizeBroadcasts},
      {"CombineAdds", kIntegers, "A tree of sums of one shape becomes one AddN.", Op(Sums(), {kX}),
       CombineAdds},
      {"FoldAddNConstants", kIntegers, "The constant terms of an AddN become one.",
       Op("AddN", {kX}), FoldAddNConstants},
  };
}

}  // namespace graphopt
