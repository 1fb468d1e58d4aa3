// Ops between matrices and their diagonals.

#include <algorithm>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

absl::StatusOr<Kernel> DiagKernel(KernelSetup& setup) {
  const int64_t size = ElementCount(setup.dims(0));
  const Move zeros{Repeat(size * size), Move::kConstant};
  return MoveKernel(setup.dtype(0), {{zeros, Move{CopyPattern{{{size, 1, size + 1}}}}}});
}

absl::StatusOr<Kernel> DiagPartKernel(KernelSetup& setup) {
  const int64_t size = ElementCount(setup.output_dims());
  return MoveKernel(setup.dtype(0), CopyPattern{{{size, size + 1, 1}}});
}

// A copy for each diagonal that the input `k` names, from the matrices to the packed band.
absl::StatusOr<std::vector<CopyPattern>> PackBand(KernelSetup& setup, int k, const Dims& matrices,
                                                  const Dims& packed) {
  Dims ends = {0};
  if (k < setup.num_inputs()) {
    ASSIGN_OR_RETURN(ends, setup.Integers(k));
  }
  const std::string& align = setup.attrs().String("align");
  const int64_t rows = matrices[matrices.size() - 2];
  const int64_t columns = matrices.back();
  const int64_t batches = ElementCount(std::span(matrices).first(matrices.size() - 2));
  const int64_t longest = packed.back();
  const int64_t band_size = (ends.back() - ends.front() + 1) * longest;
  std::vector<CopyPattern> patterns;
  const int64_t highest = std::min(ends.back(), columns - 1);
  for (int64_t diagonal = std::max(ends.front(), 1 - rows); diagonal <= highest; ++diagonal) {
    const int64_t row = std::max<int64_t>(-diagonal, 0);
    const int64_t column = std::max<int64_t>(diagonal, 0);
    const int64_t length = std::min(rows - row, columns - column);
    const bool at_right = diagonal > 0 ? align.starts_with("RIGHT") : align.ends_with("RIGHT");
    patterns.push_back({{{batches, rows * columns, band_size}, {length, columns + 1, 1}},
                        (row * columns) + column,
                        ((ends.back() - diagonal) * longest) + (at_right ? longest - length : 0)});
  }
  return patterns;
}

// The padding is the last input, where there is one.
Move FillWithPadding(const KernelSetup& setup) {
  const int source = setup.num_inputs() > 1 ? setup.num_inputs() - 1 : Move::kConstant;
  return {Repeat(ElementCount(setup.output_dims())), source};
}

absl::StatusOr<Kernel> MatrixDiagPartKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const std::vector<CopyPattern> patterns,
                   PackBand(setup, 1, setup.dims(0), setup.output_dims()));
  std::vector<Move> moves = {FillWithPadding(setup)};
  for (const CopyPattern& pattern : patterns) moves.push_back({pattern});
  return MoveKernel(setup.dtype(0), moves);
}

// Writes `background`, then the band in the input `packed`, which `k` follows.
absl::StatusOr<Kernel> UnpackBand(KernelSetup& setup, const Move& background, int packed) {
  ASSIGN_OR_RETURN(const std::vector<CopyPattern> patterns,
                   PackBand(setup, packed + 1, setup.output_dims(), setup.dims(packed)));
  std::vector<Move> moves = {background};
  for (const CopyPattern& pattern : patterns) moves.push_back({Inverse(pattern), packed});
  return MoveKernel(setup.dtype(0), moves);
}

absl::StatusOr<Kernel> MatrixDiagKernel(KernelSetup& setup) {
  return UnpackBand(setup, FillWithPadding(setup), 0);
}

absl::StatusOr<Kernel> MatrixSetDiagKernel(KernelSetup& setup) {
  return UnpackBand(setup, {CopyAll(ElementCount(setup.dims(0)))}, 1);
}

absl::StatusOr<Kernel> BandPartKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const DType count_type = setup.dtype(1);
  if (!IsIndex(count_type)) return setup.Unsupported(count_type);
  const int64_t rows = setup.dims(0)[setup.dims(0).size() - 2];
  const int64_t columns = setup.dims(0).back();
  const int64_t all_rows = ElementCount(setup.dims(0)) / columns;
  const RowLayout elements(dtype, 1);
  return Kernel{[=](const KernelCall& call) {
    const int64_t below = IndexAt(count_type, call.inputs[1], 0);
    const int64_t above = IndexAt(count_type, call.inputs[2], 0);
    if (below > rows || above > columns) {
      return Invalid("num_lower ", below, " and num_upper ", above,
                     " do not fit a matrix of shape [", rows, ",", columns, "]");
    }
    call.pool.ParallelFor(all_rows, 40 + (columns / 4), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = below < 0 ? 0 : std::clamp<int64_t>((i % rows) - below, 0, columns);
        const int64_t last = above < 0 ? columns : std::min((i % rows) + above + 1, columns);
        const int64_t at = (i * columns) + first;
        ZeroRow(dtype, elements.At(call.outputs[0], i * columns), columns);
        CopyRow(dtype, elements.At(call.inputs[0], at), elements.At(call.outputs[0], at),
                last - first);
      }
    });
    return absl::OkStatus();
  }};
}

}  // namespace

void AddDiagonalKernels(KernelRegistry& registry) {
  registry.insert({
      {"Diag", DiagKernel},
      {"DiagPart", DiagPartKernel},
      {"MatrixDiag", MatrixDiagKernel},
      {"MatrixDiagV2", MatrixDiagKernel},
      {"MatrixDiagV3", MatrixDiagKernel},
      {"MatrixDiagPart", MatrixDiagPartKernel},
      {"MatrixDiagPartV2", MatrixDiagPartKernel},
      {"MatrixDiagPartV3", MatrixDiagPartKernel},
      {"MatrixSetDiag", MatrixSetDiagKernel},
      {"MatrixSetDiagV2", MatrixSetDiagKernel},
      {"MatrixSetDiagV3", MatrixSetDiagKernel},
      {"MatrixBandPart", BandPartKernel},
  });
}

}  // namespace graphopt
