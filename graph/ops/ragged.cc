// Ops on ragged tensors, which are flat values and the positions at which their rows start.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/leading_size.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status RaggedRangeShape(ShapeContext& ctx) {
  Dim rows;
  bool all_scalars = true;
  for (int i = 0; i < ctx.num_inputs(); ++i) {
    if (ctx.shape(i).rank() == 0) continue;
    all_scalars = false;
    ASSIGN_OR_RETURN(const Shape vector, ctx.ShapeOfRank(i, 1));
    const std::optional<Dim> common = Unify(rows, vector[0]);
    if (!common) return Invalid("the vectors have the lengths ", rows, " and ", vector[0]);
    rows = *common;
  }
  ctx.output(1).shape = Shape::OfRank(1);
  return ctx.SetShape({all_scalars ? 2 : rows + 1});
}

// The inputs before `values`, which are at least one, are the splits of a ragged tensor.
absl::Status CheckNestedSplits(const ShapeContext& ctx, int values) {
  if (values < 1) return Invalid("a ragged tensor needs row splits");
  for (int i = 0; i < values; ++i) RETURN_IF_ERROR(ctx.ShapeOfRank(i, 1).status());
  return CheckRankAtLeast(ctx, values, 1);
}

absl::Status ToSparseShape(ShapeContext& ctx) {
  const int levels = ctx.num_inputs() - 1;
  RETURN_IF_ERROR(CheckNestedSplits(ctx, levels));
  const Shape& values = ctx.shape(levels);
  const Dim rank = values.has_rank() ? levels + values.rank() : Dim();
  ctx.output(1).shape = {values.ElementCount()};
  ctx.output(2).shape = {rank};
  return ctx.SetShape({values.ElementCount(), rank});
}

absl::Status GatherShape(ShapeContext& ctx) {
  const int levels = ctx.num_inputs() - 2;
  const int result_levels = ctx.num_outputs() - 1;
  RETURN_IF_ERROR(CheckNestedSplits(ctx, levels));
  RETURN_IF_ERROR(CheckInteger(ctx, levels + 1));
  if (result_levels < levels - 1) {
    return Invalid("OUTPUT_RAGGED_RANK must be ", levels - 1, " or more, but is ", result_levels);
  }
  RETURN_IF_ERROR(ctx.ShapeOfRank(levels + 1, result_levels - levels + 1).status());
  for (int i = 0; i < result_levels; ++i) ctx.output(i).shape = Shape::OfRank(1);
  ctx.output(result_levels).shape = WithLeadingSize(Dim(), WithoutLeadingSize(ctx.shape(levels)));
  return absl::OkStatus();
}

absl::Status ToVariantShape(ShapeContext& ctx) {
  const int levels = ctx.num_inputs() - 1;
  if (levels > 0) RETURN_IF_ERROR(CheckNestedSplits(ctx, levels));
  return ctx.SetShape(Shape::OfRank(ctx.attrs().Bool("batched_input") ? 1 : 0));
}

absl::Status FromVariantShape(ShapeContext& ctx) {
  if (!IsIndex(ctx.attrs().Type("Tsplits"))) return Invalid("Tsplits must be i32 or i64");
  for (int i = 0; i + 1 < ctx.num_outputs(); ++i) ctx.output(i).shape = Shape::OfRank(1);
  return absl::OkStatus();
}

// The number of ragged axes of a RaggedTensorToTensor.
absl::StatusOr<int> CheckPartitions(const ShapeContext& ctx) {
  constexpr int kFirstPartition = 3;
  const std::vector<std::string>& types = ctx.attrs().List("row_partition_types").strings;
  const int count = ctx.num_inputs() - kFirstPartition;
  if (std::ssize(types) != count) {
    return Invalid("there are ", types.size(), " row_partition_types for ", count, " tensors");
  }
  int levels = 0;
  for (int i = 0; i < count; ++i) {
    const bool is_size = i == 0 && types[i] == "FIRST_DIM_SIZE";
    if (!is_size && types[i] != "ROW_SPLITS" && (i == 0 || types[i] != "VALUE_ROWIDS")) {
      return Invalid("row_partition_types[", i, "] must be ROW_SPLITS or ",
                     i == 0 ? "FIRST_DIM_SIZE" : "VALUE_ROWIDS", ", but is ", types[i]);
    }
    RETURN_IF_ERROR(CheckInteger(ctx, kFirstPartition + i));
    RETURN_IF_ERROR(ctx.ShapeOfRank(kFirstPartition + i, is_size ? 0 : 1).status());
    levels += is_size ? 0 : 1;
  }
  if (levels == 0) return Invalid("a ragged tensor needs a partition into rows");
  return levels;
}

// A size of -1 is left to the data, and so are all if the shape is the scalar -1.
absl::StatusOr<Shape> WantedShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(std::optional<DimVector> sizes, ListArgument(ctx, 0));
  if (!sizes) return Shape();
  const bool is_scalar = ctx.shape(0).rank() == 0;
  for (Dim& size : *sizes) {
    if (size.known() && (size.value() < -1 || (is_scalar && size.value() != -1))) {
      return Invalid("shape cannot ", is_scalar ? "be the scalar " : "have the size ", size);
    }
    if (!size.known() || size.Is(-1)) size = Dim();  // A symbol may stand for -1.
  }
  return is_scalar ? Shape() : Shape(*sizes);
}

absl::Status ToTensorShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const int levels, CheckPartitions(ctx));
  ASSIGN_OR_RETURN(const Shape wanted, WantedShape(ctx));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 1, 1));
  const Shape item = WithoutLeadingSize(ctx.shape(1));
  if (!item.has_rank()) return ctx.SetShape(wanted);
  const Shape& fill = ctx.shape(2);
  bool broadcasts = fill.rank() <= item.rank();
  for (int axis = -1; broadcasts && axis >= -fill.rank(); --axis) {
    broadcasts = fill[axis].Is(1) || Unify(fill[axis], item[axis]);
  }
  if (!broadcasts) return Invalid("default_value, ", fill, ", does not broadcast to ", item);
  DimVector dims(levels + 1);
  dims.insert(dims.end(), item.dims().begin(), item.dims().end());
  const std::optional<Shape> result = Unify(Shape(dims), wanted);
  if (!result) return Invalid("shape is ", wanted, ", but the ragged tensor's is ", Shape(dims));
  return ctx.SetShape(*result);
}

}  // namespace

OpSpecs RaggedOps() {
  return {
      {"RaggedGather", GatherShape},
      {"RaggedRange", RaggedRangeShape},
      {"RaggedTensorFromVariant", FromVariantShape},
      {"RaggedTensorToSparse", ToSparseShape},
      {"RaggedTensorToTensor", ToTensorShape},
      {"RaggedTensorToVariant", ToVariantShape},
  };
}

}  // namespace graphopt
