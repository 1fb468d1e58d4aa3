// The flags that choose what `optimize` does.

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using SteeringTest = EndToEndTest;

std::string RunY(const std::string& model, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"run", model, "--fetch=y"});
  return Graphopt(flags).out;
}

TEST_F(SteeringTest, RunsOnlyThePassesAndRulesThatAreNamed) {
  const Outcome folded = OptimizeY("model.pb", {"--passes=fold"});
  EXPECT_THAT(folded, Prints({"FoldConstant x1"}));
  EXPECT_THAT(folded.out, Not(HasSubstr("FoldTranspose")));
  const Outcome one_rule = OptimizeY("model.pb", {"--passes=FoldTransposeIntoMatMul"});
  EXPECT_THAT(one_rule, Prints({"FoldTransposeIntoMatMul x1"}));
  EXPECT_THAT(one_rule.out, Not(HasSubstr("FoldConstant")));

  const std::string labels =
      RunY("model.pb", {"--feed=x=x.npy", "--feed=w=w.npy", "--passes=fold", "--labels"});
  EXPECT_THAT(labels, HasSubstr("= Transpose("));
  EXPECT_THAT(labels, Not(HasSubstr("Mul(two, three)")));
  EXPECT_THAT(OptimizeY("model.pb", {"--passes=fould"}), Fails(1, {"did you mean \"fold\"?"}));
  EXPECT_THAT(Graphopt({"serve", "--listen=127.0.0.1:0", "--passes=fould"}),
              Fails(1, {"did you mean \"fold\"?"}));
}

TEST_F(SteeringTest, BindingAFlagDropsTheDeadBranch) {
  WriteGraph("branch.pb", R"(
    x = Placeholder() : f32[1,2]
    is_training = Placeholder() : bool[]
    fork = Switch(x, is_training)
    testing = Neg(fork)
    training = Exp(fork:1)
    y = Merge(testing, training))");
  ASSERT_THAT(
      OptimizeY("branch.pb", {"--bind=is_training=false", "--verify", "--output=out.pbtxt"}),
      Prints({"Verified"}));
  EXPECT_THAT(Read("out.pbtxt"), Not(ContainsRegex("Exp|Switch")));
  EXPECT_EQ(RunY("out.pbtxt", {"--feed=x=x.npy"}), "y = f32[1,2] [[-1, -2]]\n");
  EXPECT_THAT(OptimizeY("branch.pb", {"--bind=is_training=0.5"}),
              Fails(1, {"\"is_training\"", "bool", "0.5"}));
}

TEST_F(SteeringTest, ABoundValueTakesTheDTypeOfItsTensor) {
  auto bound = [](const std::string& type, const std::string& value) {
    WriteGraph("one.pb", "x = Placeholder() : " + type + "\ny = Identity(x)");
    const Outcome outcome = OptimizeY("one.pb", {"--bind=x:0=" + value, "--output=out.pb"});
    return outcome.exit_status == 0 ? RunY("out.pb", {}) : outcome.err;
  };
  EXPECT_EQ(bound("f64[]", "0.1"), "y = f64[] 0.1\n");
  EXPECT_EQ(bound("i64[?]", "[1,2]"), "y = i64[2] [1, 2]\n");
  EXPECT_EQ(bound("f32[3]", "7"), "y = f32[3] [7, 7, 7]\n");
  EXPECT_EQ(bound("string[]", "a=b"), "y = string[] \"a=b\"\n");
  EXPECT_EQ(bound("f32[*]", "x.npy"), "y = f32[1,2] [[1, 2]]\n");
  EXPECT_THAT(bound("i32[*]", "x.npy"), HasSubstr("cannot be bound to f32[1,2]"));
  EXPECT_THAT(bound("i8[]", "300"), HasSubstr("expected a value of i8"));
  EXPECT_THAT(bound("f32[?]", "1,2"), HasSubstr("expected the end"));
  EXPECT_THAT(OptimizeY("model.pb", {"--bind=w"}), Fails(2, {"--bind takes TENSOR=VALUE"}));
  EXPECT_THAT(OptimizeY("model.pb", {"--bind=sixx=1"}), Fails(1, {"did you mean \"six\"?"}));
  EXPECT_THAT(OptimizeY("model.pb", {"--bind=w=1", "--input=w"}), Fails(2, {"\"w\" is bound"}));
}

TEST_F(SteeringTest, AFixedShapeFolds) {
  WriteGraph("size.pb", "x = Placeholder() : f32[?,2]\ny = Size(x)");
  ASSERT_THAT(OptimizeY("size.pb", {"--shape=x=5,?", "--verify", "--output=out.pb"}),
              Prints({"Verified"}));
  WriteTensor("five.npy", "f32[5,2] 0");
  EXPECT_EQ(RunY("out.pb", {"--feed=x=five.npy", "--no-optimize", "--labels"}), "y = i32[] 10\n");
  EXPECT_THAT(OptimizeY("size.pb", {"--shape=x=5,3"}), Fails(1, {"\"x\"", "[?,2]", "[5,3]"}));
}

