// Ops that work along axes: running sums, rotations, reversals and even steps.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Each known element of `axes` must be an axis of input 0.
absl::Status CheckAxes(const ShapeContext& ctx, const DimVector& axes) {
  for (const Dim axis : axes) {
    if (axis.known() && ctx.shape(0).has_rank()) {
      RETURN_IF_ERROR(NormalizeAxis(axis.value(), ctx.shape(0).rank()).status());
    }
  }
  return absl::OkStatus();
}

absl::Status ScanShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  ASSIGN_OR_RETURN(const Dim axis, IntegerArgument(ctx, 1));
  RETURN_IF_ERROR(CheckAxes(ctx, {axis}));
  return UnchangedShape(ctx);
}

absl::Status RollShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  if (!Unify(ctx.shape(1), ctx.shape(2))) return Invalid("shift and axis must have one shape");
  ASSIGN_OR_RETURN(const std::optional<DimVector> axes, ListArgument(ctx, 2));
  if (axes) RETURN_IF_ERROR(CheckAxes(ctx, *axes));
  return UnchangedShape(ctx);
}

absl::Status ReverseByMaskShape(ShapeContext& ctx) {
  const int rank = ctx.shape(0).rank();
  if (rank > 0 && !ctx.shape(1).Admits(Dims{rank})) {
    return Invalid("dims must have shape [", rank, "], but has shape ", ctx.shape(1));
  }
  // ReverseV2 takes such a tensor, but in TensorFlow this op does not.
  if (rank > 0 && ctx.shape(0)[0].Is(0)) return Invalid("the first size must not be 0");
  return UnchangedShape(ctx);
}

absl::Status ReverseSequenceShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape lengths, ctx.ShapeOfRank(1, 1));
  const int64_t batch = ctx.attrs().Int("batch_dim");
  const int64_t sequence = ctx.attrs().Int("seq_dim");
  if (batch < 0 || sequence < 0 || batch == sequence) {
    return Invalid("batch_dim ", batch, " and seq_dim ", sequence, " must be two axes, from 0");
  }
  RETURN_IF_ERROR(CheckAxes(ctx, {batch, sequence}));
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return absl::OkStatus();
  const std::optional<Dim> count = Unify(shape[batch], lengths[0]);
  if (!count) return Invalid("there are ", lengths[0], " lengths for ", shape[batch], " sequences");
  shape[batch] = *count;
  return ctx.SetShape(std::move(shape));
}

absl::Status LinSpaceShape(ShapeContext& ctx) {
  for (int i = 0; i < ctx.num_inputs(); ++i) RETURN_IF_ERROR(ctx.ShapeOfRank(i, 0).status());
  ASSIGN_OR_RETURN(const Dim count, IntegerArgument(ctx, 2));
  if (count.known() && count.value() < 1) return Invalid("num must be positive, but is ", count);
  return ctx.SetShape({count});
}

}  // namespace

OpSpecs SequenceOps() {
  return {
      {"Cumsum", ScanShape, Trait::kCompilable | Trait::kNeedsFloat},
      {"Cumprod", ScanShape, Trait::kCompilable},
      {"CumulativeLogsumexp", ScanShape, Trait::kCompilable},
      {"Roll", RollShape, Trait::kCompilable | Trait::kRearranges},
      {"Reverse", ReverseByMaskShape, Trait::kCompilable | Trait::kRearranges},
      {"ReverseSequence", ReverseSequenceShape, Trait::kCompilable},
      {"LinSpace", LinSpaceShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
