#include "kernels/elementwise/definitions.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "graph/ops/families.h"
#include "graph/ops/registry.h"
#include "kernels/elementwise/op_names.h"
#include "kernels/elementwise/test_helpers.h"

namespace graphopt {
namespace {

using ::testing::HasSubstr;

// Equal bits, but any NaN is as good as another.
bool SameElement(const Tensor& a, int64_t i, const Tensor& b, int64_t j) {
  const size_t size = SizeOf(a.dtype());
  return std::memcmp(a.data<char>() + (i * size), b.data<char>() + (j * size), size) == 0 ||
         (std::isnan(a.DoubleAt(i)) && std::isnan(b.DoubleAt(j)));
}

testing::AssertionResult Same(const Tensor& got, const Tensor& want) {
  if (got.dtype() != want.dtype() || got.dims() != want.dims()) {
    return testing::AssertionFailure() << "got " << Describe(got.dtype(), got.dims());
  }
  for (int64_t i = 0, count = got.size(); i < count; ++i) {
    if (SameElement(got, i, want, i)) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << got.DoubleAt(i) << ", not " << want.DoubleAt(i);
  }
  return testing::AssertionSuccess();
}

void Expect(std::string_view op, const std::vector<Tensor>& inputs, const Tensor& want,
            const AttrMap& attrs = {}) {
  EXPECT_TRUE(Same(Apply(op, inputs, attrs), want)) << op;
}

void ExpectError(std::string_view op, const std::vector<Tensor>& inputs, absl::StatusCode code,
                 const std::string& message) {
  const absl::Status status = Evaluate(op, inputs).status();
  EXPECT_EQ(status.code(), code) << op;
  EXPECT_THAT(status.message(), HasSubstr(message));
}

Tensor Bools(const std::vector<int32_t>& values) { return CastTo(DType::kBool, I32(values)); }
Tensor F16(const std::vector<float>& values) { return CastTo(DType::kHalf, F32(values)); }

TEST(Definitions, MatchTheOpsThatAreMarkedElementwise) {
  for (const OpSpec& spec : AllOpSpecs()) {
    EXPECT_EQ(FindOp(spec.name)->Has(Trait::kElementwise), HasElementwiseDefinition(spec.name))
        << spec.name;
  }
  for (const std::string_view name : ElementwiseOpNames()) {
    ASSERT_NE(FindOp(name), nullptr) << name;
    EXPECT_TRUE(FindOp(name)->Has(Trait::kElementwise)) << name;
  }
}

TEST(Definitions, NanPassesThroughExtremaAndActivations) {
  const Tensor x = F32({kNan, 1, 2});
  const Tensor y = F32({1, kNan, 3});
  Expect("Maximum", {x, y}, F32({kNan, kNan, 3}));
  Expect("Minimum", {x, y}, F32({kNan, kNan, 2}));
  const Tensor z = F32({kNan, -kInf, 7});
  Expect("Relu", {z}, F32({kNan, 0, 7}));
  Expect("Relu6", {z}, F32({kNan, 0, 6}));
  Expect("LeakyRelu", {F32({kNan, -2, 7})}, F32({kNan, -6, 7}), {{"alpha", 3.0F}});
  Expect("Elu", {z}, F32({kNan, -1, 7}));
  Expect("Selu", {F32({kNan, -kInf, 1})}, F32({kNan, -1.7580993, 1.050701}));
  Expect("Softplus", {F32({kNan, -kInf, 200})}, F32({kNan, 0, 200}));
  Expect("Softsign", {z}, F32({kNan, kNan, 0.875}));
  Expect("ClipByValue", {z, Tensor::Scalar(-1.0F), F32({2, 2, 2})}, F32({kNan, -1, 2}));
  Expect("Sign", {F32({kNan, -3, -0.0F})}, F32({kNan, -1, 0}));
}

TEST(Definitions, ComparisonsWithNanAreFalse) {
  const std::vector<Tensor> inputs = {F32({kNan, 1, 0.0F, 3}), F32({1, 2, -0.0F, 2})};
  Expect("Less", inputs, Bools({0, 1, 0, 0}));
  Expect("LessEqual", inputs, Bools({0, 1, 1, 0}));
  Expect("Greater", inputs, Bools({0, 0, 0, 1}));
  Expect("GreaterEqual", inputs, Bools({0, 0, 1, 1}));
  Expect("Equal", inputs, Bools({0, 0, 1, 0}));
  Expect("NotEqual", inputs, Bools({1, 1, 0, 1}));
  Expect("IsNan", {F32({kNan, -kInf, 1})}, Bools({1, 0, 0}));
  Expect("IsInf", {F32({kNan, -kInf, 1})}, Bools({0, 1, 0}));
  Expect("IsFinite", {F32({kNan, -kInf, 1})}, Bools({0, 0, 1}));
}

TEST(Definitions, FloatsKeepZerosTiesAndFlushing) {
  Expect("Neg", {F32({0, -0.0F})}, F32({-0.0F, 0}));
  Expect("Round", {F32({0.5, 1.5, 2.5, -0.5})}, F32({0, 2, 2, -0.0F}));
  Expect("Rsqrt", {F32({4, -0.0F, -1})}, F32({0.5, -kInf, kNan}));
  Expect("Mul", {F32({1e-40, 1e-20}), F32({1e20, 1e-20})}, F32({0, 0}));
  Expect("Sin", {F32({1e-40, -1e-40})}, F32({0, -0.0F}));
  Expect("DivNoNan", {F32({kNan, 1}), F32({0, 2})}, F32({0, 0.5}));
  Expect("MulNoNan", {F32({kInf, 0}), F32({0, kInf})}, F32({0, kNan}));
  const std::vector<Tensor> inputs = {F32({-7.5, 7.5, -1}), F32({2, -2, kInf})};
  Expect("FloorDiv", inputs, F32({-4, -4, -0.0F}));
  Expect("TruncateDiv", inputs, F32({-3, -3, -0.0F}));
  Expect("FloorMod", inputs, F32({0.5, -0.5, kInf}));
  Expect("Mod", inputs, F32({-1.5, 1.5, -1}));
}

TEST(Definitions, IntegersDivideAndWrapAsInTensorFlow) {
  const std::vector<Tensor> inputs = {I32({7, -7, 7, -7, -6, INT32_MIN}),
                                      I32({2, 2, -2, -2, 3, -1})};
  Expect("Div", inputs, I32({3, -3, -3, 3, -2, INT32_MIN}));
  Expect("FloorDiv", inputs, I32({3, -4, -4, 3, -2, INT32_MIN}));
  Expect("TruncateMod", inputs, I32({1, -1, 1, -1, 0, 0}));
  Expect("FloorMod", inputs, I32({1, 1, -1, -1, 0, 0}));
  Expect("Div", {Vector<uint8_t>({255, 9}), Vector<uint8_t>({255, 2})}, Vector<uint8_t>({1, 4}));
  Expect("Pow", {I32({3, -2, 0, -1}), I32({77, 3, 0, INT32_MAX})}, I32({-220914989, -8, 1, -1}));
  Expect("Abs", {I32({-3, INT32_MIN})}, I32({3, INT32_MIN}));
  Expect("Square", {Vector<uint16_t>({65535, 300})}, Vector<uint16_t>({1, 24464}));
  Expect("LeftShift", {I32({1, 1, 1}), I32({-1, 4, 99})}, I32({1, 16, INT32_MIN}));
  Expect("RightShift", {I32({-8, -8}), I32({1, 99})}, I32({-4, -1}));
  Expect("Invert", {I32({0, 5})}, I32({-1, -6}));
  Expect("LogicalNot", {Bools({0, 1})}, Bools({1, 0}));
}

TEST(Definitions, BadOperandsAreErrors) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  std::vector<int32_t> divisors(100000, 1);
  divisors[77777] = 0;
  for (const char* op : {"Div", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod"}) {
    const auto code =
        std::string_view(op).starts_with("Truncate") ? absl::StatusCode::kInternal : kInvalid;
    ExpectError(op, {I32({1}), I32(divisors)}, code, "Integer division by zero");
    ExpectError(op, {I32({1, 2}), I32({0})}, code, "Integer division by zero");
  }
  ExpectError("Pow", {I32({1, 2}), I32({1, -1})}, kInvalid, "negative integer powers");
  ExpectError("Exp", {I32({1})}, absl::StatusCode::kUnimplemented, "no kernel for i32");
  const Tensor text = Tensor::Scalar<std::string>("a");
  ExpectError("Mul", {text, text}, absl::StatusCode::kUnimplemented, "no kernel for string");
}

TEST(Definitions, HalvesRoundAfterEachStep) {
  Expect("AddV2", {F16({2048, 60000}), F16({1, 60000})}, F16({2048, kInf}));
  Expect("AddN", {F16({2048, 1}), F16({1, 1}), F16({1, 1})}, F16({2048, 3}));
  Expect("FloorDiv", {F16({3070, 1}), F16({3, 2})}, F16({1023, 0}));
  Expect("Neg", {F16({0, -2})}, F16({-0.0F, 2}));
}

TEST(Cast, FloatsBecomeIntegersAsOnX86) {
  const Tensor x = F32({-1.5, 300, 3e9, kNan});
  EXPECT_TRUE(Same(CastTo(DType::kInt32, x), I32({-1, 300, INT32_MIN, INT32_MIN})));
  EXPECT_TRUE(Same(CastTo(DType::kUInt8, x), Vector<uint8_t>({255, 44, 0, 0})));
  EXPECT_TRUE(Same(CastTo(DType::kUInt32, x), Vector<uint32_t>({UINT32_MAX, 300, 3000000000, 0})));
  EXPECT_TRUE(Same(CastTo(DType::kUInt64, F32({0x1.8p63, 1})), Vector<uint64_t>({3ULL << 62, 1})));
  Expect("Cast", {F32({-0.0F, 0.1, kNan})}, Vector<bool>({false, true, true}),
         {{"DstT", DType::kBool}});
  Expect("Cast", {F32({2051, -2051})}, F16({2050, -2050}),
         {{"DstT", DType::kHalf}, {"Truncate", true}});
}

// Widens every value, and narrows it, the midpoint to the next, and the neighbours of both.
template <typename T>
void CheckConversions() {
  std::vector<T> all;
  std::vector<float> widened;
  std::vector<float> wide;
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    all.push_back(std::bit_cast<T>(static_cast<uint16_t>(bits)));
    const auto value = static_cast<float>(all.back());
    const auto next = static_cast<float>(std::bit_cast<T>(static_cast<uint16_t>(bits + 1)));
    widened.push_back(value);
    for (const float x : {value, (value / 2) + (next / 2)}) {
      wide.insert(wide.end(), {x, std::nextafter(x, kInf), std::nextafter(x, -kInf)});
    }
  }
  wide.insert(wide.end(), {65519.996F, 65520, 1e30, std::bit_cast<float>(0x7f800001)});
  const std::vector<T> narrowed(wide.begin(), wide.end());
  ForEachInstructionSet([&] {
    EXPECT_TRUE(Same(CastTo(DType::kFloat, Vector(all)), F32(widened)));
    EXPECT_TRUE(Same(CastTo(kDTypeOf<T>, F32(wide)), Vector(narrowed)));
  });
}

TEST(Cast, AgreesWithHalfEverywhere) { CheckConversions<Half>(); }
TEST(Cast, AgreesWithBFloat16Everywhere) { CheckConversions<BFloat16>(); }

constexpr DType kRealTypes[] = {DType::kFloat, DType::kDouble, DType::kHalf,   DType::kBFloat16,
                                DType::kInt8,  DType::kInt16,  DType::kInt32,  DType::kInt64,
                                DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64,
                                DType::kBool};

// More than a chunk of special values, or of positive integers, which no op refuses.
Tensor Specials(DType dtype) {
  std::vector<float> values = {0.0F, -0.0F, kNan, kInf, -kInf, 1e-40, -1e-40, 0.5, -0.5, -1, 1e30};
  if (!IsFloating(dtype)) values.clear();
  for (float x = 1; values.size() < kChunk + 3; ++x) values.push_back(x);
  return CastTo(dtype, F32(values));
}

Tensor Slice(const Tensor& tensor, int64_t index) {
  const size_t size = SizeOf(tensor.dtype());
  return Tensor::FromBytes(tensor.dtype(), {}, {tensor.data<char>() + (index * size), size})
      .value();
}

// Scalars are constants to the kernel, and vectors are inputs.
void CheckConstantsAgainstInputs(std::string_view op, DType dtype) {
  const Tensor row = Specials(dtype);
  const bool binary = FindOp(op)->inputs.size() == 2;
  const auto table = binary ? Evaluate(op, std::vector{row, row.Reshaped({row.size(), 1})})
                            : Evaluate(op, std::vector{row});
  if (!table.ok()) return;  // Not defined on the dtype.
  for (int64_t i = 0; i < 15; ++i) {
    const Tensor result = binary ? Apply(op, {row, Slice(row, i)}) : Apply(op, {Slice(row, i)});
    for (int64_t j = 0; j < result.size(); ++j) {
      ASSERT_TRUE(SameElement(result, j, (*table)[0], (i * result.size()) + j))
          << op << " " << NameOf(dtype) << " " << i << " " << j;
    }
  }
}

TEST(Definitions, ConstantsGiveTheBitsOfInputs) {
  for (const std::string_view op : ElementwiseOpNames()) {
    for (const DType dtype : kRealTypes) CheckConstantsAgainstInputs(op, dtype);
  }
}

TEST(Definitions, KeepThePromisesOfTheirTraits) {
  for (const std::string_view op : ElementwiseOpNames()) {
    if (!FindOp(op)->Has(Trait::kInvolution | Trait::kIdempotent)) continue;
    for (const DType dtype : kRealTypes) {
      const Tensor x = Specials(dtype);
      const auto once = Evaluate(op, std::vector{x});
      if (!once.ok()) continue;
      const Tensor& want = FindOp(op)->Has(Trait::kInvolution) ? x : (*once)[0];
      EXPECT_TRUE(Apply(op, *once).SameBits(want)) << op << " " << NameOf(dtype);
    }
  }
}

}  // namespace
}  // namespace graphopt
