#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "kernels/prepare.h"

namespace graphopt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

AttrList Ints(std::vector<int64_t> values) { return {.ints = std::move(values)}; }

Tensor Cast(const Tensor& tensor, DType to) {
  return Evaluate("Cast", {&tensor, 1}, {{"DstT", to}})->front();
}

std::vector<double> ValuesOf(std::string_view op, const std::vector<Tensor>& inputs,
                             const AttrMap& attrs = {}, DType dtype = DType::kFloat) {
  std::vector<Tensor> converted;
  converted.reserve(inputs.size());
  for (const Tensor& input : inputs) converted.push_back(Cast(input, dtype));
  const auto results = Evaluate(op, converted, attrs);
  EXPECT_TRUE(results.ok()) << results.status();
  if (!results.ok()) return {};
  const Tensor result = Cast(results->front(), DType::kDouble);
  return {result.flat<double>().begin(), result.flat<double>().end()};
}

Tensor Counting(const Dims& dims) {
  std::vector<float> values(ElementCount(dims));
  std::iota(values.begin(), values.end(), 1);
  return Tensor::Of(dims, values);
}

TEST(Product, TransposesAndBroadcastsInEveryDtype) {
  for (const DType dtype : {DType::kFloat, DType::kDouble, DType::kHalf, DType::kBFloat16,
                            DType::kInt32, DType::kInt64}) {
    EXPECT_THAT(ValuesOf("MatMul", {Counting({2, 2}), Counting({1, 2})},
                         {{"transpose_a", true}, {"transpose_b", true}}, dtype),
                ElementsAre(7, 10));
    EXPECT_THAT(ValuesOf("BatchMatMulV2", {Counting({2, 1, 1, 2}), Counting({2, 2, 1})}, {}, dtype),
                ElementsAre(5, 11, 11, 25));
  }
}

TEST(Product, OverAnEmptyAxisIsZero) {
  EXPECT_THAT(ValuesOf("MatMul", {Counting({1, 0}), Counting({0, 2})}), ElementsAre(0, 0));
}

TEST(Convolution, PadsMoreAfterThanBefore) {
  EXPECT_THAT(ValuesOf("Conv2D", {Counting({1, 2, 2, 1}), Counting({2, 2, 1, 1})},
                       {{"strides", Ints({1, 1, 1, 1})}, {"padding", "SAME"}}),
              ElementsAre(30, 14, 11, 4));
}

TEST(Convolution, DepthwiseKeepsEachChannelsCopiesTogether) {
  EXPECT_THAT(ValuesOf("DepthwiseConv2dNative", {Counting({1, 1, 1, 2}), Counting({1, 1, 2, 2})},
                       {{"strides", Ints({1, 1, 1, 1})}, {"padding", "VALID"}}),
              ElementsAre(1, 2, 6, 8));
}

// On small integers every order of summing is exact, so oneDNN must agree with our plain loops.
TEST(Convolution, FloatAgreesWithDoubleOnRandomGeometries) {
  std::mt19937 random(1);
  auto pick = [&](int least, int most) -> int64_t {
    return least + (random() % (most - least + 1));
  };
  auto small_integers = [&](const Dims& dims) {
    const Tensor tensor = Counting(dims);
    for (float& value : tensor.flat<float>()) value = static_cast<float>(pick(-3, 3));
    return tensor;
  };
  for (int trial = 0; trial < 150; ++trial) {
    const bool first = pick(0, 1) == 1;
    const bool depthwise = pick(0, 2) == 0;
    auto arranged = [&](int64_t batch, int64_t height, int64_t width, int64_t channels) {
      return first ? std::vector{batch, channels, height, width}
                   : std::vector{batch, height, width, channels};
    };
    const int64_t groups = depthwise ? 1 : pick(1, 3);
    const int64_t inputs = pick(1, 9);
    const int64_t stride = pick(1, 3);
    const std::vector<int64_t> image =
        arranged(pick(1, 2), pick(5, 9), pick(5, 9), groups * inputs);
    const std::vector<Tensor> operands = {
        small_integers({image.begin(), image.end()}),
        small_integers({pick(1, 3), pick(1, 3), inputs, groups * pick(1, 5)})};
    AttrMap attrs = {{"strides", Ints(arranged(1, stride, stride, 1))},
                     {"dilations", Ints(arranged(1, pick(1, 2), pick(1, 2), 1))},
                     {"data_format", first ? "NCHW" : "NHWC"},
                     {"padding", std::array{"SAME", "VALID", "EXPLICIT"}[trial % 3]}};
    if (trial % 3 == 2) {
      std::vector<int64_t> pads(8);
      std::generate_n(pads.begin() + (first ? 4 : 2), 4, [&] { return pick(0, 4); });
      attrs.Set("explicit_paddings", Ints(pads));
    }
    const char* op = depthwise ? "DepthwiseConv2dNative" : "Conv2D";
    ASSERT_EQ(ValuesOf(op, operands, attrs), ValuesOf(op, operands, attrs, DType::kDouble))
        << trial;
  }
}

