// The passes that change answers on purpose.

#include "absl/strings/str_cat.h"
#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

using StripDebugOp = RuleTest;
using StripDevice = RuleTest;
using UseNarrowFloats = RuleTest;
using StoreWeightsNarrowly = RuleTest;

constexpr std::string_view kChecked = R"(
    x = Placeholder() : f32[]
    finite = IsFinite(x)
    assertion = Assert(finite, x)
    checked = CheckNumerics(x, message="x")
    y = Neg(checked, ^assertion))";

TEST_F(StripDebugOp, FiresAndDropsWhatOnlyTheChecksNeeded) {
  Rewrite(kChecked, {{"x"}, {"y"}}, {.strip_debug = true});
  EXPECT_THAT(Ops(), ElementsAre("Neg"));
  EXPECT_THAT(OriginalAnswers({"f32[] inf"}), ElementsAre("INVALID_ARGUMENT"));
  EXPECT_THAT(ChangedAnswers({"f32[] inf"}), ElementsAre("f32[] -inf"));
}

TEST_F(StripDebugOp, FiresButKeepsAWriteBeforeTheCheck) {
  Rewrite(R"(
    x = Placeholder() : f32[]
    v = VarHandleOp(shared_name=v, shape=[], dtype=f32)
    start = AssignVariableOp(v, x)
    finite = IsFinite(x, ^start)
    assertion = Assert(finite, x)
    y = ReadVariableOp(v, ^assertion) : f32)",
          {{"x"}, {"y"}}, {.strip_debug = true});
  EXPECT_THAT(Ops(), Not(Contains("Assert")));
  EXPECT_THAT(Answers({"f32[] 3"}), ElementsAre("f32[] 3"));
}

TEST_F(StripDebugOp, FiresOnAnEffectOfABranch) {
  Define("Checked", kChecked, {"y"}, {"assertion", "checked"});
  Define("Keep", "x = Placeholder() : f32", {"x"});
  Rewrite(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    y = If(p, x, then_branch=Checked, else_branch=Keep, Tout=[f32]))",
          {{"x", "p"}, {"y"}}, {.strip_debug = true});
  EXPECT_THAT(OriginalAnswers({"f32[] inf", "bool[] true"}), ElementsAre("INVALID_ARGUMENT"));
  EXPECT_THAT(ChangedAnswers({"f32[] inf", "bool[] true"}), ElementsAre("f32[] -inf"));
}

TEST_F(StripDebugOp, DeclinesIfOnlyDevicesAreToGo) {
  Rewrite(kChecked, {{"x"}, {"y"}}, {.strip_devices = true});
  EXPECT_THAT(Answers({"f32[] inf"}), ElementsAre("INVALID_ARGUMENT"));
}

constexpr std::string_view kPlaced = R"(
    x = Placeholder() : f32[]
    negated = Neg(x) @/gpu:0
    restored = Neg(negated) @/cpu:0
    y = Floor(restored, _class=["loc:@x"]) @/cpu:0)";

TEST_F(StripDevice, FiresAndLetsRulesJoinWhatWasApart) {
  Rewrite(kPlaced, {{"x"}, {"y"}}, {.strip_devices = true});
  EXPECT_THAT(Ops(), ElementsAre("Floor"));
  EXPECT_THAT(NodeNamed("y").device, IsEmpty());
  EXPECT_EQ(NodeNamed("y").attrs.Find("_class"), nullptr);
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] 1"));
}

TEST_F(StripDevice, DeclinesIfOnlyDebugOpsAreToGo) {
  Rewrite(kPlaced, {{"x"}, {"y"}}, {.strip_debug = true});
  EXPECT_THAT(Ops(), ElementsAre("Floor", "Neg", "Neg"));
  EXPECT_EQ(NodeNamed("y").device, "/cpu:0");
  EXPECT_THAT(Answers({"f32[] 1.5"}), ElementsAre("f32[] 1"));
}

constexpr std::string_view kTwoLayers = R"(
    x = Placeholder() : f32[1,2]
    w = Const([[1, -1], [0, 2]]) : f32[2,2]
    hidden = MatMul(x, w)
    active = Relu(hidden)
    y = MatMul(active, w))";

TEST_F(UseNarrowFloats, FiresOnTwoProductsWithNoCastBetweenThem) {
  Rewrite(kTwoLayers, {{"x"}, {"y"}}, {.mixed_precision = DType::kHalf});
  EXPECT_THAT(Ops(), ElementsAre("Cast", "Cast", "MatMul", "MatMul", "Relu"));
  EXPECT_THAT(Answers({"f32[1,2] [257, 0]"}), ElementsAre("f32[1,2] [[257, -257]]"));
  EXPECT_THAT(ChangedAnswers({"f32[1,2] [2049, 0]"}), ElementsAre("f32[1,2] [[2048, -2048]]"));
}

