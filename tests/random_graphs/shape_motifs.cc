// Ops that move elements, and arithmetic on shapes.

#include <algorithm>
#include <string>

#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

Term Transposed(Builder& b, const Term& x, const Dims& axes) {
  return b.Op("Transpose", {x, b.Ints(axes)});
}

int AnyAxis(Builder& b, int rank) { return b.Between(0, std::max(rank - 1, 0)); }

Term SizeOfAxis(Builder& b, const Term& x, int axis) {
  return b.Op("StridedSlice", {b.Op("Shape", {x}), b.Ints({axis}), b.Ints({axis + 1}), b.Ints({1})},
              "shrink_axis_mask=1");
}

// Other sizes for the same number of elements.
Dims Regrouped(Builder& b, Dims dims) {
  if (dims.size() > 1 && b.Coin()) {
    const int axis = b.Between(0, std::ssize(dims) - 2);
    dims[axis] *= dims[axis + 1];
    dims.erase(dims.begin() + axis + 1);
  }
  if (b.Percent(30)) dims.insert(dims.begin() + b.Between(0, std::ssize(dims)), 1);
  if (b.Percent(20)) std::ranges::reverse(dims);
  if (!dims.empty() && b.Percent(40)) dims[b.Between(0, std::ssize(dims) - 1)] = -1;
  return dims;
}

Term Squeezed(Builder& b, const Term& x) {
  const auto* unit = std::ranges::find(x.dims(), 1);
  if (unit == x.dims().end() || b.Percent(30)) return b.Op("Squeeze", {x});
  return b.Op("Squeeze", {x}, absl::StrCat("squeeze_dims=[", unit - x.dims().begin(), "]"));
}

Term AnyView(Builder& b, const Term& x, const Term& origin) {
  const int form = b.Between(0, 5);
  if (form == 0) return Squeezed(b, x);
  if (form == 1)
    return b.Op("ExpandDims", {x, b.Int(b.Spelt(b.Between(0, x.rank()), x.rank() + 1))});
  if (form == 2) return b.Op("Reshape", {x, b.Op("Shape", {origin})});
  return b.Op("Reshape", {x, b.Ints(Regrouped(b, origin.dims()))});
}

MOTIF(Views, 6) {
  const Term origin = b.Any();
  Term x = origin;
  for (int i = b.Between(1, 3); i > 0; --i) x = AnyView(b, x, origin);
}

MOTIF(ComputedShape, 3) {
  const Term x = b.Any(Kind::kReal, 2);
  const Term source = b.Percent(80) ? x : b.Like(x);
  Terms sizes;
  sizes.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    sizes.push_back(b.Percent(axis == 0 ? 90 : 30) ? SizeOfAxis(b, source, axis)
                                                   : b.Int(x.dims()[axis]));
  }
  if (b.Coin()) {
    sizes[0] = b.Op("Mul", {sizes[0], sizes.back()});
    sizes.pop_back();
  }
  if (b.Percent(30)) sizes.push_back(b.Int(b.OneOf({1, -1})));
  b.Op("Reshape", {x, b.Op("Pack", sizes)});
}

MOTIF(ShapeQueries, 3) {
  const Term x = b.Any();
  const std::string_view wide = b.Percent(25) ? "out_type=i64" : "";
  const Term shape = b.Percent(30) ? b.Op("ShapeN", {x, b.Any()}, wide) : b.Op("Shape", {x}, wide);
  const int form = b.Between(0, 3);
  if (form == 0) b.Op("Prod", {shape, b.Ints({0})}, b.Percent(20) ? "keep_dims=true" : "");
  if (form == 1) b.Op({"Size", "Rank"}, {x});
  if (form == 2)
    b.Either({"AddV2", "Sub", "Mul", "FloorDiv", "Maximum", "Equal"}, shape,
             b.Splat(shape, b.Between(0, 2)));
}

MOTIF(IdleView, 2) {
  const Term x = b.Any();
  Shape shape = Shape::Of(b.Percent(85) ? x.dims() : RandomDims(b, x.rank()));
  if (x.rank() > 0 && b.Coin()) shape[0] = Dim();
  if (b.Coin()) {
    b.Op("EnsureShape", {x}, absl::StrCat("shape=", shape));
  } else {
    b.Op("BroadcastTo", {x, b.Coin() ? b.Op("Shape", {b.Beside(x)}) : b.Ints(x.dims())});
  }
}

MOTIF(Reversal, 1) {
  const Term x = b.Any(Kind::kReal, 1);
  const Term axes = b.Ints({b.Spelt(AnyAxis(b, x.rank()), x.rank())});
  const Term reversed = b.Op("ReverseV2", {x, axes});
  if (b.Percent(30)) b.Op("ReverseV2", {reversed, axes});
}

