// Names that callers use, which in a session belong to the nodes that send the fetches.

#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::ElementsAre;

using AbsorbIdentity = RuleTest;

constexpr std::string_view kNamedResult = R"(
    x = Placeholder() : f32[2]
    negated = Neg(x)
    y = Identity(negated))";

TEST_F(AbsorbIdentity, FiresOnAFetch) {
  Rewrite(kNamedResult, {{"x"}, {"y"}});
  EXPECT_EQ(NodeNamed("y").op, "Neg");
  EXPECT_THAT(Answers({"f32[2] [0, nan]"}), ElementsAre("f32[2] [-0, nan]"));
}

TEST_F(AbsorbIdentity, DeclinesAnOpThatIsAlsoFetched) {
  Rewrite(kNamedResult, {{"x"}, {"y", "negated"}});
  EXPECT_EQ(NodeNamed("y").op, "Identity");
  EXPECT_THAT(Answers({"f32[2] [0, 1]"}), ElementsAre("f32[2] [-0, -1]", "f32[2] [-0, -1]"));
}

TEST_F(AbsorbIdentity, DeclinesAnOpThatIsFed) {
  Rewrite(kNamedResult, {{"negated"}, {"y"}});
  EXPECT_THAT(Answers({"f32[2] [0, 1]"}), ElementsAre("f32[2] [0, 1]"));
}

}  // namespace
}  // namespace graphopt
