// Ops that reorder, repeat or pad the elements of one tensor.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The shape of input 0. An unknown rank is taken from `per_axis`, which has a row for each axis.
Shape RankedInput(const ShapeContext& ctx, int per_axis) {
  const Shape& rows = ctx.shape(per_axis);
  if (ctx.shape(0).has_rank() || rows.rank() < 1 || !rows[0].known() ||
      rows[0].value() > kMaxRank) {
    return ctx.shape(0);
  }
  return Shape::OfRank(static_cast<int>(rows[0].value()));
}

absl::Status TransposeShape(ShapeContext& ctx) {
  const Shape input = RankedInput(ctx, 1);
  if (!input.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const DimVector permutation, PerAxisArgument(ctx, 1, input.rank()));
  RETURN_IF_ERROR(WithContext(NamedAxes(permutation, input.rank()).status(), "perm"));
  DimVector dims;
  for (const Dim axis : permutation) {
    if (axis.known() && axis.value() < 0) return Invalid("perm has the negative axis ", axis);
    dims.push_back(axis.known() ? input[static_cast<int>(axis.value())] : Dim());
  }
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status ReverseShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> axes, VectorArgument(ctx, 1));
  if (axes && ctx.shape(0).has_rank()) {
    RETURN_IF_ERROR(NamedAxes(*axes, ctx.shape(0).rank()).status());
  }
  return UnchangedShape(ctx);
}

absl::Status TileShape(ShapeContext& ctx) {
  Shape shape = RankedInput(ctx, 1);
  if (!shape.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const DimVector multiples, PerAxisArgument(ctx, 1, shape.rank()));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (multiples[axis].known() && multiples[axis].value() < 0) {
      return Invalid("multiples[", axis, "] is negative: ", multiples[axis]);
    }
    ASSIGN_OR_RETURN(shape[axis], MultiplySizes(shape[axis], multiples[axis]));
  }
  return ctx.SetShape(std::move(shape));
}

absl::Status TileGradShape(ShapeContext& ctx) {
  Shape shape = RankedInput(ctx, 1);
  if (!shape.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const DimVector multiples, PerAxisArgument(ctx, 1, shape.rank()));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (multiples[axis].known() && multiples[axis].value() < 1) {
      return Invalid("multiples[", axis, "] must be positive, but is ", multiples[axis]);
    }
    ASSIGN_OR_RETURN(shape[axis], DivideSize(shape[axis], multiples[axis], "a size of input"));
  }
  return ctx.SetShape(std::move(shape));
}

absl::Status BroadcastToShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 1).status());
  ASSIGN_OR_RETURN(const Shape wanted, ShapeArgument(ctx, 1));
  const Shape& input = ctx.shape(0);
  if (!wanted.has_rank() || !input.has_rank()) return ctx.SetShape(wanted);
  auto mismatch = [&] { return Invalid("cannot broadcast ", input, " to ", wanted); };
  if (input.rank() > wanted.rank()) return mismatch();
  Shape result = wanted;
  for (int axis = -input.rank(); axis < 0; ++axis) {
    if (!input[axis].known() || input[axis].Is(1)) continue;
    if (!Unify(input[axis], wanted[axis])) return mismatch();
    result[axis] = input[axis];
  }
  return ctx.SetShape(std::move(result));
}

// `mirror_gap` is how many elements at an edge a mirror does not repeat.
absl::Status PaddedShape(ShapeContext& ctx, std::optional<int> mirror_gap) {
  Shape shape = RankedInput(ctx, 1);
  if (!shape.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Margin> margins, MarginsArgument(ctx, 1, shape.rank()));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim size = shape[axis];
    for (const Dim margin : {margins[axis].before, margins[axis].after}) {
      if (mirror_gap && size.known() && margin.known() &&
          margin.value() > size.value() - *mirror_gap) {
        return Invalid("axis ", axis, " of size ", size, " is too short to mirror ", margin,
                       " elements");
      }
      ASSIGN_OR_RETURN(shape[axis], AddSizes(shape[axis], margin));
    }
  }
  return ctx.SetShape(std::move(shape));
}

absl::Status PadShape(ShapeContext& ctx) {
  if (ctx.num_inputs() > 2) RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  return PaddedShape(ctx, std::nullopt);
}

absl::StatusOr<int> MirrorGap(const ShapeContext& ctx) {
  const std::string& mode = ctx.attrs().String("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") {
    return Invalid("mode must be REFLECT or SYMMETRIC, but is \"", mode, "\"");
  }
  return mode == "REFLECT" ? 1 : 0;
}

absl::Status MirrorPadShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const int gap, MirrorGap(ctx));
  return PaddedShape(ctx, gap);
}

absl::Status MirrorPadGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const int gap, MirrorGap(ctx));
  Shape shape = RankedInput(ctx, 1);
  if (!shape.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Margin> margins, MarginsArgument(ctx, 1, shape.rank()));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = margins[axis];
    ASSIGN_OR_RETURN(const Dim both, AddSizes(before, after));
    const Dim size = both.known() ? shape[axis] + -both.value() : Dim();
    if (size.known() && std::max(before.value(), after.value()) > size.value() - gap) {
      return Invalid("axis ", axis, " of size ", shape[axis], " is too short to have margins of ",
                     before, " and ", after);
    }
    shape[axis] = size;
  }
  return ctx.SetShape(std::move(shape));
}

}  // namespace

OpSpecs LayoutOps() {
  return {
      {"Transpose", TransposeShape, Trait::kCompilable | Trait::kRearranges | Trait::kTrustsValues},
      {"ConjugateTranspose", TransposeShape, Trait::kCompilable},
      {"ReverseV2", ReverseShape, Trait::kCompilable | Trait::kRearranges | Trait::kTrustsValues},
      {"Tile", TileShape, Trait::kCompilable | Trait::kRearranges | Trait::kTrustsValues},
      {"TileGrad", TileGradShape, Trait::kCompilable},
      {"BroadcastTo", BroadcastToShape,
       Trait::kCompilable | Trait::kRearranges | Trait::kTrustsValues},
      {"Pad", PadShape, Trait::kCompilable | Trait::kTrustsValues},
      {"PadV2", PadShape, Trait::kCompilable},
      {"MirrorPad", MirrorPadShape, Trait::kCompilable},
      {"MirrorPadGrad", MirrorPadGradShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
