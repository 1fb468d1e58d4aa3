// The loops of tiles.h. Each file that includes this has defined, for one instruction set: Vector,
// Mask, kLanes, kVectors (across a tile), MaskOf, LoadFirst, StoreFirst, Splat, MultiplyAdd and Clamp.
// The last keeps a NaN and turns -0 into 0, as Relu does.

// The vectors along a row of a tile. With `kRagged`, the last one is cut short.
template <int kCount, bool kRagged>
struct Row {
  explicit Row(int64_t columns) : mask(MaskOf(static_cast<int>(columns) - ((kCount - 1) * kLanes))) {}

  [[gnu::always_inline]] Vector Load(const float* row, int index) const {
    if (kRagged && index == kCount - 1) return LoadFirst(row + (index * kLanes), mask);
    Vector value;
    __builtin_memcpy(&value, row + (index * kLanes), sizeof(value));
    return value;
  }

  [[gnu::always_inline]] void Store(float* row, int index, Vector value) const {
    if (kRagged && index == kCount - 1) return StoreFirst(row + (index * kLanes), mask, value);
    __builtin_memcpy(row + (index * kLanes), &value, sizeof(value));
  }

  Mask mask;
};

// Calls `body(i)` for each i below the count, with no loop left, so that arrays become registers.
template <int kCount, typename Body>
[[gnu::always_inline]] inline void Unrolled(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < kCount; ++i) body(i);
}

#define GRAPHOPT_INLINE __attribute__((always_inline))

// Hides where a pointer comes from. Otherwise GCC works out each address of a tile ahead of its loop,
// and spills them all.
template <typename T>
[[gnu::always_inline]] inline T* Opaque(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

// Calls `body(sum, where its row starts, its index there)` for each sum of a tile.
template <int kRows, int kCount, typename T, typename Body>
[[gnu::always_inline]] inline void ForEachSum(Vector (&sums)[kRows][kCount], T* start, int64_t stride, const Body& body) {
  Unrolled<kRows>([&](int r) GRAPHOPT_INLINE {
    if (kRows > 1) start = Opaque(start);
    Unrolled<kCount>([&](int v) GRAPHOPT_INLINE { body(sums[r][v], start, v); });
    start += stride;
  });
}

// `ending` and `result` are for the tile's first row and column.
template <int kRows, int kCount, bool kRagged>
[[gnu::always_inline]] inline void Finish(Vector (&sums)[kRows][kCount], const Row<kCount, kRagged>& row,
                                          const TileEnding ending, float* result, int64_t stride) {
  if (ending.bias != nullptr) {
    Unrolled<kRows * kCount>([&](int i) GRAPHOPT_INLINE { sums[i % kRows][i / kRows] += row.Load(ending.bias, i / kRows); });
  }
  if (ending.residual != nullptr) {
    ForEachSum(sums, ending.residual, stride, [&](Vector& sum, const float* start, int v) GRAPHOPT_INLINE { sum += row.Load(start, v); });
  }
  if (ending.clamps) {
    const Vector limit = Splat(ending.limit);
    Unrolled<kRows * kCount>([&](int i) GRAPHOPT_INLINE { sums[i / kCount][i % kCount] = Clamp(sums[i / kCount][i % kCount], limit); });
  }
  ForEachSum(sums, result, stride, [&](Vector& sum, float* start, int v) GRAPHOPT_INLINE { row.Store(start, v, sum); });
}

#include "kernels/tiles/depthwise.inc"
#include "kernels/tiles/dots.inc"
#include "kernels/tiles/strips.inc"
#include "kernels/tiles/winograd.inc"

#undef GRAPHOPT_INLINE

constexpr TileKernels kKernels = {kLanes,
                                  kVectors * kLanes,
                                  Multiply<>,
                                  Depthwise,
                                  SlideDepthwise,
                                  MultiplyDots,
                                  {TransformInput<2>, TransformOutput<2>},
                                  {TransformInput<4>, TransformOutput<4>}};
