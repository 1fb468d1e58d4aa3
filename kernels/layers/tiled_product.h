#ifndef KERNELS_LAYERS_TILED_PRODUCT_H_
#define KERNELS_LAYERS_TILED_PRODUCT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/layers/layer.h"
#include "kernels/tiles/tiles.h"

namespace graphopt {

// One product of two matrices, cut into strips that suit the caches and that threads can share.
class TiledProduct {
 public:
  // Where the left operand's elements are, as in a Strip.
  struct Left {
    int64_t rows = 0;
    int64_t row_stride = 0;
    int64_t step = 1;
    std::vector<int64_t> row_offsets;
    std::vector<int64_t> tap_offsets;  // None for one run.
  };

  struct Right {
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 1;
  };

  struct Operands {
    const float* a;
    const float* b;
    float* c;
    TileEnding ending;

    Operands From(int64_t element) const { return {a, b, c + element, ending.At(0, element)}; }
  };

  // `weights` is the right operand if that is constant, or null.
  static absl::StatusOr<TiledProduct> Make(Left left, Right right, const Tensor* weights,
                                           const Runtime& runtime);

  int64_t items() const { return row_blocks_ * panels_; }
  int64_t item_cost() const;
  int64_t result_size() const { return left_.rows * right_.columns; }
  // Computes the items from `begin` to `end`.
  void Run(const Operands& operands, int64_t begin, int64_t end) const;
  // Computes `rows` whole rows from `top` on. The result and the ending are those of row `top`.
  void RunRows(const Operands& operands, int64_t top, int64_t rows) const;

 private:
  TiledProduct(Left left, Right right, int threads);
  void RunBlock(const Operands& operands, int64_t top, int64_t rows, int64_t first_panel,
                int64_t end_panel) const;
  void ChooseLeft(const float* a, int64_t top, int64_t first, Strip& strip) const;
  const float* PackedAt(int64_t column, int64_t row) const;
  void ChooseRight(const float* b, int64_t column, int64_t first, Strip& strip) const;

  TileKernels tiles_ = HostTiles();
  Left left_;
  Right right_;
  Tensor packed_;  // Panel by panel.
  int64_t panel_;
  int64_t panels_;
  int64_t run_;  // The depth of one tap.
  int64_t depth_block_;
  int64_t row_block_;
  int64_t row_blocks_;
  bool copies_left_;
  bool copies_right_;
};

// The weights as panels of so many columns, each of which is dense. The last may be narrower.
absl::StatusOr<Tensor> PackedPanels(const Tensor& weights, const TiledProduct::Right& right,
                                    int64_t panel, const Runtime& runtime);

// At least `size` floats that stay in this thread's cache from call to call.
enum class ScratchUse : uint8_t { kLeft, kRight, kChain };
float* ThreadScratch(ScratchUse use, int64_t size);

// The ending of a call whose inputs are as Ending lists them.
TileEnding EndingOf(Ending ending, std::span<const void* const> inputs);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_TILED_PRODUCT_H_
