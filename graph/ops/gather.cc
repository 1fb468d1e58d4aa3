// Ops that pick slices by index. Their kernels check the indices.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

void FollowGather(ShapeContext& ctx) {
  const std::optional<DimVector> params = ctx.ElementsToFollow(0);
  const std::optional<DimVector> indices = ctx.ElementsToFollow(1);
  if (!params || !indices) return;
  DimVector taken;
  for (const Dim index : *indices) {
    if (!index.known() || index.value() < 0 || index.value() >= std::ssize(*params)) return;
    taken.push_back((*params)[index.value()]);
  }
  ctx.SetElements(0, std::move(taken));
}

absl::Status GatherAlong(ShapeContext& ctx, Dim given_axis, int64_t given_batch_dims) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  RETURN_IF_ERROR(CheckInteger(ctx, 1));
  const Shape& params = ctx.shape(0);
  const Shape& indices = ctx.shape(1);
  if (!params.has_rank() || !indices.has_rank()) return absl::OkStatus();
  const int64_t batch_dims = given_batch_dims + (given_batch_dims < 0 ? indices.rank() : 0);
  if (batch_dims < 0 || batch_dims > indices.rank() || batch_dims >= params.rank()) {
    return Invalid("batch_dims ", given_batch_dims, " is out of range for params of rank ",
                   params.rank(), " and indices of rank ", indices.rank());
  }
  if (!given_axis.known()) {
    return ctx.SetShape(Shape::OfRank(params.rank() - 1 + indices.rank() - batch_dims));
  }
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given_axis.value(), params.rank()));
  if (axis < batch_dims) return Invalid("axis ", axis, " is below batch_dims ", batch_dims);
  DimVector dims(params.dims().begin(), params.dims().begin() + axis);
  for (int i = 0; i < batch_dims; ++i) {
    const std::optional<Dim> size = Unify(params[i], indices[i]);
    if (!size) return Invalid("params and indices differ in the size of batch axis ", i);
    dims[i] = *size;
  }
  dims.insert(dims.end(), indices.dims().begin() + batch_dims, indices.dims().end());
  dims.insert(dims.end(), params.dims().begin() + axis + 1, params.dims().end());
  ctx.output(0).shape = Shape(std::move(dims));
  FollowGather(ctx);
  return absl::OkStatus();
}

absl::Status GatherShape(ShapeContext& ctx) { return GatherAlong(ctx, 0, 0); }

absl::Status GatherV2Shape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  ASSIGN_OR_RETURN(const Dim axis, IntegerArgument(ctx, 2));
  return GatherAlong(ctx, axis, ctx.attrs().Int("batch_dims"));
}

}  // namespace

OpSpecs GatherOps() {
  return {
      {"Gather", GatherShape, Trait::kCompilable | Trait::kRearranges},
      {"GatherV2", GatherV2Shape, Trait::kCompilable | Trait::kRearranges},
  };
}

}  // namespace graphopt