// Only of one row, as any other result would be random.
MOTIF(Shuffle, 1) {
  const Term x = b.Input(b.AnyDType(Kind::kNumber), {1, 3});
  b.Offer(b.draft().Named(b.draft().Add("RandomShuffle", {x}), 0, x));
}

MOTIF(Slice, 2) {
  const Term x = b.Any(Kind::kReal, 1);
  Dims begin(x.rank());
  Dims sizes = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (sizes[axis] > 0 && b.Percent(20)) sizes[axis] -= begin[axis] = 1;
    if (b.Coin()) sizes[axis] = -1;
  }
  b.Op("Slice", {x, b.Ints(begin), b.Percent(20) ? b.Op("Shape", {x}) : b.Ints(sizes)});
}

MOTIF(StridedSlice, 3) {
  const Term x = b.Any(Kind::kReal, 1);
  if (x.rank() == 0) return;
  const int count = b.Between(1, x.rank());
  Dims begin(count);
  Dims end(x.dims().begin(), x.dims().begin() + count);
  Dims strides(count, 1);
  for (int i = 0; i < count; ++i) {
    if (b.Percent(15)) begin[i] = b.Between(-2, 2);
    if (b.Percent(20)) end[i] += b.Between(-3, 2);
    if (b.Percent(15)) strides[i] = b.OneOf({-1, 2});
  }
  auto some = [&] { return b.Between(0, (1 << count) - 1); };
  auto rare = [&] { return b.Percent(15) ? 1 << b.Between(0, count - 1) : 0; };
  const Dims masks = {some(), some(), rare(), rare(), rare()};
  b.Op("StridedSlice", {x, b.Ints(begin), b.Ints(end), b.Ints(strides)},
       absl::StrCat("begin_mask=", masks[0], ", end_mask=", masks[1], ", ellipsis_mask=", masks[2],
                    ", new_axis_mask=", masks[3], ", shrink_axis_mask=", masks[4]));
}

Term Padded(Builder& b, const Term& x, int chance) {
  Dims paddings(2 * x.dims().size());
  for (int64_t& padding : paddings) padding = b.Percent(chance) ? 1 : 0;
  const Term amounts = b.Ints(paddings, {x.rank(), 2});
  if (b.Coin()) return b.Op("Pad", {x, amounts});
  if (b.Coin()) return b.Op("PadV2", {x, amounts, b.Const(x.dtype, {})});
  return b.Op("MirrorPad", {x, amounts}, b.Coin() ? "mode=REFLECT" : "mode=SYMMETRIC");
}

MOTIF(Pad, 1) { Padded(b, b.Any(Kind::kReal, 1), 12); }

MOTIF(Tile, 2) {
  Term x = b.Any(Kind::kReal, 1);
  const bool upsamples = b.Coin();
  if (upsamples) {
    Dims dims = x.dims();
    dims.insert(dims.begin() + b.Between(0, x.rank()), 1);
    x = b.Op("Reshape", {x, b.Ints(dims)});
  }
  Dims multiples(x.rank());
  for (int64_t& multiple : multiples) multiple = b.Percent(75) ? 1 : b.OneOf({0, 2, 2, 2, 3});
  x = b.Op("Tile", {x, b.Ints(multiples)});
  if (upsamples) b.Op("Reshape", {x, b.Ints(Regrouped(b, x.dims()))});
}

Term Joined(Builder& b, Terms parts, int axis) {
  parts.push_back(b.Int(b.Spelt(axis, parts[0].rank())));
  return b.Op("ConcatV2", parts);
}

Terms SplitUp(Builder& b, const Term& x, int axis, int count) {
  const std::string attrs = absl::StrCat("num_split=", count);
  const int64_t whole = axis < x.rank() ? x.dims()[axis] : 0;
  const Term where = b.Const(Tensor::Scalar<int32_t>(b.Spelt(axis, x.rank())));
  if (whole % count == 0 && b.Coin()) return b.Ops("Split", {where, x}, attrs);
  Dims sizes(count, whole / count);
  sizes.back() = b.Percent(30) ? -1 : sizes.back() + (whole % count);
  return b.Ops("SplitV", {x, b.Ints(sizes), where}, attrs);
}

MOTIF(Concatenation, 4) {
  const Term x = b.Any(Kind::kReal, 1);
  const int axis = AnyAxis(b, x.rank());
  Terms parts = {x};
  for (int i = b.Between(1, 3); i > 0; --i) {
    Dims dims = x.dims();
    dims[axis] = b.Between(0, 2);
    if (b.Percent(4)) ++dims.back();
    parts.push_back(b.Coin() ? b.Const(x.dtype, dims) : b.Input(x.dtype, dims));
  }
  if (b.Percent(30)) std::swap(parts.front(), parts.back());
  const Term whole = Joined(b, parts, axis);
  if (b.Coin()) Joined(b, {whole, x}, b.Percent(80) ? axis : 0);
}