TEST(Pool, LeavesPaddingOut) {
  const AttrMap attrs = {
      {"ksize", Ints({1, 1, 2, 1})}, {"strides", Ints({1, 1, 2, 1})}, {"padding", "SAME"}};
  const Tensor row = Tensor::Of<float>({1, 1, 3, 1}, {-1, -2, -4});
  EXPECT_THAT(ValuesOf("MaxPool", {row}, attrs), ElementsAre(-1, -4));
  EXPECT_THAT(ValuesOf("AvgPool", {row}, attrs), ElementsAre(-1.5, -4));
}

TEST(Pool, TakesChannelsFirst) {
  EXPECT_THAT(ValuesOf("MaxPool", {Counting({1, 2, 2, 2})},
                       {{"ksize", Ints({1, 1, 2, 2})},
                        {"strides", Ints({1, 1, 1, 1})},
                        {"padding", "VALID"},
                        {"data_format", "NCHW"}}),
              ElementsAre(4, 8));
}

TEST(Pool, GradientRefusesAnArgmaxOutOfRange) {
  const AttrMap attrs = {
      {"ksize", Ints({1, 1, 2, 1})}, {"strides", Ints({1, 1, 1, 1})}, {"padding", "VALID"}};
  const std::array inputs = {Counting({1, 1, 2, 1}), Counting({1, 1, 1, 1}),
                             Tensor::Of<int64_t>({1, 1, 1, 1}, {2})};
  EXPECT_THAT(Evaluate("MaxPoolGradWithArgmax", inputs, attrs).status().message(),
              HasSubstr("is 2, which is not in [0, 2)"));
}

absl::StatusOr<std::vector<Tensor>> RunLstm(int64_t length, int64_t steps) {
  const Tensor state = Counting({1, 1});
  const Tensor peephole = Counting({1});
  return Evaluate("BlockLSTM",
                  std::array{Tensor::Scalar(length), Counting({steps, 1, 1}), state, state,
                             Counting({2, 4}), peephole, peephole, peephole, Counting({4})});
}

TEST(Lstm, RefusesMoreStepsThanItHasInputs) {
  EXPECT_THAT(RunLstm(3, 2).status().message(), HasSubstr("from 0 to the 2 steps of x"));
}

TEST(Lstm, GivesZerosBeyondItsLength) {
  const auto results = RunLstm(1, 2);
  ASSERT_TRUE(results.ok()) << results.status();
  for (const Tensor& result : *results) {
    EXPECT_GT(result.DoubleAt(0), 0);
    EXPECT_EQ(result.DoubleAt(1), 0);
  }
}

double Dot(const Tensor& a, const Tensor& b) {
  const Tensor x = Cast(a, DType::kDouble);
  const Tensor y = Cast(b, DType::kDouble);
  return std::inner_product(x.flat<double>().begin(), x.flat<double>().end(),
                            y.flat<double>().begin(), 0.0);
}

// Groups, and dilations of depthwise filters, are beyond TensorFlow's gradients on a CPU.
TEST(Convolution, GradientsAreItsAdjoints) {
  const AttrMap attrs = {
      {"strides", Ints({1, 2, 2, 1})}, {"dilations", Ints({1, 1, 2, 1})}, {"padding", "SAME"}};
  for (const DType dtype : {DType::kFloat, DType::kDouble}) {
    for (const std::string op : {"Conv2D", "DepthwiseConv2dNative"}) {
      const Tensor x = Cast(Counting({2, 4, 5, 4}), dtype);
      const Tensor w = Cast(Counting({2, 2, op == "Conv2D" ? 2 : 4, 2}), dtype);
      auto sizes = [](const Tensor& t) { return Tensor::OfIndices(DType::kInt32, {4}, t.dims()); };
      const Tensor y = Evaluate(op, std::array{x, w}, attrs)->front();
      const Tensor dy = Cast(Counting(y.dims()), dtype);
      const auto dx = Evaluate(op + "BackpropInput", std::array{sizes(x), w, dy}, attrs);
      const auto dw = Evaluate(op + "BackpropFilter", std::array{x, sizes(w), dy}, attrs);
      ASSERT_TRUE(dx.ok() && dw.ok()) << dx.status() << dw.status();
      EXPECT_EQ(Dot(x, dx->front()), Dot(y, dy)) << op;
      EXPECT_EQ(Dot(w, dw->front()), Dot(y, dy)) << op;
    }
  }
}

template <typename T>
void ExpectRoundingOfScalars() {
  constexpr float kFactor = 1.5;  // Gives ties and overflows.
  constexpr int kCount = 0xffff;  // Leaves a tail after whole vectors.
  std::vector<T> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i].bits = i;
  const std::array inputs = {Tensor::Of({kCount, 1}, values),
                             Tensor::Of({1, 1}, std::vector{T(kFactor)})};
  const Tensor result = Evaluate("MatMul", inputs)->front();
  for (int i = 0; i < kCount; ++i) {
    const auto value = static_cast<float>(values[i]);
    const T product = result.flat<T>()[i];
    ASSERT_EQ(std::isnan(static_cast<float>(product)), std::isnan(value)) << i;
    if (!std::isnormal(value) && !std::isinf(value)) continue;
    ASSERT_EQ(product.bits, T(value * kFactor).bits) << i;
  }
}

TEST(Product, RoundsEvery16BitFloatAsItsTypeDoes) {
  ExpectRoundingOfScalars<Half>();
  ExpectRoundingOfScalars<BFloat16>();
}

}  // namespace
}  // namespace graphopt
