// Decompositions and solvers, each on a batch of matrices.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

struct MatrixBatch {
  // The shape of a result that has `inner` for each matrix.
  Shape With(std::initializer_list<Dim> inner) const {
    if (!batch.has_rank()) return batch;
    DimVector dims = batch.dims();
    dims.insert(dims.end(), inner);
    return Shape(std::move(dims));
  }

  Dim ShorterSide() const {
    if (rows.known() && columns.known()) return std::min(rows.value(), columns.value());
    return ProvablyEqual(rows, columns) ? rows : Dim();
  }

  Shape batch;
  Dim rows, columns;
};

absl::StatusOr<MatrixBatch> Matrices(const ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, input, 2));
  const Shape& shape = ctx.shape(input);
  if (!shape.has_rank()) return MatrixBatch();
  return MatrixBatch{Shape(DimVector(shape.dims().begin(), shape.dims().end() - 2)), shape[-2],
                     shape[-1]};
}

absl::StatusOr<MatrixBatch> SquareMatrices(const ShapeContext& ctx, int input) {
  ASSIGN_OR_RETURN(const MatrixBatch x, Matrices(ctx, input));
  if (const std::optional<Dim> size = Unify(x.rows, x.columns)) {
    return MatrixBatch{x.batch, *size, *size};
  }
  return Invalid(ArgumentName(ctx, input), " must hold square matrices, but has shape ",
                 ctx.shape(input));
}

absl::Status SquareShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const MatrixBatch x, SquareMatrices(ctx, 0));
  return ctx.SetShape(x.With({x.rows, x.rows}));
}

absl::Status CholeskyGradShape(ShapeContext& ctx) {
  for (const int input : {0, 1}) RETURN_IF_ERROR(SquareMatrices(ctx, input).status());
  const std::optional<Shape> shape = Unify(ctx.shape(0), ctx.shape(1));
  if (!shape) return Invalid("l has shape ", ctx.shape(0), " but grad has ", ctx.shape(1));
  return ctx.SetShape(*shape);
}

absl::Status DeterminantShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const MatrixBatch x, SquareMatrices(ctx, 0));
  for (int port = 0; port < ctx.num_outputs(); ++port) ctx.output(port).shape = x.batch;
  return absl::OkStatus();
}

absl::Status SetSolutionShape(ShapeContext& ctx, const MatrixBatch& matrix, bool broadcasts) {
  ASSIGN_OR_RETURN(const MatrixBatch rhs, Matrices(ctx, 1));
  const std::optional<Dim> rows = Unify(matrix.rows, rhs.rows);
  if (!rows) return Invalid("matrix has ", matrix.rows, " rows but rhs has ", rhs.rows);
  const std::optional<Shape> batch =
      broadcasts ? Broadcast(matrix.batch, rhs.batch) : Unify(matrix.batch, rhs.batch);
  if (!batch) {
    return Invalid("the batch sizes ", matrix.batch, " and ", rhs.batch,
                   broadcasts ? " do not broadcast" : " differ");
  }
  const Dim unknowns = ProvablyEqual(matrix.rows, matrix.columns) ? *rows : matrix.columns;
  return ctx.SetShape(MatrixBatch{*batch}.With({unknowns, rhs.columns}));
}

template <bool broadcasts>
absl::Status SolveShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const MatrixBatch matrix, SquareMatrices(ctx, 0));
  return SetSolutionShape(ctx, matrix, broadcasts);
}

absl::Status LeastSquaresShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  ASSIGN_OR_RETURN(const MatrixBatch matrix, Matrices(ctx, 0));
  return SetSolutionShape(ctx, matrix, /*broadcasts=*/false);
}

absl::Status LuShape(ShapeContext& ctx) {
  if (!IsIndex(ctx.output(1).dtype)) return Invalid("output_idx_type must be i32 or i64");
  ASSIGN_OR_RETURN(const MatrixBatch x, SquareMatrices(ctx, 0));
  ctx.output(1).shape = x.With({x.rows});
  return ctx.SetShape(x.With({x.rows, x.rows}));
}

absl::Status QrShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const MatrixBatch x, Matrices(ctx, 0));
  const Dim inner = ctx.attrs().Bool("full_matrices") ? x.rows : x.ShorterSide();
  ctx.output(1).shape = x.With({inner, x.columns});
  return ctx.SetShape(x.With({x.rows, inner}));
}

// Here and in Svd, vectors that are not asked for are a scalar, as from TensorFlow's kernels.
absl::Status EigenvaluesShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const MatrixBatch x, SquareMatrices(ctx, 0));
  ctx.output(1).shape = ctx.attrs().Bool("compute_v") ? x.With({x.rows, x.rows}) : Shape::Scalar();
  return ctx.SetShape(x.With({x.rows}));
}

absl::Status SvdShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const MatrixBatch x, Matrices(ctx, 0));
  auto vectors = [&](Dim length) {
    if (!ctx.attrs().Bool("compute_uv")) return Shape::Scalar();
    return x.With({length, ctx.attrs().Bool("full_matrices") ? length : x.ShorterSide()});
  };
  ctx.output(1).shape = vectors(x.rows);
  ctx.output(2).shape = vectors(x.columns);
  return ctx.SetShape(x.With({x.ShorterSide()}));
}

}  // namespace

OpSpecs LinearAlgebraOps() {
  return {
      {"Cholesky", SquareShape, Trait::kCompilable},
      {"CholeskyGrad", CholeskyGradShape, Trait::kCompilable},
      {"LogMatrixDeterminant", DeterminantShape, Trait::kCompilable},
      {"Lu", LuShape, Trait::kCompilable},
      {"MatrixDeterminant", DeterminantShape, Trait::kCompilable},
      {"MatrixInverse", SquareShape, Trait::kCompilable},
      {"MatrixSolve", SolveShape<false>, Trait::kCompilable},
      {"MatrixSolveLs", LeastSquaresShape, Trait::kCompilable},
      {"MatrixTriangularSolve", SolveShape<true>, Trait::kCompilable},
      {"Qr", QrShape, Trait::kCompilable},
      {"SelfAdjointEigV2", EigenvaluesShape, Trait::kCompilable},
      {"Svd", SvdShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
