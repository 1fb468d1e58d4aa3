#include "kernels/layers/tiled_product.h"

#include <xmmintrin.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"
#include "kernels/cpu/loops.h"

namespace graphopt {
namespace {

// In floats. A panel and a block of rows should stay in the second-level cache together.
constexpr int64_t kPanelSize = 40 << 10;
constexpr int64_t kRowBlockSize = 40 << 10;
constexpr int64_t kMostRowsInBlock = 144;
// So far apart, in floats, the rows of an operand crowd each other out of the cache.
constexpr int64_t kLongStride = 256;

struct Block {
  const float* data;
  int64_t rows, columns, row_stride, column_stride;
};

// Copies a block of at least four rows and columns, whose columns are contiguous. The last squares
// overlap those before them.
void CopyBySquares(const Block from, float* to, int64_t pitch) {
  for (int64_t next_column = 0; next_column < from.columns; next_column += 4) {
    const int64_t column = std::min(next_column, from.columns - 4);
    for (int64_t next_row = 0; next_row < from.rows; next_row += 4) {
      const int64_t row = std::min(next_row, from.rows - 4);
      const float* const source = from.data + row + (column * from.column_stride);
      __m128 first = _mm_loadu_ps(source);
      __m128 second = _mm_loadu_ps(source + from.column_stride);
      __m128 third = _mm_loadu_ps(source + (2 * from.column_stride));
      __m128 fourth = _mm_loadu_ps(source + (3 * from.column_stride));
      _MM_TRANSPOSE4_PS(first, second, third, fourth);
      float* const target = to + (row * pitch) + column;
      _mm_storeu_ps(target, first);
      _mm_storeu_ps(target + pitch, second);
      _mm_storeu_ps(target + (2 * pitch), third);
      _mm_storeu_ps(target + (3 * pitch), fourth);
    }
  }
}

// Likewise for at least eight columns, and contiguous rows.
void CopyByRows(const Block from, float* to, int64_t pitch) {
  constexpr int64_t kRun = 8;
  constexpr int64_t kRowsAhead = 8;
  for (int64_t row = 0; row < from.rows; ++row) {
    const float* const source = from.data + (row * from.row_stride);
    __builtin_prefetch(source + (kRowsAhead * from.row_stride));
    for (int64_t next = 0; next < from.columns; next += kRun) {
      const int64_t column = std::min(next, from.columns - kRun);
      std::memcpy(to + (row * pitch) + column, source + column, kRun * sizeof(float));
    }
  }
}

void CopyBlock(const Block from, float* to, int64_t pitch) {
  if (from.column_stride == 1 && from.columns >= 8) return CopyByRows(from, to, pitch);
  if (from.row_stride == 1 && std::min(from.rows, from.columns) >= 4)
    return CopyBySquares(from, to, pitch);
  for (int64_t column = 0; column < from.columns; ++column) {
    for (int64_t row = 0; row < from.rows; ++row) {
      to[(row * pitch) + column] =
          from.data[(row * from.row_stride) + (column * from.column_stride)];
    }
  }
}

absl::StatusOr<Tensor> PackPanels(const Tensor& weights, const TiledProduct::Right& right,
                                  int64_t panel, ThreadPool& pool) {
  const int64_t panels = CeilDiv(right.columns, panel);
  ASSIGN_OR_RETURN(Tensor packed, Tensor::Allocate(DType::kFloat, {right.rows, right.columns}));
  pool.ParallelFor(panels, right.rows * panel, [&](int64_t begin, int64_t end) {
    for (int64_t column = begin * panel; column < end * panel; column += panel) {
      const int64_t width = std::min(panel, right.columns - column);
      CopyBlock({weights.data<float>() + (column * right.column_stride), right.rows, width,
                 right.row_stride, right.column_stride},
                packed.data<float>() + (column * right.rows), width);
    }
  });
  return packed;
}

}  // namespace

float* ThreadScratch(ScratchUse use, int64_t size) {
  struct alignas(Buffer::kAlignment) Line {
    float values[Buffer::kAlignment / sizeof(float)];
  };
  thread_local std::vector<Line> all[3];
  std::vector<Line>& scratch = all[static_cast<int>(use)];
  const auto lines = static_cast<size_t>(CeilDiv(size, std::ssize(Line().values)));
  if (scratch.size() < lines) scratch.resize(lines);
  return scratch.data()->values;
}

absl::StatusOr<Tensor> PackedPanels(const Tensor& weights, const TiledProduct::Right& right,
                                    int64_t panel, const Runtime& runtime) {
  const std::string key = absl::StrCat("panels ", panel, " ", right.rows, " ", right.columns, " ",
                                       right.row_stride, " ", right.column_stride);
  return runtime.constants->Derive(weights, key,
                                   [&] { return PackPanels(weights, right, panel, runtime.pool); });
}

TiledProduct::TiledProduct(Left left, Right right, int threads)
    : left_(std::move(left)),
      right_(right),
      panel_(tiles_.panel),
      panels_(CeilDiv(right.columns, panel_)),
      run_(right.rows / std::max<int64_t>(std::ssize(left_.tap_offsets), 1)) {
  constexpr int64_t kRows = TileKernels::kRows;
  const int64_t unit = left_.tap_offsets.empty() ? 1 : run_;
  const int64_t deepest = std::min(kPanelSize / panel_, kRowBlockSize / (4 * kRows));
  depth_block_ = unit * CeilDiv(right.rows / unit, CeilDiv(right.rows, deepest));
  const int64_t tallest = std::clamp(kRowBlockSize / depth_block_, 8 * kRows, kMostRowsInBlock);
  int64_t blocks = CeilDiv(left_.rows, tallest);
  // Rows are what the ops before and after share out too, so they stay in one core's cache. That is
  // worth reading all of the right operand, unless there are too few of them to hide its latency.
  const int64_t busiest = CeilDiv(panels_, threads) * panel_;
  const bool panels_share_badly = busiest * threads * 7 > right.columns * 8;
  if (left_.rows >= (left_.rows >= right.columns || panels_share_badly ? 4 : 8) * kRows * threads)
    blocks = threads * CeilDiv(blocks, threads);
  row_block_ =
      blocks <= threads ? CeilDiv(left_.rows, blocks) : kRows * CeilDiv(left_.rows, blocks * kRows);
  row_blocks_ = CeilDiv(left_.rows, row_block_);
  copies_left_ = left_.step >= kLongStride / 2 && left_.row_stride == 1 && panels_ > 2;
  copies_right_ = (right.column_stride != 1 && right.columns > 1) ||
                  (right.row_stride >= kLongStride && left_.rows >= 8 * kRows);
}

absl::StatusOr<TiledProduct> TiledProduct::Make(Left left, Right right, const Tensor* weights,
                                                const Runtime& runtime) {
  TiledProduct product(std::move(left), right, runtime.pool.size());
  const bool is_one_panel = product.panels_ == 1 && !product.copies_right_;
  if (weights == nullptr || runtime.constants == nullptr || is_one_panel) return product;
  ASSIGN_OR_RETURN(product.packed_, PackedPanels(*weights, right, product.panel_, runtime));
  return product;
}

int64_t TiledProduct::item_cost() const {
  const int64_t vectors = CeilDiv(std::min(panel_, right_.columns), tiles_.lanes);
  return (std::min(row_block_, left_.rows) + 2) * vectors * (right_.rows + 4) / 2;
}

void TiledProduct::Run(const Operands& operands, int64_t begin, int64_t end) const {
  for (int64_t block = begin == 0 ? 0 : begin / panels_; block * panels_ < end; ++block) {
    const int64_t first = block * panels_;
    const int64_t top = block * row_block_;
    RunBlock(operands.From(top * right_.columns), top, std::min(row_block_, left_.rows - top),
             std::max<int64_t>(begin - first, 0), std::min(end - first, panels_));
  }
}

void TiledProduct::RunRows(const Operands& operands, int64_t top, int64_t rows) const {
  for (int64_t done = 0; done < rows; done += row_block_) {
    RunBlock(operands.From(done * right_.columns), top + done, std::min(row_block_, rows - done), 0,
             panels_);
  }
}

void TiledProduct::ChooseLeft(const float* a, int64_t top, int64_t first, Strip& strip) const {
  const int64_t depth = std::min(depth_block_, right_.rows - first);
  strip.depth = depth;
  strip.a_row = left_.row_stride;
  strip.a_step = left_.step;
  if (!left_.tap_offsets.empty()) {
    strip.a = a;
    strip.row_offsets = &left_.row_offsets[top];
    strip.tap_offsets = &left_.tap_offsets[first / run_];
    strip.taps = depth / run_;
    strip.depth = run_;
    return;
  }
  strip.a = a + (top * left_.row_stride) + (first * left_.step);
  if (!copies_left_) return;
  float* const copy = ThreadScratch(ScratchUse::kLeft, depth * row_block_);
  CopyBlock({strip.a, depth, strip.rows, left_.step, 1}, copy, row_block_);
  strip.a = copy;
  strip.a_step = row_block_;
}

const float* TiledProduct::PackedAt(int64_t column, int64_t row) const {
  return packed_.data<float>() + (column * right_.rows) +
         (row * std::min(panel_, right_.columns - column));
}

void TiledProduct::ChooseRight(const float* b, int64_t column, int64_t first, Strip& strip) const {
  const int64_t depth = strip.depth * strip.taps;
  if (packed_.valid()) {
    strip.b = PackedAt(column, first);
    strip.b_row = strip.columns;
    return;
  }
  strip.b = b + (first * right_.row_stride) + (column * right_.column_stride);
  strip.b_row = right_.row_stride;
  if (!copies_right_) return;
  float* const copy = ThreadScratch(ScratchUse::kRight, depth * panel_);
  CopyBlock({strip.b, depth, strip.columns, right_.row_stride, right_.column_stride}, copy, panel_);
  strip.b = copy;
  strip.b_row = panel_;
}

void TiledProduct::RunBlock(const Operands& operands, int64_t top, int64_t rows,
                            int64_t first_panel, int64_t end_panel) const {
  Strip strip = {.rows = rows, .c_row = right_.columns};
  for (int64_t first = 0; first < right_.rows; first += depth_block_) {
    ChooseLeft(operands.a, top, first, strip);
    strip.accumulates = first > 0;
    for (int64_t column = first_panel * panel_; column < end_panel * panel_; column += panel_) {
      strip.columns = std::min(panel_, right_.columns - column);
      strip.c = operands.c + column;
      if (first + depth_block_ >= right_.rows) strip.ending = operands.ending.At(column, column);
      ChooseRight(operands.b, column, first, strip);
      if (packed_.valid()) {
        const bool is_last = column + panel_ >= end_panel * panel_;
        const bool goes_deeper = is_last && first + depth_block_ < right_.rows;
        strip.upcoming = goes_deeper ? PackedAt(first_panel * panel_, first + depth_block_)
                         : column + panel_ < right_.columns
                             ? PackedAt(column + panel_, is_last ? 0 : first)
                             : nullptr;
      }
      tiles_.multiply(strip);
    }
  }
}

TileEnding EndingOf(Ending ending, std::span<const void* const> inputs) {
  return {.bias = ending.bias ? static_cast<const float*>(inputs[2]) : nullptr,
          .residual =
              ending.residual ? static_cast<const float*>(inputs[ending.bias ? 3 : 2]) : nullptr,
          .clamps = ending.activation != Activation::kNone,
          .limit =
              ending.activation == Activation::kRelu6 ? 6 : std::numeric_limits<float>::infinity()};
}

}  // namespace graphopt
