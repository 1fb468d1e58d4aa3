#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "executor/session.h"
#include "executor/test_support.h"

namespace graphopt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view kSharedMiddle = R"(
  x = Placeholder() : f32[2]
  w = Placeholder() : f32[2]
  middle = Square(x)
  first = Neg(middle)
  second = Mul(middle, w)
)";

// `taken` is dead unless `p` is true, and `skipped` unless it is false.
constexpr std::string_view kBranches = R"(
  p = Placeholder() : bool[]
  x = Placeholder() : f32[]
  w = Placeholder() : f32[]
  gate = Switch(x, p)
  skipped = Neg(gate)
  taken = Square(gate:1)
  first = Merge(skipped, taken)
  product = Mul(taken, w)
  sum = AddV2(skipped, w)
  second = Merge(sum, product)
)";

// The fetches, or the error.
std::string Step(PartialRun& run, const Endpoints& endpoints,
                 const std::vector<std::string_view>& feeds, Trace* trace = nullptr) {
  std::vector<Tensor> tensors;
  std::ranges::transform(feeds, std::back_inserter(tensors), TensorOf);
  const auto results = run.Step(endpoints, tensors, {.trace = trace});
  if (!results.ok()) return results.status().ToString();
  return absl::StrJoin(*results, "; ",
                       [](std::string* text, const Tensor& t) { *text += FormatTensor(t); });
}

TEST(PartialRun, AStepRunsOnlyWhatItNeedsAndNoEarlierOneRan) {
  Session session(ParseGraph(kSharedMiddle), AsWritten(Jit::kOff));
  const auto run = session.SetUpPartialRun({{"x", "w"}, {"first", "second"}}).value();
  std::array<Trace, 3> traces;
  EXPECT_EQ(Step(*run, {{"x", "w"}}, {"f32[2] [2, 3]", "f32[2] 10"}, &traces[0]), "");
  EXPECT_EQ(Step(*run, {{}, {"first"}}, {}, &traces[1]), "f32[2] [-4, -9]");
  EXPECT_FALSE(run->ended());
  EXPECT_EQ(Step(*run, {{}, {"second"}}, {}, &traces[2]), "f32[2] [40, 90]");
  EXPECT_TRUE(run->ended());
  EXPECT_THAT(OpsOf(traces[0]), IsEmpty());
  EXPECT_THAT(OpsOf(traces[1]), ElementsAre("Square", "Neg"));
  EXPECT_THAT(OpsOf(traces[2]), ElementsAre("Mul"));
}

TEST(PartialRun, FetchesComeInTheOrderOfTheStepAndMayBeFeeds) {
  Session session(ParseGraph(kSharedMiddle), {});
  const auto run = session.SetUpPartialRun({{"x"}, {"first", "x", "middle"}}).value();
  EXPECT_EQ(Step(*run, {{"x:0"}, {"middle", "first", "middle:0"}}, {"f32[2] [2, 3]"}),
            "f32[2] [4, 9]; f32[2] [-4, -9]; f32[2] [4, 9]");
  EXPECT_EQ(Step(*run, {{}, {"x"}}, {}), "f32[2] [2, 3]");
}

TEST(PartialRun, AnInputThatWasNotDeclaredIsNamed) {
  Session session(ParseGraph(kSharedMiddle), {});
  const auto run = session.SetUpPartialRun({{"x"}, {"first", "second"}}).value();
  EXPECT_THAT(Step(*run, {{"x"}, {"second"}}, {"f32[2] 1"}), HasSubstr("node \"w\""));
}

TEST(PartialRun, DeadValuesStayDeadInLaterSteps) {
  for (const Jit jit : {Jit::kOff, Jit::kAlways}) {
    Session session(ParseGraph(kBranches), {.verify = true, .jit = jit});
    auto run_with = [&](std::string_view predicate) {
      const auto run = session.SetUpPartialRun({{"p", "x", "w"}, {"first", "second"}}).value();
      const std::string first = Step(*run, {{"p", "x"}, {"first"}}, {predicate, "f32[] 3"});
      return first + "; " + Step(*run, {{"w"}, {"second"}}, {"f32[] 10"});
    };
    EXPECT_EQ(run_with("bool[] true"), "f32[] 9; f32[] 90");
    EXPECT_EQ(run_with("bool[] false"), "f32[] -3; f32[] 7");
  }
}

}  // namespace
}  // namespace graphopt
