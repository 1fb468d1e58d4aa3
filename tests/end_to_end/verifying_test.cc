// `optimize --verify` and `compare`.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using VerifyTest = EndToEndTest;
using CompareTest = EndToEndTest;

std::string Training(std::string_view update) {
  return absl::StrCat(R"(
    x = Placeholder() : f32[4]
    ones = Const(1) : f32[4]
    v = VariableV2() : f32[4]
    init = Assign(v, ones)
    update = )",
                      update, R"((v, x)
    step = NoOp(^update))");
}

TEST_F(VerifyTest, RunsOnRandomOrGivenFeeds) {
  EXPECT_THAT(Graphopt({"optimize", "model.pb", "--verify", "--seed=7"}),
              Prints({"Verified 1 tensor in 2 runs with 2 random feeds; largest difference "}));
  EXPECT_THAT(OptimizeY("model.pb", {"--verify", "--feed=x=x.npy", "--feed=w:0=w.npy"}),
              Prints({"Verified 1 tensor in 1 run;"}));
  EXPECT_THAT(OptimizeY("model.pb", {"--verify", "--feed=x"}), Prints({"2 random feeds"}));
}

TEST_F(VerifyTest, ADifferenceNamesTheRuleAndWritesNothing) {
  // In float32, 1 + x is 1.
  WriteGraph("log.pb", R"(
    x = Placeholder() : f32[]
    copy = Identity(x)
    one = Const(1.0) : f32[]
    sum = AddV2(one, copy)
    log = Log(sum)
    y = Div(log, x))");
  WriteTensor("tiny.npy", "f32[] 1e-10");
  std::vector<std::string> flags = {"--fast-math", "--verify", "--feed=x=tiny.npy",
                                    "--output=out.pb"};
  EXPECT_THAT(
      OptimizeY("log.pb", flags),
      Fails(1, {"error: FAILED_PRECONDITION: ", "tensor \"y\": expected 0, got 1",
                "rule UseLog1p (arithmetic) rewrote node \"log\" (Log)", "--disable=UseLog1p"}));
  EXPECT_FALSE(std::filesystem::exists("out.pb"));
  flags.emplace_back("--disable=UseLog1p");
  EXPECT_THAT(OptimizeY("log.pb", flags), Prints({"Verified", "Wrote out.pb"}));
}

TEST_F(VerifyTest, InitializesAndComparesVariables) {
  WriteGraph("train.pb", Training("AssignAdd"));
  EXPECT_THAT(Graphopt({"optimize", "train.pb", "--target=step", "--init=init", "--verify"}),
              Prints({"and 1 variable in 2 runs"}));
  EXPECT_THAT(Graphopt({"optimize", "train.pb", "--target=step", "--verify"}),
              Fails(1, {"the original fails", "--init"}));
}

TEST_F(VerifyTest, SaysWhenRandomFeedsDoNotSuit) {
  WriteGraph("open.pb", "x = Placeholder() : f32[*]\ny = MatMul(x, x)");
  EXPECT_THAT(OptimizeY("open.pb", {"--verify"}),
              Fails(1, {"the original fails", "\"x\" f32[*]", "--feed="}));
  EXPECT_THAT(OptimizeY("open.pb", {"--verify", "--feed=x=w.npy"}), Prints({"Verified"}));
}

TEST_F(VerifyTest, RefusesFlagsThatWouldDoNothing) {
  EXPECT_THAT(OptimizeY("model.pb", {"--feed=x=x.npy"}), Fails(2, {"needs --verify"}));
  EXPECT_THAT(OptimizeY("model.pb", {"--seed=1"}), Fails(2, {"need --verify"}));
  EXPECT_THAT(OptimizeY("model.pb", {"--verify", "--tolerance=-1"}),
              Fails(2, {"--tolerance takes"}));
  EXPECT_THAT(Graphopt({"optimize", "model.pb", "--init=six"}), Fails(2, {"--init needs"}));
}

TEST_F(CompareTest, AModelAgreesWithItsOptimizedForm) {
  ASSERT_THAT(OptimizeY("model.pb", {"--output=small.pb"}), Prints({}));
  EXPECT_THAT(Graphopt({"compare", "model.pb", "small.pb"}),
              Prints({"agree on 1 tensor in 2 runs"}));
  EXPECT_THAT(Graphopt({"compare", "model.pb", "small.pb", "--feed=ww=w.npy"}),
              Fails(1, {"NOT_FOUND", "\"ww\""}));
  EXPECT_THAT(Graphopt({"compare", "model.pb", "small.pb", "--fetch=transposed"}),
              Fails(1, {"second model", "\"transposed\""}));
  EXPECT_THAT(Graphopt({"compare", "model.pb"}), Fails(2, {"compare needs MODEL and OTHER"}));
}

TEST_F(CompareTest, FeedsReachTheModelsThatHaveThem) {
  ASSERT_THAT(OptimizeY("model.pb", {"--bind=w=w.npy", "--shape=x=7,2", "--output=bound.pb"}),
              Prints({}));
  EXPECT_THAT(Graphopt({"compare", "model.pb", "bound.pb", "--bind=w=[[0,1],[3,0]]"}),
              Prints({"agree"}));
  EXPECT_EQ(Graphopt({"compare", "model.pb", "bound.pb"}).exit_status, 1);
  ASSERT_THAT(OptimizeY("model.pb", {"--input=product", "--output=cut.pb"}), Prints({}));
  EXPECT_THAT(Graphopt({"compare", "model.pb", "cut.pb"}), Prints({"agree"}));
}

TEST_F(CompareTest, ShowsWhereModelsDiffer) {
  WriteGraph("a.pb", "x = Placeholder() : f32[1,2]\ny = Abs(x)");
  WriteGraph("b.pb", "x = Placeholder() : f32[1,2]\ny = Square(x)");
  const Outcome outcome = Graphopt({"compare", "a.pb", "b.pb", "--feed=x=x.npy"});
  EXPECT_EQ(outcome.exit_status, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("tensor \"y\""), HasSubstr("first at [0,1]: expected 2, got 4")));
  EXPECT_THAT(Graphopt({"compare", "a.pb", "b.pb", "--feed=x=x.npy", "--tolerance=1"}),
              Prints({"agree"}));

  WriteGraph("a.pb", Training("AssignAdd"));
  WriteGraph("b.pb", Training("AssignSub"));
  EXPECT_THAT(Graphopt({"compare", "a.pb", "b.pb", "--init=init", "--target=step"}).out,
              HasSubstr("differ: variable \"v\""));
}

}  // namespace

}  // namespace graphopt
