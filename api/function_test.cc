#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "api/test_support.h"

namespace graphopt::api {
namespace {

using testing::Contains;
using testing::Field;

TEST(Function, TracesOnceForEachSignature) {
  int calls = 0;
  const Function scale("scale", [&](const Array& x, int factor, const std::string& /*mode*/) {
    ++calls;
    return x * factor;
  });
  ExpectItems(scale(Vector({1, 2}), 2, "a"), {2, 4});
  ExpectItems(scale(Vector({3, 4}), 2, "a"), {6, 8});
  EXPECT_EQ(calls, 1);
  ExpectItems(scale(Vector({1, 2}), 3, "a"), {3, 6});
  scale(Vector({1, 2}), 3, "b");
  scale(Vector({1}), 3, "b");
  scale(Scalar(1, DType::kDouble), 3, "b");
  EXPECT_EQ(calls, 5);
  EXPECT_EQ(scale.traces(), 5);
}

TEST(Function, TakesAndGivesNests) {
  using Named = std::map<std::string, Array>;
  const Function f("f", [](const Named& named, const std::optional<Array>& extra,
                           const std::pair<Arrays, Array>& more) {
    const Array sum = named.at("a") + AddN(more.first);
    return std::tuple(Named{{"sum", sum}}, extra ? std::optional(*extra * 2) : std::nullopt,
                      more.second, std::array{sum, sum});
  });
  const auto more = std::pair(Arrays{Scalar(2), Scalar(3)}, Array());
  const auto [named, doubled, nothing, twice] =
      f(Named{{"a", Scalar(1)}}, std::optional(Scalar(4)), more);
  ExpectItems(named.at("sum"), {6});
  ExpectItems(doubled.value_or(Array()), {8});
  EXPECT_FALSE(nothing.has_value());
  ExpectItems(twice[1], {6});
  EXPECT_FALSE(std::get<1>(f(Named{{"a", Scalar(1)}}, std::optional<Array>(), more)).has_value());
}

TEST(Function, OneTraceServesUnknownSizes) {
  const Function total("total", [](const Array& x, const Array& y) { return Sum(x, 0) * Sum(y); },
                       {.shapes = {Dims{-1, 2}, std::nullopt}});
  ExpectItems(total(Fill({3, 2}, 1), Scalar(2)), {6, 6});
  ExpectItems(total(Fill({5, 2}, 1), Fill({2, 2}, 1)), {20, 20});
  EXPECT_EQ(total.traces(), 1);
  EXPECT_THAT([&] { total(Fill({5, 3}, 1), Scalar(2)); }, Fails("takes [?,2] as array 0"));
}

TEST(Function, SideEffectsKeepTheirOrderThroughNestedCalls) {
  for (const Jit jit : {Jit::kOff, Jit::kAlways}) {
    const JitScope scope(jit);
    const Variable v(MakeTensor({}, {1}));
    const Function triple("triple", [](const Variable& target) { target.Assign(target * 3); });
    const Function peek("peek", [&] { return v.Read(); });
    const Function outer("outer", [&] {
      Arrays seen = {v};
      v.AssignAdd(Scalar(1));
      seen.push_back(peek());
      triple(v);
      seen.push_back(v);
      v.AssignSub(Scalar(2));
      triple(v);
      return Stack(seen);
    });
    ExpectItems(outer(), {1, 2, 6});
    ExpectItems(outer(), {12, 13, 39});
    ExpectItems(v, {111});
  }
}

TEST(Function, AnInnerOneMayCaptureFromEachTraceAroundIt) {
  Array offset;
  const Function inner("inner", [&](const Array& x) { return x + offset; });
  const Function outer("outer", [&](const Array& x) {
    offset = Sum(x);
    return inner(Scalar(1));
  });
  ExpectItems(outer(Vector({1, 2})), {4});
  ExpectItems(outer(Vector({1, 2, 3})), {7});
  EXPECT_THAT([&] { Exp(offset); }, Fails("cannot be used outside it"));
  EXPECT_THAT([&] { offset.item(); }, Fails("has no elements"));
}

TEST(Function, AnIntegerFromAnEarlierTraceIsNotKept) {
  Array offset;
  const Function inner("inner", [&] { return offset + 1; });
  const Function outer("outer", [&](int value) {
    offset = Scalar(value, DType::kInt32);
    return inner();
  });
  ExpectItems(outer(1), {2});
  ExpectItems(outer(10), {11});
}

TEST(Function, ASizeThatItsCallerLeavesOpenIsCheckedInEachRun) {
  const Function inner("inner", [](const Array& x) { return Sum(OnesLike(x)) + Sum(x); },
                       {.shapes = {Dims{3}}});
  const Function outer("outer", [&](const Array& x) { return inner(x); }, {.shapes = {Dims{-1}}});
  ExpectItems(outer(Fill({3}, 1)), {6});
  EXPECT_THAT([&] { outer(Fill({5}, 1)); }, Fails("EnsureShape"));
}

TEST(Function, AFailedTraceLeavesTheThreadEager) {
  std::function<Array(const Array&)> recur;
  const Function endless("endless", [&](const Array& x) { return recur(x); });
  recur = endless;
  EXPECT_THAT([&] { endless(Scalar(1)); }, Fails("does a function call itself?"));
  ExpectItems(Scalar(1) + 1, {2});
}

TEST(Function, MustCompileNamesAnOpThatCannot) {
  const Function text("text", [](const Array& x) { return RawOp("DecodeWav", {x}); },
                      {.must_compile = true});
  EXPECT_THAT([&] { text(Constant(Tensor::Scalar(std::string("a")))); }, Fails("DecodeWav"));
}

TEST(Function, ThreadsShareOne) {
  const Variable count(MakeTensor({}, {0}));
  const Function add("add", [&](const Array& x) { count.AssignAdd(x); });
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 100; ++i) add(Scalar(1));
      });
    }
  }
  ExpectItems(count, {400});
  EXPECT_EQ(add.traces(), 1);
}

TEST(Function, ScopesNameItsNodes) {
  const Function f("f", [](const Array& x) {
    const NameScope scope("layer");
    return Exp(Sin(x, "wave"));
  });
  const GraphCollector collector(GraphCollector::Stage::kPlaced);
  f(Scalar(1));
  for (const char* name : {"layer/wave", "layer/Exp"})
    EXPECT_THAT(collector.calls().at(0).graph.nodes, Contains(Field(&NodeSpec::name, name)));
}

}  // namespace

}  // namespace graphopt::api
