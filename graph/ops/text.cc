// Ops on strings. Their kernels check what they are given, so these rules serve graphs only.
// ReduceJoin is among the reductions.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status FormatShape(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

// Scalars go with any shape, and an input of unknown rank may be one.
absl::Status JoinShape(ShapeContext& ctx) {
  Shape joined;
  bool all_scalars = true;
  for (int i = 0; i < ctx.num_inputs(); ++i) {
    if (ctx.shape(i).rank() == 0) continue;
    all_scalars = false;
    const std::optional<Shape> common = Unify(joined, ctx.shape(i));
    if (!common) return Invalid("the inputs have the shapes ", joined, " and ", ctx.shape(i));
    joined = *common;
  }
  return ctx.SetShape(all_scalars ? Shape::Scalar() : joined);
}

absl::Status SegmentJoinShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim count, IntegerArgument(ctx, 2));
  const Shape& input = ctx.shape(0);
  const Shape& ids = ctx.shape(1);
  if (count.known() && count.value() < 0) return Invalid("num_segments is negative: ", count);
  if (!ids.has_rank() || ids.rank() > input.rank()) return absl::OkStatus();
  DimVector dims = {count};
  dims.insert(dims.end(), input.dims().begin() + ids.rank(), input.dims().end());
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status SubstrShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape ranges, CommonShape(ctx, 1));
  const std::optional<Shape> shape = Broadcast(ctx.shape(0), ranges);
  if (!shape) return Invalid("the shapes ", ctx.shape(0), " and ", ranges, " do not broadcast");
  return ctx.SetShape(*shape);
}

absl::Status SplitShape(ShapeContext& ctx) {
  ctx.output(1).shape = Shape::OfRank(1);
  ctx.output(2).shape = {2};
  return ctx.SetShape({Dim(), 2});
}

absl::Status NGramsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(ctx.output(1).shape, ctx.ShapeOfRank(1, 1));
  return ctx.SetShape(Shape::OfRank(1));
}

absl::Status DecodeShape(ShapeContext& ctx) {
  for (int i = 1; i < ctx.num_outputs(); ++i) ctx.output(i).shape = Shape::OfRank(1);
  return ctx.SetShape({ctx.shape(0).ElementCount() + 1});
}

absl::Status EncodeShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape splits, ctx.ShapeOfRank(1, 1));
  if (splits[0].Is(0)) return Invalid("input_splits is empty");
  return ctx.SetShape({splits[0] + -1});
}

}  // namespace

OpSpecs TextOps() {
  return {
      {"AsString", UnchangedShape},
      {"StringFormat", FormatShape},
      {"StringToNumber", UnchangedShape},
      {"StringJoin", JoinShape},
      {"UnsortedSegmentJoin", SegmentJoinShape},
      {"StringSplit", SplitShape},
      {"StringSplitV2", SplitShape},
      {"StringNGrams", NGramsShape},
      {"StringLower", UnchangedShape},
      {"StringUpper", UnchangedShape},
      {"StringStrip", UnchangedShape},
      {"StringLength", UnchangedShape},
      {"Substr", SubstrShape},
      {"EncodeBase64", UnchangedShape},
      {"DecodeBase64", UnchangedShape},
      {"StringToHashBucket", UnchangedShape},
      {"StringToHashBucketFast", UnchangedShape},
      {"StringToHashBucketStrong", UnchangedShape},
      {"RegexFullMatch", UnchangedShape},
      {"StaticRegexFullMatch", UnchangedShape},
      {"RegexReplace", UnchangedShape},
      {"StaticRegexReplace", UnchangedShape},
      {"UnicodeDecode", DecodeShape},
      {"UnicodeDecodeWithOffsets", DecodeShape},
      {"UnicodeEncode", EncodeShape},
      {"UnicodeTranscode", UnchangedShape},
      {"UnicodeScript", UnchangedShape},
  };
}

}  // namespace graphopt
