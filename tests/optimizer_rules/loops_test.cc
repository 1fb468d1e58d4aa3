// While. The loops of TF1 are in tests/golden/optimizer/frames.golden.

#include "absl/strings/str_cat.h"
#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using testing::SizeIs;

// The state of each loop is a count that falls to 0, and two integers.
constexpr std::string_view kState = R"(
    count = Placeholder() : i32
    a = Placeholder() : i32
    b = Placeholder() : i32
    one = Const(1) : i32[]
    rest = Sub(count, one)
)";

constexpr std::string_view kLoop = R"(
    count = Placeholder() : i32[]
    a = Placeholder() : i32[]
    b = Placeholder() : i32[]
    loop = While(count, a, b, cond=Counting, body=Body)
    y = Neg(loop:1))";

class LoopTest : public RuleTest {
 protected:
  LoopTest() { Define("Counting", kState, {"count"}); }

  void DefineBody(const std::string& name, std::string_view text, const std::string& next_a,
                  const std::string& next_b) {
    Define(name, absl::StrCat(kState, text), {"rest", next_a, next_b});
  }
  void RewriteLoop() { Rewrite(kLoop, {{"count", "a", "b"}, {"y"}}); }
};

using RemoveUnusedLoopState = LoopTest;
using HoistFromLoopBody = LoopTest;
using Loops = LoopTest;

TEST_F(RemoveUnusedLoopState, FiresOnStateThatOnlyFeedsItself) {
  DefineBody("Body", "sum = AddV2(a, count)\nproduct = Mul(b, a)", "sum", "product");
  RewriteLoop();
  EXPECT_THAT(NodeNamed("loop").inputs, ElementsAre("count", "a"));
  EXPECT_THAT(OpsIn("loop", "body"), ElementsAre("AddV2", "Sub"));
  EXPECT_THAT(Answers({"i32[] 3", "i32[] 10", "i32[] 2"}), ElementsAre("i32[] -16"));
}

TEST_F(RemoveUnusedLoopState, DeclinesStateThatALaterIterationPassesOn) {
  DefineBody("Body", "sum = AddV2(a, b)", "b", "sum");
  RewriteLoop();
  EXPECT_THAT(Answers({"i32[] 6", "i32[] 0", "i32[] 1"}), ElementsAre("i32[] -8"));
}

TEST_F(RemoveUnusedLoopState, DeclinesStateThatOnlyTheConditionReads) {
  Define("Counting", absl::StrCat(kState, "goes_on = Greater(count, b)"), {"goes_on"});
  DefineBody("Body", "sum = AddV2(a, count)\nmore = AddV2(b, one)", "sum", "more");
  RewriteLoop();
  EXPECT_THAT(Answers({"i32[] 4", "i32[] 0", "i32[] 0"}), ElementsAre("i32[] -7"));
}

TEST_F(RemoveUnusedLoopState, DeclinesStateThatOnlyAnEffectReads) {
  constexpr std::string_view kWithVariable = R"(
    count = Placeholder() : i32
    v = Placeholder() : resource
    step = Placeholder() : i32
  )";
  Define("Counting", kWithVariable, {"count"});
  Define("Body", absl::StrCat(kWithVariable, R"(
    one = Const(1) : i32[]
    rest = Sub(count, one)
    add = AssignAddVariableOp(v, step)
    doubled = AddV2(step, step))"),
         {"rest", "v", "doubled"}, {"add"});
  Rewrite(R"(
    count = Placeholder() : i32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=i32)
    start = AssignVariableOp(v, count)
    loop = While(count, v, count, ^start, cond=Counting, body=Body)
    y = ReadVariableOp(v, ^loop) : i32)",
          {{"count"}, {"y"}});
  EXPECT_THAT(Answers({"i32[] 3"}), ElementsAre("i32[] 24"));
}

TEST_F(HoistFromLoopBody, FiresOnAChainOfOpsOnAnInvariant) {
  DefineBody("Body", "square = Square(b)\nstep = Sub(square, one)\nsum = AddV2(a, step)", "sum",
             "b");
  RewriteLoop();
  EXPECT_THAT(Ops(), ElementsAre("Neg", "Square", "Sub", "While"));
  EXPECT_THAT(OpsIn("loop", "body"), ElementsAre("AddV2", "Sub"));
  EXPECT_THAT(Answers({"i32[] 2", "i32[] 1", "i32[] 3"}), ElementsAre("i32[] -17"));
  EXPECT_THAT(Answers({"i32[] 0", "i32[] 1", "i32[] 3"}), ElementsAre("i32[] -1"));
}

TEST_F(HoistFromLoopBody, FiresOnTheNextValueOfStateWhichAnEmptyLoopDoesNotGive) {
  DefineBody("Body", "square = Square(b)", "square", "b");
  RewriteLoop();
  EXPECT_THAT(Answers({"i32[] 2", "i32[] 1", "i32[] 3"}), ElementsAre("i32[] -9"));
  EXPECT_THAT(Answers({"i32[] 0", "i32[] 1", "i32[] 3"}), ElementsAre("i32[] -1"));
}

