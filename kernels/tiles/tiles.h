// The innermost loops of float products and convolutions, which keep a tile of sums in registers.

#ifndef KERNELS_TILES_TILES_H_
#define KERNELS_TILES_TILES_H_

#include <cstdint>

namespace graphopt {

// What happens to each sum before it is stored, in this order.
struct TileEnding {
  // The ending of the part of the result that starts at `element`, which is in `column`.
  TileEnding At(int64_t column, int64_t element) const {
    return {bias != nullptr ? bias + column : nullptr,
            residual != nullptr ? residual + element : nullptr, clamps, limit};
  }

  const float* bias = nullptr;      // One for each column.
  const float* residual = nullptr;  // Laid out as the result.
  bool clamps = false;              // To 0 and `limit`. A NaN stays.
  float limit = 0;
};

// Some rows of a product, times at most one panel of columns. Strides are in floats.
struct Strip {
  int64_t rows = 0;
  int64_t columns = 0;

  // A row of the left operand is `taps` runs of `depth` elements.
  const float* a = nullptr;
  int64_t a_row = 0;
  int64_t a_step = 1;
  const int64_t* row_offsets = nullptr;  // If set, they count in the place of `a_row`.
  const int64_t* tap_offsets = nullptr;
  int64_t taps = 1;
  int64_t depth = 0;

  const float* b = nullptr;  // Its rows are contiguous.
  int64_t b_row = 0;

  float* c = nullptr;
  int64_t c_row = 0;
  bool accumulates = false;  // The sums start from what `c` holds.
  TileEnding ending;

  // As many floats as `b` has, which are wanted next. They are fetched meanwhile.
  const float* upcoming = nullptr;
};

// Pixels of one row of a depthwise convolution's result, all under the same taps of the filter.
struct DepthwiseRun {
  int64_t pixels = 0;
  int64_t channels = 0;
  const float* input = nullptr;  // Under the first column of taps, for the first pixel.
  int64_t input_step = 0;        // From pixel to pixel.
  const float* filter = nullptr;
  int64_t tap_rows = 0;
  int64_t tap_columns = 0;
  const int64_t* input_tap_rows = nullptr;  // An offset for each.
  int64_t input_tap_column = 0;
  int64_t filter_row = 0;
  float* result = nullptr;
  int64_t result_step = 0;
  TileEnding ending;
};

// A whole row of a depthwise convolution's result, for a filter that is 3 taps wide and at most 3
// high, with a stride of 1 or 2 and no dilation across. Its ending has no residual.
struct DepthwiseSlide {
  int64_t pixels = 0;
  int64_t channels = 0;
  const float* input = nullptr;
  const int64_t* input_tap_rows = nullptr;  // Where each row under the filter starts.
  int64_t tap_rows = 0;
  int64_t input_pixels = 0;
  int64_t pad_before = 0;
  int64_t stride = 1;
  const float* filter = nullptr;
  float* result = nullptr;
  int64_t result_step = 0;
  TileEnding ending;
};

// A product whose operands are both contiguous along the depth, so that vectors run along that.
struct Dots {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  const float* a = nullptr;
  int64_t a_row = 0;
  const float* b = nullptr;
  int64_t b_column = 0;
  float* c = nullptr;
  int64_t c_row = 0;
  int64_t c_column = 1;
};

// Winograd's form of a 3 x 3 convolution gives a square of 2 or 4 pixels a side from one of 4 or 6.
// It multiplies the values of polynomials at 0, at infinity, and at 1 and -1 for the small square
// or these two and their negatives for the large one. Those round less than 1 and 2 would.
inline constexpr float kWinogradNear = 0.625;
inline constexpr float kWinogradFar = 1.5;

// From a square of input pixels to its points.
struct WinogradInput {
  const float* const* pixels = nullptr;  // Row by row.
  int64_t channels = 0;
  float* points = nullptr;
  int64_t point_stride = 0;
};

// From the products at the points to a square of the result, or to the part of it that exists.
struct WinogradOutput {
  const float* points = nullptr;
  int64_t point_stride = 0;
  int64_t channels = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  float* result = nullptr;
  int64_t result_row = 0;
  int64_t result_column = 0;
  TileEnding ending;
};

struct WinogradTransforms {
  void (*input)(const WinogradInput&);
  bool (*output)(const WinogradOutput&);  // Returns whether all sums were finite.
};

struct TileKernels {
  static constexpr int kRows = 6;  // Of a tile.

  int lanes;
  int panel;  // The columns of a tile.
  void (*multiply)(const Strip&);
  void (*depthwise)(const DepthwiseRun&);
  void (*slide)(const DepthwiseSlide&);
  void (*dots)(const Dots&);
  WinogradTransforms winograd2;
  WinogradTransforms winograd4;
};

TileKernels Avx512Tiles();
TileKernels Avx2Tiles();
TileKernels BaselineTiles();

// The best of them for this processor.
const TileKernels& HostTiles();

}  // namespace graphopt

#endif  // KERNELS_TILES_TILES_H_
