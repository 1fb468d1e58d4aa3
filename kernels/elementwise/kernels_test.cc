#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "kernels/elementwise/test_helpers.h"

namespace graphopt {
namespace {

using ::testing::HasSubstr;

Tensor Counting(const Dims& dims, int32_t first = 0) {
  std::vector<int32_t> values(ElementCount(dims));
  std::iota(values.begin(), values.end(), first);
  return Tensor::Of(dims, values);
}

// The element of `input` that NumPy's rule puts at `index` of `output`.
double BroadcastAt(const Tensor& input, const Dims& output, int64_t index) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (int back = 1; back <= input.rank(); ++back) {
    const int64_t size = input.dims()[input.rank() - back];
    if (size != 1) offset += index % size * stride;
    index /= output[output.size() - back];
    stride *= size;
  }
  return input.DoubleAt(offset);
}

Dims RandomDims(std::mt19937& random) {
  constexpr int64_t kSizes[] = {1, 2, 3, 5, 8, 13, 32, 70, 300, 2500};
  Dims dims;
  for (int tries = random() % 7; tries > 0; --tries) {
    const int64_t size = kSizes[random() % std::size(kSizes)];
    if (ElementCount(dims) * size <= 50000) dims.push_back(size);
  }
  return dims;
}

Tensor RandomOperand(const Dims& full, DType dtype, std::mt19937& random) {
  Dims dims(full.begin() + (random() % 4 == 0 && !full.empty() ? 1 : 0), full.end());
  for (int64_t& size : dims) size = random() % 3 == 0 ? 1 : size;
  std::vector<int32_t> values(ElementCount(dims));
  for (int32_t& value : values) value = random() % (dtype == DType::kBool ? 2 : 100);
  return CastTo(dtype, Tensor::Of(dims, values));
}

TEST(Broadcast, AgreesWithNumPyOnRandomShapes) {
  constexpr DType kTypes[] = {DType::kInt8, DType::kHalf, DType::kFloat, DType::kInt64};
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    const Dims full = RandomDims(random);
    const Tensor condition = RandomOperand(full, DType::kBool, random);
    const Tensor x = RandomOperand(full, kTypes[round % 4], random);
    const Tensor y = RandomOperand(full, kTypes[round % 4], random);
    const Tensor result = Apply("SelectV2", {condition, Apply("Maximum", {x, y}), y});
    for (int64_t i = 0, count = result.size(); i < count; ++i) {
      auto at = [&](const Tensor& input) { return BroadcastAt(input, result.dims(), i); };
      ASSERT_EQ(result.DoubleAt(i), at(condition) != 0 ? std::max(at(x), at(y)) : at(y))
          << "round " << round << ", element " << i;
    }
  }
}

TEST(Broadcast, BiasFollowsTheDataFormat) {
  const std::vector<Tensor> inputs = {Counting({1, 2, 2}), I32({10, 20})};
  EXPECT_EQ(Apply("BiasAdd", inputs).Integers(), (Dims{10, 21, 12, 23}));
  EXPECT_EQ(Apply("BiasAddV1", inputs).Integers(), (Dims{10, 21, 12, 23}));
  EXPECT_EQ(Apply("BiasAdd", inputs, {{"data_format", "NCHW"}}).Integers(), (Dims{10, 11, 22, 23}));
}

TEST(Broadcast, AVectorSelectsRowsButSelectV2Columns) {
  const std::vector<Tensor> inputs = {Vector<bool>({true, false}), Counting({2, 2}),
                                      Counting({2, 2}, 10)};
  EXPECT_EQ(Apply("Select", inputs).Integers(), (Dims{0, 1, 12, 13}));
  EXPECT_EQ(Apply("SelectV2", inputs).Integers(), (Dims{0, 11, 2, 13}));
}

TEST(Broadcast, EmptyTensorsStayEmpty) {
  EXPECT_EQ(Apply("Div", {Counting({0, 1}), Counting({3})}).dims(), (Dims{0, 3}));
}

TEST(AddN, TakesAnyNumberOfInputs) {
  for (const int count : {1, 2, 1000}) {
    const Tensor input = CastTo(DType::kHalf, I32({1, -2}));
    const Tensor sum = Apply("AddN", std::vector<Tensor>(count, input));
    EXPECT_EQ(CastTo(DType::kInt32, sum).Integers(), (Dims{count, -2 * count}));
  }
}

std::string ErrorOf(std::string_view op, const std::vector<Tensor>& inputs, AttrMap attrs = {}) {
  return Evaluate(op, inputs, std::move(attrs)).status().ToString();
}

TEST(ShapeRules, RefuseWhatDoesNotLineUp) {
  const Tensor two = Counting({2});
  const Tensor three = Counting({3});
  const Tensor matrix = Counting({2, 3});
  const Tensor condition = CastTo(DType::kBool, three);
  EXPECT_THAT(ErrorOf("Mul", {two, three}), HasSubstr("[2] and [3] do not broadcast"));
  EXPECT_THAT(ErrorOf("AddN", {matrix, three}), HasSubstr("must be equal"));
  EXPECT_THAT(ErrorOf("BiasAdd", {matrix, two}), HasSubstr("3 channels but bias has 2"));
  EXPECT_THAT(ErrorOf("BiasAdd", {two, two}), HasSubstr("rank 2 or more"));
  EXPECT_THAT(ErrorOf("BiasAdd", {matrix, three}, {{"data_format", "HWCN"}}), HasSubstr("HWCN"));
  EXPECT_THAT(ErrorOf("Select", {condition, matrix, matrix}), HasSubstr("condition must be"));
  EXPECT_THAT(ErrorOf("ClipByValue", {matrix, three, matrix}), HasSubstr("clip_value_min"));
  EXPECT_THAT(ErrorOf("Equal", {two, three}, {{"incompatible_shape_error", false}}),
              HasSubstr("UNIMPLEMENTED"));
}

TEST(ShapeRules, FollowSizesWhereThatIsExact) {
  Graph graph;
  auto add = [&](std::string_view op, const std::vector<Value>& inputs, AttrMap attrs = {}) {
    return graph.AddNode(std::string(op), op, inputs, std::move(attrs)).value()->output();
  };
  const Value x = add("Placeholder", {}, {{"dtype", DType::kFloat}, {"shape", Shape{Dim(), 3}}});
  const Value sizes = add("Cast", {add("Shape", {x})}, {{"DstT", DType::kInt64}});
  const Value scaled = add("Mul", {sizes, graph.AddConst("k", Vector<int64_t>({1, 2}))->output()});
  const Value sum = add("AddV2", {scaled, graph.AddConst("c", Vector<int64_t>({0, 1}))->output()});
  EXPECT_EQ(sum.type().elements, (DimVector{x.shape()[0], 7}));
  EXPECT_EQ(add("Relu", {x}).shape(), x.shape());
}

}  // namespace
}  // namespace graphopt
