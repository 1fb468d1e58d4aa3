#include "kernels/elementwise/casts.h"

#include <cmath>
#include <cstdint>

namespace graphopt::algebra {
namespace {

// Bits of an f32.
constexpr int32_t kExponentUnit = 1 << 23;
constexpr int32_t kInfinityBits = 255 * kExponentUnit;
constexpr int32_t kMagnitudeMask = INT32_MAX;
// An f16 has 13 fraction bits fewer, and an exponent bias that is less by 112.
constexpr int kHalfShift = 13;
constexpr int32_t kHalfRebias = 112 * kExponentUnit;
constexpr int32_t kLeastNormalHalfBits = kHalfRebias + kExponentUnit;
// Bits of an f16.
constexpr int32_t kHalfSign = 0x8000;
constexpr int32_t kHalfInfinity = 0x7c00;
constexpr int32_t kHalfQuietNan = 0x7e00;
constexpr int32_t kHalfFraction = 0x3ff;

Lanes AsFloat(Lanes bits) { return Bitcast(bits, DType::kFloat); }
Lanes AsBits(Lanes x) { return Bitcast(x, x.width() == 32 ? DType::kInt32 : DType::kInt64); }

// Drops the low `count` bits, rounding to nearest even.
Lanes ShiftRounding(Lanes bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Lanes WidenHalf(Lanes stored) {
  if (HostHasFma()) return ApplyAs(Primitive::kWidenHalf, stored, DType::kFloat);
  const Lanes half = Convert(stored, DType::kInt32);
  const Lanes magnitude = half & (kHalfSign - 1);
  const Lanes normal = (magnitude << kHalfShift) + kHalfRebias;
  const Lanes subnormal = AsBits(Convert(magnitude, DType::kFloat) * 0x1p-24);
  const Lanes finite = Select(magnitude <= kHalfFraction, subnormal, normal);
  const Lanes bits = Select(magnitude < kHalfInfinity, finite, normal | kInfinityBits);
  return AsFloat(bits | ((half & kHalfSign) << 16));
}

Lanes NarrowToHalf(Lanes x) {
  if (HostHasFma()) return ApplyAs(Primitive::kNarrowToHalf, x, DType::kUInt16);
  const Lanes magnitude = AsBits(x) & kMagnitudeMask;
  const Lanes normal = Min(ShiftRounding(magnitude - kHalfRebias, kHalfShift), kHalfInfinity);
  // Beside 0.5, an f32 has the spacing of the subnormal f16, so the addition does the rounding.
  const Lanes subnormal = AsBits(AsFloat(magnitude) + 0.5) & (kExponentUnit - 1);
  const Lanes number = Select(magnitude < kLeastNormalHalfBits, subnormal, normal);
  const Lanes nan = ((magnitude >> kHalfShift) & kHalfFraction) | kHalfQuietNan;
  const Lanes sign = (AsBits(x) >> 16) & kHalfSign;
  return Convert(Select(magnitude <= kInfinityBits, number, nan) | sign, DType::kUInt16);
}

Lanes NarrowToBFloat16(Lanes x) {
  constexpr int kQuietBit = 0x40;
  const Lanes bits = AsBits(x);
  return Convert(Select(IsNan(x), (bits >> 16) | kQuietBit, ShiftRounding(bits, 16)),
                 DType::kUInt16);
}

// As the x86 instructions: a NaN or a number out of range gives the least integer.
Lanes FloatToSigned(Lanes x, DType to) {
  const double limit = to == DType::kInt32 ? 0x1p31 : 0x1p63;
  return Convert(Select(Abs(x) < limit, x, -limit), to);
}

// As C++ compilers do it on x86: through a signed type that is wide enough, and then wrapping.
Lanes FloatToInteger(Lanes x, DType to) {
  if (to == DType::kUInt64) {
    const Lanes low = Convert(FloatToSigned(x, DType::kInt64), to);
    const Lanes high = Convert(FloatToSigned(x - 0x1p63, DType::kInt64), to) ^ 0x1p63;
    return Select(x >= 0x1p63, high, low);
  }
  const bool needs_64_bits = to == DType::kInt64 || to == DType::kUInt32;
  return Convert(FloatToSigned(x, needs_64_bits ? DType::kInt64 : DType::kInt32), to);
}

// TensorFlow heeds `Truncate` for these pairs only.
bool CanTruncate(DType from, DType to) {
  if (from == DType::kDouble) return to == DType::kFloat || to == DType::kHalf;
  return from == DType::kFloat && (to == DType::kHalf || to == DType::kBFloat16);
}

Lanes ClearLowBits(Lanes x, int count) {
  return Select(IsNan(x), x, Bitcast(AsBits(x) & -std::ldexp(1, count), x.type()));
}

}  // namespace

int FractionBits(DType type) {
  if (type == DType::kDouble) return 52;
  if (type == DType::kFloat) return 23;
  return type == DType::kHalf ? 10 : 7;
}

Lanes Widen(Lanes stored, DType dtype) {
  if (dtype == DType::kHalf) return WidenHalf(stored);
  if (dtype == DType::kBFloat16) return AsFloat(Convert(stored, DType::kInt32) << 16);
  return stored;
}

Lanes Narrow(Lanes number, DType dtype) {
  if (dtype == DType::kHalf) return NarrowToHalf(number);
  if (dtype == DType::kBFloat16) return NarrowToBFloat16(number);
  return number;
}

Lanes Cast(Lanes stored, DType from, DType to, bool truncate) {
  if (from == to) return stored;
  Lanes x = Widen(stored, from);
  if (to == DType::kBool) return x != 0;
  if (IsInteger(to)) return IsFloating(from) ? FloatToInteger(x, to) : Convert(x, to);
  if (truncate && CanTruncate(from, to)) x = ClearLowBits(x, FractionBits(from) - FractionBits(to));
  return Narrow(Convert(x, to == DType::kDouble ? to : DType::kFloat), to);
}

}  // namespace graphopt::algebra
