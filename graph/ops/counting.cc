// Ops that sort values into bins, or flat indices into coordinates. Their kernels check the values.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The number of bins. The weights are one for each value, or none.
absl::StatusOr<Dim> BincountSize(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  ASSIGN_OR_RETURN(const Dim size, IntegerArgument(ctx, 1));
  if (size.known() && size.value() < 0) return Invalid("size is negative: ", size);
  const Dim weights = ctx.shape(2).ElementCount();
  if (weights.known() && weights.value() > 0 && !Unify(ctx.shape(0), ctx.shape(2))) {
    return Invalid("weights must be empty or have the shape of ", ArgumentName(ctx, 0));
  }
  return size;
}

absl::Status BincountShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim size, BincountSize(ctx));
  return ctx.SetShape({size});
}

absl::Status DenseBincountShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim size, BincountSize(ctx));
  const Shape& input = ctx.shape(0);
  if (!input.has_rank()) return absl::OkStatus();
  if (input.rank() > 2) return Invalid("input must have rank 2 or less, but has shape ", input);
  return ctx.SetShape(input.rank() == 2 ? Shape{input[0], size} : Shape{size});
}

absl::Status HistogramShape(ShapeContext& ctx) {
  if (!ctx.shape(1).Admits(Dims{2})) {
    return Invalid("value_range must have shape [2], but has shape ", ctx.shape(1));
  }
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  ASSIGN_OR_RETURN(const Dim bins, IntegerArgument(ctx, 2));
  if (bins.known() && bins.value() < 1) return Invalid("nbins must be positive, but is ", bins);
  return ctx.SetShape({bins});
}

absl::Status BucketizeShape(ShapeContext& ctx) {
  if (!std::ranges::is_sorted(ctx.attrs().List("boundaries").floats)) {
    return Invalid("boundaries must be sorted");
  }
  return UnchangedShape(ctx);
}

absl::Status UnravelIndexShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape dims, ctx.ShapeOfRank(1, 1));
  if (!ctx.shape(0).has_rank()) return absl::OkStatus();
  if (ctx.shape(0).rank() == 0) return ctx.SetShape(dims);
  ASSIGN_OR_RETURN(const Shape indices, ctx.ShapeOfRank(0, 1));
  if (indices[0].Is(0)) return Invalid("indices must not be empty");
  return ctx.SetShape({dims[0], indices[0]});
}

}  // namespace

OpSpecs CountingOps() {
  return {
      {"Bincount", BincountShape, Trait::kCompilable},
      {"DenseBincount", DenseBincountShape, Trait::kCompilable},
      {"HistogramFixedWidth", HistogramShape, Trait::kCompilable},
      {"Bucketize", BucketizeShape, Trait::kCompilable},
      {"UnravelIndex", UnravelIndexShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
