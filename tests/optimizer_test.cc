// What the optimizer leaves to run, seen through a session.

#include <random>

#include "absl/strings/str_cat.h"
#include "tools/golden/matchers.h"

namespace graphopt {
namespace {

TEST(Optimizer, ArgumentShapesLetATransposeFoldThroughAReshape) {
  const auto graph = ParseNotation(R"(
    x = Placeholder() : f32[1,2]
    w = Placeholder() : f32[3,2]
    perm = Const([1, 0]) : i32[2]
    sizes = Const([2, 3]) : i32[2]
    flipped = Transpose(w, perm)
    reshaped = Reshape(flipped, sizes)
    head/y = MatMul(x, reshaped)
  )");
  const TracedRun run =
      RunTraced(graph, {.feeds = {{"x", ParseTensor("f32[1,2] [1, 2]")},
                                  {"w", ParseTensor("f32[3,2] [1, 2, 3, 4, 5, 6]")}},
                        .fetches = {"head/y"}});
  EXPECT_THAT(
      run,
      HasLabels(
          {"head/ArithmeticOptimizer/FoldTransposeIntoMatMul_y = MatMul(_recv_x_0, _recv_w_0)"}));
  EXPECT_THAT(run, SameValuesAsUnoptimized(/*tolerance=*/0));
}

TEST(Optimizer, Log1pNeedsFastMath) {
  const auto graph = ParseNotation(R"(
    x = Placeholder() : f32[3]
    one = Const(1.0) : f32[]
    sum = AddV2(one, x)
    y = Log(sum)
  )");
  RunSpec spec = {.feeds = {{"x", ParseTensor("f32[3] [0, 0.5, 7]")}}, .fetches = {"y"}};
  EXPECT_THAT(RunTraced(graph, spec), DidNotRun("Log1p"));
  spec.fast_math = true;
  EXPECT_THAT(RunTraced(graph, spec),
              testing::AllOf(Ran("Log1p"), DidNotRun("Log"), SameValuesAsUnoptimized()));
}

// Nodes n0 to n`last` of eight floats each, rich in the patterns of the exact rules.
std::string RandomGraph(std::mt19937& random, int last) {
  std::string text = R"(
    n0 = Placeholder() : f32[?,2,2]
    one = Const(1.0) : f32[]
    zero = Const(0.0) : f32[2]
    minus_zero = Neg(zero)
    rotate = Const([1, 2, 0]) : i32[3]
    swap = Const([0, 2, 1]) : i32[3]
    cube = Const([-1, 2, 2]) : i32[3]
  )";
  auto recent = [&](int i) { return absl::StrCat("n", std::max<int>(0, i - 1 - (random() % 3))); };
  const std::array unary = {"Neg", "Neg", "Abs", "Floor", "Identity"};
  const std::array binary = {"Mul", "AddV2", "Sub", "RealDiv"};
  const std::array constants = {"one", "zero", "minus_zero"};
  for (int i = 1; i <= last; ++i) {
    auto any = [&](const auto& options) { return options[random() % options.size()]; };
    const std::string input = recent(i);
    const std::string op = any(binary);
    const std::array<std::string, 5> calls = {
        absl::StrCat(any(unary), "(", input), absl::StrCat(op, "(", input, ", ", recent(i)),
        absl::StrCat(op, "(", input, ", ", any(constants)),
        absl::StrCat("Transpose(", input, random() % 2 == 0 ? ", rotate" : ", swap"),
        absl::StrCat("Reshape(", input, ", cube")};
    absl::StrAppend(&text, "n", i, " = ", any(calls));
    absl::StrAppend(&text, random() % 5 == 0 ? ", ^" + recent(i) : "", ")\n");
  }
  return text;
}

TEST(Optimizer, ExactRulesKeepEveryBit) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    const std::string text = RandomGraph(random, 12);
    const RunSpec spec = {
        .feeds = {{"n0", ParseTensor("f32[2,2,2] [-0.0, 0, inf, -inf, nan, 1.5, -2.25, 3e38]")}},
        .fetches = {"n12", "n9", "n4"}};
    ASSERT_THAT(RunTraced(ParseNotation(text), spec), SameValuesAsUnoptimized(/*tolerance=*/0))
        << text;
  }
}

}  // namespace
}  // namespace graphopt
