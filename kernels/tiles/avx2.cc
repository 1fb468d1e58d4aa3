#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/tiles/tiles.h"

namespace graphopt {
namespace {

#pragma GCC push_options
#pragma GCC target("avx2,fma")

using Vector = __m256;
using Mask = __m256i;
constexpr int kLanes = 8;
constexpr int kVectors = 2;

Mask MaskOf(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
Vector LoadFirst(const float* from, Mask mask) { return _mm256_maskload_ps(from, mask); }

// In pieces, as a masked store takes some twenty cycles on AMD's processors.
void StoreFirst(float* to, Mask mask, Vector value) {
  const int lanes = _mm256_movemask_ps(_mm256_castsi256_ps(mask));
  __m128 rest = _mm256_castps256_ps128(value);
  const int count = __builtin_popcount(lanes);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(value, 1);
    to += 4;
  }
  if ((count & 2) != 0) {
    _mm_storeu_si64(to, _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
}

Vector Splat(float value) { return _mm256_set1_ps(value); }
Vector MultiplyAdd(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
// These instructions give their second operand if it is NaN.
Vector Clamp(Vector x, Vector limit) {
  return _mm256_min_ps(limit, _mm256_max_ps(Vector{}, x)) + Vector{};
}

#include "kernels/tiles/loops.inc"

#pragma GCC pop_options

}  // namespace

TileKernels Avx2Tiles() { return kKernels; }

}  // namespace graphopt
