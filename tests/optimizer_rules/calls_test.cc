// Calls: those that are inlined, and those that stay.

#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

class CallTest : public RuleTest {
 protected:
  CallTest() {
    Define("Scale", R"(
      x = Placeholder() : f32
      factor = Placeholder() : f32
      product = Mul(x, factor))",
           {"product"});
    Define("FloorAndCeil", R"(
      x = Placeholder() : f32
      floor = Floor(x)
      ceil = Ceil(x))",
           {"floor", "ceil"});
    Define("NegateSecond", R"(
      ignored = Placeholder() : f32
      x = Placeholder() : f32
      negated = Neg(x))",
           {"negated"});
    Define("Accumulate", R"(
      v = Placeholder() : resource
      x = Placeholder() : f32
      add = AssignAddVariableOp(v, x))",
           {"x"}, {"add"});
    // Power(n, base) calls itself through an If.
    Define("Power", R"(
      n = Placeholder() : i32
      base = Placeholder() : i32
      power = StatelessIf(n, n, base, then_branch=Step, else_branch=One, Tout=[i32]))",
           {"power"});
    Define("Step", R"(
      n = Placeholder() : i32
      base = Placeholder() : i32
      one = Const(1) : i32[]
      less = Sub(n, one)
      rest = PartitionedCall(less, base, f=Power, Tout=[i32])
      power = Mul(rest, base))",
           {"power"});
    Define("One", R"(
      n = Placeholder() : i32
      base = Placeholder() : i32
      one = Const(1) : i32[])",
           {"one"});
  }
};

using InlineCall = CallTest;
using SpecializeFunction = CallTest;
using RemoveUnusedResult = CallTest;
using RemoveUnusedArgument = CallTest;

TEST_F(InlineCall, FiresOnNestedCallsAndLetsRulesSeeAcrossThem) {
  Define("NegateTwice", R"(
    x = Placeholder() : f32
    once = PartitionedCall(x, x, f=NegateSecond, Tout=[f32])
    twice = PartitionedCall(x, once, f=NegateSecond, Tout=[f32]))",
         {"twice"});
  Rewrite(R"(
    x = Placeholder() : f32[2]
    y = NegateTwice(x))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Ops(), IsEmpty());
  EXPECT_THAT(Answers({"f32[2] [-0, nan]"}), ElementsAre("f32[2] [-0, nan]"));
}

TEST_F(InlineCall, FiresAndKeepsTheEffectsOfEachCall) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=f32)
    start = AssignVariableOp(v, x)
    first = StatefulPartitionedCall(v, x, ^start, f=Accumulate, Tout=[f32])
    second = StatefulPartitionedCall(v, first, f=Accumulate, Tout=[f32])
    y = ReadVariableOp(v, ^second) : f32)",
          {{"x"}, {"y"}});
  EXPECT_THAT(Ops(), Not(Contains("StatefulPartitionedCall")));
  EXPECT_THAT(Answers({"f32[] 2"}), ElementsAre("f32[] 6"));
}

TEST_F(InlineCall, DeclinesACallMarkedNoinline) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    y = PartitionedCall(x, x, f=Scale, Tout=[f32], _noinline=true))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Ops(), ElementsAre("PartitionedCall"));
  EXPECT_THAT(Answers({"f32[] 3"}), ElementsAre("f32[] 9"));
}

TEST_F(InlineCall, DeclinesABodyWithATf1Loop) {
  Define("DoubleUpTo", R"(
    x = Placeholder() : f32
    limit = Placeholder() : f32
    start = Enter(x, frame_name="doubling")
    bound = Enter(limit, frame_name="doubling", is_constant=true)
    value = Merge(start, next)
    below = Less(value, bound)
    goes_on = LoopCond(below)
    side = Switch(value, goes_on)
    doubled = AddV2(side:1, side:1)
    next = NextIteration(doubled)
    last = Exit(side))",
         {"last"});
  Rewrite(R"(
    x = Placeholder() : f32[]
    ten = Const(10.0) : f32[]
    y = PartitionedCall(x, ten, f=DoubleUpTo, Tout=[f32]))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Ops(), ElementsAre("PartitionedCall"));
  EXPECT_THAT(Answers({"f32[] 3"}), ElementsAre("f32[] 12"));
}

TEST_F(SpecializeFunction, FiresOnAConstantArgumentAndSimplifiesTheBody) {
  Rewrite(R"(
    x = Placeholder() : f32[2]
    minus_one = Const(-1.0) : f32[]
    y = PartitionedCall(x, minus_one, f=Scale, Tout=[f32], _noinline=true))",
          {{"x"}, {"y"}});
  EXPECT_THAT(NodeNamed("y").inputs, ElementsAre("x"));
  EXPECT_THAT(OpsIn("y", "f"), ElementsAre("Neg"));
  EXPECT_THAT(Answers({"f32[2] [0, -inf]"}), ElementsAre("f32[2] [-0, inf]"));
}

TEST_F(SpecializeFunction, FiresOnANodeWhoseOpIsTheFunction) {
  Rewrite(R"(
    x = Placeholder() : f32[2]
    minus_one = Const(-1.0) : f32[]
    y = Scale(x, minus_one))",
          {{"x"}, {"y"}}, {.disabled = {"inline"}});
  EXPECT_THAT(Ops(), ElementsAre("Scale_optimized"));
  EXPECT_THAT(Answers({"f32[2] [0, -inf]"}), ElementsAre("f32[2] [-0, inf]"));
}

