#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/test_tensors.h"

namespace graphopt {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Tensor Letters() { return Tensor::Of<std::string>({2, 2}, {"a", "b", "c", "d"}); }

TEST(Shapes, AreWritten) {
  EXPECT_EQ(Results("ShapeN", {Count({2, 0}), Count({})}), "i32[2] 2 0; i32[0]");
  EXPECT_EQ(Results("Size", {Count({2, 3})}, {{"out_type", DType::kInt64}}), "i64[] 6");
  EXPECT_EQ(Results("Rank", {Letters()}), "i32[] 2");
  EXPECT_EQ(Results("BroadcastArgs", {Ints({2, 1, 0}), Ints({3, 1})}), "i32[3] 2 3 0");
  EXPECT_THAT(Results("BroadcastArgs", {Ints({2}), Ints({3})}), HasSubstr("do not broadcast"));
  EXPECT_EQ(Results("InvertPermutation", {Ints({2, 0, 1})}), "i32[3] 1 2 0");
  EXPECT_THAT(Results("InvertPermutation", {Ints({0, 0})}), HasSubstr("twice"));
  EXPECT_THAT(Results("InvertPermutation", {Ints({0, 2})}), HasSubstr("2 is not in [0, 2)"));
  EXPECT_EQ(Results("Bitcast", {Floats({1})}, {{"type", DType::kUInt8}}), "u8[1,4] 0 0 128 63");
}

TEST(Fills, MakeTensors) {
  EXPECT_EQ(Results("Fill", {Ints({1, 2}), Tensor::Scalar<std::string>("x")}),
            "string[1,2] 'x' 'x'");
  EXPECT_THAT(Results("Fill", {Ints({1 << 30, 1 << 30}), Int(1)}), HasSubstr("RESOURCE_EXHAUSTED"));
  EXPECT_EQ(Results("ZerosLike", {Count({3})}), "f32[3] 0 0 0");
  EXPECT_EQ(Results("OnesLike", {Vector<Half>({Half(5), Half(6)})}), "f16[2] 1 1");
  EXPECT_EQ(Results("Range", {Int(5), Int(-2), Int(-3)}), "i32[3] 5 2 -1");
  EXPECT_EQ(Results("Range", {Int(-2000000000), Int(2000000001), Int(2000000000)}),
            "i32[3] -2e+09 0 2e+09");
  EXPECT_EQ(Results("Range", {Tensor::Scalar(1.0), Tensor::Scalar(2.1), Tensor::Scalar(0.5)}),
            "f64[3] 1 1.5 2");
  EXPECT_EQ(Results("OneHot", {Ints({1, -1, 2}), Int(2), Int(7), Int(0)}), "i32[3,2] 0 7 0 0 0 0");
  EXPECT_EQ(Results("OneHot", {Ints({1, 0, 1}), Int(2), Int(7), Int(0)}, {{"axis", 0}}),
            "i32[2,3] 0 7 0 7 0 7");
}

TEST(Layouts, ReorderElements) {
  EXPECT_EQ(Results("Transpose", {Count({2, 3}), Ints({1, 0})}), "f32[3,2] 1 4 2 5 3 6");
  EXPECT_EQ(Results("Transpose", {Letters(), Vector<int64_t>({1, 0})}),
            "string[2,2] 'a' 'c' 'b' 'd'");
  EXPECT_EQ(Results("Transpose", {Count({}), Ints({})}), "f32[] 1");
  EXPECT_EQ(Results("ReverseV2", {Count({2, 3}), Ints({-1})}), "f32[2,3] 3 2 1 6 5 4");
  EXPECT_EQ(Results("Slice", {Count({3, 3}), Ints({1, 1}), Ints({-1, 1})}), "f32[2,1] 5 8");
  EXPECT_EQ(Results("StridedSlice", {Count({2, 5}), Ints({-1, 0}), Ints({0, 0}), Ints({1, -2})},
                    {{"shrink_axis_mask", 1}, {"begin_mask", 2}, {"end_mask", 2}}),
            "f32[3] 10 8 6");
  EXPECT_EQ(Results("Tile", {Count({2, 1}), Ints({2, 2})}), "f32[4,2] 1 1 2 2 1 1 2 2");
  EXPECT_EQ(Results("BroadcastTo", {Count({2}), Ints({2, 2})}), "f32[2,2] 1 2 1 2");
}

TEST(Layouts, Pad) {
  EXPECT_EQ(Results("Pad", {Count({1, 2}), Pairs({1, 0, 0, 1})}), "f32[2,3] 0 0 0 1 2 0");
  EXPECT_EQ(Results("PadV2", {Count({0, 1}), Pairs({1, 1, 1, 0}), Tensor::Scalar(9.0F)}),
            "f32[2,2] 9 9 9 9");
  EXPECT_EQ(Results("MirrorPad", {Count({2, 3}), Pairs({0, 1, 2, 0})}, {{"mode", "REFLECT"}}),
            "f32[3,5] 3 2 1 2 3 6 5 4 5 6 3 2 1 2 3");
  EXPECT_EQ(Results("MirrorPad", {Count({2}), Pairs({2, 2})}, {{"mode", "SYMMETRIC"}}),
            "f32[6] 2 1 1 2 2 1");
}

TEST(Joining, JoinsAndSeparates) {
  EXPECT_EQ(Results("ConcatV2", {Count({2, 1}), Count({2, 0}), Count({2, 2}), Int(-1)}),
            "f32[2,3] 1 1 2 2 3 4");
  EXPECT_EQ(Results("Concat", {Int(0), Count({1}), Count({2})}), "f32[3] 1 1 2");
  EXPECT_EQ(Results("Pack", {Ints({1, 2}), Ints({3, 4})}, {{"axis", -1}}), "i32[2,2] 1 3 2 4");
  EXPECT_EQ(Results("Unpack", {Letters()}, {{"num", 2}, {"axis", 1}}),
            "string[2] 'a' 'c'; string[2] 'b' 'd'");
  EXPECT_EQ(Results("Split", {Int(0), Count({4})}, {{"num_split", 2}}), "f32[2] 1 2; f32[2] 3 4");
  EXPECT_EQ(Results("SplitV", {Count({2, 3}), Ints({1, 0, -1}), Int(1)}, {{"num_split", 3}}),
            "f32[2,1] 1 4; f32[2,0]; f32[2,2] 2 3 5 6");
}

TEST(Gather, PicksSlices) {
  EXPECT_EQ(Results("Gather", {Count({3, 2}), Ints({2, 0})}), "f32[2,2] 5 6 1 2");
  EXPECT_EQ(Results("GatherV2", {Letters(), Tensor::Scalar<int64_t>(1), Int(-1)}),
            "string[2] 'b' 'd'");
  EXPECT_EQ(
      Results("GatherV2", {Count({2, 2, 3}), Pairs({2, 0, 1, 1}), Int(2)}, {{"batch_dims", 1}}),
      "f32[2,2,2] 3 1 6 4 8 8 11 11");
  EXPECT_THAT(Results("Gather", {Count({3}), Pairs({0, 1, 3, 0})}),
              AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("indices[1,0] = 3 is not in [0, 3)")));
  EXPECT_THAT(Results("Gather", {Count({3}), Int(-1)}), HasSubstr("indices = -1"));
  EXPECT_THAT(Results("Gather", {Count({0}), Int(0)}), HasSubstr("is not in [0, 0)"));
}

