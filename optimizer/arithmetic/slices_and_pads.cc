#include <algorithm>
#include <bit>
#include <cmath>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

constexpr Decline kMayDropElements{"it may drop or move elements"};
constexpr Decline kChecksRank{"it checks the rank"};

// Whether the constant has one row for each axis of `shape`.
bool CoversEachAxis(const Tensor& constant, int constant_rank, const Shape& shape) {
  return constant.rank() == constant_rank && constant.dims()[0] == shape.rank();
}

Outcome RemoveRedundantSlice(const Match& m, Patch& /*patch*/) {
  const Shape& shape = m[kX].shape();
  if (!CoversEachAxis(*m[kY].constant(), 1, shape)) return kChecksRank;
  const std::optional<DimVector> sizes = ElementsOf(m[kZ]);
  auto is_all = [](Dim size, Dim whole) { return size.Is(-1) || ProvablyEqual(size, whole); };
  if (!sizes || !std::ranges::equal(*sizes, shape.dims(), is_all)) return kMayDropElements;
  return m[kX];
}

Outcome RemoveRedundantStridedSlice(const Match& m, Patch& /*patch*/) {
  const AttrMap& attrs = m.root().attrs();
  if (attrs.Int("new_axis_mask") != 0 || attrs.Int("shrink_axis_mask") != 0) {
    return Decline{"it changes the rank"};
  }
  const Shape& shape = m[kX].shape();
  const std::optional<DimVector> begin = ElementsOf(m.root().input(1));
  const std::optional<DimVector> end = ElementsOf(m.root().input(2));
  const int count = static_cast<int>(m[kY].constant()->size());
  constexpr int kMaskBits = 32;
  if (!begin || !end || std::ssize(*begin) != count || std::ssize(*end) != count ||
      count >= kMaskBits) {
    return kMayDropElements;
  }
  auto masked = [&](std::string_view mask, int i) { return ((attrs.Int(mask) >> i) & 1) != 0; };
  const int ellipses = std::popcount(static_cast<uint64_t>(attrs.Int("ellipsis_mask")) &
                                     ((uint64_t{1} << count) - 1));
  if (!shape.has_rank() || ellipses > 1 || count - ellipses > shape.rank()) return kChecksRank;
  bool from_back = false;
  for (int i = 0; i < count; ++i) {
    if (masked("ellipsis_mask", i)) {
      from_back = true;
      continue;
    }
    const Dim whole = shape[from_back ? i - count : i];
    const Dim last = (*end)[i];
    const bool to_end = masked("end_mask", i) || ProvablyEqual(last, whole) ||
                        (last.known() && whole.known() && last.value() > whole.value());
    if (!to_end || !(masked("begin_mask", i) || (*begin)[i].Is(0))) return kMayDropElements;
  }
  return m[kX];
}

Outcome RemoveRedundantTile(const Match& m, Patch& /*patch*/) {
  if (!CoversEachAxis(*m[kY].constant(), 1, m[kX].shape())) return kChecksRank;
  return m[kX];
}

Outcome RemoveRedundantPad(const Match& m, Patch& /*patch*/) {
  if (!CoversEachAxis(*m[kY].constant(), 2, m[kX].shape())) return kChecksRank;
  return m[kX];
}

bool PadsWithZero(const Node& pad) {
  if (pad.num_inputs() < 3) return true;
  const Tensor* value = pad.input(2).constant();
  return value != nullptr && value->rank() == 0 && IsSplat(*value, 0) &&
         !std::signbit(value->DoubleAt(0));
}

Outcome FoldPadIntoConv(const Match& m, Patch& patch) {
  const AttrMap& attrs = m.root().attrs();
  const Tensor& filter = *m[kZ].constant();
  if (attrs.String("padding") == "SAME") return Decline{"SAME padding depends on the padded size"};
  if (!PadsWithZero(*m[kInner].node)) return Decline{"it may not pad with zeros"};
  if (m[kY].constant()->dims() != Dims{4, 2} || filter.rank() != 4) return kChecksRank;
  const Dims added = m[kY].constant()->Integers();
  std::vector<int64_t> pads = attrs.List("explicit_paddings").ints;
  pads.resize(added.size());
  const int height = attrs.String("data_format") == "NCHW" ? 2 : 1;
  for (int i = 0; i < std::ssize(pads); ++i) {
    const int filter_axis = (i / 2) - height;
    const int64_t limit = filter_axis == 0 || filter_axis == 1 ? filter.dims()[filter_axis] : 1;
    if (added[i] < 0 || pads[i] < 0 || added[i] >= limit - pads[i]) {
      return Decline{"it pads the batch, the channels or a whole window"};
    }
    pads[i] += added[i];
  }
  // A kernel may skip its padding, where 0 * inf would have given NaN.
  if (!IsFloating(filter.dtype()) || !AllFinite(filter)) {
    return Decline{"the filter is not of finite floats"};
  }
  return patch.EmitLike(m.root(), {m[kX], m[kZ]},
                        {{"padding", "EXPLICIT"}, {"explicit_paddings", AttrList{.ints = pads}}});
}

}  // namespace

Rules SliceAndPadRules() {
  using enum Numerics;
  const OpSet pads = {"Pad", "PadV2"};
  return {
      {"RemoveRedundantSlice", kExact, "A Slice of everything goes.",
       Op("Slice", {kX, Splat(kY, 0), kZ}), RemoveRedundantSlice},
      {"RemoveRedundantStridedSlice", kExact, "A StridedSlice of everything, in order, goes.",
       Op("StridedSlice", {kX, {}, {}, Splat(kY, 1)}), RemoveRedundantStridedSlice},
      {"RemoveRedundantTile", kExact, "A Tile by ones goes.", Op("Tile", {kX, Splat(kY, 1)}),
       RemoveRedundantTile},
      {"RemoveRedundantPad", kExact, "A Pad by nothing goes.", Op(pads, {kX, Splat(kY, 0)}),
       RemoveRedundantPad},
      {"FoldPadIntoConv", kRounding,
       "A Pad of zeros becomes the explicit padding of a convolution with a finite constant "
       "filter.",
       Op({"Conv2D", "DepthwiseConv2dNative"},
          {Op(pads, {kX, Constant(kY)}).As(kInner), Constant(kZ)}),
       FoldPadIntoConv},
  };
}

}  // namespace graphopt
