#include "tools/verify/verify.h"

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "graph/io/notation.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "gtest/gtest.h"
#include "optimizer/engine/rule.h"
#include "tools/verify/random_feeds.h"

namespace graphopt {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Optional;

Graph Parsed(std::string_view notation) { return Link(ParseNotation(notation).value()).value(); }

absl::StatusOr<Verification> Verified(std::string_view notation, const Endpoints& endpoints,
                                      const OptimizerOptions& options = {},
                                      const VerifyOptions& verify = {}) {
  const Graph before = Parsed(notation);
  Graph after = before.Clone();
  ASSIGN_OR_RETURN(const OptimizerReport report, Optimize(after, endpoints, options));
  return VerifyOptimization({before, endpoints, options, after, report}, verify);
}

Outcome KeepOperand(const Match& m, Patch& /*patch*/) { return m[kX]; }

Rule Dropping(std::string_view name, const char* op) {
  return {name, Numerics::kExact, "", Op(op, {kX}), KeepOperand};
}

TEST(Verify, NamesAPlantedRuleAndTheNodeWhereItIsWrong) {
  // It is right at the first and the last Abs.
  const Rules planted = {Dropping("DropAbs", "Abs")};
  const Verification verdict = Verified(R"(
    x = Placeholder() : f32[?,4]
    one = Const(1.0) : f32[]
    grown = Exp(x)
    harmless = Abs(grown)
    shifted = Sub(harmless, one)
    harmful = Abs(shifted)
    same = Mul(harmful, one)
    squashed = Sigmoid(same)
    harmless_too = Abs(squashed)
    y = Tanh(harmless_too))",
                                        {.fetches = {"y"}}, {.extra_rules = &planted})
                                   .value();
  EXPECT_THAT(verdict.comparison.difference, Optional(HasSubstr("tensor \"y\"")));
  const Event culprit = verdict.culprit.value_or(Event());
  EXPECT_EQ(culprit.rule, "DropAbs");
  EXPECT_EQ(culprit.node, "harmful");
  EXPECT_EQ(verdict.culprit_number, 2);
}

TEST(Verify, SeesAWrongUpdateOfAVariable) {
  constexpr std::string_view kTraining = R"(
    x = Placeholder() : f32[8]
    zeros = Const(0) : f32[8]
    v = VarHandleOp(shared_name="v") : f32[8]
    init = AssignVariableOp(v, zeros)
    change = Neg(x)
    step = AssignAddVariableOp(v, change))";
  const Endpoints endpoints = {.targets = {"step", "init"}};
  const VerifyOptions verify = {.initializers = {"init"}};
  const Comparison right = Verified(kTraining, endpoints, {}, verify).value().comparison;
  EXPECT_EQ(right.difference, std::nullopt);
  EXPECT_EQ(right.variables, 1);

  const Rules planted = {Dropping("DropNeg", "Neg")};
  const Verification wrong =
      Verified(kTraining, endpoints, {.extra_rules = &planted}, verify).value();
  EXPECT_THAT(wrong.comparison.difference, Optional(HasSubstr("variable \"v\"")));
  EXPECT_EQ(wrong.culprit.value_or(Event()).node, "change");
  EXPECT_THAT(Verified(kTraining, {.targets = {"step"}}).status().message(), HasSubstr("--init"));
}

TEST(Verify, ExactRulesMustKeepTheSignOfZero) {
  const Rules planted = {
      {"DropAddOfZero", Numerics::kExact, "", Op("AddV2", {kX, Splat(kY, 0)}), KeepOperand}};
  const Verification verdict = Verified(R"(
    x = Placeholder() : f32[]
    zero = Const(0.0) : f32[]
    y = AddV2(x, zero))",
                                        {.fetches = {"y"}}, {.extra_rules = &planted},
                                        {.feeds = {{"x", Tensor::Scalar(-0.0F)}}})
                                   .value();
  EXPECT_EQ(verdict.culprit.value_or(Event()).rule, "DropAddOfZero");
}

TEST(Verify, ARuleThatMakesTheRunFailIsNamed) {
  const Rules planted = {Dropping("DropAbs", "Abs")};
  const Verification verdict = Verified(R"(
    x = Placeholder() : f32[16]
    size = Abs(x)
    root = Sqrt(size)
    y = CheckNumerics(root, message="root"))",
                                        {.fetches = {"y"}}, {.extra_rules = &planted})
                                   .value();
  EXPECT_THAT(verdict.comparison.difference, Optional(HasSubstr("fails with INVALID_ARGUMENT")));
  EXPECT_EQ(verdict.culprit.value_or(Event()).node, "size");
}