TEST(Blocks, MoveBetweenSpaceAndOtherAxes) {
  EXPECT_EQ(Results("DepthToSpace", {Count({1, 1, 2, 4})}, {{"block_size", 2}}),
            "f32[1,2,4,1] 1 2 5 6 3 4 7 8");
  EXPECT_EQ(
      Results("SpaceToDepth", {Count({1, 2, 2, 2})}, {{"block_size", 2}, {"data_format", "NCHW"}}),
      "f32[1,8,1,1] 1 5 2 6 3 7 4 8");
  EXPECT_EQ(Results("SpaceToBatchND", {Count({1, 6}), Ints({3}), Pairs({1, 2})}),
            "f32[3,3] 0 3 6 1 4 0 2 5 0");
  EXPECT_EQ(Results("BatchToSpaceND", {Count({3, 3}), Ints({3}), Pairs({1, 2})}),
            "f32[1,6] 4 7 2 5 8 3");
}

// Permutes, reverses and repeats the axes of a dense source.
CopyPattern RandomPattern(const Dims& sizes, std::mt19937& random) {
  const Dims strides = DenseStrides(sizes);
  CopyPattern pattern;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t sign = std::array{1, 1, 1, 1, -1, 0}[random() % 6];
    pattern.axes.push_back({sizes[i], sign * strides[i]});
    if (sign < 0) pattern.from_offset += (sizes[i] - 1) * strides[i];
  }
  std::ranges::shuffle(pattern.axes, random);
  int64_t stride = 1;
  for (CopyAxis& axis : pattern.axes) axis.to_stride = std::exchange(stride, stride * axis.size);
  return pattern;
}

TEST(StridedCopy, AgreesWithAnElementLoop) {
  std::mt19937 random(1);
  ThreadPool pool(3);
  const std::vector<Dims> shapes = {{70, 131}, {3, 37, 2, 41}, {5, 4, 3, 2}, {2, 9001}, {260, 250}};
  const DType dtypes[] = {DType::kUInt8, DType::kHalf, DType::kFloat, DType::kComplex128};
  for (int round = 0; round < 120; ++round) {
    const Dims& sizes = shapes[round % shapes.size()];
    const DType dtype = dtypes[round % std::size(dtypes)];
    const size_t bytes = SizeOf(dtype);
    const CopyPattern pattern = RandomPattern(sizes, random);
    std::vector<uint64_t> words((ElementCount(sizes) * bytes / 8) + 1);
    std::ranges::generate(words, std::mt19937_64(round));
    const auto* from = reinterpret_cast<const char*>(words.data());
    std::string expected(ElementCount(sizes) * bytes, 0);
    std::string actual = expected;
    for (int64_t to = 0, count = ElementCount(sizes); to < count; ++to) {
      int64_t position = pattern.from_offset;
      for (const CopyAxis& axis : pattern.axes) {
        position += to / axis.to_stride % axis.size * axis.from_stride;
      }
      std::memcpy(&expected[to * bytes], from + (position * bytes), bytes);
    }
    StridedCopy(dtype, pattern).Run(from, actual.data(), pool);
    ASSERT_TRUE(actual == expected) << "round " << round;
  }
}

}  // namespace
}  // namespace graphopt
