#include "gmock/gmock.h"
#include "graph/ops/structure.h"
#include "gtest/gtest.h"
#include "optimizer/testing.h"

namespace graphopt {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::UnorderedElementsAre;

constexpr std::string_view kSquare = R"(
    x = Placeholder() : f32[2]
    y = Mul(x, x)
    z = Exp(x))";

TEST(Optimize, KeepsAndReportsTheSinksWithoutEndpoints) {
  Graph graph = GraphOf(kSquare);
  const auto report = Optimize(graph, {}, {});
  ASSERT_TRUE(report.ok()) << report.status();
  EXPECT_THAT(report->kept_sinks, ElementsAre("y", "z"));
  EXPECT_THAT(report->ops_before, Contains(Pair("Mul", 1)));
  EXPECT_THAT(report->ops_after, Contains(Pair("Square", 1)));
  EXPECT_THAT(report->passes,
              Contains(testing::Field(&PassReport::rules_fired,
                                      ElementsAre(Pair("ReplaceMulWithSquare", 1)))));
}

TEST(Optimize, DisablesPassesAndRulesByName) {
  for (const char* name : {"arithmetic", "ReplaceMulWithSquare"}) {
    EXPECT_THAT(Optimized(kSquare, {.fetches = {"y"}}, {.disabled = {name}}),
                UnorderedElementsAre("x = Placeholder()", "y = Mul(x, x)"));
  }
  EXPECT_THAT(
      Optimized(kSquare, {}, {.disabled = {"arithmetik"}}),
      ElementsAre(AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("did you mean \"arithmetic\""))));
}

TEST(Optimize, DropsStaleHints) {
  Graph graph = GraphOf(R"(
    gone = Placeholder() : f32[2]
    x = Placeholder() : f32[2]
    y = Exp(x, _class=["loc:@gone", "loc:@x"], _output_shapes=[[3]], _cluster="old"))");
  EXPECT_THAT(Optimized(graph, {.fetches = {"y"}}), Contains("y = Exp(x)"));
  const AttrMap& attrs = graph.Find("y")->attrs();
  EXPECT_THAT(attrs.List("_class").strings, ElementsAre("loc:@x"));
  EXPECT_EQ(attrs.Find("_output_shapes"), nullptr);
  EXPECT_EQ(attrs.Find(kClusterAttr), nullptr);
}

TEST(Optimize, BuildsInADefaultOnlyIfOtherFeedsAreNamed) {
  constexpr std::string_view kText = R"(
    x = Placeholder() : f32[]
    two = Const(2.0) : f32[]
    rate = PlaceholderWithDefault(two) : f32[]
    y = Mul(x, rate))";
  EXPECT_THAT(Optimized(kText, {.fetches = {"y"}}), Contains("y = Mul(x, rate)"));
  EXPECT_THAT(Optimized(kText, {.feeds = {"rate"}, .fetches = {"y"}}),
              Contains("y = Mul(x, rate)"));
  EXPECT_THAT(Optimized(kText, {.feeds = {"x"}, .fetches = {"y"}}), Contains("y = Mul(x, two)"));
}

TEST(Optimize, RefusesAFileOnlyForAShapeErrorThatIsCertain) {
  constexpr std::string_view kText = R"(
    x = Placeholder() : f32[2,3]
    p = Placeholder() : bool[]
    s = Switch(p, p)
    taken = Identity(s:1)
    bad = MatMul(x, x)
    y = Exp(bad)
    guarded = MatMul(x, x, ^taken))";
  EXPECT_THAT(Optimized(kText, {.fetches = {"y"}}),
              ElementsAre(HasSubstr("INVALID_ARGUMENT: node \"bad\"")));
  EXPECT_THAT(Optimized(kText, {.fetches = {"guarded"}}),
              Contains("guarded = MatMul(x, x, ^taken)"));
  EXPECT_THAT(Optimized(kText, {.feeds = {"bad"}, .fetches = {"y"}}), Contains("y = Exp(bad)"));
  EXPECT_THAT(Optimized(kText, {.fetches = {"y"}}, {.placement = Placement::kStrict}),
              Contains("y = Exp(bad)"));
}

TEST(Placement, GivesEveryNodeTheCpuOrNamesTheOneThatCannotHaveIt) {
  constexpr std::string_view kText = R"(
    x = Placeholder() : f32[2]
    y = Mul(x, x) @/gpu:0)";
  EXPECT_THAT(Optimized(kText, {}, {.placement = Placement::kStrict}),
              ElementsAre(HasSubstr("node \"y\" (Mul): there is no device \"/gpu:0\"")));
  Graph graph = GraphOf(kText);
  EXPECT_THAT(Optimized(graph, {}, {.placement = Placement::kSoft}), Contains("y = Square(x)"));
  for (const Node* node : graph.nodes()) EXPECT_EQ(node->device, kCpuDevice);
}

TEST(Placement, ReadsPartialDeviceNames) {
  for (const char* name : {"", "/cpu:0", "CPU:0", "/device:CPU:*", "/job:localhost/task:0"}) {
    EXPECT_TRUE(CheckDevice(name, Placement::kStrict).ok()) << name;
  }
  for (const char* name : {"/cpu:1", "/device:XLA_GPU:0"}) {
    EXPECT_FALSE(CheckDevice(name, Placement::kStrict).ok()) << name;
    EXPECT_TRUE(CheckDevice(name, Placement::kSoft).ok()) << name;
  }
  for (const char* name : {"/job:ps/cpu:0", "/task:1", "/cpu:x", "nonsense"}) {
    EXPECT_FALSE(CheckDevice(name, Placement::kSoft).ok()) << name;
  }
}

}  // namespace
}  // namespace graphopt
