#include "kernels/elementwise/loops.h"

#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <type_traits>

namespace graphopt {
namespace {

using Streams = std::array<Stream, 3>;
using Bool = uint8_t;  // 0 or 1. Loops over `bool` vectorize badly.

// Applies the function kLane, of one to three operands, to every lane.
template <auto kLane, typename Result, typename... Operands>
[[gnu::always_inline]] inline void MapLanes(Result (* /*signature*/)(Operands...),
                                            const Streams& operands, void* memory, int64_t count) {
  using Types = std::tuple<Operands..., char, char>;
  const auto* a = static_cast<const std::tuple_element_t<0, Types>*>(operands[0].data);
  const auto* b = static_cast<const std::tuple_element_t<1, Types>*>(operands[1].data);
  const auto* c = static_cast<const std::tuple_element_t<2, Types>*>(operands[2].data);
  const int64_t a_step = operands[0].step;
  const int64_t b_step = operands[1].step;
  const int64_t c_step = operands[2].step;
  auto* result = static_cast<Result*>(memory);
  auto lane = [&](int i) __attribute__((always_inline)) {
    if constexpr (sizeof...(Operands) == 1) result[i] = kLane(a[i]);
    if constexpr (sizeof...(Operands) == 2) result[i] = kLane(a[i], b[i]);
    if constexpr (sizeof...(Operands) == 3) result[i] = kLane(a[i], b[i], c[i]);
  };
  for (; count >= kChunk; count -= kChunk) {
#pragma omp simd
    for (int i = 0; i < kChunk; ++i) lane(i);
    a += a_step;
    b += b_step;
    c += c_step;
    result += kChunk;
  }
  for (int i = 0; i < count; ++i) lane(i);
}

template <auto kLane>
void BaselineLoop(const Streams& operands, void* result, int64_t count, uint64_t /*immediate*/) {
  MapLanes<kLane>(kLane, operands, result, count);
}

template <auto kLane>
[[gnu::target("avx2,fma")]] void Avx2Loop(const Streams& operands, void* result, int64_t count,
                                          uint64_t /*immediate*/) {
  MapLanes<kLane>(kLane, operands, result, count);
}

template <auto kLane>
[[gnu::target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")]] void Avx512Loop(
    const Streams& operands, void* result, int64_t count, uint64_t /*immediate*/) {
  MapLanes<kLane>(kLane, operands, result, count);
}

template <auto kLane, auto kBaselineLane = kLane>
Loop BestLoop() {
  constexpr std::array<Loop, 3> kLoops = {BaselineLoop<kBaselineLane>, Avx2Loop<kLane>,
                                          Avx512Loop<kLane>};
  return kLoops[static_cast<int>(HostInstructionSet())];
}

template <typename T, bool kBinary>
void CallLoop(const Streams& operands, void* result, int64_t count, uint64_t function) {
  auto operand = [&](int which, int64_t i) {
    return static_cast<const T*>(operands[which].data)[operands[which].step == 0 ? 0 : i];
  };
  for (int64_t i = 0; i < count; ++i) {
    T& lane = static_cast<T*>(result)[i];
    if constexpr (kBinary) {
      lane = reinterpret_cast<T (*)(T, T)>(function)(operand(0, i), operand(1, i));
    } else {
      lane = reinterpret_cast<T (*)(T)>(function)(operand(0, i));
    }
  }
}

// The compiler does not vectorize conversions of f16 by itself.
constexpr int kF16cLanes = 8;

[[gnu::target("f16c")]] void WidenHalfLoop(const Streams& operands, void* result, int64_t count,
                                           uint64_t /*immediate*/) {
  const auto* halves = static_cast<const uint16_t*>(operands[0].data);
  const int64_t step = operands[0].step == 0 ? 0 : 1;
  auto* floats = static_cast<float*>(result);
  int64_t i = 0;
  for (; i + kF16cLanes <= count; i += kF16cLanes) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + (i * step)));
    _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(some));
  }
  for (; i < count; ++i) floats[i] = _cvtsh_ss(halves[i * step]);
}