MOTIF(ConcatenationOfAlike, 3) {
  const Term x = b.Any(Kind::kNumber, 1);
  const int axis = AnyAxis(b, x.rank());
  Terms parts = {x, b.Like(x)};
  if (b.Coin()) {
    SplitUp(b, Joined(b, parts, axis), b.Percent(80) ? axis : 0, 2);
    return;
  }
  const char* op = b.OneOf({"Neg", "Abs", "Square", "Exp"});
  for (Term& part : parts) part = b.Op(b.Percent(90) ? op : "Sign", {part});
  Joined(b, parts, axis);
}

MOTIF(Split, 3) {
  const Term x = b.Any(Kind::kNumber, 1);
  const int axis = AnyAxis(b, x.rank());
  Terms parts = SplitUp(b, x, axis, b.Between(1, 3));
  if (b.Coin()) {
    const char* op = b.OneOf({"Neg", "Abs", "Square", "Tanh"});
    for (Term& part : parts) part = b.Op(b.Percent(90) ? op : "Sign", {part});
  }
  if (b.Percent(15)) std::ranges::reverse(parts);
  if (parts.size() > 1 && b.Percent(60)) Joined(b, parts, b.Percent(85) ? axis : 0);
}

Terms Unpacked(Builder& b, const Term& x, int axis) {
  const int64_t count = axis < x.rank() ? std::min<int64_t>(x.dims()[axis], 5) : 1;
  return b.Ops("Unpack", {x}, absl::StrCat("num=", count, ", axis=", b.Spelt(axis, x.rank())));
}

MOTIF(Pack, 3) {
  const Term x = b.Any();
  const int axis = b.Between(0, x.rank());
  Terms parts(b.OneOf({1, 2, 2, 3, 5}), x);
  for (size_t i = 1; parts.size() < 5 && i < parts.size(); ++i) parts[i] = b.Like(x);
  const Term whole = b.Op("Pack", parts, absl::StrCat("axis=", b.Spelt(axis, x.rank() + 1)));
  if (b.Coin()) {
    Unpacked(b, whole, b.Percent(80) ? axis : 0);
    return;
  }
  Dims begin(axis + 1);
  Dims end(axis + 1);
  begin[axis] = b.Between(-1, std::ssize(parts) - 1);
  end[axis] = begin[axis] + 1;
  const int all = (1 << axis) - 1;
  b.Op("StridedSlice", {whole, b.Ints(begin), b.Ints(end), b.Ints(Dims(axis + 1, 1))},
       absl::StrCat("begin_mask=", all, ", end_mask=", all,
                    ", shrink_axis_mask=", b.Percent(85) ? 1 << axis : 0));
}

MOTIF(Unpack, 1) {
  const Term x = b.Any(Kind::kReal, 1);
  const int axis = AnyAxis(b, x.rank());
  Terms parts = Unpacked(b, x, axis);
  if (b.Percent(20)) std::ranges::reverse(parts);
  b.Op("Pack", parts, absl::StrCat("axis=", b.Percent(80) ? axis : 0));
}

MOTIF(Transposes, 3) {
  Term x = b.Any(Kind::kReal, b.Between(1, 3));
  for (int i = b.Between(1, 2); i > 0; --i) x = Transposed(b, x, b.Permutation(x.rank()));
}

MOTIF(SinkingTranspose, 4) {
  const Term x = b.Any(Kind::kNumber, b.Between(2, 3));
  const Dims axes = b.Permutation(x.rank());
  const Term moved = Transposed(b, x, axes);
  const int form = b.Between(0, 3);
  if (form == 0) {
    Padded(b, moved, 40);
    return;
  }
  const Term other = b.Coin() ? Transposed(b, b.Like(x), axes) : b.Beside(moved);
  if (form == 1) {
    Joined(b, {moved, other}, AnyAxis(b, x.rank()));
  } else {
    b.Either({"AddV2", "Mul", "Sub", "Less", "AddN"}, moved, other);
  }
}

MOTIF(Gather, 2) {
  const Term x = b.Any(Kind::kReal, 1);
  Dims rows(b.Between(0, 3));
  for (int64_t& row : rows)
    row = b.Between(0, std::max<int64_t>(x.dims()[0] - (b.Percent(90) ? 1 : 0), 0));
  Term indices = b.Input(Tensor::OfIndices(DType::kInt32, {std::ssize(rows)}, rows));
  if (b.Coin()) indices = b.Op("Cast", {indices}, "DstT=i64");
  if (b.Coin()) {
    b.Op("Gather", {x, indices});
  } else {
    b.Op("GatherV2", {x, indices, b.Int(0)});
  }
}

}  // namespace
}  // namespace graphopt::random_graphs