TEST(Verify, UnseededRandomOpsRaiseNoAlarmAndHideNoFault) {
  constexpr std::string_view kNoisy = R"(
    sizes = Const([16]) : i32[1]
    noise = RandomStandardNormal(sizes) : f32
    size = Abs(noise)
    y = Exp(size))";
  EXPECT_EQ(Verified(kNoisy, {.fetches = {"y"}}).value().comparison.difference, std::nullopt);
  const Rules planted = {Dropping("DropAbs", "Abs")};
  const Verification wrong =
      Verified(kNoisy, {.fetches = {"y"}}, {.extra_rules = &planted}).value();
  EXPECT_EQ(wrong.culprit.value_or(Event()).rule, "DropAbs");
}

TEST(Verify, OnlyFastMathMayLoseANaN) {
  constexpr std::string_view kTimesZero = R"(
    x = Placeholder() : f32[2]
    zero = Const(0.0) : f32[]
    y = Mul(x, zero))";
  const VerifyOptions verify = {.feeds = {{"x", ParseTensor("f32[2] [1, inf]").value()}}};
  const Comparison fast =
      Verified(kTimesZero, {.fetches = {"y"}}, {.fast_math = true}, verify).value().comparison;
  EXPECT_EQ(fast.difference, std::nullopt);
  EXPECT_TRUE(fast.tolerance.excuses_non_finite);
  EXPECT_FALSE(Verified(kTimesZero, {.fetches = {"y"}}, {}, verify)
                   .value()
                   .comparison.tolerance.excuses_non_finite);
}

TEST(Verify, ADrawOnWhichTheOriginalFailsIsLeftOut) {
  const Comparison comparison = Verified(R"(
    x = Placeholder() : f32[16]
    log = Log(x)
    y = CheckNumerics(log, message="log"))",
                                         {})
                                    .value()
                                    .comparison;
  EXPECT_EQ(comparison.difference, std::nullopt);
  EXPECT_EQ(comparison.trials, 1);
}

TEST(Tolerance, IsAShareOfTheLargestFiniteValue) {
  auto differs = [](std::string_view actual, std::string_view expected) {
    double largest = 0;
    return DifferenceBeyond({.share = 1e-4}, ParseTensor(actual).value(),
                            ParseTensor(expected).value(), largest)
        .has_value();
  };
  EXPECT_FALSE(differs("f32[3] [1000, 0.05, inf]", "f32[3] [1000, 0, inf]"));
  EXPECT_TRUE(differs("f32[3] [1000, 0.2, inf]", "f32[3] [1000, 0, inf]"));
  EXPECT_TRUE(differs("f32[] 0.00101", "f32[] 0.001"));
  EXPECT_TRUE(differs("f32[] nan", "f32[] 1"));
  EXPECT_TRUE(differs("f32[] 1", "f32[] nan"));
  EXPECT_TRUE(differs("i32[] 100001", "i32[] 100000"));
}

TEST(RandomFeeds, DependOnTheSeedAlone) {
  const InputTypes inputs = {{"x", {.dtype = DType::kFloat, .shape = {Dim(), 5}}}};
  const Tensor drawn = RandomFeeds(inputs, Draw::kSigned, 1).value().at("x");
  EXPECT_EQ(drawn.dims(), (Dims{3, 5}));
  EXPECT_TRUE(drawn.SameBits(RandomFeeds(inputs, Draw::kSigned, 1).value().at("x")));
  EXPECT_FALSE(drawn.SameBits(RandomFeeds(inputs, Draw::kSigned, 2).value().at("x")));
}

TEST(RandomFeeds, RefuseWhatIsHugeOrHasNoElements) {
  const ValueType huge = {.dtype = DType::kFloat, .shape = {40000, 40000}};
  EXPECT_THAT(RandomFeeds({{"x", huge}}, Draw::kSigned, 0).status().message(),
              AllOf(HasSubstr("\"x\""), HasSubstr("1 GiB")));
  EXPECT_FALSE(RandomFeeds({{"x", {.dtype = DType::kResource}}}, Draw::kSigned, 0).ok());
}

}  // namespace

}  // namespace graphopt
