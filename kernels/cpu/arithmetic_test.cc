#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "kernels/cpu/test_tensors.h"

namespace graphopt {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(Reductions, FoldAnyAxes) {
  const Tensor x = Count({2, 3, 2});
  EXPECT_EQ(Results("Sum", {x, Int(-1)}), "f32[2,3] 3 7 11 15 19 23");
  EXPECT_EQ(Results("Sum", {x, Ints({0, 2})}, {{"keep_dims", true}}), "f32[1,3,1] 18 26 34");
  EXPECT_EQ(Results("Mean", {x, Vector<int64_t>({1})}), "f32[2,2] 3 4 9 10");
  EXPECT_EQ(Results("Max", {x, Ints({0, 1})}), "f32[2] 11 12");
  EXPECT_EQ(Results("Min", {x, Ints({2, 1, 0})}), "f32[] 1");
  EXPECT_EQ(Results("Prod", {Ints({2, -3, 4}), Int(0)}), "i32[] -24");
  EXPECT_EQ(Results("Sum", {Floats({-0.0F}), Ints({})}), "f32[1] -0");
  const Tensor flags = Tensor::Of<bool>({2, 2}, {true, false, true, true});
  EXPECT_EQ(Results("All", {flags, Int(1)}), "bool[2] 0 1");
  EXPECT_EQ(Results("Any", {flags, Int(0)}), "bool[2] 1 1");
}

TEST(Reductions, OfNothingGiveTheIdentity) {
  EXPECT_EQ(Results("Sum", {Count({0, 2}), Int(0)}), "f32[2] 0 0");
  EXPECT_EQ(Results("Prod", {Count({0}), Int(0)}), "f32[] 1");
  EXPECT_EQ(Results("Mean", {Count({0}), Int(0)}), "f32[] nan");
  EXPECT_EQ(Results("Mean", {Ints({}), Int(0)}), "i32[] 0");
  EXPECT_EQ(Results("Max", {Count({0}), Int(0)}), "f32[] -inf");
  EXPECT_EQ(Results("Min", {Vector<int8_t>({}), Int(0)}), "i8[] 127");
  EXPECT_EQ(Results("All", {Vector<bool>({}), Int(0)}), "bool[] 1");
}

TEST(Reductions, PassNanOnFromEveryPosition) {
  for (int position = 0; position < 70; ++position) {
    const Tensor x = Count({70});
    x.data<float>()[position] = NAN;
    for (const char* op : {"Max", "Min"}) {
      EXPECT_EQ(Results(op, {x, Int(0)}), "f32[] nan") << position;
      EXPECT_THAT(Results(op, {x.Reshaped({35, 2}), Int(0)}), HasSubstr("nan")) << position;
    }
  }
}

TEST(Reductions, AccumulateWidely) {
  const Tensor ones = Vector(std::vector<Half>(3000, Half(1)));
  EXPECT_EQ(Results("Sum", {ones, Int(0)}), "f16[] 3000");
  EXPECT_EQ(Results("Mean", {Ints({2000000000, 2000000000}), Int(0)}), "i32[] 2e+09");
  EXPECT_EQ(Results("Mean", {Vector<int8_t>({-100, -101}), Int(0)}), "i8[] -100");
  EXPECT_EQ(Results("Sum", {Vector<uint8_t>({200, 100}), Int(0)}), "u8[] 44");
  const Tensor tenths = Floats(std::vector<float>(1000000, 0.1F));
  for (const Dims& dims : {Dims{1000000, 1}, Dims{500000, 2}, Dims{500, 2000}}) {
    const Tensor mean = Evaluate("Mean", {{tenths.Reshaped(dims), Int(0)}}).value()[0];
    for (const float value : mean.flat<float>()) ASSERT_NEAR(value, 0.1, 5e-7);
  }
}

TEST(ArgExtremes, TakeTheFirstAndSkipNan) {
  const Tensor x = Tensor::Of<float>({2, 3}, {NAN, 5, 5, 2, 7, 2});
  EXPECT_EQ(Results("ArgMax", {x, Int(-1)}), "i64[2] 1 1");
  EXPECT_EQ(Results("ArgMin", {x, Int(1)}, {{"output_type", DType::kInt32}}), "i32[2] 1 0");
  EXPECT_EQ(Results("ArgMax", {x, Int(0)}), "i64[3] 1 1 0");
  EXPECT_EQ(Results("ArgMax", {Vector<bool>({false, true, true}), Int(0)}), "i64[] 1");
}

TEST(Softmax, NormalizesRows) {
  const Tensor x = Tensor::Of<float>({2, 3}, {1001, 1002, 1003, 0, -INFINITY, 0});
  EXPECT_EQ(Results("Softmax", {x}), "f32[2,3] 0.0900306 0.244728 0.665241 0.5 0 0.5");
  EXPECT_EQ(Results("LogSoftmax", {x}),
            "f32[2,3] -2.40761 -1.40761 -0.407606 -0.693147 -inf -0.693147");
  EXPECT_EQ(Results("Softmax", {Floats({1, NAN})}), "f32[2] nan nan");
  EXPECT_EQ(Results("Softmax", {Vector<BFloat16>({BFloat16(3), BFloat16(3)})}), "bf16[2] 0.5 0.5");
  EXPECT_THAT(Results("Softmax", {Ints({1})}), HasSubstr("UNIMPLEMENTED"));
}

TEST(Softmax, IsAccurateOverTheWholeRange) {
  std::vector<float> logits(3000);
  double sum = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    logits[i] = -0.0271F * i;
    sum += std::exp(double{logits[i]});
  }
  const Tensor result = Evaluate("Softmax", {{Floats(logits)}}).value()[0];
  for (size_t i = 0; i < logits.size(); ++i) {
    ASSERT_NEAR(result.DoubleAt(i) * sum / std::exp(double{logits[i]}), 1, 1e-6) << i;
  }
}