TEST_F(UseNarrowFloats, FiresWithTheCoarserStepsOfBFloat16) {
  Rewrite(kTwoLayers, {{"x"}, {"y"}}, {.mixed_precision = DType::kBFloat16});
  EXPECT_THAT(ChangedAnswers({"f32[1,2] [257, 0]"}), ElementsAre("f32[1,2] [[256, -256]]"));
}

TEST_F(UseNarrowFloats, FiresButLeavesAVariableAndItsRegularizerInFloat32) {
  Rewrite(R"(
    x = Placeholder() : f32[1,1]
    v = VarHandleOp(shared_name=v, shape=[1,1], dtype=f32)
    start = AssignVariableOp(v, x)
    w = ReadVariableOp(v, ^start) : f32
    eighth = Const(0.125) : f32[1,1]
    y = MatMul(eighth, w)
    penalty = L2Loss(w))",
          {{"x"}, {"y", "w", "penalty"}}, {.mixed_precision = DType::kHalf});
  EXPECT_THAT(ChangedAnswers({"f32[1,1] 2049"}),
              ElementsAre("f32[1,1] [[256]]", "f32[1,1] [[2049]]", "f32[] 2099200.5"));
}

TEST_F(UseNarrowFloats, DeclinesWeightsBeyondTheRangeOfFloat16) {
  Rewrite(R"(
    x = Placeholder() : f32[1,1]
    w = Const(70001.0) : f32[1,1]
    y = MatMul(x, w))",
          {{"x"}, {"y"}}, {.mixed_precision = DType::kHalf});
  EXPECT_THAT(Answers({"f32[1,1] 1"}), ElementsAre("f32[1,1] [[70001]]"));
}

// Looks up one of `rows` rows. The first two are given, and the others are zeros.
std::string Lookup(int rows, std::string_view first_two) {
  std::string values(first_two);
  for (int row = 2; row < rows; ++row) absl::StrAppend(&values, ", 0, 0");
  return absl::StrCat("table = Const([", values, "]) : f32[", rows, ",2]", R"(
    i = Placeholder() : i32[]
    y = Gather(table, i))");
}

TEST_F(StoreWeightsNarrowly, FiresWithAnInt8ScaleForEachColumn) {
  Rewrite(Lookup(512, "127, -1016, 2.25, 19"), {{"i"}, {"y"}}, {.weight_storage = DType::kInt8});
  EXPECT_THAT(Ops(), ElementsAre("Cast", "Gather", "Mul"));
  EXPECT_THAT(Answers({"i32[] 0"}), ElementsAre("f32[2] [127, -1016]"));
  EXPECT_THAT(ChangedAnswers({"i32[] 1"}), ElementsAre("f32[2] [2, 16]"));
}

TEST_F(StoreWeightsNarrowly, FiresOnAColumnOfZeros) {
  Rewrite(Lookup(512, "127, 0, 2, 0"), {{"i"}, {"y"}}, {.weight_storage = DType::kInt8});
  EXPECT_THAT(Answers({"i32[] 1"}), ElementsAre("f32[2] [2, 0]"));
}

TEST_F(StoreWeightsNarrowly, FiresWithFloat16) {
  Rewrite(Lookup(512, "2049, -0.0, 0, 0"), {{"i"}, {"y"}}, {.weight_storage = DType::kHalf});
  EXPECT_THAT(Ops(), ElementsAre("Cast", "Gather"));
  EXPECT_THAT(ChangedAnswers({"i32[] 0"}), ElementsAre("f32[2] [2048, -0]"));
}

TEST_F(StoreWeightsNarrowly, DeclinesASmallMatrix) {
  Rewrite(Lookup(511, "2049, 1, 0, 0"), {{"i"}, {"y"}}, {.weight_storage = DType::kHalf});
  EXPECT_THAT(Answers({"i32[] 0"}), ElementsAre("f32[2] [2049, 1]"));
}

TEST_F(StoreWeightsNarrowly, DeclinesAWeightBeyondTheRangeOfFloat16) {
  Rewrite(Lookup(512, "70001, 1, 0, 0"), {{"i"}, {"y"}}, {.weight_storage = DType::kHalf});
  EXPECT_THAT(Answers({"i32[] 0"}), ElementsAre("f32[2] [70001, 1]"));
}

TEST_F(StoreWeightsNarrowly, DeclinesAMaskOfInfinities) {
  Rewrite(Lookup(512, "-inf, 1, 0, 0"), {{"i"}, {"y"}}, {.weight_storage = DType::kInt8});
  EXPECT_THAT(Answers({"i32[] 0"}), ElementsAre("f32[2] [-inf, 1]"));
}

}  // namespace
}  // namespace graphopt
