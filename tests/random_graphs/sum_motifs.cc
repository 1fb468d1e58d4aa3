// Reductions, products, convolutions and what follows them.

#include <algorithm>
#include <string>

#include "absl/strings/str_join.h"
#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

Dims SomeAxes(Builder& b, int rank) {
  Dims axes;
  for (const int64_t axis : b.Permutation(rank)) {
    if (b.Percent(45)) axes.push_back(b.Spelt(static_cast<int>(axis), rank));
  }
  return axes;
}

Term Reduced(Builder& b, const Term& x, const Term& axes) {
  const std::string attrs = b.Flag("keep_dims");
  if (x.dtype == DType::kBool) return b.Op({"All", "Any"}, {x, axes}, attrs);
  return b.Op({"Sum", "Sum", "Sum", "Mean", "Max", "Min", "Prod"}, {x, axes}, attrs);
}

MOTIF(Reduction, 4) {
  Term x = b.Coin() ? b.Tame({}) : b.Any();
  if (b.Percent(30)) x = b.Op("Transpose", {x, b.Ints(b.Permutation(x.rank()))});
  const Term reduced = Reduced(b, x, b.Ints(SomeAxes(b, x.rank())));
  if (b.Percent(30)) b.Either({"Sub", "Mul", "AddV2"}, x, reduced);
}

MOTIF(TrivialReduction, 1) {
  const Term x = b.Op("ExpandDims", {b.Any(), b.Int(-1)});
  Reduced(b, x, b.Ints(b.Percent(70) ? Dims{-1} : Dims()));
}

MOTIF(ReductionAndView, 2) {
  const Term x = b.Tame({});
  const int axis = b.Between(0, x.rank() - 1);
  const Term reduced = Reduced(b, x, b.Int(axis));
  if (reduced.rank() == x.rank()) {
    b.Op("Squeeze", {reduced}, absl::StrCat("squeeze_dims=[", axis, "]"));
  } else {
    b.Op("ExpandDims", {reduced, b.Int(axis)});
  }
}

MOTIF(ExtremumOfMonotonic, 2) {
  const Term x = b.Op({"Neg", "Relu", "Floor", "Sign"}, {b.Any(Kind::kNumber, 1)});
  b.Op({"Max", "Min", "ArgMax", "ArgMin"}, {x, b.Int(b.Between(-1, 0))});
}

MOTIF(BroadcastGradient, 3) {
  const Term x = b.Tame({});
  const Term y = b.Beside(x);
  const Term whole = b.Op("AddV2", {x, y});
  const Terms shapes = {b.Op("Shape", {x}), b.Op("Shape", {y})};
  const Terms axes = b.Ops("BroadcastGradientArgs", shapes);
  for (size_t side = 0; side < axes.size(); ++side) {
    b.Op("Reshape", {b.Op("Sum", {whole, axes[side]}), shapes[b.Percent(95) ? side : 0]});
  }
}

MOTIF(Softmax, 2) {
  const Term x = b.Tame({});
  b.AllowRounding();
  if (b.Percent(40)) {
    // So close together, no share underflows.
    b.Op("Log", {b.Op("Softmax", {b.Op("Sign", {x})})});
    return;
  }
  const Term axis = b.Int(b.Percent(85) ? -1 : 0);
  const Term powers = b.Op("Exp", {b.Op("Sub", {x, b.Op("Max", {x, axis}, "keep_dims=true")})});
  b.Op("RealDiv", {powers, b.Op("Sum", {powers, axis}, "keep_dims=true")});
}

