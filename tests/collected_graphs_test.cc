// What the C++ API's functions become, as a GraphCollector shows it.

#include <algorithm>
#include <utility>
#include <vector>

#include "api/api.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/golden/matchers.h"

namespace graphopt::api {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::Not;

class CollectedGraphs : public testing::Test {
 protected:
  const std::vector<NodeSpec>& nodes() const { return collector_.calls().back().graph.nodes; }

  JitScope no_clusters_{Jit::kOff};
  GraphCollector collector_;
};

TEST_F(CollectedGraphs, AMustCompileCallIsAClusterOnlyWithAutoClustering) {
  const Function inner("inner", [](const Array& b, const Array& c) { return (b * c) + b; },
                       {.must_compile = true});
  const Function outer("outer", [&](const Array& a, const Array& b, const Array& c) {
    return (a * inner(b, c)) + c;
  });
  auto call = [&] { return outer(Scalar(2), Scalar(3), Scalar(4)).item(); };
  EXPECT_EQ(call(), 34);
  EXPECT_THAT(nodes(), Not(Contains(Field(&NodeSpec::op, "_XlaRun"))));
  const JitScope clusters(Jit::kAuto);
  EXPECT_EQ(call(), 34);
  EXPECT_THAT(nodes(), Contains(Field(&NodeSpec::op, "_XlaRun")));
}

TEST_F(CollectedGraphs, AddingAGradientOfZerosDisappears) {
  const Variable x(MakeTensor({2, 2}, {1}), "x");
  const Variable y(MakeTensor({2, 2}, {2}), "y");
  const Function step("step", [&] {
    GradientTape tape;
    const auto [dx, dy] = tape.Gradient(Sum((x * ZerosLike(x)) + y), std::pair(x, y));
    x.AssignAdd(dx);
    y.AssignAdd(dy);
    return x + y;
  });
  EXPECT_THAT(step().items(), Each(4));
  ASSERT_EQ(collector_.calls().size(), 1);
  EXPECT_LE(nodes().size(), 11);
  ASSERT_EQ(std::ranges::count(nodes(), "AssignAddVariableOp", &NodeSpec::op), 1);
  EXPECT_EQ(std::ranges::find(nodes(), "AssignAddVariableOp", &NodeSpec::op)->inputs[0], "y");
  EXPECT_THAT(RunOf(collector_.calls()[0]), SameValuesAsUnoptimized(0));
}

TEST_F(CollectedGraphs, ATransposeFoldsIntoTheProduct) {
  const Function product("product", [](const Array& x, const Array& y) {
    return MatMul(x, Reshape(Transpose(y), {384, 1536}));
  });
  const Generator random(1);
  product(random.Normal({1, 384}), random.Normal({1536, 384}));
  EXPECT_THAT(nodes(), ElementsAre(Field(&NodeSpec::op, "_Arg"), Field(&NodeSpec::op, "_Arg"),
                                   Field(&NodeSpec::name,
                                         "ArithmeticOptimizer/FoldTransposeIntoMatMul_MatMul"),
                                   Field(&NodeSpec::op, "_Retval")));
  const TracedRun run = RunOf(collector_.calls()[0]);
  EXPECT_THAT(run, DidNotRun("Transpose"));
  EXPECT_THAT(
      run, HasLabels({"ArithmeticOptimizer/FoldTransposeIntoMatMul_MatMul = MatMul(arg, arg_1)"}));
  EXPECT_THAT(run, SameValuesAsUnoptimized(1e-4));
}

TEST_F(CollectedGraphs, AsPlacedAGraphIsNotOptimized) {
  const GraphCollector placed(GraphCollector::Stage::kPlaced);
  Function("negate", [](const Array& x) { return -(-x); })(Scalar(1));
  EXPECT_EQ(std::ranges::count(placed.calls().at(0).graph.nodes, "Neg", &NodeSpec::op), 2);
  EXPECT_THAT(nodes(), Not(Contains(Field(&NodeSpec::op, "Neg"))));
}

TEST_F(CollectedGraphs, NodesCarryTheDeviceOfAScopeInsideOrOutside) {
  const GraphCollector placed(GraphCollector::Stage::kPlaced);
  const Function inside("inside", [](const Array& x) {
    const DeviceScope cpu("CPU:0");
    return Exp(x) + 1;
  });
  inside(Scalar(1));
  {
    const DeviceScope cpu("CPU:0");
    Function("outside", [](const Array& x) { return Exp(x) + 1; })(Scalar(1));
  }
  for (const GraphCollector* collector : {&placed, &std::as_const(collector_)}) {
    ASSERT_EQ(collector->calls().size(), 2);
    for (const CollectedCall& call : collector->calls())
      EXPECT_THAT(call.graph.nodes,
                  Each(Field(&NodeSpec::device, testing::EndsWith("/device:CPU:0"))));
  }
  EXPECT_THAT(inside.Export(Scalar(1)).header.library.functions.begin()->second->nodes,
              Each(Field(&NodeSpec::device, "/device:CPU:0")));
}

}  // namespace

}  // namespace graphopt::api
