#include "kernels/cpu/rows.h"

#include <immintrin.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>

#include "kernels/cpu/loops.h"
#include "kernels/text_quota.h"

namespace graphopt {
namespace {

template <RowOp op, typename T>
T Apply(T a, T b) {
  if constexpr (std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>) {
    return T(Apply<op>(static_cast<float>(a), static_cast<float>(b)));
  } else if constexpr (op == RowOp::kAdd) {
    return a + b;
  } else if constexpr (op == RowOp::kSub) {
    return a - b;
  } else if constexpr (op == RowOp::kMul && std::is_integral_v<T>) {
    return 1U * a * b;  // Narrow factors would otherwise become signed.
  } else if constexpr (op == RowOp::kMul) {
    return a * b;
  } else if constexpr (op == RowOp::kDiv) {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      if (b == -1)
        return Apply<RowOp::kSub, std::make_unsigned_t<T>>(0, a);  // The least would trap.
    }
    return a / b;
  } else {
    return op == RowOp::kMin ? std::min(a, b) : std::max(a, b);
  }
}

template <RowOp op, typename T>
void Update(const void* __restrict from, void* __restrict to, int64_t count) {
  T* const target = static_cast<T*>(to);
  for (int64_t i = 0; i < count; ++i) {
    target[i] = Apply<op>(target[i], static_cast<const T*>(from)[i]);
  }
}

GRAPHOPT_WIDE_VECTORS void AddFloats(const void* from, void* to, int64_t count) {
  Update<RowOp::kAdd, float>(from, to, count);
}

[[gnu::target("f16c")]] void AddHalves(const void* from, void* to, int64_t count) {
  constexpr int64_t kLanes = 8;
  const auto* terms = static_cast<const __m128i*>(from);
  auto* sums = static_cast<__m128i*>(to);
  for (; count >= kLanes; count -= kLanes, ++terms, ++sums) {
    const __m256 sum =
        _mm256_cvtph_ps(_mm_loadu_si128(sums)) + _mm256_cvtph_ps(_mm_loadu_si128(terms));
    _mm_storeu_si128(sums, _mm256_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT));
  }
  Update<RowOp::kAdd, Half>(terms, sums, count);
}

template <size_t size>
void AssignBytes(const void* from, void* to, int64_t count) {
  if (count == 1) {
    std::memcpy(to, from, size);
  } else if (count > 0) {
    std::memcpy(to, from, count * size);
  }
}

void AssignStrings(const void* from, void* to, int64_t count) {
  const auto* strings = static_cast<const std::string*>(from);
  std::transform(strings, strings + count, static_cast<std::string*>(to), WithinQuota);
}

RowUpdate AssignFor(DType dtype) {
  if (dtype == DType::kString) return AssignStrings;
  switch (SizeOf(dtype)) {
    case 1:
      return AssignBytes<1>;
    case 2:
      return AssignBytes<2>;
    case 4:
      return AssignBytes<4>;
    case 8:
      return AssignBytes<8>;
    case 16:
      return AssignBytes<16>;
    default:
      return nullptr;
  }
}

template <RowOp op>
RowUpdate ArithmeticFor(DType dtype) {
  constexpr bool kOrders = op == RowOp::kMin || op == RowOp::kMax;
  if constexpr (!kOrders) {
    if (dtype == DType::kComplex64) return Update<op, std::complex<float>>;
    if (dtype == DType::kComplex128) return Update<op, std::complex<double>>;
  }
  RowUpdate update = nullptr;
  VisitReal(dtype, [&]<typename T>() {
    if constexpr (std::is_same_v<T, bool>) {
      if (op == RowOp::kAdd) update = Update<RowOp::kMax, uint8_t>;
      if (op == RowOp::kSub) update = Update<RowOp::kSub, bool>;
    } else if constexpr (std::is_integral_v<T> && !kOrders && op != RowOp::kDiv) {
      update = Update<op, std::make_unsigned_t<T>>;
    } else {
      update = Update<op, T>;
    }
  });
  return update;
}

template <typename T>
T FiniteExtreme(bool lowest) {
  if constexpr (std::is_class_v<T>) {
    T extreme;
    extreme.bits = (std::is_same_v<T, Half> ? 0x7BFF : 0x7F7F) | (lowest ? 0x8000 : 0);
    return extreme;
  } else {
    return lowest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
  }
}

}  // namespace

RowUpdate RowUpdateFor(DType dtype, RowOp op) {
  switch (op) {
    case RowOp::kAssign:
      return AssignFor(dtype);
    case RowOp::kAdd:
      if (dtype == DType::kHalf && __builtin_cpu_supports("f16c")) return AddHalves;
      return dtype == DType::kFloat ? AddFloats : ArithmeticFor<RowOp::kAdd>(dtype);
    case RowOp::kSub:
      return ArithmeticFor<RowOp::kSub>(dtype);
    case RowOp::kMul:
      return ArithmeticFor<RowOp::kMul>(dtype);
    case RowOp::kDiv:
      return ArithmeticFor<RowOp::kDiv>(dtype);
    case RowOp::kMin:
      return ArithmeticFor<RowOp::kMin>(dtype);
    case RowOp::kMax:
      return ArithmeticFor<RowOp::kMax>(dtype);
  }
  return nullptr;
}

Tensor StartOfFold(DType dtype, RowOp op) {
  if (op == RowOp::kMul && IsReal(dtype)) return Tensor::ScalarOf(dtype, 1);
  Tensor start = Tensor::AllocateSmall(dtype, {});
  ZeroRow(dtype, start.raw(), 1);
  if (op == RowOp::kMul && dtype == DType::kComplex64) *start.data<float>() = 1;
  if (op == RowOp::kMul && dtype == DType::kComplex128) *start.data<double>() = 1;
  if (op == RowOp::kMin || op == RowOp::kMax) {
    VisitReal(dtype, [&]<typename T>() { *start.data<T>() = FiniteExtreme<T>(op == RowOp::kMax); });
  }
  return start;
}

void CopyRow(DType dtype, const void* from, void* to, int64_t count) {
  AssignFor(dtype)(from, to, count);
}

void ZeroRow(DType dtype, void* to, int64_t count) {
  if (dtype == DType::kString) {
    std::fill_n(static_cast<std::string*>(to), count, std::string());
  } else if (count > 0) {
    std::memset(to, 0, count * SizeOf(dtype));
  }
}

void FillRow(DType dtype, const void* scalar, void* to, int64_t count) {
  constexpr int64_t kCachedElements = 2048;
  if (count == 0) return;
  const RowUpdate assign = AssignFor(dtype);
  const RowLayout elements(dtype, 1);
  assign(scalar, to, 1);
  for (int64_t done = 1; done < count;) {
    const int64_t more = std::min({done, count - done, kCachedElements});
    assign(to, elements.At(to, done), more);
    done += more;
  }
}

}  // namespace graphopt
