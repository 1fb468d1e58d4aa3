#include "graph/dtype.h"

#include <array>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace graphopt {
namespace {

enum class Family : uint8_t { kOther, kFloating, kSigned, kUnsigned };

struct Facts {
  std::string_view name;
  size_t size = 0;
  Family family = Family::kOther;
};

constexpr auto kFacts = [] {
  std::array<Facts, static_cast<size_t>(DType::kUInt64) + 1> facts;
  auto of = [&](DType type) -> Facts& { return facts[static_cast<size_t>(type)]; };
  of(DType::kUnknown) = {"unknown"};
  of(DType::kHalf) = {"f16", 2, Family::kFloating};
  of(DType::kBFloat16) = {"bf16", 2, Family::kFloating};
  of(DType::kFloat) = {"f32", 4, Family::kFloating};
  of(DType::kDouble) = {"f64", 8, Family::kFloating};
  of(DType::kInt8) = {"i8", 1, Family::kSigned};
  of(DType::kInt16) = {"i16", 2, Family::kSigned};
  of(DType::kInt32) = {"i32", 4, Family::kSigned};
  of(DType::kInt64) = {"i64", 8, Family::kSigned};
  of(DType::kUInt8) = {"u8", 1, Family::kUnsigned};
  of(DType::kUInt16) = {"u16", 2, Family::kUnsigned};
  of(DType::kUInt32) = {"u32", 4, Family::kUnsigned};
  of(DType::kUInt64) = {"u64", 8, Family::kUnsigned};
  of(DType::kComplex64) = {"c64", 8};
  of(DType::kComplex128) = {"c128", 16};
  of(DType::kBool) = {"bool", 1};
  of(DType::kString) = {"string", sizeof(std::string)};
  of(DType::kResource) = {"resource"};
  of(DType::kVariant) = {"variant"};
  return facts;
}();

Facts FactsOf(DType type) {
  const auto index = static_cast<size_t>(type);
  return index < kFacts.size() ? kFacts[index] : Facts{};
}

// Without F16C, each of these calls a slow routine of the compiler's library.
[[gnu::target_clones("arch=x86-64-v3", "default")]] uint16_t NarrowToHalf(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

[[gnu::target_clones("arch=x86-64-v3", "default")]] float WidenHalf(uint16_t bits) {
  return static_cast<float>(std::bit_cast<_Float16>(bits));
}

}  // namespace

Half::Half(float value) : bits(NarrowToHalf(value)) {}

Half::operator float() const { return WidenHalf(bits); }

BFloat16::BFloat16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  constexpr uint32_t kQuietBit = 0x40;
  bits = std::isnan(value) ? (wide >> 16) | kQuietBit : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

size_t SizeOf(DType type) { return FactsOf(type).size; }

std::string NameOf(DType type) {
  const std::string_view name = FactsOf(type).name;
  return name.empty() ? absl::StrCat("dtype", static_cast<int>(type)) : std::string(name);
}

std::optional<DType> DTypeNamed(std::string_view name) {
  for (size_t number = 1; number < kFacts.size(); ++number) {
    if (!name.empty() && kFacts[number].name == name) return static_cast<DType>(number);
  }
  return std::nullopt;
}

bool IsFloating(DType type) { return FactsOf(type).family == Family::kFloating; }
bool IsSignedInteger(DType type) { return FactsOf(type).family == Family::kSigned; }
bool IsUnsignedInteger(DType type) { return FactsOf(type).family == Family::kUnsigned; }

}  // namespace graphopt
