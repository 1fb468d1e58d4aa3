// Inputs that are bound to a value, given a shape, or made by a cut.

#include "graph/io/notation.h"
#include "tests/optimizer_rules/fixture.h"

namespace graphopt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Inputs : public RuleTest {
 protected:
  std::string ErrorOf(std::string_view text, InputChanges changes) {
    return TryRewrite(text, {.fetches = {"y"}}, {.inputs = std::move(changes)}).ToString();
  }
};

constexpr std::string_view kTf1Cond = R"(
    x = Placeholder() : f32[?]
    is_training = Placeholder() : bool[]
    side = Switch(x, is_training)
    inferred = Floor(side)
    trained = Ceil(side:1)
    y = Merge(inferred, trained))";

TEST_F(Inputs, ABoundPredicateDropsABranchOfTf1) {
  Rewrite(kTf1Cond, {{"x"}, {"y"}},
          {.inputs = {.values = {{"is_training", Tensor::Scalar(false)}}}});
  EXPECT_THAT(Ops(), ElementsAre("Floor"));
  EXPECT_THAT(ChangedAnswers({"f32[1] 1.5"}), ElementsAre("f32[1] [1]"));
}

TEST_F(Inputs, ABoundDefaultDropsABranchOfAnIf) {
  Define("Down", "x = Placeholder() : f32\ny = Floor(x)", {"y"});
  Define("Up", "x = Placeholder() : f32\ny = Ceil(x)", {"y"});
  Rewrite(R"(
    x = Placeholder() : f32[]
    no = Const(false) : bool[]
    is_training = PlaceholderWithDefault(no) : bool[]
    y = If(is_training, x, then_branch=Up, else_branch=Down, Tout=[f32]))",
          {{"x"}, {"y"}}, {.inputs = {.values = {{"is_training", Tensor::Scalar(true)}}}});
  EXPECT_THAT(Ops(), ElementsAre("Ceil"));
  EXPECT_THAT(ChangedAnswers({"f32[] 1.5"}), ElementsAre("f32[] 2"));
}

TEST_F(Inputs, AValueMustFitItsPlaceholder) {
  EXPECT_THAT(ErrorOf(kTf1Cond, {.values = {{"is_training", Tensor::Scalar(1.0F)}}}),
              HasSubstr("node \"is_training\" (Placeholder): it is bool[], and cannot be bound"));
  EXPECT_THAT(ErrorOf(kTf1Cond, {.values = {{"x", ParseTensor("f32[1,1] 1").value()}}}),
              HasSubstr("it is f32[?], and cannot be bound"));
}

constexpr std::string_view kCount = R"(
    x = Placeholder() : f32[?,2]
    floor = Floor(x)
    y = Size(floor))";

TEST_F(Inputs, AFixedShapeFoldsWhatItDecidesAndRefusesOtherFeeds) {
  Rewrite(kCount, {{"x"}, {"y", "floor"}}, {.inputs = {.shapes = {{"x", Shape({3, 2})}}}});
  EXPECT_THAT(Ops(), ElementsAre("Floor"));
  EXPECT_THAT(Answers({"f32[3,2] 0"}), ElementsAre("i32[] 6", testing::_));
  EXPECT_THAT(ChangedAnswers({"f32[1,2] 0"}), ElementsAre("INVALID_ARGUMENT"));
}

TEST_F(Inputs, AShapeMustNarrowThatOfAPlaceholder) {
  EXPECT_THAT(ErrorOf(kCount, {.shapes = {{"x", Shape({3, 3})}}}),
              HasSubstr("its shape is [?,2], which cannot be [3,3]"));
  EXPECT_THAT(ErrorOf(kCount, {.shapes = {{"floor", Shape({3, 2})}}}),
              HasSubstr("node \"floor\" (Floor): it is no placeholder"));
}

TEST_F(Inputs, ACutTensorBecomesAPlaceholderOfItsName) {
  Rewrite(kCount, {.fetches = {"y"}}, {.inputs = {.cuts = {"floor"}}});
  EXPECT_THAT(Ops(), ElementsAre("Size"));
  EXPECT_EQ(NodeNamed("floor").op, "Placeholder");
  UseEndpoints({{"floor"}, {"y"}});
  EXPECT_THAT(Answers({"f32[4,2] 0"}), ElementsAre("i32[] 8"));
}

TEST_F(Inputs, ACutTensorCanBeGivenAShape) {
  Rewrite(kCount, {.fetches = {"y"}},
          {.inputs = {.shapes = {{"floor", Shape({5, 2})}}, .cuts = {"floor"}}});
  EXPECT_THAT(Ops(), IsEmpty());
  EXPECT_THAT(ChangedAnswers({}), ElementsAre("i32[] 10"));
}

TEST_F(Inputs, ACutOfOneResultIsNamedAfterItsPortAndLeavesTheOthers) {
  Rewrite(R"(
    x = Placeholder() : f32[2]
    parts = Unpack(x, num=2)
    y = Sub(parts, parts:1))",
          {{"x"}, {"y"}}, {.inputs = {.cuts = {"parts:1"}}});
  UseEndpoints({{"x", "parts_1"}, {"y"}});
  EXPECT_THAT(ChangedAnswers({"f32[2] [9, 1]", "f32[] 4"}), ElementsAre("f32[] 5"));
}

TEST_F(Inputs, WhatACutLeavesUnusedIsNoSinkToKeep) {
  Rewrite(R"(
    x = Placeholder() : f32[2]
    decoded = Exp(x)
    image = Floor(decoded)
    y = Neg(image))",
          {}, {.inputs = {.cuts = {"image"}}});
  EXPECT_THAT(Ops(), ElementsAre("Neg"));
}

TEST_F(Inputs, AReferenceCannotBeCut) {
  EXPECT_THAT(ErrorOf("v = VariableV2() : f32[2]\ny = Neg(v)", {.cuts = {"v"}}),
              HasSubstr("a reference cannot be bound or cut"));
}

}  // namespace
}  // namespace graphopt