// Only a session can run these ops, so there are no examples to go by.
MOTIF(EmbeddingLookup, 2) {
  Draft& draft = b.draft();
  const Term table = b.Tame({4, -1});
  const Term ids = b.Input(DType::kInt32, {3}, Flavor::kPositive);
  const std::string unique = draft.Add("Unique", {ids});
  const Term rows =
      draft.Named(draft.Add("Gather", {table, draft.Named(unique, 0, ids)}), 0, table);
  const Term picks =
      b.Percent(85) ? draft.Named(unique, 1, ids) : b.Input(Filled(DType::kInt32, {3}, 0));
  const Term segments = b.Input(Tensor::OfIndices(DType::kInt32, {3}, Dims{0, b.Between(0, 3), 3}));
  const char* op = b.OneOf({"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"});
  Term sums = draft.Named(draft.Add(op, {rows, picks, segments}), 0, table);
  sums.certainty = Certainty::kSizes;
  b.Offer(sums);
}

Term Weights(Builder& b, const Term& x, const Dims& dims) {
  return b.Const(x.dtype, dims, b.Percent(92) ? Flavor::kWhole : Flavor::kSpecial);
}

// A constant for each element of the axis.
Term PerChannel(Builder& b, const Term& x, int axis, Flavor flavor) {
  Dims dims(x.dims().begin() + axis, x.dims().end());
  std::fill(dims.begin() + 1, dims.end(), 1);
  return b.Const(x.dtype, b.Percent(75) ? dims : b.BroadcastingDims(x.dims()), flavor);
}

Term BatchNorm(Builder& b, const Term& x, int axis) {
  const Dims dims = {x.dims()[axis]};
  Terms inputs = {x};
  for (int i = 0; i < 3; ++i) inputs.push_back(b.Const(x.dtype, dims, Flavor::kWhole));
  inputs.push_back(b.Const(x.dtype, dims, Flavor::kPositive));
  return b.Op({"FusedBatchNorm", "FusedBatchNormV3"}, inputs,
              absl::StrCat("is_training=false, data_format=", axis == 1 ? "NCHW" : "NHWC"));
}

// Scales, shifts and activations of a layer's result.
void AddEnding(Builder& b, Term x, bool channels_first) {
  for (int i = b.Between(0, 4); i > 0 && x.rank() >= 2; --i) {
    const int axis = channels_first ? 1 : x.rank() - 1;
    const int form = b.Between(0, x.rank() == 4 ? 7 : 5);
    if (form <= 1) {
      x = b.Op("BiasAdd", {x, Weights(b, x, {x.dims()[axis]})},
               channels_first ? "data_format=NCHW" : "");
    } else if (form <= 3) {
      x = b.Either({"AddV2", "Sub", "Mul", "Mul"}, x, PerChannel(b, x, axis, Flavor::kWhole));
    } else if (form == 4) {
      x = b.Coin() ? b.Op("RealDiv", {x, PerChannel(b, x, axis, Flavor::kPositive)})
                   : b.Either({"AddV2"}, x, b.Like(x));
    } else {
      x = form == 5 ? b.Op({"Relu", "Relu6"}, {x}) : BatchNorm(b, x, axis);
    }
  }
  // A zero's sign is all that may differ so far, so any op may follow this.
  if (b.Coin()) b.Op("Cast", {x}, "DstT=i32");
}

Term MaybeScaled(Builder& b, const Term& x) {
  return b.Percent(20) ? b.Either({"Mul"}, x, b.Splat(x, b.OneOf({2.0, -0.5, 0.0}))) : x;
}

