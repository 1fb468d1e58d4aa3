// Ops that fill, repeat, pad or reorder. Most become views, and so cost no launch.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "executor/gpu/formulas.h"
#include "executor/gpu/indexing_kernels.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

// The integers of an input. Shape rules have asked for most, which then are at hand.
std::optional<Dims> IntegersOf(const Term& term) {
  return term.value().valid() ? std::optional(term.value().Integers()) : std::nullopt;
}

template <int kValue>
Terms FilledLike(Formula& f) {
  return {f.Scalar(f.input(0).dtype(), kValue).Broadcast(f.result_dims())};
}

Terms Fill(Formula& f) { return {f.input(1).Reshaped({}).Broadcast(f.result_dims())}; }

Terms OneHot(Formula& f) {
  const Dims dims = f.result_dims();
  const int64_t given_axis = f.attrs().Int("axis");
  const int axis = static_cast<int>(given_axis < 0 ? std::ssize(dims) - 1 : given_axis);
  Dims spread = dims;
  spread[axis] = 1;
  const Term indices = f.input(0).Reshaped(spread).Broadcast(dims).As(DType::kInt64);
  const Term positions = f.Positions(dims, axis).Broadcast(dims).As(DType::kInt64);
  return {Select(Compare("Equal", indices, positions), f.input(2), f.input(3))};
}

Terms Tile(Formula& f) {
  const Dims dims = f.input(0).dims();
  Dims once;
  Dims repeated;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    once.insert(once.end(), {1, dims[axis]});
    repeated.insert(repeated.end(), {f.result_dims()[axis] / dims[axis], dims[axis]});
  }
  return {f.input(0).Reshaped(once).Broadcast(repeated)};
}

std::vector<SliceAxis> Whole(const Dims& dims) {
  std::vector<SliceAxis> axes(dims.size());
  std::ranges::transform(dims, axes.begin(), [](int64_t size) { return SliceAxis{0, 1, size}; });
  return axes;
}

Terms Reverse(Formula& f) {
  const std::optional<Dims> reversed = IntegersOf(f.input(1));
  if (!reversed) return {};
  std::vector<SliceAxis> axes = Whole(f.result_dims());
  for (const int64_t number : *reversed) {
    SliceAxis& axis = axes[FromFirstAxis(number, f.input(0).rank())];
    axis = {axis.size - 1, -1, axis.size};
  }
  return {f.input(0).Sliced(axes)};
}

Terms PadWithConstant(Formula& f) {
  const std::optional<Dims> margins = IntegersOf(f.input(1));
  if (!margins) return {};
  return {
      Pad(f.input(0), *margins, f.num_inputs() > 2 ? f.input(2) : f.Scalar(f.input(0).dtype(), 0))};
}

Terms MirrorPad(Formula& f) {
  const std::optional<Dims> margins = IntegersOf(f.input(1));
  if (!margins) return {};
  const int64_t repeats_edge = f.attrs().String("mode") == "REFLECT" ? 0 : 1;
  Term x = f.input(0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t last = x.dims()[axis] - 1;
    Dims sources(f.result_dims()[axis]);
    if (std::ssize(sources) == last + 1) continue;
    std::iota(sources.begin(), sources.end(), -(*margins)[2 * axis]);
    for (int64_t& at : sources) {
      if (at < 0 || at > last) at = at < 0 ? -at - repeats_edge : (2 * last) + repeats_edge - at;
    }
    x = x.Gathered(f.Constant(Tensor::OfIndices(DType::kInt64, {std::ssize(sources)}, sources)),
                   axis);
  }
  return {x};
}

Terms SliceGradient(Formula& f) {
  const std::optional<Dims> begin = IntegersOf(f.input(1));
  const std::optional<Dims> end = IntegersOf(f.input(2));
  const std::optional<Dims> strides = IntegersOf(f.input(3));
  if (!begin || !end || !strides) return {};
  const auto place = StridedSliceAxes(f.attrs(), f.result_dims(), *begin, *end, *strides);
  if (!place.ok()) return {};
  return {Embed(f.input(4), *place, f.Scalar(f.input(4).dtype(), 0), f.result_dims())};
}

Terms SpaceToDepth(Formula& f) {
  if (f.attrs().String("data_format") != "NHWC") return {};
  const int64_t block = f.attrs().Int("block_size");
  const Dims deep = f.result_dims();
  return {f.input(0)
              .Reshaped({deep[0] * deep[1], block, deep[2], deep[3] / block})
              .Permuted({0, 2, 1, 3})};
}

Terms DepthToSpace(Formula& f) {
  if (f.attrs().String("data_format") != "NHWC") return {};
  const int64_t block = f.attrs().Int("block_size");
  const Dims deep = f.input(0).dims();
  return {f.input(0)
              .Reshaped({deep[0] * deep[1], deep[2], block, deep[3] / block})
              .Permuted({0, 2, 1, 3})};
}

// Shape arithmetic, which seldom depends on data. Most of it has been folded before.
Terms Evaluated(Formula& f) {
  std::vector<Tensor> inputs(f.num_inputs());
  for (int i = 0; i < f.num_inputs(); ++i) inputs[i] = f.input(i).value();
  if (!std::ranges::all_of(inputs, &Tensor::valid)) return {};
  Terms results;
  for (const Tensor& value : Evaluate(f.node(), inputs).value_or(std::vector<Tensor>()))
    results.push_back(f.Constant(value));
  return results;
}

}  // namespace

Term Embed(const Term& x, std::span<const SliceAxis> place, const Term& background,
           const Dims& dims) {
  return x.formula().Launch({EmbeddingKernel(x.dtype(), place, dims)}, {{x, background}}, x.dtype(),
                            dims);
}

Term Pad(const Term& x, const Dims& margins, const Term& background) {
  Dims dims = x.dims();
  std::vector<SliceAxis> place = Whole(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    place[axis].begin = margins[2 * axis];
    dims[axis] += margins[2 * axis] + margins[(2 * axis) + 1];
  }
  return dims == x.dims() ? x : Embed(x, place, background, dims);
}

void AddLayoutFormulas(FormulaTable& table) {
  table.ops.insert({
      {"ZerosLike", FilledLike<0>},
      {"OnesLike", FilledLike<1>},
      {"Fill", Fill},
      {"OneHot", OneHot},
      {"Tile", Tile},
      {"ReverseV2", Reverse},
      {"Pad", PadWithConstant},
      {"PadV2", PadWithConstant},
      {"MirrorPad", MirrorPad},
      {"StridedSliceGrad", SliceGradient},
      {"SpaceToDepth", SpaceToDepth},
      {"DepthToSpace", DepthToSpace},
  });
  for (const char* op : {"Range", "BroadcastArgs", "BroadcastGradientArgs", "ConcatOffset",
                         "InvertPermutation", "DynamicStitch"}) {
    table.ops[op] = Evaluated;
  }
}

}  // namespace graphopt
