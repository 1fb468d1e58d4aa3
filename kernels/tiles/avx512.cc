#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/tiles/tiles.h"

namespace graphopt {
namespace {

#pragma GCC push_options
#pragma GCC target("avx512f,avx512dq,avx512vl,avx512bw,fma")

using Vector = __m512;
using Mask = __mmask16;
constexpr int kLanes = 16;
constexpr int kVectors = 4;

Mask MaskOf(int count) { return count >= kLanes ? 0xffff : (1U << count) - 1; }
Vector LoadFirst(const float* from, Mask mask) { return _mm512_maskz_loadu_ps(mask, from); }
void StoreFirst(float* to, Mask mask, Vector value) { _mm512_mask_storeu_ps(to, mask, value); }
Vector Splat(float value) { return _mm512_set1_ps(value); }
Vector MultiplyAdd(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
// The minimum is its second operand if it is NaN.
Vector Clamp(Vector x, Vector limit) {
  return _mm512_maskz_min_ps(_mm512_cmp_ps_mask(x, Vector{}, _CMP_NLE_UQ), limit, x);
}

#include "kernels/tiles/loops.inc"

#pragma GCC pop_options

}  // namespace

TileKernels Avx512Tiles() { return kKernels; }

}  // namespace graphopt
