// If, Case and TF1 conds.

#include "absl/strings/substitute.h"
#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

class BranchTest : public RuleTest {
 protected:
  BranchTest() {
    for (const auto& [name, call] : {std::pair{"Product", "Mul(a, b)"},
                                     {"Quotient", "RealDiv(a, b)"},
                                     {"FloorOfA", "Floor(a)"},
                                     {"CeilOfA", "Ceil(a)"}}) {
      Define(name, std::string("a = Placeholder() : f32\nb = Placeholder() : f32\nc = ") + call,
             {"c"});
    }
    for (const auto& [name, op] :
         {std::pair{"Deposit", "AssignAddVariableOp"}, {"Withdraw", "AssignSubVariableOp"}}) {
      Define(name,
             std::string("v = Placeholder() : resource\nx = Placeholder() : f32\nupdate = ") + op +
                 "(v, x)",
             {}, {"update"});
    }
  }
};

using TakeBranch = BranchTest;
using Branches = BranchTest;

TEST_F(TakeBranch, FiresOnEitherSideOfAnIf) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    seven = Const(7) : i32[]
    no = Const(false) : bool[]
    first = StatelessIf(seven, x, x, then_branch=FloorOfA, else_branch=Product, Tout=[f32])
    second = If(no, x, x, then_branch=Product, else_branch=CeilOfA, Tout=[f32]))",
          {{"x"}, {"first", "second"}});
  EXPECT_THAT(Ops(), ElementsAre("Ceil", "Floor"));
  EXPECT_THAT(Answers({"f32[] -0.5"}), ElementsAre("f32[] -1", "f32[] -0"));
}

TEST_F(TakeBranch, FiresOnACaseAndTakesTheLastBranchForAnIndexOutOfRange) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    one = Const(1) : i32[]
    minus_one = Const(-1) : i32[]
    nine = Const(9) : i32[]
    middle = Case(one, x, x, branches=[Product, FloorOfA, CeilOfA], Tout=[f32])
    below = Case(minus_one, x, x, branches=[Product, FloorOfA, CeilOfA], Tout=[f32])
    above = StatelessCase(nine, x, x, branches=[FloorOfA, Product], Tout=[f32]))",
          {{"x"}, {"middle", "below", "above"}});
  EXPECT_THAT(Ops(), ElementsAre("Ceil", "Floor", "Square"));
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] 1", "f32[] 2", "f32[] 2.25"));
}

TEST_F(TakeBranch, FiresAndKeepsTheEffectOfABranchWithoutResults) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    yes = Const(true) : bool[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=f32)
    start = AssignVariableOp(v, x)
    update = If(yes, v, x, ^start, then_branch=Deposit, else_branch=Withdraw, Tout=[])
    y = ReadVariableOp(v, ^update) : f32)",
          {{"x"}, {"y"}});
  EXPECT_THAT(Ops(), Not(Contains("If")));
  EXPECT_THAT(Answers({"f32[] 2"}), ElementsAre("f32[] 4"));
}

TEST_F(TakeBranch, FiresInsideABranchOnAConstantFromOutside) {
  Define("Choose", R"(
    p = Placeholder() : bool
    x = Placeholder() : f32
    y = StatelessIf(p, x, x, then_branch=FloorOfA, else_branch=CeilOfA, Tout=[f32]))",
         {"y"});
  Define("Keep", "p = Placeholder() : bool\nx = Placeholder() : f32", {"x"});
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    no = Const(false) : bool[]
    y = StatelessIf(p, no, x, then_branch=Choose, else_branch=Keep, Tout=[f32]))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(OpsIn("y", "then_branch"), ElementsAre("Ceil"));
  EXPECT_THAT(Answers({"f32[] 1.5", "bool[] true"}), ElementsAre("f32[] 2"));
  EXPECT_THAT(Answers({"f32[] 1.5", "bool[] false"}), ElementsAre("f32[] 1.5"));
}

TEST_F(TakeBranch, FiresButTheResultIsStillDeadWithThePredicate) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    side = Switch(x, p)
    pivot = Identity(side:1)
    yes = Const(true, ^pivot) : bool[]
    inner = StatelessIf(yes, x, x, then_branch=FloorOfA, else_branch=CeilOfA, Tout=[f32])
    y = Merge(inner, side))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 1.5", "bool[] false"}), ElementsAre("f32[] 1.5"));
  EXPECT_THAT(Answers({"f32[] 1.5", "bool[] true"}), ElementsAre("f32[] 1"));
}

TEST_F(TakeBranch, DeclinesAPredicateThatIsFed) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Const(true) : bool[]
    y = StatelessIf(p, x, x, then_branch=FloorOfA, else_branch=CeilOfA, Tout=[f32]))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 1.5", "bool[] false"}), ElementsAre("f32[] 2"));
}

TEST_F(TakeBranch, DeclinesAVectorWhichIsTrueIfItHasElements) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Const([false]) : bool[1]
    y = StatelessIf(p, x, x, then_branch=FloorOfA, else_branch=CeilOfA, Tout=[f32]))",
          {{"x"}, {"y"}});
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] 1"));
}

