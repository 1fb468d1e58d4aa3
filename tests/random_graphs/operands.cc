// The part of Builder that finds and makes operands.

#include <algorithm>
#include <utility>

#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

bool IsOfKind(DType dtype, Kind kind) {
  if (kind == Kind::kReal) return IsReal(dtype);
  if (kind == Kind::kBool) return dtype == DType::kBool;
  return (kind != Kind::kInteger && IsFloating(dtype)) ||
         (kind != Kind::kFloat && IsInteger(dtype));
}

}  // namespace

DType Builder::AnyDType(Kind kind) {
  using enum DType;
  while (true) {
    const DType dtype = Percent(75) ? OneOf({kFloat, kFloat, kFloat, kInt32})
                                    : OneOf({kDouble, kDouble, kHalf, kBFloat16, kInt64, kInt64,
                                             kInt8, kUInt8, kInt16, kUInt32, kBool});
    if (IsOfKind(dtype, kind)) return dtype;
  }
}

Flavor Builder::AnyFlavor(std::optional<Flavor> wish) {
  const Flavor flavor =
      wish.value_or(OneOf({Flavor::kWhole, Flavor::kSpecial, Flavor::kWild, Flavor::kWild}));
  return draft_.test.fast_math && flavor >= Flavor::kSpecial ? Flavor::kWhole : flavor;
}

Dims Builder::BroadcastingDims(const Dims& dims) {
  if (Percent(40)) return {};
  if (Percent(40)) return dims;
  Dims other(dims.begin() + Between(0, std::ssize(dims)), dims.end());
  for (int64_t& size : other) {
    if (Percent(40)) size = size == 1 ? 2 : 1;
  }
  if (Percent(15)) other.insert(other.begin(), Between(1, 2));
  if (!other.empty() && Percent(3)) ++other.back();
  return other;
}

std::optional<Term> Builder::Earlier(absl::FunctionRef<bool(const Term&)> suits) {
  std::vector<const Term*> candidates;
  for (int depth = 0; depth <= draft_.depth(); ++depth) {
    for (const Term& term : draft_.scope(depth).terms) {
      if (term.fidelity != Fidelity::kClose && suits(term)) candidates.push_back(&term);
    }
  }
  if (candidates.empty()) return std::nullopt;
  return *(Percent(70) ? candidates.back() : Among(candidates));
}

Term Builder::Any(Kind kind, int least_rank) {
  const std::optional<Term> earlier = Earlier(
      [&](const Term& term) { return IsOfKind(term.dtype, kind) && term.rank() >= least_rank; });
  if (earlier && Percent(80)) return *earlier;
  const DType dtype = AnyDType(kind);
  const Dims dims = RandomDims(*this, std::max(least_rank, OneOf({0, 1, 2, 2, 2, 3, 3, 4})));
  return Percent(8) ? Const(dtype, dims) : Input(dtype, dims);
}

Term Builder::Tame(const Dims& sizes) {
  const std::optional<Term> earlier = Earlier([&](const Term& term) {
    return (term.dtype == DType::kFloat || term.dtype == DType::kDouble) &&
           term.certainty == Certainty::kTame &&
           (sizes.empty() ? term.rank() > 0 : Shape::Of(sizes).Admits(term.dims()));
  });
  if (earlier && Percent(70)) return *earlier;
  Dims dims = RandomDims(*this, sizes.empty() ? Between(1, 4) : static_cast<int>(sizes.size()));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] >= 0) dims[axis] = sizes[axis];
  }
  const DType dtype = Percent(85) ? DType::kFloat : DType::kDouble;
  return Input(dtype, dims, Percent(70) ? Flavor::kWhole : Flavor::kSpecial);
}

Term Builder::Like(const Term& term) {
  const std::optional<Term> earlier = Earlier([&](const Term& other) {
    return other.dtype == term.dtype && other.dims() == term.dims() && other.name != term.name;
  });
  if (earlier && Percent(40)) return *earlier;
  // Only what comes from the term is known to share its unknown sizes.
  if (IsFloating(term.dtype) && Percent(40)) return Op({"Floor", "Abs", "Relu", "Neg"}, {term});
  const std::optional<Flavor> flavor =
      term.certainty == Certainty::kTame ? std::optional(Flavor::kWhole) : std::nullopt;
  return Percent(25) ? Const(term.dtype, term.dims(), flavor)
                     : Input(term.dtype, term.dims(), flavor);
}

Term Builder::Beside(const Term& term) {
  if (Coin()) return Like(term);
  const Dims dims = BroadcastingDims(term.dims());
  return Coin() ? Const(term.dtype, dims) : Input(term.dtype, dims);
}

Term Builder::Leaf(const Tensor& value) const {
  return {"", value.dtype(), value, IsTame(value) ? Certainty::kTame : Certainty::kSizes};
}

Term Builder::Input(DType dtype, const Dims& dims, std::optional<Flavor> flavor) {
  return Input(RandomTensor(*this, dtype, dims, AnyFlavor(flavor)));
}

Term Builder::Input(const Tensor& value) {
  Shape shape = Shape::Of(value.dims());
  const bool is_vague = Percent(40);
  for (int axis = 0; is_vague && axis < shape.rank(); ++axis) {
    if (Percent(axis == 0 ? 80 : 25)) shape[axis] = Dim();
  }
  if (Percent(7)) shape = Shape();
  Term term = Leaf(value);
  term.name = draft_.AddAt(0, "Placeholder", {}, {{"dtype", term.dtype}, {"shape", shape}});
  draft_.test.feeds[term.name] = value;
  return term;
}

Term Builder::Const(const Tensor& value) {
  if (Percent(4)) return Input(value);
  Term term = Append("Const", {}, {{"dtype", value.dtype()}, {"value", value}}, {Leaf(value)})[0];
  return Percent(4) ? Append("Identity", {term}, {}, {term})[0] : term;
}

Term Builder::Const(DType dtype, const Dims& dims, std::optional<Flavor> flavor) {
  return Const(RandomTensor(*this, dtype, dims, AnyFlavor(flavor)));
}

Term Builder::Splat(const Term& term, double value) {
  const Dims dims = BroadcastingDims(term.dims());
  if (!IsReal(term.dtype) || Percent(5)) return Const(term.dtype, dims, Flavor::kWhole);
  return Const(Filled(term.dtype, dims, value));
}

Term Builder::Ints(Dims values, const Dims& dims) {
  if (!values.empty() && Percent(4)) values[Between(0, std::ssize(values) - 1)] += OneOf({-1, 1});
  return Const(Tensor::OfIndices(motif_.index_dtype, dims, values));
}

}  // namespace graphopt::random_graphs
