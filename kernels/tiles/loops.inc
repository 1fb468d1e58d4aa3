// The loops of tiles.h. Each file that includes this has defined, for one instruction set: Vector,
// Mask, kLanes, kVectors (across a tile), MaskOf, LoadFirst, StoreFirst, Splat, MultiplyAdd and Clamp.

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

// `ending` and `result` are for the tile's first row and column.
template <int kRows, int kCount, bool kRagged>
[[gnu::always_inline]] inline void Finish(Vector (&sums)[kRows][kCount], const Row<kCount, kRagged>& row,
                                          const TileEnding ending, float* result, int64_t stride) {
  auto each = [&](const auto& body) GRAPHOPT_INLINE {
    Unrolled<kRows * kCount>([&](int i) GRAPHOPT_INLINE { body(sums[i / kCount][i % kCount], i / kCount, i % kCount); });
  };
  if (ending.bias != nullptr) {
    each([&](Vector& sum, int /*r*/, int v) GRAPHOPT_INLINE { sum += row.Load(ending.bias, v); });
  }
  if (ending.residual != nullptr) {
    each([&](Vector& sum, int r, int v) GRAPHOPT_INLINE { sum += row.Load(ending.residual + (r * stride), v); });
  }
  if (ending.clamps) {
    // Adding 0 turns a -0 into 0, as Relu does.
    const Vector limit = Splat(ending.limit);
    each([&](Vector& sum, int /*r*/, int /*v*/) GRAPHOPT_INLINE { sum = Clamp(sum, limit) + Vector{}; });
  }
  each([&](Vector& sum, int r, int v) GRAPHOPT_INLINE { row.Store(result + (r * stride), v, sum); });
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
                                  MultiplyDots,
                                  {TransformInput<2>, TransformOutput<2>},
                                  {TransformInput<4>, TransformOutput<4>}};
