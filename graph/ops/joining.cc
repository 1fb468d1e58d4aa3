// Ops that join tensors along an axis, or take one apart.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Says that the result holds the elements of `count` inputs in turn.
void FollowJoin(ShapeContext& ctx, int first, int count) {
  DimVector joined;
  for (int input = first; input < first + count; ++input) {
    const std::optional<DimVector> elements = ctx.ElementsToFollow(input);
    if (!elements) return;
    joined.insert(joined.end(), elements->begin(), elements->end());
  }
  ctx.SetElements(0, std::move(joined));
}

absl::Status ConcatAlong(ShapeContext& ctx, int axis_input, int first) {
  const int count = ctx.num_inputs() - 1;
  if (count == 0) return Invalid("there is nothing to concatenate");
  ASSIGN_OR_RETURN(const Dim given, IntegerArgument(ctx, axis_input));
  int rank = -1;
  for (int i = 0; i < count && rank < 0; ++i) rank = ctx.shape(first + i).rank();
  if (rank < 0) return absl::OkStatus();
  Shape result = Shape::OfRank(rank);
  if (!given.known()) return ctx.SetShape(result);
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given.value(), rank));
  Dim total = 0;
  for (int input = first; input < first + count; ++input) {
    ASSIGN_OR_RETURN(Shape part, ctx.ShapeOfRank(input, rank));
    ASSIGN_OR_RETURN(total, AddSizes(total, part[axis]));
    part[axis] = Dim();
    const std::optional<Shape> both = Unify(result, part);
    if (!both) {
      return Invalid("values may differ only along axis ", axis, ", but value ", input - first,
                     " has shape ", ctx.shape(input), " and those before it ", result);
    }
    result = *both;
  }
  result[axis] = total;
  ctx.output(0).shape = std::move(result);
  FollowJoin(ctx, first, count);
  return absl::OkStatus();
}

absl::Status ConcatShape(ShapeContext& ctx) { return ConcatAlong(ctx, 0, 1); }
absl::Status ConcatV2Shape(ShapeContext& ctx) { return ConcatAlong(ctx, ctx.num_inputs() - 1, 0); }

absl::Status PackShape(ShapeContext& ctx) {
  if (ctx.num_inputs() == 0) return Invalid("there is nothing to pack");
  Shape part;
  for (int input = 0; input < ctx.num_inputs(); ++input) {
    const std::optional<Shape> both = Unify(part, ctx.shape(input));
    if (!both) {
      return Invalid("values must have one shape, but value ", input, " has ", ctx.shape(input),
                     " and those before it ", part);
    }
    part = *both;
  }
  if (!part.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(ctx.attrs().Int("axis"), part.rank() + 1));
  DimVector dims = part.dims();
  dims.insert(dims.begin() + axis, ctx.num_inputs());
  ctx.output(0).shape = Shape(std::move(dims));
  FollowJoin(ctx, 0, ctx.num_inputs());
  return absl::OkStatus();
}

// Each value is one row of the result.
absl::Status ParallelConcatShape(ShapeContext& ctx) {
  const auto& whole = ctx.attrs().Get<Shape>("shape");
  if (!whole.fully_known() || whole.rank() < 1 || !whole[0].Is(ctx.num_inputs())) {
    return Invalid("shape must be fully known and start with ", ctx.num_inputs(), ", but is ",
                   whole);
  }
  Shape row = whole;
  row[0] = 1;
  for (int input = 0; input < ctx.num_inputs(); ++input) {
    if (!Unify(row, ctx.shape(input))) {
      return Invalid("value ", input, " must have shape ", row, ", but has ", ctx.shape(input));
    }
  }
  return ctx.SetShape(whole);
}

