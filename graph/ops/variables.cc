// Variables and their updates. The kernels check real tensors, so these rules serve graphs only.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The shape of the variable that an input stands for, as a reference or as a resource.
const Shape& VariableAt(const ShapeContext& ctx, int input) {
  return ctx.dtype(input) == DType::kResource ? ctx.held_shape(input) : ctx.shape(input);
}

// An update of a reference variable gives the reference on. Its sizes keep no symbols, as a later
// assignment may change them.
absl::Status SetUpdatedShape(ShapeContext& ctx, const Shape& shape) {
  if (ctx.num_outputs() == 0 || !shape.has_rank()) return absl::OkStatus();
  return ctx.SetShape(Shape::Of(shape.Sizes()));
}

absl::StatusOr<Shape> Matching(const ShapeContext& ctx, int input, const Shape& actual,
                               const Shape& wanted) {
  std::optional<Shape> both = Unify(actual, wanted);
  if (both) return *std::move(both);
  return Invalid(ArgumentName(ctx, input), " must have shape ", wanted, ", but has ", actual);
}

// The sizes `outer`, and then those of `params` without its first `depth` axes.
absl::StatusOr<Shape> SlicedShape(DimVector outer, const Shape& params, int64_t depth) {
  if (!params.has_rank()) return Shape();
  if (depth > params.rank()) {
    return Invalid("the indices need ", depth, " axes, but the variable has shape ", params);
  }
  outer.insert(outer.end(), params.dims().begin() + depth, params.dims().end());
  return Shape(std::move(outer));
}

absl::StatusOr<Shape> ShapeOfRows(const Shape& params, const Shape& indices,
                                  int64_t batch_dims = 0) {
  if (!indices.has_rank()) return Shape();
  if (batch_dims < 0 || batch_dims > indices.rank()) {
    return Invalid("batch_dims ", batch_dims, " is out of range for indices of shape ", indices);
  }
  ASSIGN_OR_RETURN(Shape shape, SlicedShape(indices.dims(), params, batch_dims + 1));
  for (int axis = 0; axis < batch_dims && shape.has_rank(); ++axis) {
    if (params[axis].known()) shape[axis] = params[axis];
  }
  return shape;
}

absl::Status HandleShape(ShapeContext& ctx) {
  ctx.output(0).held_shape = ctx.attrs().Get<Shape>("shape");
  return ctx.SetShape(Shape::Scalar());
}

absl::Status DeclaredShape(ShapeContext& ctx) {
  return ctx.SetShape(ctx.attrs().Get<Shape>("shape"));
}

// In the first version of the op, no axes also stand for an unknown shape.
absl::Status OldVariableShape(ShapeContext& ctx) {
  const auto& shape = ctx.attrs().Get<Shape>("shape");
  return ctx.SetShape(shape.rank() > 0 ? shape : Shape());
}

absl::Status ReadShape(ShapeContext& ctx) {
  if (ctx.num_inputs() != ctx.num_outputs()) {
    return Invalid("there must be one dtype for each variable");
  }
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = VariableAt(ctx, i);
  return absl::OkStatus();
}

absl::Status ScalarResult(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

absl::Status NothingToCheck(ShapeContext& /*ctx*/) { return absl::OkStatus(); }

// The sizes are not followed, as the op must fail on a variable that has no value.
absl::Status ShapeOfVariableShape(ShapeContext& ctx) {
  const Shape& held = ctx.held_shape(0);
  return ctx.SetShape(Shape{held.has_rank() ? Dim(held.rank()) : Dim()});
}

absl::Status DenseUpdateShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape shape, Matching(ctx, 1, ctx.shape(1), VariableAt(ctx, 0)));
  return SetUpdatedShape(ctx, shape);
}

absl::Status AssignShape(ShapeContext& ctx) {
  if (ctx.attrs().Bool("validate_shape")) return DenseUpdateShape(ctx);
  return SetUpdatedShape(ctx, ctx.shape(1));
}

absl::Status GatherRowsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape shape,
                   ShapeOfRows(ctx.held_shape(0), ctx.shape(1), ctx.attrs().Int("batch_dims")));
  return ctx.SetShape(std::move(shape));
}

absl::Status GatherPlacesShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 1, 1));
  const Shape& indices = ctx.shape(1);
  if (!indices.has_rank() || !indices[-1].known()) return absl::OkStatus();
  ASSIGN_OR_RETURN(Shape shape, SlicedShape({indices.dims().begin(), indices.dims().end() - 1},
                                            ctx.held_shape(0), indices[-1].value()));
  return ctx.SetShape(std::move(shape));
}

absl::Status ScatterRowsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape rows, ShapeOfRows(VariableAt(ctx, 0), ctx.shape(1)));
  if (ctx.shape(2).rank() != 0) RETURN_IF_ERROR(Matching(ctx, 2, ctx.shape(2), rows).status());
  return SetUpdatedShape(ctx, VariableAt(ctx, 0));
}

absl::Status ScatterPlacesShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 1, 1));
  return SetUpdatedShape(ctx, VariableAt(ctx, 0));
}

