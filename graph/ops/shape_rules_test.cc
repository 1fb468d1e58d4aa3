#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/graph.h"
#include "graph/ops/slicing.h"
#include "graph/ops/window.h"

namespace graphopt {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

constexpr int64_t kHuge = std::numeric_limits<int64_t>::max();

AttrList List(std::vector<int64_t> ints) { return {.ints = std::move(ints)}; }

class ShapeRules : public ::testing::Test {
 protected:
  Value Add(std::string_view op, const std::vector<Value>& inputs, AttrMap attrs = {}) {
    return graph_.AddNode(graph_.UnusedName(op), op, inputs, std::move(attrs)).value()->output();
  }
  Value Placeholder(Shape shape, DType dtype = DType::kFloat) {
    return Add("Placeholder", {}, {{"dtype", dtype}, {"shape", std::move(shape)}});
  }
  // A size of -1 is unknown.
  Value Input(const Dims& sizes, DType dtype = DType::kFloat) {
    return Placeholder(Shape::Of(sizes), dtype);
  }
  Value Const(Tensor value) { return graph_.AddConst("const", std::move(value))->output(); }
  Value Int(int32_t value) { return Const(Tensor::Scalar(value)); }
  Value Ints(const std::vector<int32_t>& values) {
    return Const(Tensor::Of<int32_t>({std::ssize(values)}, values));
  }
  Value Longs(const std::vector<int64_t>& values) {
    return Const(Tensor::Of<int64_t>({std::ssize(values)}, values));
  }
  Value Pairs(const std::vector<int64_t>& values) {
    return Const(Tensor::Of<int64_t>({std::ssize(values) / 2, 2}, values));
  }

  // The shapes of all results, with the batch symbol as "n", or else the rule's error.
  std::string Infer(std::string_view op, const std::vector<Value>& inputs, AttrMap attrs = {}) {
    const Node& node = *Add(op, inputs, std::move(attrs)).node;
    if (!node.shape_error().ok()) return node.shape_error().ToString();
    std::string text;
    for (int port = 0; port < node.num_outputs(); ++port) {
      const Shape& shape = node.type(port).shape;
      text += shape.has_rank() ? "[" : "[*";
      for (int axis = 0; axis < shape.rank(); ++axis) {
        absl::StrAppend(&text, axis > 0 ? "," : "",
                        shape[axis] == batch_.shape()[0] ? "n" : absl::StrCat(shape[axis]));
      }
      text += "]";
    }
    return text;
  }
  std::string Filled(Value sizes) { return Infer("Fill", {sizes, Input({})}); }