TEST_F(SteeringTest, ATensorBecomesTheInput) {
  ASSERT_THAT(OptimizeY("model.pb", {"--input=product", "--verify", "--output=out.pbtxt"}),
              Prints({"Verified"}));
  EXPECT_THAT(Read("out.pbtxt"), Not(HasSubstr("MatMul")));
  EXPECT_EQ(RunY("out.pbtxt", {"--feed=product=x.npy"}), "y = f32[1,2] [[6, 12]]\n");

  WriteGraph("split.pb",
             "x = Placeholder() : f32[2,2]\naxis = Const(0)\nhalves = Split(axis, x, "
             "num_split=2)\ny = Neg(halves:1)");
  ASSERT_THAT(OptimizeY("split.pb", {"--input=halves:1", "--feed=halves:1=x.npy", "--verify",
                                     "--output=out.pb"}),
              Prints({"Verified 1 tensor in 1 run"}));
  EXPECT_EQ(RunY("out.pb", {"--feed=halves_1=x.npy"}), "y = f32[1,2] [[-1, -2]]\n");
}

TEST_F(SteeringTest, StripsWhatItIsTold) {
  WriteGraph("checked.pb", R"(
    x = Placeholder() : f32[2]
    checked = CheckNumerics(x, message="x")
    y = Exp(checked) @/gpu:1)");
  auto stripped = [](const std::string& list) {
    EXPECT_THAT(OptimizeY("checked.pb", {"--strip=" + list, "--output=out.pbtxt"}), Prints({}));
    return Read("out.pbtxt");
  };
  EXPECT_THAT(stripped("debug"), testing::AllOf(HasSubstr("gpu"), Not(HasSubstr("CheckNumerics"))));
  EXPECT_THAT(stripped("devices"),
              testing::AllOf(Not(HasSubstr("gpu")), HasSubstr("CheckNumerics")));
  EXPECT_THAT(stripped("debug,devices"), Not(ContainsRegex("gpu|CheckNumerics")));
  EXPECT_THAT(OptimizeY("checked.pb", {"--strip=device"}), Fails(2, {"did you mean \"devices\"?"}));
}

TEST_F(SteeringTest, NarrowsWeightsAndProducts) {
  std::string weights;
  for (int i = 0; i < 64 * 64; ++i) absl::StrAppend(&weights, ((i * 37) % 101 - 50) / 77.0, ",");
  WriteGraph("dense.pb", "x = Placeholder() : f32[?,64]\nw = Const([" + weights +
                             "]) : f32[64,64]\ny = MatMul(x, w)");
  const size_t size = Read("dense.pb").size();
  for (const auto& [flag, share] : {std::pair{"--weights=int8", 0.35},
                                    {"--weights=float16", 0.55},
                                    {"--weights=bfloat16", 0.55},
                                    {"--mixed-precision=float16", 0.55},
                                    {"--mixed-precision=bfloat16", 0.55}}) {
    ASSERT_THAT(OptimizeY("dense.pb", {flag, "--verify", "--output=out.pb"}), Prints({"Verified"}))
        << flag;
    EXPECT_LT(Read("out.pb").size(), share * size) << flag;
    EXPECT_EQ(Graphopt({"compare", "dense.pb", "out.pb", "--tolerance=1e-6"}).exit_status, 1)
        << flag;
  }
  EXPECT_THAT(OptimizeY("dense.pb", {"--weights=int4"}), Fails(2, {"int8|float16|bfloat16"}));
}

TEST_F(SteeringTest, TheOutputHasTheSameBytesOnEveryRunHoweverItIsWatched) {
  auto written = [](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"optimize", DataFile("examples/model.pb"), "--fetch=scores",
                                 "--clusters", "--output=out.pb"});
    std::filesystem::remove("out.pb");
    EXPECT_THAT(Graphopt(flags), Prints({"Wrote"}));
    return Read("out.pb");
  };
  const std::string plain = written({});
  EXPECT_EQ(written({}), plain);
  EXPECT_EQ(written({"--explain", "--verify"}), plain);
  const std::vector<std::string> all = {"--fast-math", "--mixed-precision=bfloat16",
                                        "--weights=int8", "--strip=debug,devices"};
  const std::string narrow = written(all);
  EXPECT_NE(narrow, plain);
  EXPECT_EQ(written(all), narrow);
}

TEST_F(SteeringTest, ListsTheRules) {
  EXPECT_THAT(Graphopt({"rules"}).out, ContainsRegex("\narithmetic +UseLog1p +fast-math +[^ ]"));
  EXPECT_THAT(
      Graphopt({"rules", "--markdown"}),
      Prints({"| Pass | Rule | Numerics | Rewrite |\n| --- |", "| `UseLog1p` | fast-math | "}));
}

}  // namespace

}  // namespace graphopt
