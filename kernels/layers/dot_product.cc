#include "kernels/layers/dot_product.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "kernels/cpu/loops.h"
#include "kernels/layers/tiled_product.h"
#include "kernels/tiles/tiles.h"

namespace graphopt {
namespace {

constexpr int64_t kTileColumns = 4;

struct DotProduct {
  absl::Status operator()(const KernelCall& call) const {
    const Dots dots = {shape.rows,     shape.columns,
                       shape.depth,    call.Input<float>(swaps ? 1 : 0),
                       shape.a_row,    call.Input<float>(swaps ? 0 : 1),
                       shape.b_column, call.Output<float>(),
                       shape.c_row,    shape.c_column};
    const int64_t tiles = CeilDiv(dots.columns, kTileColumns);
    call.pool.ParallelFor(tiles, tile_cost, [&](int64_t begin, int64_t end) {
      // The columns of a block stay in the cache while the rows pass.
      for (int64_t first = begin; first < end; first += block_tiles) {
        Dots part = dots;
        part.columns = std::min(std::min(first + block_tiles, end) * kTileColumns, dots.columns) -
                       (first * kTileColumns);
        part.b += first * kTileColumns * dots.b_column;
        part.c += first * kTileColumns * dots.c_column;
        multiply(part);
      }
    });
    if (ending.count() > 0 || ending.activation != Activation::kNone) Finish(call);
    return absl::OkStatus();
  }

  void Finish(const KernelCall& call) const {
    const TileEnding steps = EndingOf(ending, call.inputs);
    const int64_t columns = swaps ? shape.rows : shape.columns;
    for (int64_t row = 0; row < shape.rows * shape.columns; row += columns) {
      for (int64_t column = 0; column < columns; ++column) {
        float& sum = call.Output<float>()[row + column];
        if (steps.bias != nullptr) sum += steps.bias[column];
        if (steps.residual != nullptr) sum += steps.residual[row + column];
        if (steps.clamps) sum = std::clamp(sum, 0.F, steps.limit) + 0.F;
      }
    }
  }

  Dots shape;
  bool swaps;  // It computes the transposed product, and stores that transposed.
  Ending ending;
  void (*multiply)(const Dots&) = HostTiles().dots;
  int64_t tile_cost =
      (shape.rows + 2) * kTileColumns * (shape.depth + 64) / (2 * int64_t{HostTiles().lanes});
  int64_t block_tiles = CeilDiv(1024, shape.depth);
};

}  // namespace

bool SuitsDots(const Product& product, bool has_weights) {
  const auto& [a, b] = product;
  const int64_t lanes = HostTiles().lanes;
  if (a.dims.size() != 2 || a.strides[1] != 1 || b.strides[0] != 1 || a.dims[1] < 2 * lanes)
    return false;
  return 4 * b.dims[1] <= lanes || (!has_weights && std::min(a.dims[0], b.dims[1]) < 16);
}

Kernel MakeDotProduct(const Product& product, Ending ending) {
  const auto& [a, b] = product;
  Dots shape = {.rows = a.dims[0],
                .columns = b.dims[1],
                .depth = a.dims[1],
                .a_row = a.strides[0],
                .b_column = b.strides[1],
                .c_row = b.dims[1]};
  const bool swaps = shape.rows > shape.columns;
  if (swaps) {
    std::swap(shape.rows, shape.columns);
    std::swap(shape.a_row, shape.b_column);
    std::swap(shape.c_row, shape.c_column);
  }
  return {DotProduct{shape, swaps, ending}};
}

}  // namespace graphopt
