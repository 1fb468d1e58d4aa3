#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using UsageTest = EndToEndTest;
using OptimizeTest = EndToEndTest;
using RunTest = EndToEndTest;
using GoldenCommandTest = EndToEndTest;
using OpsTest = EndToEndTest;
using ExamplesTest = EndToEndTest;

constexpr std::string_view kResult = "y = f32[1,2] [[12, 18]]\n";

Outcome WithFeeds(const std::string& command, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {command, "model.pb", "--feed=x=x.npy", "--feed", "w:0=w.npy"});
  return Graphopt(flags);
}

std::string Saved(const std::string& path) { return FormatTensor(ReadNpy(path).value()); }

TEST_F(UsageTest, HelpHasExamples) {
  EXPECT_THAT(Graphopt({"--help"}), Prints({"optimize", "serve", "Examples:"}));
  for (const std::string command :
       {"inspect", "optimize", "compare", "run", "bench", "serve", "test", "ops", "rules"}) {
    EXPECT_THAT(Graphopt({command, "--help"}), Prints({"Examples:", "\n  graphopt " + command}));
  }
  EXPECT_THAT(Graphopt({"run", "model.pb", "-h"}), Prints({"--fetch=TENSOR[=OUT.npy]"}));
}

TEST_F(UsageTest, WrongUsageExitsWithTwo) {
  EXPECT_THAT(Graphopt({}), Fails(2, {"usage: graphopt"}));
  EXPECT_THAT(Graphopt({"run", "--fetch=y"}), Fails(2, {"needs a MODEL", "graphopt run --help"}));
  EXPECT_THAT(Graphopt({"serve", "model.pb"}), Fails(2, {"unexpected argument \"model.pb\""}));
  EXPECT_THAT(WithFeeds("run", {}), Fails(2, {"give a --fetch or a --target"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch"}), Fails(2, {"--fetch needs a value"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch", "--labels"}), Fails(2, {"--fetch needs a value"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--labels=no"}), Fails(2, {"takes no value"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--feed=x"}), Fails(2, {"TENSOR=IN.npy"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=y=a", "--fetch=x=./a"}), Fails(2, {"two fetches"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--no-optimize", "--jit=always"}),
              Fails(2, {"--no-optimize cannot"}));
  EXPECT_THAT(WithFeeds("bench", {"--fetch=y", "--seconds=nan"}), Fails(2, {"--seconds takes"}));
}

TEST_F(UsageTest, MisspellingsGetTheNearestName) {
  EXPECT_THAT(Graphopt({"optimise"}), Fails(2, {"did you mean \"optimize\"?"}));
  EXPECT_THAT(WithFeeds("run", {"--fecth=y"}), Fails(2, {"did you mean \"--fetch\"?"}));
  EXPECT_THAT(WithFeeds("run", {"-fetch=y"}), Fails(2, {"did you mean \"--fetch\"?"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--threads=0"}), Fails(2, {"--threads takes"}));
  EXPECT_THAT(WithFeeds("run", {"--jit=allways"}), Fails(2, {"did you mean \"always\"?"}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=prodcut"}),
              Fails(1, {"error: NOT_FOUND: ", "did you mean \"product\"?"}));
  EXPECT_THAT(Graphopt({"optimize", "model.pb", "--disable=cse,aritmetic"}),
              Fails(1, {"did you mean \"arithmetic\"?"}));
}

TEST_F(UsageTest, AbbreviatedFlagsAreRefused) {
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--label"}), Fails(2, {"no flag \"--label\""}));
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--hel"}), Fails(2, {"no flag \"--hel\""}));
}

TEST_F(UsageTest, OperandsMayFollowTwoDashes) {
  std::filesystem::rename("model.pb", "--model.pb");
  EXPECT_THAT(Graphopt({"optimize", "--", "--model.pb"}), Prints({"All nodes"}));
}

