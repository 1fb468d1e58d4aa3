#ifndef GRAPH_DTYPE_H_
#define GRAPH_DTYPE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace graphopt {

// Element types, with the numbers of TensorFlow's DataType. Other numbers (quantized and 8-bit
// float types, references) pass through graphs, but no Tensor holds them.
enum class DType : int32_t {
  kUnknown = 0,  // The result of an op with no signature.
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUInt8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kBFloat16 = 14,
  kUInt16 = 17,
  kComplex128 = 18,
  kHalf = 19,
  kResource = 20,
  kVariant = 21,
  kUInt32 = 22,
  kUInt64 = 23,
};

// Storage for the 16-bit floats. Arithmetic goes through float and rounds to nearest even.
struct Half {
  Half() = default;
  explicit Half(float value);
  explicit operator float() const;
  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
  uint16_t bits;
};

// The type in which elements of a real type are computed, and through which they convert.
template <typename T>
using Computed = std::conditional_t<std::is_class_v<T>, float, T>;

// Bytes of one element in a Tensor (a std::string for kString), or 0 if no Tensor holds the type.
size_t SizeOf(DType type);
// The short name, such as "f32", "i64" or "bool".
std::string NameOf(DType type);
std::optional<DType> DTypeNamed(std::string_view name);

bool IsFloating(DType type);
inline bool IsShortFloat(DType type) { return type == DType::kHalf || type == DType::kBFloat16; }
bool IsSignedInteger(DType type);
bool IsUnsignedInteger(DType type);
inline bool IsInteger(DType type) { return IsSignedInteger(type) || IsUnsignedInteger(type); }
inline bool IsComplex(DType type) {
  return type == DType::kComplex64 || type == DType::kComplex128;
}
// Floating, integer or bool: the types that VisitReal accepts.
inline bool IsReal(DType type) {
  return IsFloating(type) || IsInteger(type) || type == DType::kBool;
}
// The types that hold shapes, axes and indices.
inline bool IsIndex(DType type) { return type == DType::kInt32 || type == DType::kInt64; }

template <typename Sink>
void AbslStringify(Sink& sink, DType type) {
  sink.Append(NameOf(type));
}

// clang-format off
template <typename T> inline constexpr DType kDTypeOf = DType::kUnknown;
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat;
template <> inline constexpr DType kDTypeOf<double> = DType::kDouble;
template <> inline constexpr DType kDTypeOf<Half> = DType::kHalf;
template <> inline constexpr DType kDTypeOf<BFloat16> = DType::kBFloat16;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUInt8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUInt16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUInt32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUInt64;
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<std::string> = DType::kString;
// clang-format on

// Calls `visit.template operator()<T>()` for the T among `Types` that `type` names, if any.
template <typename... Types, typename Visitor>
bool VisitAmong(DType type, const Visitor& visit) {
  return ((type == kDTypeOf<Types> && (visit.template operator()<Types>(), true)) || ...);
}

template <typename Visitor>
bool VisitReal(DType type, const Visitor& visit) {
  return VisitAmong<float, double, Half, BFloat16, int8_t, int16_t, int32_t, int64_t, uint8_t,
                    uint16_t, uint32_t, uint64_t, bool>(type, visit);
}

}  // namespace graphopt

#endif  // GRAPH_DTYPE_H_