  Graph graph_;
  Value batch_ = Input({-1, 6, 4});
};

TEST_F(ShapeRules, ReshapeCancelsSymbols) {
  EXPECT_EQ(Infer("Reshape", {batch_, Ints({-1, 6, 2, 2})}), "[n,6,2,2]");
  EXPECT_EQ(Infer("Reshape", {batch_, Ints({-1, 4})}), "[?,4]");
  const Value n = Add("GatherV2", {Add("Shape", {batch_}), Int(0), Int(0)});
  EXPECT_EQ(Infer("Reshape", {batch_, Add("Pack", {n, Int(-1)})}), "[n,24]");
  EXPECT_EQ(Infer("Reshape", {Input({-1, 6}), Add("Pack", {n, Int(-1)})}), "[n,?]");
  EXPECT_EQ(Infer("Reshape", {Input({0, 6}), Ints({0, 2, -1})}), "[0,2,3]");
  EXPECT_EQ(Infer("Reshape", {batch_, Input({2}, DType::kInt32)}), "[?,?]");
}

TEST_F(ShapeRules, ReshapeRefusesWrongSizes) {
  EXPECT_THAT(Infer("Reshape", {Input({6}), Ints({4, -1})}), HasSubstr("cannot reshape [6]"));
  EXPECT_THAT(Infer("Reshape", {Input({6}), Ints({0, -1})}), HasSubstr("cannot reshape [6]"));
  EXPECT_THAT(Infer("Reshape", {Input({6}), Ints({-1, -1})}), HasSubstr("more than one -1"));
  EXPECT_THAT(Infer("Reshape", {Input({6}), Ints({-2, -3})}), HasSubstr("below -1"));
  EXPECT_THAT(Infer("Reshape", {Input({1}), Longs({kHuge, kHuge})}), HasSubstr("cannot reshape"));
}

TEST_F(ShapeRules, FollowsShapeArithmetic) {
  const Value shape = Add("Shape", {batch_});
  const Value head = Add("Slice", {shape, Ints({0}), Ints({1})});
  const Value tail =
      Add("StridedSlice", {shape, Ints({1}), Ints({0}), Ints({1})}, {{"end_mask", 1}});
  const Value area = Add("Prod", {tail, Int(0)}, {{"keep_dims", true}});
  EXPECT_EQ(Filled(Add("ConcatV2", {area, head, Int(0)})), "[24,n]");
  EXPECT_EQ(Filled(Add("Gather", {shape, Ints({2, 0})})), "[4,n]");
  EXPECT_EQ(Filled(Add("ExpandDims", {Add("Squeeze", {head}), Int(0)})), "[n]");
  const Value first = Add("Unpack", {shape}, {{"num", 3}});
  EXPECT_EQ(Filled(Add("Reshape", {first, Ints({1})})), "[n]");
  EXPECT_EQ(Filled(Add("Pack", {Add("Rank", {batch_}), Add("Size", {Input({2, 5})})})), "[3,10]");
  EXPECT_EQ(Infer("Range", {Int(0), first, Int(1)}), "[n]");
  EXPECT_EQ(Infer("Sum", {batch_, Add("Range", {Int(1), Add("Rank", {batch_}), Int(1)})}), "[n]");
}

TEST_F(ShapeRules, ViewsAndFills) {
  EXPECT_EQ(Infer("ExpandDims", {batch_, Int(-1)}), "[n,6,4,1]");
  EXPECT_EQ(Infer("Squeeze", {batch_}), "[*]");
  EXPECT_EQ(Infer("Squeeze", {batch_}, {{"squeeze_dims", List({0})}}), "[6,4]");
  EXPECT_THAT(Infer("Squeeze", {batch_}, {{"squeeze_dims", List({1})}}), HasSubstr("size is 6"));
  EXPECT_EQ(Infer("EnsureShape", {batch_}, {{"shape", Shape::OfRank(3)}}), "[n,6,4]");
  EXPECT_THAT(Infer("EnsureShape", {batch_}, {{"shape", Shape{2}}}), HasSubstr("[2] is expected"));
  EXPECT_EQ(Infer("Bitcast", {batch_}, {{"type", DType::kUInt8}}), "[n,6,4,4]");
  EXPECT_THAT(Infer("Bitcast", {batch_}, {{"type", DType::kDouble}}), HasSubstr("last size of 2"));
  EXPECT_THAT(Filled(Ints({2, -1})), HasSubstr("negative size -1"));
  EXPECT_THAT(Infer("Range", {Int(0), Int(3), Int(0)}), HasSubstr("must not be 0"));
  EXPECT_THAT(Infer("Range", {Int(3), Int(0), Int(1)}), HasSubstr("do not lead"));
  EXPECT_THAT(Infer("Shape", {Input({int64_t{1} << 31})}), HasSubstr("does not fit"));
}

TEST_F(ShapeRules, Slices) {
  const Value zeros = Ints({0, 0, 1});
  const Value ones = Ints({1, 1, 1});
  EXPECT_EQ(Infer("StridedSlice", {batch_, zeros, zeros, ones},
                  {{"ellipsis_mask", 1}, {"new_axis_mask", 2}, {"shrink_axis_mask", 4}}),
            "[n,6,1]");
  EXPECT_EQ(Infer("StridedSlice", {batch_, Ints({1}), Ints({0}), Ints({1})}, {{"end_mask", 1}}),
            "[?,6,4]");
  EXPECT_THAT(Infer("StridedSlice", {batch_, zeros, zeros, ones}, {{"ellipsis_mask", 3}}),
              HasSubstr("more than one ellipsis"));
  EXPECT_THAT(Infer("StridedSlice", {Input({2}), zeros, zeros, ones}), HasSubstr("rank 1"));
  EXPECT_EQ(Infer("Slice", {batch_, zeros, Ints({-1, 2, -1})}), "[n,2,3]");
  EXPECT_THAT(Infer("Slice", {Input({4}), Longs({kHuge}), Longs({kHuge})}),
              HasSubstr("do not fit"));
  EXPECT_EQ(
      Infer("GatherV2", {batch_, Input({-1, 5}, DType::kInt64), Int(-1)}, {{"batch_dims", 1}}),
      "[n,6,5]");
}

TEST(StridedSliceAxes, HasAnEntryForEachInputAxis) {
  const AttrMap masks = {{"new_axis_mask", 1}, {"end_mask", 2}, {"shrink_axis_mask", 4}};
  EXPECT_THAT(StridedSliceAxes(masks, {5, 3, 2}, {0, -1, -2}, {0, 0, 0}, {1, -2, 1}).value(),
              ElementsAre(FieldsAre(4, -2, 3), FieldsAre(1, 1, 1), FieldsAre(0, 1, 2)));
  EXPECT_THAT(StridedSliceAxes({}, {5}, {kHuge}, {-kHuge - 1}, {-kHuge - 1}).value(),
              ElementsAre(FieldsAre(4, 1, 1)));
  EXPECT_FALSE(StridedSliceAxes({}, {5}, {0}, {5}, {0}).ok());
}

TEST_F(ShapeRules, JoinsAndSplits) {
  EXPECT_EQ(Infer("ConcatV2", {batch_, Input({-1, 2, 4}), Int(-2)}), "[n,8,4]");
  EXPECT_EQ(Infer("Concat", {Int(1), Placeholder(Shape()), batch_}), "[n,?,4]");
  EXPECT_THAT(Infer("ConcatV2", {batch_, Input({1, 2, 3}), Int(1)}),
              HasSubstr("only along axis 1"));
  EXPECT_THAT(Infer("Pack", {}, {{"T", DType::kFloat}}), HasSubstr("nothing to pack"));
  EXPECT_EQ(Infer("Pack", {batch_, batch_}, {{"axis", -1}}), "[n,6,4,2]");
  EXPECT_THAT(Infer("Unpack", {batch_}, {{"axis", 1}, {"num", 2}}), HasSubstr("has size 6"));
  EXPECT_EQ(Infer("Split", {Int(1), batch_}, {{"num_split", 2}}), "[n,3,4][n,3,4]");
  EXPECT_THAT(Infer("Split", {Int(1), batch_}, {{"num_split", 4}}), HasSubstr("not divisible"));
  EXPECT_THAT(Infer("Split", {Int(1), batch_}, {{"num_split", 0}}), HasSubstr("1 or more"));
  EXPECT_EQ(Infer("SplitV", {batch_, Ints({-1, 1}), Int(2)}, {{"num_split", 2}}), "[n,6,3][n,6,1]");
  EXPECT_THAT(Infer("SplitV", {batch_, Ints({-1, 5}), Int(2)}, {{"num_split", 2}}),
              HasSubstr("add up to 5"));
}

TEST_F(ShapeRules, Layouts) {
  EXPECT_EQ(Infer("Transpose", {batch_, Ints({2, 0, 1})}), "[4,n,6]");
  EXPECT_THAT(Infer("Transpose", {batch_, Ints({2, 0, 0})}), HasSubstr("given twice"));
  EXPECT_THAT(Infer("Transpose", {batch_, Ints({-1, 0, 1})}), HasSubstr("negative axis"));
  EXPECT_EQ(Infer("Tile", {batch_, Ints({1, 2, 0})}), "[n,12,0]");
  EXPECT_THAT(Infer("Tile", {Input({2}), Longs({kHuge})}), HasSubstr("overflows"));
  EXPECT_EQ(Infer("BroadcastTo", {Input({1, 4}), Add("Shape", {batch_})}), "[n,6,4]");
  EXPECT_THAT(Infer("BroadcastTo", {Input({3}), Ints({1})}), HasSubstr("cannot broadcast"));
  EXPECT_EQ(Infer("Pad", {batch_, Pairs({0, 0, 1, 2, 0, 1})}), "[n,9,5]");
  EXPECT_THAT(Infer("Pad", {Input({2}), Pairs({-1, 0})}), HasSubstr("must not be negative"));
  EXPECT_THAT(Infer("Pad", {Input({2}), Pairs({kHuge, 0})}), HasSubstr("overflows"));
  EXPECT_THAT(Infer("MirrorPad", {Input({2}), Pairs({2, 0})}, {{"mode", "REFLECT"}}),
              HasSubstr("too short"));
  EXPECT_EQ(Infer("SpaceToBatchND", {batch_, Ints({4}), Pairs({1, 1})}), "[?,2,4]");
  EXPECT_THAT(Infer("BatchToSpaceND", {batch_, Ints({0}), Pairs({0, 0})}), HasSubstr("the size 0"));
  EXPECT_THAT(Infer("DepthToSpace", {Input({1, 1, 1, 6})}, {{"block_size", 2}}),
              HasSubstr("not divisible by 4"));
}

TEST_F(ShapeRules, ReductionsAndNorms) {
  EXPECT_EQ(Infer("Mean", {batch_, Ints({-1})}, {{"keep_dims", true}}), "[n,6,1]");
  EXPECT_EQ(Infer("Max", {batch_, Input({}, DType::kInt32)}), "[?,?]");
  EXPECT_THAT(Infer("Sum", {batch_, Ints({3})}), HasSubstr("out of range"));
  EXPECT_THAT(Infer("Sum", {batch_, Ints({2, -1})}), HasSubstr("given twice"));
  EXPECT_EQ(Infer("ArgMax", {batch_, Int(1)}), "[n,4]");
  EXPECT_THAT(Infer("ArgMin", {Input({0, 2}), Int(0)}), HasSubstr("is empty"));
  EXPECT_THAT(Infer("Softmax", {Input({})}), HasSubstr("rank 1 or more"));
  const Value x = Input({2, 3, 3, -1});
  const Value vector = Input({5});
  const Value none = Input({0});
  EXPECT_EQ(Infer("FusedBatchNormV3", {x, vector, vector, none, none}), "[2,3,3,5][5][5][5][5][]");
  EXPECT_THAT(Infer("FusedBatchNorm", {x, vector, vector, none, none}, {{"is_training", false}}),
              HasSubstr("mean has 0 elements"));
}

TEST_F(ShapeRules, Products) {
  EXPECT_EQ(Infer("MatMul", {Input({3, 2}), Input({3, 5})}, {{"transpose_a", true}}), "[2,5]");
  EXPECT_THAT(Infer("MatMul", {Input({2, 3}), Input({5, 3})}),
              HasSubstr("a has 3 columns but b has 5 rows; flipping transpose_b"));
  EXPECT_EQ(Infer("BatchMatMulV2", {batch_, Input({7, 1, 5, 4})}, {{"adj_y", true}}), "[7,n,6,5]");
  EXPECT_THAT(Infer("BatchMatMul", {batch_, Input({4, 5})}), HasSubstr("differ"));
}

TEST_F(ShapeRules, Windows) {
  const Value image = Add("ExpandDims", {batch_, Int(1)});  // [n,1,6,4]
  const AttrMap same = {{"strides", List({1, 1, 2, 1})}, {"padding", "SAME"}};
  EXPECT_EQ(Infer("Conv2D", {image, Input({3, 3, 2, 8})}, same), "[n,1,3,8]");
  EXPECT_THAT(Infer("Conv2D", {image, Input({3, 3, 3, 8})}, same), HasSubstr("no multiple"));
  EXPECT_THAT(Infer("Conv2D", {image, Input({3, 3, 2, 7})}, same), HasSubstr("into 2 groups"));
  EXPECT_EQ(Infer("DepthwiseConv2dNative", {image, Input({3, 3, 4, 2})}, same), "[n,1,3,8]");
  AttrMap pool = {{"strides", List({1, 1, 1, 1})},
                  {"ksize", List({1, 1, 3, 2})},
                  {"padding", "VALID"},
                  {"data_format", "NCHW"}};
  EXPECT_EQ(Infer("AvgPool", {image}, pool), "[n,1,4,3]");
  pool.Set("ksize", List({1, 1, 9, 1}));
  EXPECT_THAT(Infer("MaxPool", {image}, pool), HasSubstr("does not fit"));
  pool.Set("ksize", List({1, 2, 1, 1}));
  EXPECT_THAT(Infer("MaxPool", {image}, pool), HasSubstr("UNIMPLEMENTED"));
  pool.Set("strides", List({1, 1, 0, 1}));
  EXPECT_THAT(Infer("MaxPool", {image}, pool), HasSubstr("strides must be from 1"));
}

TEST(WindowOf, ResolvesPadding) {
  AttrMap attrs = {
      {"strides", List({1, 2, 1, 1})},
      {"dilations", List({1, 1, 2, 1})},
      {"padding", "SAME"},
      {"data_format", "NHWC"},
  };
  EXPECT_THAT(WindowOf(attrs, {1, 8, 5, 3}, {3, 3}).value().axes,
              ElementsAre(FieldsAre(3, 2, 1, 0, 1, 8, 4), FieldsAre(3, 1, 2, 2, 2, 5, 5)));
  attrs.Set("padding", "EXPLICIT");
  attrs.Set("explicit_paddings", List({0, 0, 1, 2, 3, 0, 0, 0}));
  EXPECT_THAT(WindowOf(attrs, {1, 8, 5, 3}, {3, 3}).value().axes,
              ElementsAre(FieldsAre(3, 2, 1, 1, 2, 8, 5), FieldsAre(3, 1, 2, 3, 0, 5, 4)));
}

}  // namespace
}  // namespace graphopt