TEST_F(OptimizeTest, ReportsAndWritesAGraphWithTheSameAnswer) {
  const Outcome outcome = Graphopt({"optimize", "model.pb", "--output", "small.pbtxt"});
  EXPECT_THAT(outcome, Prints({"keeping 1 sink: y\n", "FoldTransposeIntoMatMul x1"}));
  EXPECT_THAT(outcome.out, ContainsRegex("\nTranspose +1 +0 +-1\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("\nAll nodes +9 +5 +-4\n"));
  EXPECT_THAT(Read("small.pbtxt"), Not(HasSubstr("op: \"Transpose\"")));
  EXPECT_EQ(Graphopt({"run", "small.pbtxt", "--feed=x=x.npy", "--feed=w=w.npy", "--fetch=y"}).out,
            kResult);
}

TEST_F(OptimizeTest, AFedConstantIsNotFolded) {
  ASSERT_THAT(Graphopt({"optimize", "model.pb", "--feed=two", "--fetch=y", "--output=model.pb"}),
              Prints({"Wrote model.pb"}));
  WriteTensor("one.npy", "f32[] 1");
  EXPECT_EQ(WithFeeds("run", {"--fetch=y"}).out, kResult);
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--feed=two=one.npy"}), Prints({"[[6, 9]]"}));
}

TEST_F(OptimizeTest, DisablesPassesAndRules) {
  const Outcome outcome =
      Graphopt({"optimize", "model.pb", "--disable=fold,FoldTransposeIntoMatMul"});
  EXPECT_THAT(outcome, Prints({"nothing was written"}));
  EXPECT_THAT(outcome.out, ContainsRegex("\nAll nodes +9 +9\n"));
}

TEST_F(OptimizeTest, ClustersOnRequest) {
  WriteGraph("chain.pb",
             "x = Placeholder() : f32[4]\na = Exp(x)\nb = Neg(a)\nc = Tanh(b)\nd = Abs(c)");
  EXPECT_THAT(Graphopt({"optimize", "chain.pb", "--clusters", "--output=out.pbtxt"}),
              Prints({"Formed 1 cluster."}));
  EXPECT_THAT(Read("out.pbtxt"), HasSubstr("cluster_0"));
}

TEST_F(OptimizeTest, WarnsOfAnUnknownOpAndKeepsIt) {
  WriteGraph("custom.pb", "x = Placeholder() : f32[2]\ny = Reluu(x)");
  const Outcome outcome = Graphopt({"optimize", "custom.pb", "--output=out.pbtxt"});
  EXPECT_EQ(outcome.exit_status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: unknown op \"Reluu\" of node \"y\""));
  EXPECT_THAT(Read("out.pbtxt"), HasSubstr("Reluu"));
}

TEST_F(OptimizeTest, AFailureLeavesTheOldOutput) {
  Write("out.pb", "old");
  EXPECT_THAT(Graphopt({"optimize", "model.pb", "--fetch=nothing", "--output=out.pb"}),
              Fails(1, {"error: NOT_FOUND: "}));
  EXPECT_EQ(Read("out.pb"), "old");
}

TEST_F(RunTest, EveryModeGivesTheSameAnswer) {
  for (const char* flag :
       {"--jit=off", "--jit=auto", "--jit=always", "--no-optimize", "--threads=1", "--threads=5",
        "--fast-math", "--device=cpu", "--init=six"}) {
    EXPECT_EQ(WithFeeds("run", {"--fetch=y", flag}).out, kResult) << flag;
  }
}

TEST_F(RunTest, WritesOrPrintsEachFetch) {
  EXPECT_EQ(WithFeeds("run", {"--fetch=product=out.npy", "--fetch=y"}).out, kResult);
  EXPECT_EQ(Saved("out.npy"), "f32[1,2] [[2, 3]]");
}

TEST_F(RunTest, WritesAllFilesOrNone) {
  EXPECT_THAT(WithFeeds("run", {"--fetch=y=y.npy", "--fetch=product=missing/product.npy"}),
              Fails(1, {"error: NOT_FOUND: ", "missing/product.npy"}));
  using Listing = std::filesystem::directory_iterator;
  EXPECT_EQ(std::distance(Listing("."), Listing()), 3);  // The model and its feeds.
}

TEST_F(RunTest, WritesThroughALink) {
  std::filesystem::create_symlink("real.npy", "link.npy");
  EXPECT_EQ(WithFeeds("run", {"--fetch=y=link.npy"}).exit_status, 0);
  EXPECT_EQ(Saved("real.npy"), "f32[1,2] [[12, 18]]");
}

TEST_F(RunTest, LabelsShowWhatExecuted) {
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--labels", "--no-optimize"}),
              Prints({"transposed = Transpose(_recv_w_0, perm)\n"}));
  const Outcome compiled = WithFeeds("run", {"--fetch=y", "--labels", "--jit=always"});
  EXPECT_THAT(compiled.out, ContainsRegex("= _XlaRun[^\n]*\n(  [^\n]*\n)*  y = Mul"));
  EXPECT_THAT(compiled.out, Not(HasSubstr("= Transpose(")));
}

TEST_F(RunTest, InitNodesRunWithoutTheFeeds) {
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--init=product"}),
              Fails(1, {"error: INVALID_ARGUMENT: "}));
}

TEST_F(RunTest, SaysWhyThereIsNoGpu) {
  EXPECT_THAT(WithFeeds("run", {"--fetch=y", "--device=gpu"}),
              Fails(1, {"error: FAILED_PRECONDITION: --device=gpu: "}));
}

