#include "kernels/cpu/strided_copy.h"

#include <xmmintrin.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

#include "kernels/cpu/loops.h"
#include "kernels/text_quota.h"

namespace graphopt {
namespace {

using Axes = absl::InlinedVector<CopyAxis, 4>;

constexpr int64_t kTileBytes = 16 << 10;
constexpr int64_t kTransposedSide = 32;
constexpr int64_t kMaxUnit = 16;
// Every axis that is left has two elements or more, and no tensor has 2^36.
constexpr int kMaxSteps = 40;

// Bytes that move as one, at any alignment.
template <int size>
struct [[gnu::may_alias]] Unit {
  char bytes[size];
};

void CopyRuns(const char* from, char* to, CopyAxis rows, CopyAxis columns) {
  for (int64_t row = 0; row < rows.size; ++row) {
    std::memcpy(to + (row * rows.to_stride), from + (row * rows.from_stride),
                columns.size * columns.to_stride);
  }
}

template <typename T, auto read = std::identity()>
void CopyElements(const char* from, char* to, CopyAxis rows, CopyAxis columns) {
  for (int64_t row = 0; row < rows.size; ++row) {
    const char* source = from + (row * rows.from_stride);
    char* target = to + (row * rows.to_stride);
    for (int64_t i = 0; i < columns.size; ++i) {
      *reinterpret_cast<T*>(target + (i * columns.to_stride)) =
          read(*reinterpret_cast<const T*>(source + (i * columns.from_stride)));
    }
  }
}

template <typename Word>
void FillRuns(const char* from, char* to, CopyAxis rows, CopyAxis columns) {
  for (int64_t row = 0; row < rows.size; ++row) {
    Word value;
    std::memcpy(&value, from + (row * rows.from_stride), sizeof value);
    char* target = to + (row * rows.to_stride);
    for (int64_t i = 0; i < columns.size; ++i) {
      std::memcpy(target + (i * sizeof value), &value, sizeof value);
    }
  }
}

// For 4-byte units that are adjacent along the source's rows and the target's columns.
void TransposeWords(const char* from, char* to, CopyAxis rows, CopyAxis columns) {
  const int64_t whole_rows = rows.size & ~3;
  const int64_t whole_columns = columns.size & ~3;
  for (int64_t row = 0; row < whole_rows; row += 4) {
    for (int64_t column = 0; column < whole_columns; column += 4) {
      auto load = [&](int i) {
        return _mm_loadu_ps(reinterpret_cast<const float*>(
            from + ((column + i) * columns.from_stride) + (row * 4)));
      };
      auto store = [&](int i, __m128 line) {
        _mm_storeu_ps(reinterpret_cast<float*>(to + ((row + i) * rows.to_stride) + (column * 4)),
                      line);
      };
      __m128 a = load(0), b = load(1), c = load(2), d = load(3);
      _MM_TRANSPOSE4_PS(a, b, c, d);
      store(0, a);
      store(1, b);
      store(2, c);
      store(3, d);
    }
  }
  CopyElements<Unit<4>>(from + (whole_columns * columns.from_stride), to + (whole_columns * 4),
                        {columns.size - whole_columns, columns.from_stride, 4},
                        {whole_rows, 4, rows.to_stride});
  CopyElements<Unit<4>>(from + (whole_rows * 4), to + (whole_rows * rows.to_stride),
                        {rows.size - whole_rows, 4, rows.to_stride}, columns);
}

auto ChooseLoop(int64_t unit, CopyAxis rows, CopyAxis columns) {
  const bool writes_runs = columns.to_stride == unit;
  const bool fills = writes_runs && columns.from_stride == 0;
  if (writes_runs && columns.from_stride == unit) return &CopyRuns;
  if (writes_runs && !fills && unit == 4 && rows.from_stride == 4) return &TransposeWords;
  switch (unit) {
    case 1:
      return fills ? &FillRuns<uint8_t> : &CopyElements<Unit<1>>;
    case 2:
      return fills ? &FillRuns<uint16_t> : &CopyElements<Unit<2>>;
    case 4:
      return fills ? &FillRuns<uint32_t> : &CopyElements<Unit<4>>;
    case 8:
      return fills ? &FillRuns<uint64_t> : &CopyElements<Unit<8>>;
    default:
      return &CopyElements<Unit<kMaxUnit>>;
  }
}

// The fewest axes that do the same, in bytes, with the target's innermost first.
Axes Collapse(Axes axes, int64_t element_bytes) {
  std::ranges::sort(axes, {}, &CopyAxis::to_stride);
  Axes collapsed;
  for (const CopyAxis& axis : axes) {
    if (axis.size == 1) continue;
    const CopyAxis next{axis.size, axis.from_stride * element_bytes,
                        axis.to_stride * element_bytes};
    CopyAxis* last = collapsed.empty() ? nullptr : &collapsed.back();
    if (last != nullptr && last->size * last->from_stride == next.from_stride &&
        last->size * last->to_stride == next.to_stride) {
      last->size *= next.size;
    } else {
      collapsed.push_back(next);
    }
  }
  return collapsed;
}

// Makes a short innermost run one unit, which saves a loop. Returns the unit's bytes.
int64_t WidenUnit(Axes& axes, int64_t unit) {
  if (axes.empty() || axes[0].from_stride != unit || axes[0].to_stride != unit) return unit;
  const int64_t run = axes[0].size * unit;
  if (run > kMaxUnit || !std::has_single_bit(static_cast<uint64_t>(run))) return unit;
  axes.erase(axes.begin());
  return run;
}

// Puts second the axis along which the source is closest, if that is closer than along the first.
// Returns whether there is one.
bool PairWithSourceAxis(Axes& axes) {
  auto closest = axes.begin();
  for (auto axis = axes.begin() + 1; axis != axes.end(); ++axis) {
    if (axis->from_stride != 0 && std::abs(axis->from_stride) < std::abs(closest->from_stride)) {
      closest = axis;
    }
  }
  if (closest == axes.begin()) return false;
  std::rotate(axes.begin() + 1, closest, closest + 1);
  return true;
}

}  // namespace

StridedCopy::StridedCopy(DType dtype, const CopyPattern& pattern) {
  if (std::ranges::count(pattern.axes, 0, &CopyAxis::size) > 0) return;
  auto unit = static_cast<int64_t>(SizeOf(dtype));
  from_offset_ = pattern.from_offset * unit;
  to_offset_ = pattern.to_offset * unit;
  Axes axes = Collapse(pattern.axes, unit);
  if (dtype != DType::kString) unit = WidenUnit(axes, unit);
  if (axes.size() < 2) axes.resize(2);
  const bool transposes = PairWithSourceAxis(axes);
  columns_ = axes[0];
  rows_ = axes[1];
  copy_tile_ = dtype == DType::kString ? &CopyElements<std::string, WithinQuota>
                                       : ChooseLoop(unit, rows_, columns_);
  ChooseTile(unit, transposes);

  steps_ = std::move(axes);
  auto step = [](CopyAxis axis, int64_t tile) {
    return CopyAxis{CeilDiv(axis.size, tile), axis.from_stride * tile, axis.to_stride * tile};
  };
  steps_[0] = step(columns_, tile_columns_);
  steps_[1] = step(rows_, tile_rows_);
  tiles_ = 1;
  for (const CopyAxis& axis : steps_) tiles_ *= axis.size;
}

void StridedCopy::ChooseTile(int64_t unit, bool transposes) {
  constexpr int64_t kBytesPerCycle = 16;
  constexpr int64_t kCyclesPerRow = 4;
  const int64_t area = kTileBytes / unit;
  // A transposed tile is narrow, so that the source lines that it touches stay in the cache.
  const int64_t width = transposes ? std::max(kTransposedSide, area / rows_.size) : area;
  tile_columns_ = std::min(columns_.size, width);
  tile_rows_ = std::min(rows_.size, area / tile_columns_);
  const bool in_runs =
      columns_.to_stride == unit && (columns_.from_stride == unit || columns_.from_stride == 0);
  const int64_t row_cost = in_runs ? tile_columns_ * unit / kBytesPerCycle : tile_columns_;
  tile_cost_ = tile_rows_ * (row_cost + kCyclesPerRow);
}

void StridedCopy::Run(const void* from, void* to, ThreadPool& pool) const {
  if (tiles_ == 0) return;
  const char* source = static_cast<const char*>(from) + from_offset_;
  char* target = static_cast<char*>(to) + to_offset_;
  if (tiles_ == 1) return copy_tile_(source, target, rows_, columns_);
  pool.ParallelFor(tiles_, tile_cost_,
                   [&](int64_t begin, int64_t end) { CopyTiles(source, target, begin, end); });
}

void StridedCopy::CopyTiles(const char* from, char* to, int64_t begin, int64_t end) const {
  int64_t index[kMaxSteps];
  int64_t from_offset = 0;
  int64_t to_offset = 0;
  auto advance = [&](size_t axis, int64_t distance) {
    index[axis] += distance;
    from_offset += distance * steps_[axis].from_stride;
    to_offset += distance * steps_[axis].to_stride;
  };
  int64_t rest = begin;
  for (size_t axis = 0; axis < steps_.size(); rest /= steps_[axis++].size) {
    index[axis] = 0;
    advance(axis, rest % steps_[axis].size);
  }
  for (int64_t tile = begin; tile < end; ++tile) {
    CopyAxis columns = columns_;
    CopyAxis rows = rows_;
    columns.size = std::min(tile_columns_, columns.size - (index[0] * tile_columns_));
    rows.size = std::min(tile_rows_, rows.size - (index[1] * tile_rows_));
    copy_tile_(from + from_offset, to + to_offset, rows, columns);
    for (size_t axis = 0; axis < steps_.size(); ++axis) {
      advance(axis, 1);
      if (index[axis] < steps_[axis].size) break;
      advance(axis, -index[axis]);
    }
  }
}

}  // namespace graphopt
