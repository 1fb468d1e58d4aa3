#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "executor/jit/batch.h"
#include "executor/jit/compile.h"
#include "executor/jit/specialize.h"
#include "executor/jit/test_cluster.h"
#include "executor/jit/tiled_program.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

std::vector<Tensor> SmallIntegers(std::span<const Operand> operands) {
  std::mt19937 random(1);
  std::vector<Tensor> tensors;
  for (const Operand& operand : operands) {
    std::vector<float> values(ElementCount(operand.dims));
    for (float& value : values) value = static_cast<float>(random() % 4);
    tensors.push_back(
        Evaluate("Cast", std::array{Tensor::Of(operand.dims, values)}, {{"DstT", operand.dtype}})
            ->front());
  }
  return tensors;
}

// Node by node, with the plain kernels.
Tensor Reference(const Region& region, std::span<const Tensor> feeds) {
  absl::flat_hash_map<const Node*, Tensor> values;
  for (size_t i = 0; i < feeds.size(); ++i) values[region.inputs[i].node] = feeds[i];
  for (const Node* node : region.nodes) {
    std::vector<Tensor> inputs;
    for (const Value input : node->inputs())
      inputs.push_back(ConstantOf(*input.node) ? *ConstantOf(*input.node) : values[input.node]);
    values[node] = Evaluate(*node, inputs)->front();
  }
  return values[region.outputs[0].node];
}

class ProgramTest : public testing::Test {
 protected:
  void ExpectRight(const Program& program, const TestCluster& cluster,
                   std::span<const Operand> operands) {
    const std::vector<Tensor> feeds = SmallIntegers(operands);
    std::vector<const Tensor*> inputs(feeds.size());
    std::ranges::transform(feeds, inputs.begin(), [](const Tensor& feed) { return &feed; });
    Tensor result;
    ASSERT_TRUE(program.Accepts(inputs));
    ASSERT_TRUE(program.Run(inputs, {&result, 1}, buffers_, workspace_));
    const Tensor expected = Reference(cluster.region, feeds);
    EXPECT_EQ(result.dims(), expected.dims());
    EXPECT_TRUE(std::ranges::equal(result.flat<float>(), expected.flat<float>()));
  }

 private:
  BufferPool buffers_;
  Program::Workspace workspace_;
};

constexpr char kEmbeddingModel[] = R"(
  ids = Placeholder() : i32[?,6]
  table = Placeholder() : f32[4,32]
  w = Const(2) : f32[32,300]
  zero = Const(0) : i32[]
  one = Const(1) : i32[]
  rows = GatherV2(table, ids, zero)
  flat_shape = Const([-1, 32]) : i32[2]
  flat = Reshape(rows, flat_shape)
  wide = MatMul(flat, w)
  shape = Shape(ids)
  batch = GatherV2(shape, zero, zero)
  six = Const(6) : i32[]
  width = Const(300) : i32[]
  wide_shape = Pack(batch, six, width)
  items = Reshape(wide, wide_shape)
  y = Max(items, one)
)";

TEST_F(ProgramTest, OneServesEveryBatch) {
  const TestCluster cluster(kEmbeddingModel, 3);
  const auto program = CompileForAnyBatch(cluster.region, cluster.inputs, cluster.runtime).value();
  for (const int64_t batch : {1, 2, 7, 64, 3, 333, 1000})
    ExpectRight(*program, cluster, WithBatch(cluster.inputs, batch));
}

TEST_F(ProgramTest, WithLargeWeightsABatchIsPaddedToATile) {
  const TestCluster cluster(R"(
    x = Placeholder() : f32[?,1024]
    w = Const(2) : f32[1024,2048]
    product = MatMul(x, w)
    y = Neg(product)
  )",
                            3);
  const auto program = CompileForAnyBatch(cluster.region, cluster.inputs, cluster.runtime).value();
  for (const int64_t batch : {3, 15, 16, 17, 39})
    ExpectRight(*program, cluster, WithBatch(cluster.inputs, batch));
}

