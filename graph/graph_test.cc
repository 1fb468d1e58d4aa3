#include "graph/graph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "graph/limits.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/traversal.h"
#include "graph/verifier.h"

namespace graphopt {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr int kRecentProducer = 2129;

NodeSpec Input(std::string name, const Shape& shape, DType dtype = DType::kFloat) {
  return {std::move(name), "Placeholder", {}, "", {{"dtype", dtype}, {"shape", shape}}};
}

absl::StatusOr<Graph> LinkNodes(std::vector<NodeSpec> nodes, int producer = kRecentProducer) {
  return Link({std::move(nodes), {.producer = producer}});
}

std::string ErrorOf(std::vector<NodeSpec> nodes) {
  return LinkNodes(std::move(nodes)).status().ToString();
}

TEST(Tensor, RefusesSizesThatOverflowOrPassTheLimit) {
  const int64_t huge = int64_t{1} << 40;
  EXPECT_TRUE(absl::IsResourceExhausted(Tensor::Allocate(DType::kFloat, {huge}).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(Tensor::Allocate(DType::kInt8, {huge, 0, huge}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Tensor::Allocate(DType::kFloat, {-1}).status()));
  EXPECT_EQ(Tensor::Allocate(DType::kFloat, {huge, 0})->size(), 0);
}

TEST(Tensor, AStepAtItsLimitStillGetsSmallTensors) {
  const StepMemory step;
  ASSERT_TRUE(StepMemory::Take(limits::step_bytes.value).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(Tensor::Allocate(DType::kFloat, {}).status()));
  EXPECT_EQ(Tensor::Scalar(2.5F).DoubleAt(0), 2.5);
}

TEST(Tensor, SameBitsTellsZerosApartAndNaNsAlike) {
  EXPECT_FALSE(Tensor::Scalar(0.0F).SameBits(Tensor::Scalar(-0.0F)));
  EXPECT_TRUE(Tensor::Scalar(std::nanf("")).SameBits(Tensor::Scalar(std::nanf(""))));
  EXPECT_FALSE(Tensor::Scalar<std::string>("a").SameBits(Tensor::Scalar<std::string>("b")));
}

TEST(Shape, TwoUnknownSizesBroadcastToNeither) {
  const Dim n = Dim::Symbol(1);
  const Dim m = Dim::Symbol(2);
  EXPECT_EQ(Broadcast({n, 1, n, n}, {n, m, 3, m}), (Shape{n, m, 3, Dim()}));
  EXPECT_EQ(Broadcast({2}, {3}), std::nullopt);
}

TEST(Names, ParsesPortsAndSuggestsNearNames) {
  EXPECT_EQ(TensorName::Parse("a/b:12").port, 12);
  EXPECT_EQ(TensorName::Parse("a:-1").node, "a:-1");
  const std::vector<std::string_view> names = {"head/logits", "input"};
  EXPECT_EQ(DidYouMean("inptu", names), "; did you mean \"input\"?");
  EXPECT_EQ(DidYouMean("logits", names), "; did you mean \"head/logits\"?");
  EXPECT_EQ(DidYouMean("zebra", names), "");
}

TEST(Registry, EverySignatureParses) {
  const std::vector<std::string_view> names = AllOpNames();
  EXPECT_GT(names.size(), 1800);
  for (const std::string_view name : names) EXPECT_EQ(FindOp(name)->name, name);
  EXPECT_TRUE(FindOp("RandomUniform")->Has(Trait::kStateful));
  EXPECT_TRUE(FindOp("Assign")->outputs[0].is_ref);
}

TEST(Link, SortsNodesAndFillsAttrs) {
  const auto graph = LinkNodes({{"y", "LeakyRelu", {"x"}}, Input("x", {Dim(), 3})});
  ASSERT_TRUE(graph.ok()) << graph.status();
  const Node* y = graph->Find("y");
  EXPECT_EQ(y->attrs().Float("alpha"), 0.2F);
  EXPECT_TRUE(ProvablyEqual(y->type().shape, graph->Find("x")->type().shape));
  EXPECT_EQ(Verify(*graph), absl::OkStatus());
}

TEST(Link, AnOldPlaceholderWithAnEmptyShapeHasAnyShape) {
  EXPECT_EQ(LinkNodes({Input("x", Shape::Scalar())}, 21)->Find("x")->type().shape.rank(), -1);
  EXPECT_EQ(LinkNodes({Input("x", Shape::Scalar())}, 22)->Find("x")->type().shape.rank(), 0);
}

TEST(Link, NamesWhatIsWrong) {
  const NodeSpec x = Input("pixels", {2});
  EXPECT_THAT(ErrorOf({x, {"y", "Neg", {"pixel"}}}),
              AllOf(HasSubstr("\"y\""), HasSubstr("did you mean \"pixels\"")));
  EXPECT_THAT(ErrorOf({{"a", "Neg", {"b"}}, {"b", "Neg", {"a"}}}),
              HasSubstr("cycle: \"a\" -> \"b\" -> \"a\""));
  EXPECT_THAT(ErrorOf({x, x}), HasSubstr("two nodes are named \"pixels\""));
  EXPECT_THAT(ErrorOf({x, {"y", "Neg", {"pixels:1"}}}), HasSubstr("has 1 result"));
  EXPECT_THAT(ErrorOf({x, {"y", "Mul", {"pixels"}}}), HasSubstr("takes 2 inputs, but has 1"));
  EXPECT_THAT(ErrorOf({x, Input("i", {2}, DType::kInt32), {"y", "Mul", {"pixels", "i"}}}),
              HasSubstr("must be f32, but is i32"));
  EXPECT_THAT(ErrorOf({x, {"y", "LeakyRelu", {"pixels"}, "", {{"alpha", "big"}}}}),
              HasSubstr("\"alpha\" must be of kind float"));
}

TEST(Link, AcceptsALoopsBackEdge) {
  const auto graph = LinkNodes(
      {Input("x", {2}), {"merge", "Merge", {"x", "next"}}, {"next", "NextIteration", {"merge"}}});
  ASSERT_TRUE(graph.ok()) << graph.status();
  EXPECT_EQ(graph->Find("merge")->input(1).name(), "next");
  EXPECT_EQ(Verify(*graph), absl::OkStatus());
}

TEST(Link, ACustomOpHasTheResultsThatAreUsed) {
  const auto graph =
      LinkNodes({{"custom", "Mine"}, {"y", "Neg", {"custom:2"}, "", {{"T", DType::kFloat}}}});
  ASSERT_TRUE(graph.ok()) << graph.status();
  EXPECT_EQ(graph->Find("custom")->num_outputs(), 3);
}

TEST(Graph, AnEditRefinesTheShapesAfterIt) {
  Graph graph = *LinkNodes(
      {Input("any", Shape()), Input("pair", {2}), {"a", "Neg", {"any"}}, {"b", "Neg", {"a"}}});
  graph.ReplaceAllUses(graph.Find("any")->output(), graph.Find("pair")->output());
  EXPECT_THAT(Verify(graph).message(), HasSubstr("stale"));
  graph.Refine();
  EXPECT_EQ(graph.Find("b")->type().shape, Shape{2});
  EXPECT_EQ(Verify(graph), absl::OkStatus());
}

TEST(Graph, NothingIsAssumedOfAFedValue) {
  Graph graph;
  Node* constant = graph.AddConst("c", Tensor::Of<int32_t>({2}, {1, 2}));
  const Node* size = *graph.AddNode("size", "Size", std::array{constant->output()});
  EXPECT_TRUE(size->type().constant.valid());
  graph.MarkFed(constant->output());
  graph.Refine();
  EXPECT_FALSE(size->type().constant.valid());
}

TEST(Graph, HandlesAVeryDeepChain) {
  constexpr int kDepth = 100000;
  std::vector<NodeSpec> nodes;
  for (int i = kDepth; i > 0; --i)
    nodes.push_back({std::to_string(i), "Neg", {std::to_string(i - 1)}});
  nodes.push_back(Input("0", {Dim()}));
  Graph graph = LinkNodes(std::move(nodes))->Clone();
  EXPECT_EQ(TopologicalOrder(graph)->back()->name(), std::to_string(kDepth));
  EXPECT_EQ(graph.RemoveAllButInputsOf(std::array{graph.Find("9")}), kDepth - 9);
}

}  // namespace
}  // namespace graphopt
