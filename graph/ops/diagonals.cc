// Ops between matrices and their diagonals. Diagonal 0 is the main one, and those above it are
// positive. A band of them is packed as [..., diagonals, length], the highest first.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status DiagShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  const Shape& diagonal = ctx.shape(0);
  if (!diagonal.has_rank()) return absl::OkStatus();
  DimVector dims = diagonal.dims();
  dims.insert(dims.end(), diagonal.dims().begin(), diagonal.dims().end());
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status DiagPartShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 2));
  if (!ctx.shape(0).has_rank()) return absl::OkStatus();
  const DimVector& dims = ctx.shape(0).dims();
  const auto* const middle = dims.begin() + (dims.size() / 2);
  const std::optional<Shape> half =
      Unify(Shape(DimVector(dims.begin(), middle)), Shape(DimVector(middle, dims.end())));
  if (!half) return Invalid("the halves of the shape ", ctx.shape(0), " differ");
  return ctx.SetShape(*half);
}

struct Band {
  int64_t count() const { return upper - lower + 1; }

  int64_t lower = 0;
  int64_t upper = 0;
};

// The band that the input `k` gives, if it is known. The first versions of the ops have no `k`.
absl::StatusOr<std::optional<Band>> BandArgument(ShapeContext& ctx, int k) {
  if (k >= ctx.num_inputs()) return Band();
  ASSIGN_OR_RETURN(const std::optional<DimVector> ends, ListArgument(ctx, k));
  if (!ends || !AllKnown(*ends)) return std::nullopt;
  if (ends->empty() || ends->size() > 2) return Invalid("k must have one or two elements");
  const Band band{ends->front().value(), ends->back().value()};
  if (band.count() < 1) return Invalid("k must rise, but is [", band.lower, ",", band.upper, "]");
  return band;
}

absl::Status CheckPadding(const ShapeContext& ctx) {
  return ctx.num_inputs() > 1 ? ctx.ShapeOfRank(ctx.num_inputs() - 1, 0).status()
                              : absl::OkStatus();
}

// The shape of the band, which the input `k` gives, of the matrices in input 0.
absl::StatusOr<Shape> PackedShape(ShapeContext& ctx, int k) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 2));
  ASSIGN_OR_RETURN(const std::optional<Band> band, BandArgument(ctx, k));
  const Shape& matrices = ctx.shape(0);
  if (!band || !matrices.has_rank()) return Shape();
  DimVector dims(matrices.dims().begin(), matrices.dims().end() - 2);
  if (band->count() > 1) dims.push_back(band->count());
  Dim& length = dims.emplace_back();
  if (matrices[-2].known() && matrices[-1].known()) {
    const int64_t rows = matrices[-2].value();
    const int64_t columns = matrices[-1].value();
    for (const int64_t end : {band->lower, band->upper}) {
      if (end != 0 && (end <= -rows || end >= columns)) {
        return Invalid("a matrix of shape [", rows, ",", columns, "] has no diagonal ", end);
      }
    }
    length = std::min(rows + std::min<int64_t>(band->upper, 0),
                      columns - std::max<int64_t>(band->lower, 0));
  }
  return Shape(std::move(dims));
}

absl::Status MatrixDiagPartShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckPadding(ctx));
  ASSIGN_OR_RETURN(Shape packed, PackedShape(ctx, 1));
  return ctx.SetShape(std::move(packed));
}

absl::Status MatrixSetDiagShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape packed, PackedShape(ctx, 2));
  if (!Unify(packed, ctx.shape(1))) {
    return Invalid("diagonal must have shape ", packed, ", but has shape ", ctx.shape(1));
  }
  return UnchangedShape(ctx);
}

// The rows and columns of a matrix whose longest diagonal in `band` has `length`.
absl::StatusOr<DimVector> MatrixSizes(ShapeContext& ctx, Band band, Dim length) {
  if (ctx.num_inputs() == 1) return DimVector{length, length};
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  RETURN_IF_ERROR(ctx.ShapeOfRank(3, 0).status());
  ASSIGN_OR_RETURN(Dim rows, IntegerArgument(ctx, 2));
  ASSIGN_OR_RETURN(Dim columns, IntegerArgument(ctx, 3));
  const Dim least_rows = length + -std::min<int64_t>(band.upper, 0);
  const Dim least_columns = length + std::max<int64_t>(band.lower, 0);
  if (!AllKnown(DimVector{rows, columns, least_rows, least_columns})) return DimVector(2);
  if (rows.Is(-1) && columns.Is(-1)) {
    rows = columns = std::max(least_rows.value(), least_columns.value());
  }
  if (rows.Is(-1)) rows = least_rows;
  if (columns.Is(-1)) columns = least_columns;
  if (rows.value() < least_rows.value() || columns.value() < least_columns.value() ||
      (rows != least_rows && columns != least_columns)) {
    return Invalid("the diagonals of a matrix of shape [", rows, ",", columns,
                   "] do not have the length ", length);
  }
  return DimVector{rows, columns};
}

absl::Status MatrixDiagShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckPadding(ctx));
  ASSIGN_OR_RETURN(const std::optional<Band> band, BandArgument(ctx, 1));
  const Shape& packed = ctx.shape(0);
  if (!band || !packed.has_rank()) return absl::OkStatus();
  const int own_axes = band->count() > 1 ? 2 : 1;
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, own_axes));
  if (own_axes == 2 && !Unify(packed[-2], band->count())) {
    return Invalid("k names ", band->count(), " diagonals, but there are ", packed[-2]);
  }
  ASSIGN_OR_RETURN(DimVector dims, MatrixSizes(ctx, *band, packed[-1]));
  dims.insert(dims.begin(), packed.dims().begin(), packed.dims().end() - own_axes);
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status BandPartShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 2));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  return UnchangedShape(ctx);
}

}  // namespace

OpSpecs DiagonalOps() {
  return {
      {"Diag", DiagShape, Trait::kCompilable},
      {"DiagPart", DiagPartShape, Trait::kCompilable},
      {"MatrixDiag", MatrixDiagShape, Trait::kCompilable},
      {"MatrixDiagV2", MatrixDiagShape, Trait::kCompilable},
      {"MatrixDiagV3", MatrixDiagShape, Trait::kCompilable},
      {"MatrixDiagPart", MatrixDiagPartShape, Trait::kCompilable},
      {"MatrixDiagPartV2", MatrixDiagPartShape, Trait::kCompilable},
      {"MatrixDiagPartV3", MatrixDiagPartShape, Trait::kCompilable},
      {"MatrixSetDiag", MatrixSetDiagShape, Trait::kCompilable},
      {"MatrixSetDiagV2", MatrixSetDiagShape, Trait::kCompilable},
      {"MatrixSetDiagV3", MatrixSetDiagShape, Trait::kCompilable},
      {"MatrixBandPart", BandPartShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
