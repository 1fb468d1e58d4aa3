// `optimize --explain` and `--report`.

#include <filesystem>
#include <string>

#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using ExplainTest = EndToEndTest;

// y = f(x), where f(a) = exp(a * a), and f/other is no part of it.
void WriteCall() {
  Write("call.pbtxt", R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "call" op: "f" input: "x" }
    node { name: "call/other" op: "Identity" input: "call" }
    node { name: "y" op: "Neg" input: "call/other" }
    library { function {
      signature { name: "f" input_arg { name: "a" type: DT_FLOAT }
                  output_arg { name: "b" type: DT_FLOAT } }
      node_def { name: "product" op: "Mul" input: ["a", "a"] }
      node_def { name: "grown" op: "Exp" input: "product:z:0" }
      ret { key: "b" value: "grown:y:0" } } })");
}

TEST_F(ExplainTest, WithoutANodeItTellsAll) {
  EXPECT_THAT(
      Graphopt({"optimize", "--explain", "model.pb"}),
      Prints({"rule FoldConstant (fold) rewrote node \"six\" (Mul)",
              "rule FoldTransposeIntoMatMul (arithmetic) rewrote node \"product\" (MatMul)"}));
  EXPECT_THAT(OptimizeY("model.pb", {}).out, Not(HasSubstr("rewrote")));
}

TEST_F(ExplainTest, FollowsANodeIntoTheOneThatAbsorbsIt) {
  const Outcome outcome = OptimizeY("model.pb", {"--explain=transposed"});
  EXPECT_THAT(
      outcome,
      Prints({"rewrote node \"product\" (MatMul) with \"transposed\"",
              "the result has node \"ArithmeticOptimizer/FoldTransposeIntoMatMul_product\""}));
  EXPECT_THAT(outcome.out, Not(HasSubstr("\"six\"")));
}

TEST_F(ExplainTest, FollowsRenamesBothWays) {
  WriteGraph("twice.pb", R"(
    x = Placeholder() : f32[2]
    negated = Neg(x)
    product = Mul(negated, negated)
    y = Exp(product))");
  const std::string forwards = OptimizeY("twice.pb", {"--explain=product:0"}).out;
  EXPECT_THAT(forwards,
              ContainsRegex("rewrote node \"product\".*\n.*rewrote node \"ArithmeticOptimizer/"));
  EXPECT_THAT(
      OptimizeY("model.pb", {"--explain=ArithmeticOptimizer/FoldTransposeIntoMatMul_product"}),
      Prints({"which the optimizer made", "rewrote node \"product\""}));
}

TEST_F(ExplainTest, SaysWhyARuleDeclinedAndANodeStayedOutOfACluster) {
  WriteGraph("log.pb", R"(
    x = Placeholder() : f32[2]
    one = Const(1.0) : f32[]
    sum = AddV2(one, x)
    y = Log(sum)
    unused = Exp(x))");
  EXPECT_THAT(OptimizeY("log.pb", {"--explain=y", "--clusters"}),
              Prints({"rule UseLog1p (arithmetic) declined node \"y\" (Log): ", "needs --fast-math",
                      "stayed out of a cluster: its region has fewer than four ops"}));
  EXPECT_THAT(OptimizeY("log.pb", {"--explain=unused", "--explain=x"}),
              Prints({"it is gone", "node \"x\" (Placeholder):\n  no rule matched it"}));
  WriteGraph("chain.pb",
             "x = Placeholder() : f32[4]\na = Exp(x)\nb = Sin(a)\nc = Tanh(b)\ny = Cos(c)");
  EXPECT_THAT(OptimizeY("chain.pb", {"--explain=c", "--clusters"}),
              Prints({"(Tanh) in cluster_0"}));
}

TEST_F(ExplainTest, FollowsACallIntoItsBody) {
  WriteCall();
  const Outcome inlined = OptimizeY("call.pbtxt", {"--explain=call"});
  EXPECT_THAT(inlined, Prints({"rule InlineCall (inline) rewrote node \"call\"",
                               "rewrote node \"call/product\" (Mul)"}));
  EXPECT_THAT(inlined.out, Not(HasSubstr("call/other")));
  EXPECT_THAT(OptimizeY("call.pbtxt", {"--explain=call", "--disable=inline"}),
              Prints({"rewrote node \"product\" (Mul) in function \"f\""}));
}

TEST_F(ExplainTest, FindsANodeOfAFunction) {
  WriteCall();
  EXPECT_THAT(OptimizeY("call.pbtxt", {"--explain=product"}),
              Prints({"node \"product\" (Mul) in function \"f\":", "rewrote node \"call/product\"",
                      "(Square)"}));
  EXPECT_THAT(
      OptimizeY("call.pbtxt", {"--explain=product", "--disable=inline"}),
      Prints({"ReplaceMulWithSquare (arithmetic) rewrote node \"product\" (Mul) in function"}));
}

TEST_F(ExplainTest, AnUnknownNodeIsAnErrorAndNothingIsWritten) {
  EXPECT_THAT(OptimizeY("model.pb", {"--explain=prodcut", "--output=out.pb"}),
              Fails(1, {"did you mean \"product\"?"}));
  EXPECT_FALSE(std::filesystem::exists("out.pb"));
  EXPECT_THAT(OptimizeY("model.pb", {"--explain="}), Fails(2, {"--explain[=NODE]"}));
}

TEST_F(ExplainTest, ThePageHasTheEventsAndTheTimesOfARunIfThereIsOne) {
  auto page = [](std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--report=page.html", "--output=out.pbtxt"});
    EXPECT_THAT(OptimizeY("model.pb", flags), Prints({"Wrote page.html\nWrote out.pbtxt\n"}));
    return Read("page.html");
  };
  const std::string untimed = page({});
  EXPECT_TRUE(testing::Value(untimed, ContainsRegex(R"("seconds": *\[\])")));
  EXPECT_FALSE(testing::Value(untimed, ContainsRegex(R"("events": *\[\])")));
  EXPECT_THAT(Read("out.pbtxt"), HasSubstr("op: \"MatMul\""));
  EXPECT_TRUE(testing::Value(page({"--verify"}), ContainsRegex(R"("seconds": *\[\[)")));
  EXPECT_TRUE(testing::Value(page({"--feed=x=x.npy"}), ContainsRegex(R"("seconds": *\[\[)")));

  EXPECT_THAT(OptimizeY("model.pb", {"--report=absent/page.html", "--output=new.pb"}),
              Fails(1, {"absent/page.html"}));
  EXPECT_FALSE(std::filesystem::exists("new.pb"));
  EXPECT_THAT(OptimizeY("model.pb", {"--report=a", "--output=./a"}), Fails(2, {"the same file"}));
}

}  // namespace

}  // namespace graphopt
