// Arguments and results that nothing uses, but that may fail or be dead.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Unused : public RuleTest {
 protected:
  // Result 1 of the branch is `x // x`, and its last argument, which it ignores, is `y // y`.
  void RewriteBranch(std::string_view predicate, std::string_view attrs) {
    Define("F", R"(
      x = Placeholder() : i32
      ignored = Placeholder() : i32
      quotient = FloorDiv(x, x))",
           {"x", "quotient"});
    Rewrite(absl::StrCat("p = ", predicate, R"(
      x = Placeholder() : i32[]
      y = Placeholder() : i32[]
      quotient = FloorDiv(y, y)
      branch = StatelessIf(p, x, quotient, Tout=[i32, i32], then_branch=F, else_branch=F)",
                         attrs, ")"),
            {.feeds = {"x", "y"}, .fetches = {"branch"}});
  }

  void ExpectBothErrors() const {
    EXPECT_THAT(Answers({"i32[] 3", "i32[] 1"}), ElementsAre("i32[] 3"));
    EXPECT_THAT(Answers({"i32[] 0", "i32[] 1"}), ElementsAre("INVALID_ARGUMENT"));
    EXPECT_THAT(Answers({"i32[] 3", "i32[] 0"}), ElementsAre("INVALID_ARGUMENT"));
  }
};

TEST_F(Unused, ABranchKeepsTheirErrors) {
  RewriteBranch("Less(x, y)", "");
  ExpectBothErrors();
}

TEST_F(Unused, ABranchThatIsTakenKeepsTheirErrors) {
  RewriteBranch("Const(true)", "");
  ExpectBothErrors();
}

TEST_F(Unused, ABranchThatWouldBeLoweredDropsThem) {
  RewriteBranch("Less(x, y)", ", _lower_using_switch_merge=true");
  EXPECT_THAT(Ops(), ElementsAre("Less", "StatelessIf"));
  EXPECT_THAT(OpsIn("branch", "then_branch"), IsEmpty());
}

TEST_F(Unused, ALoopKeepsTheErrorOfItsState) {
  constexpr std::string_view kState = R"(
      i = Placeholder() : i32
      x = Placeholder() : i32
      one = Const(1)
  )";
  Define("GoesOn", absl::StrCat(kState, "less = Less(i, one)"), {"less"});
  Define("Step", absl::StrCat(kState, "next = AddV2(i, one)\nquotient = FloorDiv(one, x)"),
         {"next", "quotient"});
  Rewrite(R"(
      x = Placeholder() : i32[]
      zero = Const(0)
      loop = StatelessWhile(zero, x, cond=GoesOn, body=Step))",
          {.feeds = {"x"}, .fetches = {"loop"}});
  EXPECT_THAT(Answers({"i32[] 0"}), ElementsAre("INVALID_ARGUMENT"));
}

TEST_F(Unused, ADeadArgumentStillKillsItsCall) {
  Define("Two", "ignored = Placeholder() : i32\ntwo = Const(2)", {"two"});
  Rewrite(R"(
      x = Placeholder() : i32[]
      always = Const(true)
      sides = Switch(x, always)
      call = PartitionedCall(sides, f=Two, Tout=[i32], _noinline=true)
      merge = Merge(call, sides:1))",
          {.feeds = {"x"}, .fetches = {"merge"}}, {.fast_math = true});
  EXPECT_THAT(Answers({"i32[] 7"}), ElementsAre("i32[] 7"));
}

TEST_F(Unused, AnInlinedCallThatReturnsAnInvariantDiesWithItsLoop) {
  Define("Second", "a = Placeholder() : f32\nb = Placeholder() : f32", {"b"});
  Rewrite(R"(
      x = Placeholder() : f32[]
      limit = Placeholder() : f32[]
      enter = Enter(x, frame_name=loop)
      invariant = Enter(limit, frame_name=loop, is_constant=true)
      state = Merge(enter, next, T=f32)
      less = Less(state, invariant)
      goes_on = LoopCond(less)
      guard = Switch(state, goes_on)
      call = PartitionedCall(guard:1, invariant, f=Second, Tout=[f32])
      next = NextIteration(call)
      exit = Exit(guard))",
          {.feeds = {"x", "limit"}, .fetches = {"exit"}});
  ASSERT_NE(NodeNamed("next").inputs[0], "invariant");
  EXPECT_THAT(Answers({"f32[] 1", "f32[] 5"}), ElementsAre("f32[] 5"));
}

}  // namespace
}  // namespace graphopt