absl::Status UnpackShape(ShapeContext& ctx) {
  const Shape& input = ctx.shape(0);
  if (!input.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(ctx.attrs().Int("axis"), input.rank()));
  if (!Unify(input[axis], ctx.num_outputs())) {
    return Invalid("num is ", ctx.num_outputs(), ", but axis ", axis, " has size ", input[axis]);
  }
  DimVector dims = input.dims();
  dims.erase(dims.begin() + axis);
  const std::optional<DimVector> elements = ctx.ElementsToFollow(0);
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    ctx.output(i).shape = Shape(dims);
    if (elements) ctx.SetElements(i, {(*elements)[i]});
  }
  return absl::OkStatus();
}

// Gives every result the input's rank. Returns the axis, if enough is known to go on.
absl::StatusOr<std::optional<int>> StartSplit(ShapeContext& ctx, int value_input, int axis_input) {
  if (ctx.num_outputs() == 0) return Invalid("num_split must be 1 or more");
  ASSIGN_OR_RETURN(const Dim given, IntegerArgument(ctx, axis_input));
  const Shape& input = ctx.shape(value_input);
  if (!input.has_rank()) return std::nullopt;
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    ctx.output(i).shape = given.known() ? input : Shape::OfRank(input.rank());
  }
  if (!given.known()) return std::nullopt;
  return NormalizeAxis(given.value(), input.rank());
}

absl::Status SplitShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const std::optional<int> axis, StartSplit(ctx, 1, 0));
  if (!axis) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Dim size,
                   DivideSize(ctx.shape(1)[*axis], ctx.num_outputs(), "the size to split"));
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape[*axis] = size;
  return absl::OkStatus();
}

// Checks that `sizes` add up to `whole`, and replaces their -1.
absl::Status CompleteSplitSizes(DimVector& sizes, Dim whole) {
  Dim* rest = nullptr;
  Dim total = 0;
  for (Dim& size : sizes) {
    if (size.Is(-1) && rest == nullptr) {
      rest = &size;
    } else if (size.known() && size.value() < 0) {
      return Invalid("size_splits may have one -1, and no other negative size");
    } else {
      ASSIGN_OR_RETURN(total, AddSizes(total, size));
    }
  }
  if (total.known() && whole.known() &&
      (rest == nullptr ? total != whole : total.value() > whole.value())) {
    return Invalid("size_splits add up to ", total, ", but the size to split is ", whole);
  }
  if (rest != nullptr) *rest = total.known() ? whole + -total.value() : Dim();
  return absl::OkStatus();
}

absl::Status SplitVShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const std::optional<int> axis, StartSplit(ctx, 0, 2));
  ASSIGN_OR_RETURN(const std::optional<DimVector> given, VectorArgument(ctx, 1));
  if (!axis) return absl::OkStatus();
  DimVector sizes = given.value_or(DimVector(ctx.num_outputs()));
  if (std::ssize(sizes) != ctx.num_outputs()) {
    return Invalid("num_split is ", ctx.num_outputs(), ", but size_splits has ", sizes.size(),
                   " elements");
  }
  if (sizes.size() == 1 && sizes[0].Is(-1)) {
    return Invalid("size_splits may hold -1 only beside other sizes");
  }
  RETURN_IF_ERROR(CompleteSplitSizes(sizes, ctx.shape(0)[*axis]));
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape[*axis] = sizes[i];
  return absl::OkStatus();
}

}  // namespace

OpSpecs JoiningOps() {
  return {
      {"Concat", ConcatShape, Trait::kCompilable},
      {"ConcatV2", ConcatV2Shape, Trait::kCompilable | Trait::kTrustsValues},
      {"Pack", PackShape, Trait::kCompilable | Trait::kTrustsValues},
      {"Unpack", UnpackShape, Trait::kCompilable | Trait::kTrustsValues},
      {"Split", SplitShape, Trait::kCompilable | Trait::kTrustsValues},
      {"SplitV", SplitVShape, Trait::kCompilable | Trait::kTrustsValues},
      {"ParallelConcat", ParallelConcatShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