[[gnu::target("f16c")]] void NarrowToHalfLoop(const Streams& operands, void* result, int64_t count,
                                              uint64_t /*immediate*/) {
  const auto* floats = static_cast<const float*>(operands[0].data);
  const int64_t step = operands[0].step == 0 ? 0 : 1;
  auto* halves = static_cast<uint16_t*>(result);
  int64_t i = 0;
  for (; i + kF16cLanes <= count; i += kF16cLanes) {
    const __m256 some = _mm256_loadu_ps(floats + (i * step));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(halves + i),
                     _mm256_cvtps_ph(some, _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < count; ++i) halves[i] = _cvtss_sh(floats[i * step], _MM_FROUND_TO_NEAREST_INT);
}

template <typename T>
struct Lane {
  // Narrow unsigned numbers would be multiplied as int, and overflow.
  using Wide = std::conditional_t<sizeof(T) < sizeof(unsigned), unsigned, T>;

  static T Add(T a, T b) { return a + b; }
  static T Sub(T a, T b) { return a - b; }
  static T Mul(T a, T b) { return static_cast<Wide>(a) * b; }
  static T Div(T a, T b) { return a / b; }
  static T Rem(T a, T b) { return a % b; }
  static T Fused(T a, T b, T c) { return std::fma(a, b, c); }
  static T Unfused(T a, T b, T c) { return (a * b) + c; }
  static T Neg(T a) { return -a; }
  static T Abs(T a) { return std::abs(a); }
  static T Min(T a, T b) { return a < b ? a : b; }
  static T Max(T a, T b) { return a > b ? a : b; }
  static T Sqrt(T a) { return std::sqrt(a); }
  static T Floor(T a) { return std::floor(a); }
  static T Ceil(T a) { return std::ceil(a); }
  static T RoundEven(T a) { return std::rint(a); }
  static T And(T a, T b) { return a & b; }
  static T Or(T a, T b) { return a | b; }
  static T Xor(T a, T b) { return a ^ b; }
  static T ShiftLeft(T a, T b) { return a << b; }
  static T ShiftRight(T a, T b) { return a >> b; }
  static Bool Less(T a, T b) { return a < b; }
  static Bool LessEqual(T a, T b) { return a <= b; }
  static Bool Equal(T a, T b) { return a == b; }
  static Bool NotEqual(T a, T b) { return a != b; }
  static T Select(Bool condition, T a, T b) { return condition != 0 ? a : b; }
  template <typename From>
  static T Convert(From a) {
    return static_cast<T>(a);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number.
  }
};

// The tables below give null for a primitive that is not theirs.
// clang-format off

// Unsigned integers stand in for signed ones here.
template <typename T>
Loop SignlessLoop(Primitive primitive) {
  switch (primitive) {
    case Primitive::kAdd:      return BestLoop<Lane<T>::Add>();
    case Primitive::kSub:      return BestLoop<Lane<T>::Sub>();
    case Primitive::kMul:      return BestLoop<Lane<T>::Mul>();
    case Primitive::kEqual:    return BestLoop<Lane<T>::Equal>();
    case Primitive::kNotEqual: return BestLoop<Lane<T>::NotEqual>();
    default:                   return nullptr;
  }
}

// Unsigned integers stand in for all types of their size here.
template <typename T>
Loop BitsLoop(Primitive primitive) {
  switch (primitive) {
    case Primitive::kAnd:       return BestLoop<Lane<T>::And>();
    case Primitive::kOr:        return BestLoop<Lane<T>::Or>();
    case Primitive::kXor:       return BestLoop<Lane<T>::Xor>();
    case Primitive::kShiftLeft: return BestLoop<Lane<T>::ShiftLeft>();
    case Primitive::kSelect:    return BestLoop<Lane<T>::Select>();
    case Primitive::kBitcast:   return BestLoop<Lane<T>::template Convert<T>>();
    default:                    return nullptr;
  }
}

template <typename T>
Loop OrderLoop(Primitive primitive) {
  switch (primitive) {
    case Primitive::kMin:       return BestLoop<Lane<T>::Min>();
    case Primitive::kMax:       return BestLoop<Lane<T>::Max>();
    case Primitive::kLess:      return BestLoop<Lane<T>::Less>();
    case Primitive::kLessEqual: return BestLoop<Lane<T>::LessEqual>();
    default:                    return nullptr;
  }
}

template <typename T>
Loop IntegerLoop(Primitive primitive) {
  switch (primitive) {
    case Primitive::kDiv:        return BaselineLoop<Lane<T>::Div>;
    case Primitive::kRem:        return BaselineLoop<Lane<T>::Rem>;
    case Primitive::kShiftRight: return BestLoop<Lane<T>::ShiftRight>();
    default:                     return SignlessLoop<std::make_unsigned_t<T>>(primitive);
  }
}

template <typename T>
Loop FloatLoop(Primitive primitive, bool binary) {
  switch (primitive) {
    case Primitive::kDiv:       return BestLoop<Lane<T>::Div>();
    case Primitive::kMulAdd:    return BestLoop<Lane<T>::Fused, Lane<T>::Unfused>();
    case Primitive::kNeg:       return BestLoop<Lane<T>::Neg>();
    case Primitive::kAbs:       return BestLoop<Lane<T>::Abs>();
    case Primitive::kSqrt:      return BestLoop<Lane<T>::Sqrt>();
    case Primitive::kFloor:     return BestLoop<Lane<T>::Floor>();
    case Primitive::kCeil:      return BestLoop<Lane<T>::Ceil>();
    case Primitive::kRoundEven: return BestLoop<Lane<T>::RoundEven>();
    case Primitive::kCall:      return binary ? CallLoop<T, true> : CallLoop<T, false>;
    default:                    return SignlessLoop<T>(primitive);
  }
}
// clang-format on

// Returns `find.operator()<T>()` for the T that holds lanes of `type`.
template <typename Finder>
Loop ForLaneType(DType type, const Finder& find) {
  Loop loop = nullptr;
  VisitAmong<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
             uint64_t>(type == DType::kBool ? kDTypeOf<Bool> : type,
                       [&]<typename T>() { loop = find.template operator()<T>(); });
  return loop;
}

// Between integers, only the sign of a source that grows matters.
template <typename From, typename To>
Loop ConvertLoop() {
  if constexpr (std::is_floating_point_v<From> || std::is_floating_point_v<To>) {
    return BestLoop<Lane<To>::template Convert<From>>();
  } else {
    using Source = std::conditional_t<sizeof(From) < sizeof(To), From, std::make_unsigned_t<From>>;
    return BestLoop<Lane<std::make_unsigned_t<To>>::template Convert<Source>>();
  }
}

Loop FindBitsLoop(Primitive primitive, size_t lane_bytes) {
  if (lane_bytes == 1) return BitsLoop<uint8_t>(primitive);
  if (lane_bytes == 2) return BitsLoop<uint16_t>(primitive);
  return lane_bytes == 4 ? BitsLoop<uint32_t>(primitive) : BitsLoop<uint64_t>(primitive);
}

}  // namespace

Loop FindLoop(const Instruction& instruction, DType first_operand_type) {
  const Primitive primitive = instruction.primitive;
  if (primitive == Primitive::kWidenHalf) return WidenHalfLoop;
  if (primitive == Primitive::kNarrowToHalf) return NarrowToHalfLoop;
  if (const Loop loop = FindBitsLoop(primitive, SizeOf(instruction.type))) return loop;
  return ForLaneType(first_operand_type, [&]<typename T>() {
    if (primitive == Primitive::kConvert) {
      return ForLaneType(instruction.type, []<typename To>() { return ConvertLoop<T, To>(); });
    }
    if (const Loop loop = OrderLoop<T>(primitive)) return loop;
    if constexpr (std::is_floating_point_v<T>) {
      return FloatLoop<T>(primitive, /*binary=*/instruction.operands[1] >= 0);
    } else {
      return IntegerLoop<T>(primitive);
    }
  });
}

}  // namespace graphopt