MOTIF(Product, 4) {
  const bool is_batched = b.Percent(35);
  Term x = b.Tame(is_batched ? Dims{-1, -1, -1} : Dims{-1, -1});
  if (b.Percent(15)) x = b.Input(DType::kInt32, x.dims());
  const bool turns_left = b.Percent(25);
  const bool turns_right = b.Percent(25);
  const Dims swap = is_batched ? Dims{0, 2, 1} : Dims{1, 0};
  x = b.Percent(35) ? b.Op("Transpose", {x, b.Ints(swap)}) : MaybeScaled(b, x);
  if (x.rank() < 2) return;
  Dims dims = {x.dims()[x.rank() - (turns_left ? 2 : 1)], b.OneOf({1, 2, 3, 9})};
  const bool swaps_right = b.Percent(25);
  if (turns_right != swaps_right) std::swap(dims[0], dims[1]);
  Term y = b.Percent(70) ? Weights(b, x, dims) : b.Input(x.dtype, dims, Flavor::kWhole);
  if (swaps_right) y = b.Op("Transpose", {y, b.Ints({1, 0})});
  Term product = b.Op(
      is_batched ? "BatchMatMulV2" : "MatMul", {x, y},
      absl::StrCat(is_batched ? "adj_x=" : "transpose_a=", turns_left ? "true" : "false",
                   is_batched ? ", adj_y=" : ", transpose_b=", turns_right ? "true" : "false"));
  if (product.rank() > 0 && b.Percent(15)) {
    product = b.Op("Reshape", {product, b.Ints({1, 1, -1, product.dims().back()})});
  }
  AddEnding(b, product, /*channels_first=*/false);
}

MOTIF(ProductWithZeros, 1) {
  const Term x =
      b.Input(b.OneOf({DType::kInt32, DType::kInt32, DType::kFloat}), {2, 2}, Flavor::kSpecial);
  b.Either({"MatMul"}, x, b.Const(Filled(x.dtype, {2, 2}, 0)));
}

Dims InFormat(bool channels_first, int64_t batch, int64_t height, int64_t width, int64_t depth) {
  return channels_first ? Dims{batch, depth, height, width} : Dims{batch, height, width, depth};
}

std::string WindowAttrs(bool channels_first, int stride, bool same) {
  return absl::StrCat(
      "strides=[", absl::StrJoin(InFormat(channels_first, 1, stride, stride, 1), ","),
      "], padding=", same ? "SAME" : "VALID", channels_first ? ", data_format=NCHW" : "");
}

MOTIF(Convolution, 5) {
  const bool channels_first = b.Percent(20);
  const int depth = b.Between(1, 3);
  Term x = MaybeScaled(b, b.Tame(InFormat(channels_first, b.Between(1, 2), 3, 4, depth)));
  const bool pads = b.Percent(40);
  if (pads) {
    Dims paddings(8);
    for (int i = 0; i < 4; ++i) paddings[i + (channels_first ? 4 : 2)] = b.Between(0, 1);
    x = b.Op("Pad", {x, b.Ints(paddings, {4, 2})});
  }
  const Term filter = Weights(b, x, {b.Between(1, 3), b.Between(1, 3), depth, b.Between(1, 3)});
  const int stride = b.Between(1, 2);
  const std::string attrs = WindowAttrs(channels_first, stride, b.Percent(pads ? 15 : 50));
  AddEnding(b, b.Op({"Conv2D", "Conv2D", "DepthwiseConv2dNative"}, {x, filter}, attrs),
            channels_first);
}

MOTIF(TransposedConvolution, 1) {
  const Term x = b.Tame({1, 2, 2, 2});
  const int depth = b.Between(1, 3);
  const Term sizes = b.Const(Tensor::OfIndices(DType::kInt32, {4}, Dims{1, 4, 4, depth}));
  AddEnding(b,
            b.Op("Conv2DBackpropInput", {sizes, Weights(b, x, {2, 3, depth, 2}), MaybeScaled(b, x)},
                 WindowAttrs(/*channels_first=*/false, 2, /*same=*/true)),
            /*channels_first=*/false);
}

MOTIF(LoneBatchNorm, 1) {
  const Term x = b.Tame({-1, -1, -1, -1});
  BatchNorm(b, x, b.OneOf({1, 3}));
}

MOTIF(Pool, 1) {
  const Term x = b.Op({"Relu", "Neg", "Identity"}, {b.Tame({-1, 3, 4, -1})});
  const int stride = b.Between(1, 2);
  b.Op({"MaxPool", "AvgPool"}, {x},
       "ksize=[1,2,2,1], " + WindowAttrs(/*channels_first=*/false, stride, b.Coin()));
}

}  // namespace
}  // namespace graphopt::random_graphs
