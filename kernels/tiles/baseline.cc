#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/tiles/tiles.h"

namespace graphopt {
namespace {

using Vector = __m128;
using Mask = int;  // How many lanes count.
constexpr int kLanes = 4;
constexpr int kVectors = 2;

Mask MaskOf(int count) { return count; }

Vector LoadFirst(const float* from, Mask count) {
  return Vector{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

[[gnu::noinline]] void StoreFirst(float* to, Mask count, Vector value) {
  for (int lane = 0; lane < count; ++lane) to[lane] = value[lane];
}

Vector Splat(float value) { return _mm_set1_ps(value); }
Vector MultiplyAdd(Vector a, Vector b, Vector c) { return (a * b) + c; }

// These instructions give their second operand if it is NaN.
Vector Clamp(Vector x, Vector limit) {
  return _mm_min_ps(limit, _mm_max_ps(Vector{}, x)) + Vector{};
}

#include "kernels/tiles/loops.inc"

}  // namespace

TileKernels BaselineTiles() { return kKernels; }

}  // namespace graphopt