absl::Status SliceAssignShape(ShapeContext& ctx) {
  return SetUpdatedShape(ctx, VariableAt(ctx, 0));
}

// All variables and a dense gradient have one shape. Other inputs but the indices are scalars.
absl::Status TrainingShape(ShapeContext& ctx) {
  const std::vector<ArgDef>& args = ctx.op().inputs;
  const bool sparse = std::ranges::count(args, "indices", &ArgDef::name) > 0;
  Shape shape;
  for (int input = 0; input < ctx.num_inputs(); ++input) {
    const ArgDef& arg = args[input];
    const bool is_gradient = arg.name == "grad" || arg.name == "delta";
    if (arg.is_ref || arg.type == DType::kResource || (is_gradient && !sparse)) {
      ASSIGN_OR_RETURN(shape, Matching(ctx, input, VariableAt(ctx, input), shape));
    } else if (!is_gradient) {
      RETURN_IF_ERROR(ctx.ShapeOfRank(input, arg.name == "indices" ? 1 : 0).status());
    }
  }
  return SetUpdatedShape(ctx, shape);
}

constexpr std::string_view kRowScatters[] = {
    "ScatterUpdate", "ResourceScatterUpdate", "ScatterAdd", "ResourceScatterAdd",
    "ScatterSub",    "ResourceScatterSub",    "ScatterMul", "ResourceScatterMul",
    "ScatterDiv",    "ResourceScatterDiv",    "ScatterMin", "ResourceScatterMin",
    "ScatterMax",    "ResourceScatterMax",
};

constexpr std::string_view kPlaceScatters[] = {
    "ScatterNdUpdate", "ResourceScatterNdUpdate", "ScatterNdAdd", "ResourceScatterNdAdd",
    "ScatterNdSub",    "ResourceScatterNdSub",    "ScatterNdMin", "ResourceScatterNdMin",
    "ScatterNdMax",    "ResourceScatterNdMax",
};

constexpr std::string_view kTrainingOps[] = {
    "ApplyGradientDescent",
    "ResourceApplyGradientDescent",
    "ApplyMomentum",
    "ResourceApplyMomentum",
    "SparseApplyMomentum",
    "ResourceSparseApplyMomentum",
    "ResourceApplyKerasMomentum",
    "ResourceSparseApplyKerasMomentum",
    "ApplyAdam",
    "ResourceApplyAdam",
    "ApplyAdagrad",
    "ResourceApplyAdagrad",
    "SparseApplyAdagrad",
    "ResourceSparseApplyAdagrad",
    "ApplyAdagradV2",
    "ResourceApplyAdagradV2",
    "SparseApplyAdagradV2",
    "ResourceSparseApplyAdagradV2",
    "ApplyRMSProp",
    "ResourceApplyRMSProp",
    "SparseApplyRMSProp",
    "ResourceSparseApplyRMSProp",
    "ApplyCenteredRMSProp",
    "ResourceApplyCenteredRMSProp",
    "SparseApplyCenteredRMSProp",
    "ResourceSparseApplyCenteredRMSProp",
};

}  // namespace

OpSpecs VariableOps() {
  OpSpecs specs = {
      {"VarHandleOp", HandleShape, Trait::kVariable},
      {"Variable", OldVariableShape, Trait::kVariable | Trait::kOnlyReads},
      {"VariableV2", DeclaredShape, Trait::kVariable | Trait::kOnlyReads},
      {"TemporaryVariable", DeclaredShape},
      {"DestroyTemporaryVariable", ReadShape},
      {"ReadVariableOp", ReadShape, Trait::kOnlyReads},
      {"_ReadVariablesOp", ReadShape},
      {"Assign", AssignShape},
      {"AssignVariableOp", DenseUpdateShape},
      {"AssignAdd", DenseUpdateShape},
      {"AssignAddVariableOp", DenseUpdateShape},
      {"AssignSub", DenseUpdateShape},
      {"AssignSubVariableOp", DenseUpdateShape},
      {"IsVariableInitialized", ScalarResult, Trait::kOnlyReads},
      {"VarIsInitializedOp", ScalarResult, Trait::kOnlyReads},
      {"CountUpTo", ScalarResult},
      {"ResourceCountUpTo", ScalarResult},
      {"VariableShape", ShapeOfVariableShape, Trait::kOnlyReads},
      {"DestroyResourceOp", NothingToCheck},
      {"DisableCopyOnRead", NothingToCheck},
      {"StridedSliceAssign", SliceAssignShape},
      {"ResourceStridedSliceAssign", SliceAssignShape},
      {"ResourceGather", GatherRowsShape, Trait::kOnlyReads},
      {"ResourceGatherNd", GatherPlacesShape, Trait::kOnlyReads},
  };
  for (const std::string_view name : kRowScatters) specs.push_back({name, ScatterRowsShape});
  for (const std::string_view name : kPlaceScatters) specs.push_back({name, ScatterPlacesShape});
  for (const std::string_view name : kTrainingOps) specs.push_back({name, TrainingShape});
  return specs;
}

}  // namespace graphopt
