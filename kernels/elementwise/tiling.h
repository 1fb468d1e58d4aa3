#ifndef KERNELS_ELEMENTWISE_TILING_H_
#define KERNELS_ELEMENTWISE_TILING_H_

// Cuts a broadcast into tiles: stretches of the output that are small enough for the L1 cache.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/tensor.h"
#include "kernels/elementwise/loops.h"

namespace graphopt {

// An input with fewer elements than the output.
struct BroadcastInput {
  Dims dims;
  size_t lane_bytes = 0;
};

// The output's axes, with each input's strides along them: 0 where it repeats.
struct BroadcastAxes {
  Dims dims;
  std::vector<Dims> strides;
};

// Drops axes of size 1, and joins neighbours along which the same inputs repeat. One axis stays.
BroadcastAxes CollapseAxes(const Dims& output, std::span<const BroadcastInput> inputs);

// The offset of the `index`th position among `dims`.
int64_t OffsetOf(int64_t index, const Dims& dims, const Dims& strides);

// A tile is some rows of one axis, with all of the axes after it. So every tile repeats an input's
// elements in the same pattern, which is worked out once.
class Tiling {
 public:
  struct Tile {
    int64_t offset = 0;  // In the output.
    int64_t size = 0;
    int64_t outer = 0;  // Counts through the axes before that of the rows.
    int64_t row = 0;
  };

  // What one thread has read of an input.
  struct Reader {
    std::byte* buffer = nullptr;  // Has room for a tile, and for a chunk.
    const std::byte* source = nullptr;
    int64_t size = 0;
  };

  Tiling(const Dims& output, std::span<const BroadcastInput> inputs, int64_t largest_tile);

  int64_t count() const { return count_; }
  int64_t tile_size() const { return rows_per_tile_ * row_size_; }
  Tile At(int64_t index) const;
  Tile After(const Tile& tile) const;

  // The input's element for each of the tile's: in place if they lie so, and else in the reader's
  // buffer, which is left alone if it has them already.
  Stream Read(int input, const void* data, const Tile& tile, Reader& reader) const;

 private:
  // Within a tile, an input is read in runs of equal length.
  struct Pattern {
    Dims strides;  // For the outer axes and that of the rows.
    size_t lane_bytes = 0;
    int64_t run_size = 1;
    bool repeats = false;              // A run is one element again and again.
    std::vector<uint16_t> run_starts;  // Empty if the tile is one run.
  };

  Tile TileOf(int64_t outer, int64_t row) const;
  static Pattern PatternOf(Dims tile_dims, Dims tile_strides);
  template <typename T>
  static void Expand(const Pattern& pattern, const std::byte* source, int64_t size, void* buffer);

  Dims outer_dims_;
  int64_t rows_ = 1;
  int64_t row_size_ = 1;
  int64_t rows_per_tile_ = 1;
  int64_t tiles_per_outer_ = 1;
  int64_t count_ = 1;
  std::vector<Pattern> patterns_;
};

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_TILING_H_