TEST_F(RunTest, BenchPrintsFiguresAndWritesTheLastFetches) {
  const Outcome outcome = WithFeeds("bench", {"--fetch=y=y.npy", "--seconds=0", "--json"});
  EXPECT_THAT(outcome.out, testing::MatchesRegex(R"(\{"median_us": [0-9.]+, .*)"
                                                 R"("first_result_us": [0-9.]+, "runs": 5\})"
                                                 "\n"));
  EXPECT_EQ(Saved("y.npy"), "f32[1,2] [[12, 18]]");
}

TEST_F(GoldenCommandTest, FailsWithADiffIsUpdatedAndPasses) {
  const std::string stale = R"(graphopt golden 1
[graph model.pb]
[run]
feed x = x.npy
feed w = f32[2,2] [[0, 1], [3, 0]]
fetch transposed
[labels]
transposed = Identity(_recv_w_0)
[values]
transposed = f32[2,2] [[0, 1], [3, 0]]  # A comment.
)";
  Write("a.golden", stale);
  const Outcome failed = Graphopt({"test", "."});
  EXPECT_EQ(failed.exit_status, 1);
  EXPECT_THAT(failed.out, HasSubstr("- transposed = Identity(_recv_w_0)\n"
                                    "+ transposed = Transpose(_recv_w_0, perm)\n"));
  EXPECT_THAT(failed.out, HasSubstr("2 of 4 elements differ, first at [0,1]: expected 1, got 3"));
  EXPECT_THAT(failed.out, testing::EndsWith("\n0 passed, 1 failed\n"));
  EXPECT_EQ(Read("a.golden"), stale);

  EXPECT_THAT(Graphopt({"test", "--update", "a.golden"}), Prints({"UPDATED a.golden"}));
  EXPECT_EQ(Read("a.golden"),
            absl::StrReplaceAll(stale, {{"Identity(_recv_w_0)", "Transpose(_recv_w_0, perm)"},
                                        {"[[0, 1], [3, 0]]  #", "[[0, 3], [1, 0]]  #"}}));
  EXPECT_THAT(Graphopt({"test", "a.golden"}), Prints({"PASS a.golden\n1 passed, 0 failed\n"}));
}

TEST_F(GoldenCommandTest, FindingNoFileIsAFailure) {
  EXPECT_THAT(Graphopt({"test", "."}), Fails(1, {"error: NOT_FOUND: no .golden file"}));
  EXPECT_THAT(Graphopt({"test", "gone.golden"}), Fails(1, {"error: NOT_FOUND: ", "gone.golden"}));
}

TEST_F(OpsTest, ListsKernelsViewsAndControlFlow) {
  const Outcome outcome = Graphopt({"ops"});
  EXPECT_THAT(outcome, Prints({"\nMatMul\n", "\nReshape\n", "\nSwitch\n", "\nWhile\n"}));
  EXPECT_THAT(outcome.out, Not(ContainsRegex("PyFunc|_Send")));
  EXPECT_THAT(Graphopt({"ops", "model.pb"}), Prints({"No op is missing."}));
  EXPECT_THAT(Graphopt({"ops", "model.pb", "x.npy"}), Fails(2, {"unexpected argument \"x.npy\""}));
  EXPECT_THAT(Graphopt({"ops", "absent.pb"}), Fails(1, {"NOT_FOUND", "absent.pb"}));
}

TEST_F(OpsTest, CountsAllThatIsMissingInFunctionsToo) {
  Write("missing.pbtxt", R"(
    node { name: "a" op: "PyFunc" }
    node { name: "b" op: "helper" }
    node { name: "c" op: "NoOp" }
    library { function {
      signature { name: "helper" }
      node_def { name: "d" op: "PyFunc" }
      node_def { name: "e" op: "Homemade" }
    } })");
  const Outcome outcome = Graphopt({"ops", "missing.pbtxt"});
  EXPECT_EQ(outcome.exit_status, 1);
  EXPECT_EQ(outcome.out,
            "Homemade: 1 node, not an op of TensorFlow\nPyFunc: 2 nodes\n2 ops are missing.\n");
}

TEST_F(ExamplesTest, GoldenFilesPass) {
  EXPECT_THAT(Graphopt({"test", DataFile("examples")}), Prints({"2 passed, 0 failed"}));
}

TEST_F(ExamplesTest, DemoShowsChangesLabelsAndSpeedUp) {
  const Outcome outcome = Process({DataFile("examples/demo.sh"), GraphoptBinary()}).Wait();
  EXPECT_THAT(outcome, Prints({"All nodes", "= _XlaRun("}));
  EXPECT_THAT(outcome.out, ContainsRegex("\nSpeed-up: [0-9]+\\.[0-9]+x"));
}

}  // namespace
}  // namespace graphopt
