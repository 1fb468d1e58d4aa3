// Losses, and the gradient of a bias.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status BiasAddGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(ctx.attrs()));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 2));
  const Shape& shape = ctx.shape(0);
  return ctx.SetShape({shape.has_rank() ? shape[channels_first ? 1 : -1] : Dim()});
}

absl::Status L2LossShape(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

// A loss for each row of `logits`, and a gradient for each element.
absl::Status SetLossShapes(ShapeContext& ctx, const Shape& logits) {
  ctx.output(1).shape = logits;
  return ctx.SetShape({logits[0]});
}

absl::Status CrossEntropyShape(ShapeContext& ctx) {
  const std::optional<Shape> both = Broadcast(ctx.shape(0), ctx.shape(1));
  if (!both || (both->has_rank() && both->rank() != 2)) {
    return Invalid("features and labels must broadcast to a matrix, but have the shapes ",
                   ctx.shape(0), " and ", ctx.shape(1));
  }
  return SetLossShapes(ctx, both->has_rank() ? *both : Shape::OfRank(2));
}

absl::Status SparseCrossEntropyShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape logits, ctx.ShapeOfRank(0, 2));
  ASSIGN_OR_RETURN(const Shape labels, ctx.ShapeOfRank(1, 1));
  const std::optional<Dim> rows = Unify(logits[0], labels[0]);
  if (!rows) return Invalid("features has ", logits[0], " rows but labels has ", labels[0]);
  if (logits[1].Is(0)) return Invalid("features must have at least one class");
  return SetLossShapes(ctx, {*rows, logits[1]});
}

}  // namespace

OpSpecs LossOps() {
  return {
      {"BiasAddGrad", BiasAddGradShape, Trait::kCompilable | Trait::kTrustsValues},
      {"L2Loss", L2LossShape, Trait::kCompilable},
      {"SoftmaxCrossEntropyWithLogits", CrossEntropyShape, Trait::kCompilable},
      {"SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropyShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