TEST_F(ProgramTest, ALargeBatchRunsInTiles) {
  const TestCluster cluster(kEmbeddingModel, 3);
  for (const int64_t batch : {1, 300, 1001}) {
    const std::vector<Operand> inputs = WithBatch(cluster.inputs, batch);
    const auto program = Compile(cluster.region, inputs, cluster.runtime).value();
    EXPECT_EQ(dynamic_cast<const TiledProgram*>(program.get()) != nullptr, batch > 1);
    ExpectRight(*program, cluster, inputs);
  }
}

TEST(Batch, ItemsThatMeetAreNotCutApart) {
  const std::string inputs = R"(
    x = Placeholder() : f32[?,4]
    v = Placeholder() : f32[?]
    ids = Placeholder() : i32[?]
    zero = Const(0) : i32[]
    start = Const([0]) : i32[1]
    back = Const([-1]) : i32[1]
  )";
  auto is_independent = [&](const char* rest) {
    const TestCluster cluster(inputs + rest);
    return ProveItemsIndependent(cluster.region, cluster.inputs, cluster.runtime).has_value();
  };
  EXPECT_TRUE(is_independent("y = Softmax(x)"));
  for (const char* rest : {
           "y = Softmax(v)",
           "m = Mean(x, zero)\ny = Sub(x, m)",
           "y = Cumsum(x, zero)",
           "y = ConcatV2(x, x, zero)",
           "y = GatherV2(x, ids, zero)",
           "p = MatMul(x, x, transpose_b=true)\ny = MatMul(p, x)",
           "y = StridedSlice(x, start, start, back, begin_mask=1, end_mask=1)",
           "n = Size(v)\nf = Cast(n, DstT=f32)\ny = Mul(x, f)",
           "n = Size(ids)\ny = AddV2(ids, n)",
           "n = Size(ids)\ny = Mul(ids, n)",
           "y = Squeeze(x)",
           "twice = Const([2, 1]) : i32[2]\ny = Tile(x, twice)",
           "pads = Const([[1, 0], [0, 0]]) : i32[2,2]\ny = Pad(x, pads)",
           "pairs = Const([-1, 8]) : i32[2]\ny = Reshape(x, pairs)",
       }) {
    EXPECT_FALSE(is_independent(rest)) << rest;
  }
}

// Four chains of small layers, which now and then read each other.
std::string BranchingModel() {
  std::string text = "w = Placeholder() : f32[32,32]\nseven = Const(7) : f32[]\n";
  for (int chain = 0; chain < 4; ++chain)
    absl::StrAppend(&text, "h", chain, "_0 = Placeholder() : f32[20,32]\n");
  for (int step = 1; step <= 30; ++step) {
    for (int chain = 0; chain < 4; ++chain) {
      const std::string name = absl::StrCat(chain, "_", step);
      absl::StrAppend(&text, "p", name, " = MatMul(h", chain, "_", step - 1, ", w)\n", "s", name,
                      " = AddV2(p", name, ", h", step % 7 == 0 ? (chain + 1) % 4 : chain, "_",
                      step - 1, ")\n", "h", name, " = FloorMod(s", name, ", seven)\n");
    }
  }
  return text + "y = Pack(h0_30, h1_30, h2_30, h3_30)";
}

TEST_F(ProgramTest, BranchesRunSideBySideOrOnWhateverThreadsThereAre) {
  for (const int threads : {2, 4}) {
    TestCluster cluster(BranchingModel(), threads);
    const Schedule schedule =
        ScheduleForHost(Specialize(cluster.region, cluster.inputs, cluster.runtime).value(),
                        cluster.runtime)
            .value();
    ASSERT_EQ(schedule.sections.size(), 1);
    EXPECT_EQ(schedule.sections[0].strands.size(), threads);
    const auto program = Compile(cluster.region, cluster.inputs, cluster.runtime).value();
    for (int run = 0; run < 5; ++run) ExpectRight(*program, cluster, cluster.inputs);
    // Inside a task, the pool lends no thread.
    cluster.pool.RunTasks(2, [&](int task) {
      if (task == 0) ExpectRight(*program, cluster, cluster.inputs);
    });
  }
}

}  // namespace
}  // namespace graphopt
