#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "optimizer/engine/naming.h"
#include "optimizer/testing.h"

namespace graphopt {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

TEST(Naming, PutsPassAndRuleBeforeTheBaseName) {
  EXPECT_EQ(RewrittenName("a/b/c_1", PassLabel::kArithmetic, "R"), "a/b/ArithmeticOptimizer/R_c_1");
  EXPECT_EQ(RewrittenName("c", PassLabel::kFolding, "R"), "ConstantFolding/R_c");
}

TEST(Naming, NeverStacks) {
  EXPECT_EQ(RewrittenName("a/ConstantFolding/Q_c_1", PassLabel::kArithmetic, "R"),
            "a/ArithmeticOptimizer/R_c_1");
  EXPECT_EQ(RewrittenName("MyConstantFolding/q_c", PassLabel::kArithmetic, "R"),
            "MyConstantFolding/ArithmeticOptimizer/R_q_c");
}

TEST(Engine, FetchedNodesKeepTheirNames) {
  EXPECT_THAT(Optimized(R"(
    x = Placeholder() : f32[2]
    a = Neg(x)
    same = Neg(a)
    squared = Mul(x, x)
    twin = Mul(x, x))",
                        {.fetches = {"same", "squared", "twin"}}),
              UnorderedElementsAre("x = Placeholder()", "same = Identity(x)", "squared = Square(x)",
                                   "twin = Identity(squared)"));
}

TEST(Engine, DoesNotLookThroughAFedNode) {
  EXPECT_THAT(Optimized(R"(
    x = Placeholder() : f32[2]
    one = Const(1.0) : f32[]
    a = Neg(x)
    b = Neg(a)
    y = Mul(b, one))",
                        {.feeds = {"a", "one"}, .fetches = {"y"}}),
              IsSupersetOf({"a = Neg(x)", "b = Neg(a)", "y = Mul(b, one)"}));
}

TEST(Engine, LeavesReferencesAndCustomOpsAlone) {
  EXPECT_THAT(Optimized(R"(
    v = VariableV2() : f32[2]
    read = Identity(v)
    again = Identity(v)
    sum = AddV2(read, again)
    custom = Mystery(sum)
    twin = Mystery(sum)
    typed = Identity(custom, T=f32)
    y = Sub(typed, twin))",
                        {.fetches = {"y"}}),
              IsSupersetOf({"sum = AddV2(read, again)", "typed = Identity(custom)",
                            "y = Sub(typed, twin)"}));
}

constexpr std::string_view kChecks = R"(
    x = Placeholder() : f32[2]
    c1 = CheckNumerics(x, message="1")
    c2 = CheckNumerics(x, message="2")
    c3 = CheckNumerics(x, message="3")
)";

TEST(Engine, MovesControlInputsOfRootInnerNodesAndDroppedConstants) {
  EXPECT_THAT(Optimized(absl::StrCat(kChecks, R"(
    one = Const(1.0, ^c1) : f32[]
    sum = AddV2(one, x, ^c2)
    y = Log(sum, ^c3))"),
                        {.fetches = {"y"}}, {.disabled = {"dependencies"}, .fast_math = true}),
              Contains("y = Log1p(x, ^c1, ^c2, ^c3)"));
}

TEST(Engine, HandsControlEdgesToTheUsersOfAForwardedValue) {
  EXPECT_THAT(Optimized(absl::StrCat(kChecks, R"(
    same = Identity(c1, ^c2)
    y = Exp(same)
    after = NoOp(^same))"),
                        {.fetches = {"y"}, .targets = {"after"}}),
              IsSupersetOf({"y = Exp(c1, ^c2)", "after = NoOp(^c1, ^c2)"}));
}

TEST(Engine, AFoldedShapeStillWaitsForAnInputThatMayFail) {
  EXPECT_THAT(Optimized(R"(
    x = Placeholder() : i32[2]
    q = FloorDiv(x, x)
    risky = Shape(q)
    safe = Shape(x))",
                        {.feeds = {"x"}, .fetches = {"risky", "safe"}}),
              IsSupersetOf({"risky = Const(^q)", "safe = Const()"}));
}

TEST(Engine, ReplacementInheritsDeviceAndMarks) {
  Graph graph = GraphOf(R"(
    x = Placeholder() : f32[2]
    y = Mul(x, x, _XlaCompile=true) @/device:GPU:1)");
  EXPECT_THAT(Optimized(graph, {.fetches = {"y"}}), Contains("y = Square(x)"));
  EXPECT_EQ(graph.Find("y")->device, "/device:GPU:1");
  EXPECT_TRUE(graph.Find("y")->attrs().Bool("_XlaCompile"));
}

TEST(Engine, DoesNotMergeAcrossDevices) {
  EXPECT_THAT(Optimized(R"(
    x = Placeholder() : f32[2] @/cpu:0
    copy = Identity(x) @/gpu:0
    a = Neg(copy) @/gpu:0
    y = Neg(a) @/gpu:1)",
                        {.fetches = {"y"}}),
              IsSupersetOf({"copy = Identity(x)", "a = Neg(copy)", "y = Neg(a)"}));
}

TEST(Engine, KeepsWhatMakesABranchDead) {
  EXPECT_THAT(
      Optimized(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    s = Switch(p, p)
    no = Identity(s)
    yes = Identity(s:1)
    two = Const(2.0, ^yes) : f32[]
    folded = Neg(two)
    other = Identity(x, ^no)
    y = Merge(folded, other))",
                {.fetches = {"y"}}),
      IsSupersetOf({"yes = Identity(s:1)", "ConstantFolding/FoldConstant_folded = Const(^yes)",
                    "other = Identity(x, ^no)",
                    "y = Merge(ConstantFolding/FoldConstant_folded, other)"}));
}

TEST(Engine, ANewConstantStaysInItsLoop) {
  EXPECT_THAT(Optimized(R"(
    x = Placeholder() : f32[2,2,2]
    enter = Enter(x, frame_name="loop")
    merge = Merge(enter, next)
    p = Const([1, 2, 0], ^merge) : i32[3]
    body = Exp(merge)
    once = Transpose(body, p)
    twice = Transpose(once, p)
    next = NextIteration(twice)
    y = Exit(merge))",
                        {.fetches = {"y"}}),
              Contains("ArithmeticOptimizer/MergeTransposes_twice_perm = Const(^body)"));
}

TEST(Engine, HandlesAVeryDeepChain) {
  Graph graph = GraphOf("x = Placeholder() : f32[?]");
  Value last = graph.Find("x")->output();
  for (int i = 0; i < 100'000; ++i) {
    const std::array ops = {"Neg", "Identity", "Neg", "Mul"};
    const std::vector<Value> inputs(i % 4 == 3 ? 2 : 1, last);
    last = graph.AddNode(absl::StrCat("n", i), ops[i % 4], inputs).value()->output();
  }
  const auto report =
      Optimize(graph, {.fetches = {last.name()}}, {.clustering = Clustering::kAuto});
  ASSERT_TRUE(report.ok()) << report.status();
  EXPECT_EQ(report->ops_after,
            (std::map<std::string, int>{{"Placeholder", 1}, {"Square", 25'000}}));
  EXPECT_EQ(report->clusters, 1);
}

}  // namespace
}  // namespace graphopt