TEST_F(HoistFromLoopBody, FiresInANestedLoop) {
  DefineBody("Inner", "square = Square(b)\nsum = AddV2(a, square)", "sum", "b");
  DefineBody("Body", "inner = While(count, a, b, cond=Counting, body=Inner)", "inner:1", "b");
  RewriteLoop();
  EXPECT_THAT(Ops(), Contains("Square"));
  EXPECT_THAT(Answers({"i32[] 3", "i32[] 1", "i32[] 2"}), ElementsAre("i32[] -25"));
}

TEST_F(HoistFromLoopBody, DeclinesAnOpThatMayFail) {
  DefineBody("Body", "step = FloorDiv(b, b)\nsum = AddV2(a, step)", "sum", "b");
  RewriteLoop();
  EXPECT_THAT(Answers({"i32[] 0", "i32[] 1", "i32[] 0"}), ElementsAre("i32[] -1"));
  EXPECT_THAT(Answers({"i32[] 1", "i32[] 1", "i32[] 0"}), ElementsAre("INVALID_ARGUMENT"));
}

TEST_F(HoistFromLoopBody, DeclinesStateThatChangesPlaces) {
  DefineBody("Body", "square = Square(b)", "square", "a");
  RewriteLoop();
  EXPECT_THAT(Answers({"i32[] 2", "i32[] 2", "i32[] 3"}), ElementsAre("i32[] -4"));
}

TEST_F(Loops, TakeInAConstantThatNeverChangesAndStillReturnIt) {
  DefineBody("Body", "product = Mul(a, b)", "product", "b");
  Rewrite(R"(
    count = Placeholder() : i32[]
    minus_one = Const(-1) : i32[]
    loop = While(count, count, minus_one, cond=Counting, body=Body))",
          {{"count"}, {"loop:1", "loop:2"}});
  EXPECT_THAT(OpsIn("loop", "body"), ElementsAre("Neg", "Sub"));
  EXPECT_THAT(Answers({"i32[] 3"}), ElementsAre("i32[] -3", "i32[] -1"));
}

TEST_F(Loops, DoNotTakeInTheFirstValueOfStateThatChanges) {
  DefineBody("Body", "product = Mul(a, b)\nmore = AddV2(b, one)", "product", "more");
  Rewrite(R"(
    count = Placeholder() : i32[]
    one = Const(1) : i32[]
    loop = While(count, one, one, cond=Counting, body=Body)
    y = Neg(loop:1))",
          {{"count"}, {"y"}});
  EXPECT_THAT(NodeNamed("loop").inputs, SizeIs(3));
  EXPECT_THAT(Answers({"i32[] 4"}), ElementsAre("i32[] -24"));
}

TEST_F(Loops, FoldAShapeOnlyIfItHoldsInEveryIteration) {
  DefineBody("Body", R"(
    first = Const(0) : i32[]
    size_a = Size(a)
    size_b = Size(b)
    sizes = Pack(size_a, size_b)
    longer = ConcatV2(a, sizes, first))",
             "longer", "b");
  Rewrite(R"(
    count = Placeholder() : i32[]
    a = Placeholder() : i32[1]
    b = Placeholder() : i32[4]
    loop = While(count, a, b, cond=Counting, body=Body)
    y = Neg(loop:1))",
          {{"count", "a", "b"}, {"y"}});
  EXPECT_THAT(OpsIn("loop", "body"), ElementsAre("ConcatV2", "Pack", "Size", "Sub"));
  EXPECT_THAT(Answers({"i32[] 2", "i32[1] 9", "i32[4] 0"}),
              ElementsAre("i32[5] [-9, -1, -4, -3, -4]"));
}

TEST_F(Loops, ReadAVariableAnewInEachIteration) {
  constexpr std::string_view kWithVariable = R"(
    count = Placeholder() : i32
    v = Placeholder() : resource
  )";
  Define("Counting", kWithVariable, {"count"});
  Define("Body", absl::StrCat(kWithVariable, R"(
    one = Const(1) : i32[]
    rest = Sub(count, one)
    read = ReadVariableOp(v) : i32
    add = AssignAddVariableOp(v, read))"),
         {"rest", "v"}, {"add"});
  Rewrite(R"(
    count = Placeholder() : i32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=i32)
    start = AssignVariableOp(v, count)
    loop = While(count, v, ^start, cond=Counting, body=Body)
    y = ReadVariableOp(v, ^loop) : i32)",
          {{"count"}, {"y"}});
  EXPECT_THAT(Answers({"i32[] 3"}), ElementsAre("i32[] 24"));
}

TEST_F(Loops, InlineTheCallsInTheirBodies) {
  Define("Double", "x = Placeholder() : i32\ny = AddV2(x, x)", {"y"});
  DefineBody("Body", "doubled = PartitionedCall(a, f=Double, Tout=[i32])", "doubled", "b");
  RewriteLoop();
  EXPECT_THAT(OpsIn("loop", "body"), Not(Contains("PartitionedCall")));
  EXPECT_THAT(Answers({"i32[] 3", "i32[] 1", "i32[] 0"}), ElementsAre("i32[] -8"));
}

}  // namespace
}  // namespace graphopt
