#include "tools/golden/matchers.h"

#include <string>

#include "graph/io/file.h"

namespace graphopt {
namespace {

using testing::HasSubstr;
using testing::Not;

TracedRun RunNegations(Jit jit) {
  const auto graph = ParseNotation(R"(
    x = Placeholder() : f32[2]
    a = Neg(x)
    b = Neg(a)
    y = Exp(b)
  )");
  return RunTraced(graph,
                   {.feeds = {{"x", ParseTensor("f32[2] [0, 1]")}}, .fetches = {"y"}, .jit = jit});
}

std::string WhyNot(const TracedRun& run, const testing::Matcher<const TracedRun&>& matcher) {
  testing::StringMatchResultListener listener;
  EXPECT_FALSE(matcher.MatchAndExplain(run, &listener));
  return listener.str();
}

TEST(Matchers, AcceptWhatRan) {
  const TracedRun run = RunNegations(Jit::kOff);
  EXPECT_THAT(run, Ran("Exp"));
  EXPECT_THAT(run, DidNotRun("Neg"));
  EXPECT_THAT(run, HasLabels({"y = Exp(_recv_x_0)"}));
  EXPECT_THAT(run, SameValuesAsUnoptimized(/*tolerance=*/0));
  EXPECT_THAT(RunUnoptimized(run), Ran("Neg"));
}

TEST(Matchers, ExplainAMiss) {
  const TracedRun run = RunNegations(Jit::kOff);
  EXPECT_THAT(WhyNot(run, Ran("Neg")), HasSubstr("no Neg ran"));
  EXPECT_THAT(WhyNot(run, HasLabels({"y = Exp(b)"})),
              HasSubstr("- y = Exp(b)\n+ y = Exp(_recv_x_0)\n"));
  EXPECT_THAT(testing::PrintToString(run), HasSubstr("[labels]\ny = Exp(_recv_x_0)\n"));
}

TEST(Matchers, AnOpCannotHideInACluster) {
  const TracedRun run = RunNegations(Jit::kAlways);
  EXPECT_THAT(run, Ran("_XlaRun"));
  EXPECT_THAT(run, Ran("Exp"));
  EXPECT_THAT(WhyNot(run, DidNotRun("Exp")), HasSubstr("this ran: y = Exp("));
}

TEST(Matchers, AMisspeltOpIsNotTakenAsAbsent) {
  EXPECT_THAT(WhyNot(RunNegations(Jit::kOff), DidNotRun("Matmul")),
              HasSubstr("did you mean \"MatMul\"?"));
}

TEST(Matchers, NoneAcceptsAFailedRun) {
  const TracedRun run = RunTraced(ParseNotation("x = Placeholder() : f32[]"),
                                  {.feeds = {{"x", ReadNpy("absent.npy")}}, .fetches = {"x"}});
  EXPECT_THAT(testing::PrintToString(run), HasSubstr("failed with NOT_FOUND: feed \"x\""));
  EXPECT_THAT(run, Not(DidNotRun("Neg")));
  EXPECT_THAT(run, Not(HasLabels({})));
  EXPECT_THAT(run, Not(SameValuesAsUnoptimized()));
  EXPECT_FALSE(RunTraced(ParseNotation("x = ("), {.fetches = {"x"}}).status.ok());
}

TEST(Matchers, AChangedValueDiffersFromTheUnoptimized) {
  TracedRun run = RunNegations(Jit::kOff);
  run.values.at(0) = Tensor::Of<float>({2}, {1, 2.72F});
  EXPECT_THAT(WhyNot(run, SameValuesAsUnoptimized()),
              HasSubstr("y differs from the unoptimized run's: 1 of 2 elements"));
  EXPECT_THAT(run, SameValuesAsUnoptimized(/*tolerance=*/0.01));
}

TEST(Matchers, AGoldenFileFailsWithItsDiff) {
  const std::string path = testing::TempDir() + "matchers.golden";
  ASSERT_TRUE(WriteFile(path, R"(graphopt golden 1
    [graph]
    one = Const(1) : i32[]
    [run]
    fetch one
    [values]
    one = i32[] 2)")
                  .ok());
  const testing::AssertionResult result = PassesGoldenFile(path);
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), HasSubstr("- one = i32[] 2\n+ one = i32[] 1\n"));
}

}  // namespace
}  // namespace graphopt