TEST(BatchNorm, UsesGivenMomentsInInference) {
  const std::vector<Tensor> inputs = {Count({1, 2, 1, 2}), Floats({2, 6}), Floats({0, 10}),
                                      Floats({1, 2}), Floats({3, 8})};
  AttrMap attrs = {{"is_training", false}, {"epsilon", 1.0F}};
  EXPECT_EQ(Results("FusedBatchNormV3", inputs, attrs),
            "f32[1,2,1,2] 0 10 2 14; f32[2] 1 2; f32[2] 3 8; f32[2] 0 0; f32[2] 0 0; f32[] 0");
  attrs.Set("data_format", "NCHW");
  EXPECT_THAT(Results("FusedBatchNorm", inputs, attrs), StartsWith("f32[1,2,1,2] 0 1 12 14;"));
}

TEST(BatchNorm, MeasuresMomentsInTraining) {
  std::vector<Tensor> inputs = {Count({2, 1, 1, 2}), Floats({2, 4}), Floats({0, 1}), Floats({}),
                                Floats({})};
  EXPECT_EQ(Results("FusedBatchNormV2", inputs, {{"epsilon", 3.0F}}),
            "f32[2,1,1,2] -1 -1 1 3; f32[2] 2 3; f32[2] 2 2; f32[2] 2 3; f32[2] 1 1");
  inputs[3] = inputs[4] = Floats({10, 10});
  EXPECT_THAT(Results("FusedBatchNormV3", inputs, {{"exponential_avg_factor", 0.25F}}),
              HasSubstr("; f32[2] 8 8.25; f32[2] 8 8;"));
}

TEST(Checks, FailWithTheirData) {
  const Tensor text = Tensor::Scalar<std::string>("too small");
  EXPECT_EQ(Results("Assert", {Tensor::Scalar(true), text}), "");
  EXPECT_THAT(Results("Assert", {Tensor::Scalar(false), text, Count({5})}),
              HasSubstr("assertion failed: [too small] [1 2 3...]"));
  EXPECT_EQ(Results("CheckNumerics", {Count({2})}, {{"message", "loss"}}), "f32[2] 1 2");
  EXPECT_THAT(Results("CheckNumerics", {Floats({NAN, INFINITY})}, {{"message", "loss"}}),
              HasSubstr("loss : Tensor had Inf and NaN values"));
}

}  // namespace
}  // namespace graphopt
