// Reductions over any axes, AddN, ArgMax and ArgMin.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "executor/gpu/formulas.h"

namespace graphopt {
namespace {

Tensor IdentityOf(std::string_view op, DType dtype) {
  if (op != "Maximum" && op != "Minimum")
    return Tensor::ScalarOf(dtype, op == "Mul" || op == "LogicalAnd" ? 1 : 0);
  const bool is_least = op == "Maximum";
  Tensor extreme;
  VisitReal(dtype, [&]<typename T>() {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_integral_v<T>)
      extreme = Tensor::Scalar(is_least ? Limits::lowest() : Limits::max());
  });
  return extreme.valid() ? extreme : Tensor::ScalarOf(dtype, is_least ? -INFINITY : INFINITY);
}

Term FoldLastAxis(std::string_view op, const Term& rows) {
  Dims dims = rows.dims();
  dims.back() = 1;
  return rows.formula().Emit(
      {.kind = OpKind::kReduce, .elementwise = op, .identity = IdentityOf(op, rows.dtype())},
      {&rows, 1}, rows.dtype(), dims);
}

// Of [outer, size, inner]. A long axis is folded in chunks first, which gives more threads work and
// bounds the error of a sum.
Term FoldMiddleAxis(std::string_view op, Term x) {
  const int64_t outer = x.dims()[0];
  const int64_t inner = x.dims()[2];
  const int64_t usual_chunk = inner == 1 ? 4096 : 128;
  while (x.dims()[1] > 4 * usual_chunk) {
    const int64_t size = x.dims()[1];
    int64_t chunk = 2 * usual_chunk;
    while (size % chunk != 0 && chunk > usual_chunk / 2) --chunk;
    const int64_t chunks = CeilDiv(size, chunk);
    x = Pad(x, {0, 0, 0, (chunks * chunk) - size, 0, 0},
            x.formula().Constant(IdentityOf(op, x.dtype())));
    x = FoldLastAxis(op, x.Reshaped({outer * chunks, chunk, inner}).Permuted({0, 2, 1}))
            .Reshaped({outer, chunks, inner});
  }
  return FoldLastAxis(op, x.Permuted({0, 2, 1}));
}

Terms Reduction(Formula& f, std::string_view op) {
  const Tensor axes = f.input(1).value();
  const bool is_logical = op.starts_with("Logical");
  if (!axes.valid() || is_logical != (f.input(0).dtype() == DType::kBool)) return {};
  return {Fold(op, f.input(0).Widened(), axes.Integers())};
}

Terms Mean(Formula& f) {
  const Terms sums = IsFloating(f.input(0).dtype()) ? Reduction(f, "AddV2") : Terms();
  if (sums.empty()) return {};
  const int64_t terms = f.input(0).size() / sums[0].size();
  return {sums[0] / static_cast<double>(terms)};
}

Terms BiasGradient(Formula& f) {
  const Term x = f.input(0);
  const int channels = f.attrs().String("data_format") == "NCHW" ? 1 : x.rank() - 1;
  return {Fold("AddV2", x.Widened(), AxesBut(channels, x))};
}

// In the CPU's order, a few terms at a time, as a kernel has room for only so many addresses.
Terms AddN(Formula& f) {
  constexpr size_t kMostTerms = 8;
  Terms terms;
  for (int index = 0; index < f.num_inputs(); ++index) {
    if (terms.size() == kMostTerms) terms = {Map("AddN", terms)};
    terms.push_back(f.input(index));
  }
  return {Map("AddN", terms)};
}

// The first of equal elements wins. As on the CPU, only what beats the worst finite number can.
template <bool kGreatest>
Terms ArgExtreme(Formula& f) {
  constexpr std::string_view kBetter = kGreatest ? "Maximum" : "Minimum";
  const Tensor given_axis = f.input(1).value();
  if (!given_axis.valid() || !IsIndex(f.node().type().dtype) ||
      !std::in_range<int32_t>(f.input(0).size()))
    return {};
  const Term x =
      f.input(0).dtype() == DType::kBool ? f.input(0).As(DType::kInt32) : f.input(0).Widened();
  const int axis = FromFirstAxis(given_axis.Integers()[0], x.rank());
  const double finite = x.dtype() == DType::kFloat ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
  const Term worst = IsFloating(x.dtype()) ? f.Scalar(x.dtype(), kGreatest ? -finite : finite)
                                           : f.Constant(IdentityOf(kBetter, x.dtype()));
  const Term ranked = Select(Compare(kGreatest ? "Greater" : "Less", x, worst), x, worst);
  const Term is_best = Compare("Equal", ranked, Fold(kBetter, ranked, {axis}));
  return {Fold("Minimum",
               Select(is_best, f.Positions(x.dims(), axis), static_cast<double>(x.dims()[axis])),
               {axis})};
}

}  // namespace

// Each run of adjacent axes is folded at once. Short rows keep their shape, so they fuse.
Term Fold(std::string_view op, Term x, const Dims& axes) {
  constexpr int64_t kLongestRow = 1 << 14;
  std::vector<bool> folded(x.rank());
  for (const int64_t axis : axes) folded[FromFirstAxis(axis, x.rank())] = true;
  for (int end = x.rank(); end > 0;) {
    int begin = end;
    Dims dims = x.dims();
    int64_t size = 1;
    while (begin > 0 && (folded[begin - 1] || dims[begin - 1] == 1))
      size *= std::exchange(dims[--begin], 1);
    const int64_t inner = ElementCount(std::span(dims).subspan(end));
    if (size > 1 && inner == 1 && size <= kLongestRow) {
      Dims rows = dims;
      rows.back() = size;
      x = FoldLastAxis(op, x.Reshaped(rows));
    } else if (size > 1) {
      x = FoldMiddleAxis(op, x.Reshaped({x.size() / size / inner, size, inner})).Reshaped(dims);
    }
    end = begin - 1;
  }
  return x;
}

Dims AxesBut(int axis, const Term& x) {
  Dims axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + axis);
  return axes;
}

void AddReductionFormulas(FormulaTable& table) {
  table.ops.insert({
      {"Sum", [](Formula& f) { return Reduction(f, "AddV2"); }},
      {"Prod", [](Formula& f) { return Reduction(f, "Mul"); }},
      {"Max", [](Formula& f) { return Reduction(f, "Maximum"); }},
      {"Min", [](Formula& f) { return Reduction(f, "Minimum"); }},
      {"All", [](Formula& f) { return Reduction(f, "LogicalAnd"); }},
      {"Any", [](Formula& f) { return Reduction(f, "LogicalOr"); }},
      {"Mean", Mean},
      {"AddN", AddN},
      {"BiasAddGrad", BiasGradient},
      {"ArgMax", ArgExtreme<true>},
      {"ArgMin", ArgExtreme<false>},
  });
}

}  // namespace graphopt
