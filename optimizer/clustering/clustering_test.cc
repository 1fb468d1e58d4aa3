#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "graph/ops/structure.h"
#include "graph/traversal.h"
#include "gtest/gtest.h"
#include "optimizer/testing.h"

namespace graphopt {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The members of each cluster, in the order of the clusters' names.
std::vector<std::string> Clusters(std::string_view text, Clustering mode) {
  Graph graph = GraphOf(text);
  const auto report =
      Optimize(graph, {}, {.disabled = {"AbsorbIdentity"}, .clustering = mode, .verify = true});
  if (!report.ok()) return {report.status().ToString()};
  std::vector<std::string> clusters;
  for (int number = 0; number < report->clusters; ++number) {
    std::vector<std::string> members;
    for (const Node* node : graph.nodes()) {
      if (node->attrs().String(kClusterAttr) == absl::StrCat("cluster_", number))
        members.push_back(node->name());
    }
    clusters.push_back(absl::StrJoin(members, " "));
  }
  return clusters;
}

TEST(Clustering, NeedsFourOpsOrALargeTensor) {
  constexpr std::string_view kThreeOps = R"(
    two = Const(2.0) : f32[]
    a = Mul(x, two)
    b = Exp(a)
    c = Sin(b)
    y = Identity(c)
  )";
  const std::string small = absl::StrCat("x = Placeholder() : f32[?,8]", kThreeOps);
  EXPECT_THAT(Clusters(small, Clustering::kAuto), IsEmpty());
  EXPECT_THAT(Clusters(small, Clustering::kAlways), ElementsAre("a b c y"));
  EXPECT_THAT(Clusters(small + "d = Cos(x)", Clustering::kAuto), ElementsAre("a b c y d"));
  EXPECT_THAT(
      Clusters(absl::StrCat("x = Placeholder() : f32[512,512]", kThreeOps), Clustering::kAuto),
      ElementsAre("a b c y"));
}

TEST(Clustering, FollowsMarks) {
  constexpr std::string_view kText = R"(
    x = Placeholder() : f32[2]
    a = Exp(x)
    b = Sin(a, _XlaCompile=true)
    c = Cos(b, _XlaCompile=false))";
  EXPECT_THAT(Clusters(kText, Clustering::kNone), IsEmpty());
  EXPECT_THAT(Clusters(kText, Clustering::kMarked), ElementsAre("b"));
  EXPECT_THAT(Clusters(kText, Clustering::kAuto), ElementsAre("a b"));
}

TEST(Clustering, SplitsAroundAStatefulNodeAndTakesSideBranchesAlong) {
  EXPECT_THAT(Clusters(R"(
    x = Placeholder() : f32[2]
    other = Placeholder() : f32[2]
    a = Exp(x)
    check = CheckNumerics(a, message="a")
    side = Sin(other)
    y = AddV2(a, side, ^check))",
                       Clustering::kAlways),
              ElementsAre("a", "side y"));
}

TEST(Clustering, StaysOutOfBranchesAndOnOneDevice) {
  EXPECT_THAT(Clusters(R"(
    x = Placeholder() : f32[2]
    p = Placeholder() : bool[]
    a = Exp(x) @/cpu:0
    b = Sin(a) @/gpu:0
    c = AddV2(a, b) @/cpu:0
    s = Switch(c, p)
    y = Cos(s:1))",
                       Clustering::kAlways),
              ElementsAre("a", "b", "c"));
}

Graph RandomGraph(std::mt19937& random) {
  Graph graph = GraphOf("x = Placeholder() : f32[2]");
  std::vector<Node*> nodes = graph.nodes();
  auto pick = [&] { return nodes[random() % nodes.size()]; };
  for (int i = 0; i < 30; ++i) {
    const std::array inputs = {pick()->output(), pick()->output()};
    Node* node = graph.AddNode(absl::StrCat("n", i), "Sub", inputs).value();
    if (random() % 4 == 0) graph.SetAttr(node, "_XlaCompile", false);
    if (random() % 4 == 0) Graph::AddControlEdge(pick(), node);
    if (random() % 8 == 0) node->device = "/gpu:0";
    nodes.push_back(node);
  }
  return graph;
}

TEST(Clustering, NeverMakesACycle) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Graph graph = RandomGraph(random);
    ASSERT_TRUE(Optimize(graph, {}, {.clustering = Clustering::kAlways}).ok());
    std::map<std::string, int> first_members;
    auto unit = [&](const Node* node) {
      const std::string& cluster = node->attrs().String(kClusterAttr);
      return cluster.empty() ? node->id()
                             : first_members.try_emplace(cluster, node->id()).first->second;
    };
    std::vector<std::vector<int>> inputs(graph.id_limit());
    for (const Node* node : graph.nodes()) {
      std::vector<int>& before = inputs[unit(node)];
      for (const Value input : node->inputs()) before.push_back(unit(input.node));
      for (const Node* input : node->control_inputs()) before.push_back(unit(input));
      std::erase(before, unit(node));
    }
    EXPECT_FALSE(first_members.empty());
    EXPECT_TRUE(TopologicalOrder(inputs, [](int) { return std::string_view(); }).ok()) << trial;
  }
}

}  // namespace
}  // namespace graphopt
