#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "api/test_support.h"

namespace graphopt::api {
namespace {

using Ops = InEachContext;
INSTANTIATE_TEST_SUITE_P(Traced, Ops, testing::Bool());

TEST_P(Ops, OperatorsTakeNumbersAndVariables) {
  const Variable v(MakeTensor({2}, {10, 20}));
  const Arrays results = Run(
      [&](const Array& x) {
        Array y = 1 - (x * 2);
        y /= v;
        return Arrays{y, -v, Where(x > 1, x, 0), DivNoNan(1, x - 1), Log1p(x - 1), Relu(1.5 - x)};
      },
      Vector({1, 2}));
  ExpectItems(results[0], {-0.1, -0.15});
  ExpectItems(results[1], {-10, -20});
  ExpectItems(results[2], {0, 2});
  ExpectItems(results[3], {0, 1});
  ExpectItems(results[4], {0, std::numbers::ln2});
  ExpectItems(results[5], {0.5, 0});
}

TEST_P(Ops, ShapesReductionsAndProducts) {
  const Arrays results = Run(
      [](const Array& x) {
        return Arrays{Sum(x),
                      Mean(x, 0),
                      Max(x, {-1}, true),
                      Transpose(x),
                      MatMul(x, x, {.b = true}),
                      Concat(Split(x, 3, 1), 0),
                      Stack(Unstack(x, 1)),
                      Gather(x, Scalar(2, DType::kInt32), 1),
                      SizeOf(x, -1),
                      OneHot(ArgMax(x, 1), 3),
                      Slice(Tile(x, {1, 2}), {1, 2}, {1, 2}),
                      Squeeze(MatMul(ExpandDims(x, 0), Fill({3, 1}, 1)), 2)};
      },
      Constant({2, 3}, {1, 2, 3, 6, 5, 4}));
  const std::vector<std::vector<double>> expected = {{21},
                                                     {3.5, 3.5, 3.5},
                                                     {3, 6},
                                                     {1, 6, 2, 5, 3, 4},
                                                     {14, 28, 28, 77},
                                                     {1, 6, 2, 5, 3, 4},
                                                     {1, 6, 2, 5, 3, 4},
                                                     {3, 4},
                                                     {3},
                                                     {0, 0, 1, 1, 0, 0},
                                                     {4, 6},
                                                     {6, 15}};
  for (size_t i = 0; i < expected.size(); ++i) ExpectItems(results[i], expected[i]);
  EXPECT_EQ(results[2].shape(), Shape({2, 1}));
}

TEST_P(Ops, LayersAndLosses) {
  const Arrays results = Run(
      [](const Array& image) {
        const Array logits = Reshape(image, {-1, 2});
        return Arrays{
            Conv2D(image, Fill({2, 2, 1, 1}, 1), 1, Padding::kSame),
            MaxPool(image, 2, 2, Padding::kValid), AvgPool(image, 2, 2, Padding::kValid),
            SparseSoftmaxCrossEntropyWithLogits(logits, Constant({2}, {0, 1}, DType::kInt32)),
            SoftmaxCrossEntropyWithLogits(logits, Constant({2, 2}, {1, 0, 0, 1}))};
      },
      Constant({1, 2, 2, 1}, {1, 2, 3, 4}));
  ExpectItems(results[0], {10, 6, 7, 4});
  ExpectItems(results[1], {4});
  ExpectItems(results[2], {2.5});
  for (const int loss : {3, 4}) ExpectItems(results[loss], {1.3132617, 0.3132617});
}

TEST_P(Ops, ErrorsNameTheOpAndTheCallersLine) {
  const std::string here = "ops_test.cc:" + std::to_string(__LINE__ + 1) + ": ";
  auto product = [](const Array& x) { return MatMul(x, x); };
  const Array wide = Fill({2, 3}, 1);
  EXPECT_THAT([&] { Run(product, wide); }, testing::AllOf(Fails(here), Fails("MatMul")));

  const std::string there = "ops_test.cc:" + std::to_string(__LINE__ + 1) + ": ";
  auto sum = [](const Array& x) { return x + Cast(x, DType::kInt32); };
  EXPECT_THAT([&] { Run(sum, wide); }, testing::AllOf(Fails(there), Fails("AddV2")));

  const std::string later = "ops_test.cc:" + std::to_string(__LINE__ + 1) + ": ";
  auto pick = [](const Array& x, const Array& index) { return Gather(x, index, 0, "pick"); };
  auto nested = [&](const Array& x, const Array& index) {
    return Function("inner", pick)(x, index);
  };
  EXPECT_THAT([&] { Run(nested, wide, Scalar(5, DType::kInt32)); },
              testing::AllOf(Fails(later), Fails("pick")));
}

TEST_P(Ops, CondRunsOnlyTheBranchTaken) {
  const Variable count(MakeTensor({}, {0}));
  auto body = [&](const Array& x) {
    auto counting = [&] {
      count.AssignAdd(x);
      return Arrays{x * 2};
    };
    const Array chosen = Cond(x > 0, counting, [&] { return Arrays{x - 1}; })[0];
    return chosen + count;
  };
  ExpectItems(Run(body, Scalar(3)), {9});
  ExpectItems(Run(body, Scalar(-3)), {-1});
}

TEST_P(Ops, AGeneratorGivesOneStreamInAnyContext) {
  const Generator first(7);
  const Generator second(7);
  auto draw = [](const Generator& random) {
    return Arrays{random.Normal({3}), random.Uniform({3}), random.Integers({3}, 0, 1000)};
  };
  std::vector<double> last;
  for (int round = 0; round < 2; ++round) {
    const Arrays expected = draw(first);
    const Arrays drawn = Run([&] { return draw(second); });
    for (size_t i = 0; i < drawn.size(); ++i) ExpectItems(drawn[i], expected[i].items(), 0);
    EXPECT_NE(std::exchange(last, drawn[0].items()), drawn[0].items());
  }
}

TEST(Arrays, BadInputIsRefusedWithItsCause) {
  EXPECT_THAT([] { Constant({2, 2}, {1, 2, 3}); }, Fails("needs 4 values"));
  EXPECT_THAT([] { Scalar(1, DType::kInt32) * 0.5; }, Fails("0.5 is no number of type i32"));
  EXPECT_THAT([] { Exp(Array()); }, Fails("input 0 of Exp has no value"));
  EXPECT_THAT([] { Stack({}); }, Fails("needs at least one array"));
  EXPECT_THAT([] { Scalar(4, DType::kInt32) / 2; }, Fails("use FloorDiv"));
  EXPECT_THAT([] { Exp(Scalar(1), "my op"); }, Fails("is no name"));
  EXPECT_THAT([] { RawOp("MatMull", {}); }, Fails("did you mean"));
  EXPECT_THAT([] { Vector({1, 2}).item(); }, Fails("needs one element"));
  EXPECT_THAT([] { DeviceScope("abacus"); }, Fails("not the name of a device"));
  EXPECT_THAT([] { NameScope("a b"); }, Fails("is no name"));
  EXPECT_THAT([] { Variable(MakeTensor({2}, {0}), "v").Assign(Scalar(1)); },
              Fails("variable \"v\" is f32[2]"));
}

TEST(Variables, AReadKeepsItsValueThroughLaterUpdates) {
  const Variable v(MakeTensor({2}, {1, 2}));
  const Array before = v;
  v.AssignSub(Vector({1, 1}));
  ExpectItems(before, {1, 2});
  ExpectItems(v, {0, 1});
}

}  // namespace

}  // namespace graphopt::api