TEST_F(Branches, TakeAConstantArgumentEachInItsOwnWay) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    four = Const(4.0) : f32[]
    y = StatelessIf(p, x, four, then_branch=Product, else_branch=Quotient, Tout=[f32]))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(NodeNamed("y").inputs, ElementsAre("p", "x"));
  EXPECT_THAT(OpsIn("y", "else_branch"), ElementsAre("Mul"));
  EXPECT_THAT(Answers({"f32[] 2", "bool[] true"}), ElementsAre("f32[] 8"));
  EXPECT_THAT(Answers({"f32[] 2", "bool[] false"}), ElementsAre("f32[] 0.5"));
}

TEST_F(Branches, ThatTwoNodesShareAreSpecializedForZeroAndForMinusZero) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    zero = Const(0.0) : f32[]
    minus_zero = Const(-0.0) : f32[]
    up = StatelessIf(p, x, zero, then_branch=Quotient, else_branch=Product, Tout=[f32])
    down = StatelessIf(p, x, minus_zero, then_branch=Quotient, else_branch=Product, Tout=[f32]))",
          {{"x", "p"}, {"up", "down"}});
  EXPECT_THAT(NodeNamed("down").inputs, ElementsAre("p", "x"));
  EXPECT_THAT(Answers({"f32[] 2", "bool[] true"}), ElementsAre("f32[] inf", "f32[] -inf"));
  EXPECT_THAT(Answers({"f32[] 2", "bool[] false"}), ElementsAre("f32[] 0", "f32[] -0"));
}

TEST_F(Branches, KeepAnErrorOnConstantsToTheBranchThatHasIt) {
  Define("Divide", "a = Placeholder() : i32\nb = Placeholder() : i32\nc = FloorDiv(a, b)", {"c"});
  Define("Subtract", "a = Placeholder() : i32\nb = Placeholder() : i32\nc = Sub(a, b)", {"c"});
  Rewrite(R"(
    p = Placeholder() : bool[]
    six = Const(6) : i32[]
    zero = Const(0) : i32[]
    y = StatelessIf(p, six, zero, then_branch=Divide, else_branch=Subtract, Tout=[i32]))",
          {{"p"}, {"y"}});
  EXPECT_THAT(Answers({"bool[] false"}), ElementsAre("i32[] 6"));
  EXPECT_THAT(Answers({"bool[] true"}), ElementsAre("INVALID_ARGUMENT"));
}

TEST_F(Branches, ThatGiveDifferentShapesLeaveTheShapeOfTheResultUnknown) {
  Define("Once", "x = Placeholder() : f32", {"x"});
  Define("Twice", "x = Placeholder() : f32\naxis = Const(0)\ny = ConcatV2(x, x, axis)", {"y"});
  Rewrite(R"(
    x = Placeholder() : f32[2]
    p = Placeholder() : bool[]
    either = StatelessIf(p, x, then_branch=Once, else_branch=Twice, Tout=[f32])
    y = Size(either))",
          {{"x", "p"}, {"y"}});
  EXPECT_THAT(Answers({"f32[2] 1", "bool[] true"}), ElementsAre("i32[] 2"));
  EXPECT_THAT(Answers({"f32[2] 1", "bool[] false"}), ElementsAre("i32[] 4"));
}

TEST_F(Branches, OfACaseAllLoseAnUnusedResultAndItsArgument) {
  for (const char* op : {"Floor", "Ceil", "Neg"}) {
    Define(std::string(op) + "Both",
           std::string("a = Placeholder() : f32\nb = Placeholder() : f32\nc = Exp(a)\nd = ") + op +
               "(b)",
           {"c", "d"});
  }
  Rewrite(R"(
    x = Placeholder() : f32[]
    i = Placeholder() : i32[]
    wasted = Sin(x)
    choice = Case(i, wasted, x, branches=[FloorBoth, CeilBoth, NegBoth], Tout=[f32, f32])
    y = Square(choice:1))",
          {{"x", "i"}, {"y"}});
  EXPECT_THAT(Ops(), ElementsAre("Case", "Square"));
  EXPECT_THAT(OpsIn("choice", "branches", 1), ElementsAre("Ceil"));
  EXPECT_THAT(Answers({"f32[] 1.5", "i32[] 0"}), ElementsAre("f32[] 1"));
  EXPECT_THAT(Answers({"f32[] 1.5", "i32[] 1"}), ElementsAre("f32[] 4"));
  EXPECT_THAT(Answers({"f32[] 1.5", "i32[] 2"}), ElementsAre("f32[] 2.25"));
}

// Each Merge has all of the chain before it to search, which would take quadratic time.
TEST_F(Branches, WithThousandsOfResultsFromOneDeadChainKeepTheLastMerges) {
  constexpr int kResults = 4600;
  std::string text = R"(
    x = Placeholder() : i32[]
    yes = Const(true) : bool[]
    dead0 = Switch(x, yes)
    sum0 = Identity(x)
  )";
  for (int i = 1; i <= kResults; ++i) {
    absl::SubstituteAndAppend(&text, R"(
      dead$0 = Square(dead$1)
      merged$0 = Merge(dead$0, dead0:1)
      sum$0 = AddV2(sum$1, merged$0))",
                              i, i - 1);
  }
  Rewrite(text, {{"x"}, {"sum4600"}});
  EXPECT_THAT(Ops(), Contains("Merge").Times(testing::AllOf(testing::Gt(0), testing::Lt(200))));
  EXPECT_THAT(Answers({"i32[] 1"}), ElementsAre("i32[] 4601"));
}

}  // namespace
}  // namespace graphopt
