// Matrix products.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

struct Matrix {
  Dim rows, columns;
};

// The last two axes.
Matrix MatrixOf(const Shape& shape, bool transposed) {
  if (!shape.has_rank()) return {};
  return transposed ? Matrix{shape[-1], shape[-2]} : Matrix{shape[-2], shape[-1]};
}

// Sets the result to `batch` and the two sizes of the product.
absl::Status SetProductShape(ShapeContext& ctx, const Shape& batch, std::string_view transpose_a,
                             std::string_view transpose_b) {
  const Matrix a = MatrixOf(ctx.shape(0), ctx.attrs().Bool(transpose_a));
  const Matrix b = MatrixOf(ctx.shape(1), ctx.attrs().Bool(transpose_b));
  if (!Unify(a.columns, b.rows)) {
    const std::string hint =
        ProvablyEqual(a.columns, b.columns)
            ? absl::StrCat("; flipping ", transpose_b, " would make them agree")
            : "";
    return Invalid(ArgumentName(ctx, 0), " has ", a.columns, " columns but ", ArgumentName(ctx, 1),
                   " has ", b.rows, " rows", hint);
  }
  if (!batch.has_rank()) return absl::OkStatus();
  DimVector dims = batch.dims();
  dims.insert(dims.end(), {a.rows, b.columns});
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status MatMulShape(ShapeContext& ctx) {
  for (const int input : {0, 1}) RETURN_IF_ERROR(ctx.ShapeOfRank(input, 2).status());
  return SetProductShape(ctx, Shape::Scalar(), "transpose_a", "transpose_b");
}

absl::StatusOr<Shape> BatchOf(const ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, input, 2));
  const Shape& shape = ctx.shape(input);
  if (!shape.has_rank()) return shape;
  return Shape(DimVector(shape.dims().begin(), shape.dims().end() - 2));
}

template <bool broadcasts>
absl::Status BatchMatMulShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape x, BatchOf(ctx, 0));
  ASSIGN_OR_RETURN(const Shape y, BatchOf(ctx, 1));
  const std::optional<Shape> batch = broadcasts ? Broadcast(x, y) : Unify(x, y);
  if (!batch) {
    return Invalid("the batch sizes ", x, " and ", y, broadcasts ? " do not broadcast" : " differ");
  }
  return SetProductShape(ctx, *batch, "adj_x", "adj_y");
}

}  // namespace

OpSpecs ProductOps() {
  constexpr Trait kMultiplies = Trait::kProduct | Trait::kCompilable;
  return {
      {"MatMul", MatMulShape, kMultiplies},
      {"BatchMatMul", BatchMatMulShape<false>, kMultiplies},
      {"BatchMatMulV2", BatchMatMulShape<true>, kMultiplies},
      {"BatchMatMulV3", BatchMatMulShape<true>, kMultiplies},
  };
}

}  // namespace graphopt