TEST_F(SpecializeFunction, DeclinesAFunctionThatCallsShare) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    two = Const(2.0) : f32[]
    three = Const(3.0) : f32[]
    doubled = PartitionedCall(x, two, f=Scale, Tout=[f32], _noinline=true)
    y = PartitionedCall(doubled, three, f=Scale, Tout=[f32], _noinline=true))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 5"}), ElementsAre("f32[] 30"));
}

TEST_F(SpecializeFunction, DeclinesAConstantThatIsFed) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    factor = Const(1.0) : f32[]
    y = PartitionedCall(x, factor, f=Scale, Tout=[f32], _noinline=true))",
          {{"x", "factor"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 5", "f32[] 4"}), ElementsAre("f32[] 20"));
}

TEST_F(SpecializeFunction, DeclinesALargeConstant) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    factors = Const(2.0) : f32[1025]
    first = Const(0) : i32[]
    call = PartitionedCall(x, factors, f=Scale, Tout=[f32], _noinline=true)
    y = Sum(call, first))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 2"}), ElementsAre("f32[] 4100"));
}

TEST_F(SpecializeFunction, DeclinesARecursiveFunction) {
  Rewrite(R"(
    base = Placeholder() : i32[]
    four = Const(4) : i32[]
    y = PartitionedCall(four, base, f=Power, Tout=[i32]))",
          {{"base"}, {"y"}});
  EXPECT_THAT(Answers({"i32[] 3"}), ElementsAre("i32[] 81"));
}

TEST_F(RemoveUnusedResult, FiresOnTheFirstResultAndRenumbersTheSecond) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    call = PartitionedCall(x, f=FloorAndCeil, Tout=[f32, f32], _noinline=true)
    y = Neg(call:1))",
          {{"x"}, {"y"}});
  EXPECT_THAT(OpsIn("call", "f"), ElementsAre("Ceil"));
  EXPECT_THAT(NodeNamed("y").inputs, ElementsAre("call"));
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] -2"));
}

TEST_F(RemoveUnusedResult, FiresOnACallThatRunsOnlyForItsEffect) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=f32)
    start = AssignVariableOp(v, x)
    call = StatefulPartitionedCall(v, x, ^start, f=Accumulate, Tout=[f32], _noinline=true)
    y = ReadVariableOp(v, ^call) : f32)",
          {{"x"}, {"y"}});
  EXPECT_THAT(NodeNamed("call").attrs.List("Tout").types, IsEmpty());
  EXPECT_THAT(Answers({"f32[] 2"}), ElementsAre("f32[] 4"));
}

TEST_F(RemoveUnusedResult, DeclinesAResultBeforeOneThatIsFetched) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    call = PartitionedCall(x, f=FloorAndCeil, Tout=[f32, f32], _noinline=true))",
          {{"x"}, {"call:1"}});
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] 2"));
}

TEST_F(RemoveUnusedResult, DeclinesAFunctionThatCallsShare) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    negated = Neg(x)
    first = PartitionedCall(x, f=FloorAndCeil, Tout=[f32, f32], _noinline=true)
    second = PartitionedCall(negated, f=FloorAndCeil, Tout=[f32, f32], _noinline=true)
    y = Sub(first, second:1))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] 2"));
}

TEST_F(RemoveUnusedResult, DeclinesAResultThatAloneMakesAWriteRun) {
  Define("WriteBeforeResult", R"(
    v = Placeholder() : resource
    x = Placeholder() : f32
    add = AssignAddVariableOp(v, x)
    after = Identity(x, ^add))",
         {"x", "after"});
  Rewrite(R"(
    x = Placeholder() : f32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=f32)
    start = AssignVariableOp(v, x)
    call = StatefulPartitionedCall(v, x, ^start, f=WriteBeforeResult, Tout=[f32, f32], _noinline=true)
    read = ReadVariableOp(v, ^call) : f32
    y = Mul(call, read))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 3"}), ElementsAre("f32[] 18"));
}

TEST_F(RemoveUnusedArgument, FiresAndDropsWhatOnlyTheArgumentNeeded) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    wasted = Exp(x)
    y = PartitionedCall(wasted, x, f=NegateSecond, Tout=[f32], _noinline=true))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Ops(), ElementsAre("PartitionedCall"));
  EXPECT_THAT(Answers({"f32[] 3"}), ElementsAre("f32[] -3"));
}

TEST_F(RemoveUnusedArgument, FiresButStillWaitsForAWriteBeforeTheArgument) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=f32)
    start = AssignVariableOp(v, x)
    after_start = Exp(x, ^start)
    call = PartitionedCall(after_start, x, f=NegateSecond, Tout=[f32], _noinline=true)
    y = ReadVariableOp(v, ^call) : f32)",
          {{"x"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 3"}), ElementsAre("f32[] 3"));
}

TEST_F(RemoveUnusedArgument, FiresButTheCallIsStillDeadWithTheArgument) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    side = Switch(x, p)
    call = PartitionedCall(side:1, x, f=NegateSecond, Tout=[f32], _noinline=true)
    y = Merge(call, side))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 3", "bool[] false"}), ElementsAre("f32[] 3"));
  EXPECT_THAT(Answers({"f32[] 3", "bool[] true"}), ElementsAre("f32[] -3"));
}

TEST_F(RemoveUnusedArgument, DeclinesAnArgumentThatOneBranchReads) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    floor = Floor(x)
    y = StatelessIf(p, floor, x, then_branch=NegateSecond, else_branch=Scale, Tout=[f32]))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 2.5", "bool[] true"}), ElementsAre("f32[] -2.5"));
  EXPECT_THAT(Answers({"f32[] 2.5", "bool[] false"}), ElementsAre("f32[] 5"));
}

}  // namespace
}  // namespace graphopt
