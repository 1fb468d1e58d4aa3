#include "executor/jit/scheduler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "executor/jit/arena.h"
#include "executor/jit/compile.h"
#include "executor/jit/llvm_compiler.h"
#include "executor/jit/specialize.h"
#include "executor/jit/test_cluster.h"

namespace graphopt {
namespace {

using ::testing::ElementsAre;

Schedule ScheduleOf(std::string_view text) {
  TestCluster cluster(text);
  return ScheduleForHost(Specialize(cluster.region, cluster.inputs, cluster.runtime).value(),
                         cluster.runtime)
      .value();
}

std::vector<std::string> CallsOf(const Schedule& schedule) {
  std::vector<std::string> calls;
  for (const Call& call : schedule.calls) {
    const char* kind = call.outputs.empty() ? "check" : "kernel";
    calls.push_back(absl::StrCat(call.loop ? "loop" : kind, " of ", call.inputs.size()));
  }
  return calls;
}

TEST(Scheduler, ANormAndASoftmaxAreOneLoop) {
  const Schedule schedule = ScheduleOf(R"(
    x = Placeholder() : f32[8,4,64]
    last = Const(-1) : i32[]
    mean = Mean(x, last, keep_dims=true)
    squares = SquaredDifference(x, mean)
    variance = Mean(squares, last, keep_dims=true)
    scale = Rsqrt(variance)
    normed = Mul(x, scale)
    y = Softmax(normed)
  )");
  ASSERT_THAT(CallsOf(schedule), ElementsAre("loop of 1"));
  EXPECT_THAT(schedule.calls[0].loop->domain, ElementsAre(32, 64));
  EXPECT_EQ(schedule.calls[0].loop->reductions.size(), 4);
}

TEST(Scheduler, ShapeArithmeticAndTransposesCostNoCall) {
  EXPECT_THAT(CallsOf(ScheduleOf(R"(
    x = Placeholder() : f32[4,6]
    z = Placeholder() : f32[24]
    order = Const([1, 0]) : i32[2]
    t = Transpose(x, order)
    shape = Shape(t)
    r = Reshape(z, shape)
    y = Mul(t, r)
  )")),
              ElementsAre("loop of 2"));
}

TEST(Scheduler, GeluAndSwishAreOneLoop) {
  EXPECT_THAT(CallsOf(ScheduleOf(R"(
    x = Placeholder() : f32[8,64]
    half = Const(0.5) : f32[]
    root = Const(1.4142135) : f32[]
    scaled = RealDiv(x, root)
    erf = Erf(scaled)
    halved = Mul(erf, half)
    share = AddV2(half, halved)
    gelu = Mul(x, share)
    gate = Sigmoid(gelu)
    swish = Mul(gelu, gate)
  )")),
              ElementsAre("loop of 1"));
}

TEST(Scheduler, AttentionIsOneCallUnlessItsWeightsAreShared) {
  const std::string attention = R"(
    x = Placeholder() : f32[64,8,6,6]
    mask = Placeholder() : f32[64,1,1,6]
    scores = BatchMatMulV2(x, x, adj_y=true)
    masked = Mul(scores, mask)
    weights = Softmax(masked)
    y = BatchMatMulV2(weights, x)
  )";
  EXPECT_THAT(CallsOf(ScheduleOf(attention)), ElementsAre("kernel of 4"));
  EXPECT_THAT(CallsOf(ScheduleOf(attention + "z = Sub(y, weights)")),
              ElementsAre("kernel of 2", "loop of 2", "kernel of 2", "loop of 2"));
}

TEST(Scheduler, LoopsOverSkinnyMatricesRunAlongTheBatch) {
  const Schedule schedule = ScheduleOf(R"(
    x = Placeholder() : f32[200,3]
    w = Placeholder() : f32[3,10]
    b = Placeholder() : f32[10]
    product = MatMul(x, w)
    biased = BiasAdd(product, b)
    active = Tanh(biased)
    y = BiasAddGrad(active)
  )");
  ASSERT_THAT(CallsOf(schedule), ElementsAre("loop of 1", "loop of 3"));  // The first transposes x.
  EXPECT_THAT(schedule.calls[1].loop->domain, ElementsAre(10, 200));
}

TEST(Scheduler, AChainOfGroupedLayersTakesItsEndingsAndOneCheck) {
  EXPECT_THAT(CallsOf(ScheduleOf(R"(
    x = Placeholder() : f32[1,8,4,4]
    w = Const(1) : f32[1,1,4,8]
    b = Const(1) : f32[8]
    c1 = Conv2D(x, w, strides=[1,1,1,1], padding="SAME", data_format="NCHW")
    r1 = Relu6(c1)
    c2 = Conv2D(r1, w, strides=[1,1,1,1], padding="SAME", data_format="NCHW")
    b2 = BiasAdd(c2, b, data_format="NCHW")
    sum = AddV2(r1, b2)
    y = Relu(sum)
  )")),
              // The loops turn the image to channels-last and back.
              ElementsAre("loop of 1", "check of 1", "kernel of 2", "kernel of 4", "loop of 1"));
}

TEST(Scheduler, GathersAndMapsStoreStraightIntoTheirConcatenation) {
  EXPECT_THAT(CallsOf(ScheduleOf(R"(
    table = Placeholder() : f32[100,16]
    ids = Placeholder() : i32[8]
    x = Placeholder() : f32[8,16]
    axis = Const(0) : i32[]
    rows = GatherV2(table, ids, axis)
    active = Tanh(rows)
    squares = Square(x)
    y = Pack(active, squares, axis=1)
  )")),
              ElementsAre("loop of 2", "loop of 1"));
}

TEST(Scheduler, AWideBottleneckOnALargeImageIsOneCall) {
  EXPECT_THAT(CallsOf(ScheduleOf(R"(
    x = Placeholder() : f32[1,224,224,8]
    up = Const(1) : f32[1,1,8,64]
    taps = Const(1) : f32[3,3,64,1]
    down = Const(1) : f32[1,1,64,8]
    wide = Conv2D(x, up, strides=[1,1,1,1], padding="SAME")
    active = Relu6(wide)
    blurred = DepthwiseConv2dNative(active, taps, strides=[1,1,1,1], padding="SAME")
    narrow = Conv2D(blurred, down, strides=[1,1,1,1], padding="SAME")
    y = AddV2(narrow, x)
  )")),
              ElementsAre("kernel of 5"));
}

TEST(Arena, AChainTakesTurnsInTwoBlocks) {
  Schedule schedule;
  View view = schedule.NewTensor(DType::kFloat, {256});
  for (int i = 0; i < 10; ++i) view = schedule.Copy(view);
  EXPECT_EQ(PlanArena(schedule), 2048);
  for (const Call& call : schedule.calls) {
    EXPECT_NE(schedule.memories[call.inputs[0].memory].position,
              schedule.memories[call.outputs[0].memory].position);
  }
}

TEST(Compiler, EqualLoopsShareTheirCode) {
  Schedule schedule;
  for (const int size : {64, 64, 65}) schedule.Copy(schedule.NewTensor(DType::kFloat, {size}));
  auto loop = [&](int call) { return &*schedule.calls[call].loop; };
  const auto codes = CompileWithLlvm(std::array<const LoopNest*, 2>{loop(0), loop(2)}).value();
  EXPECT_NE(codes[0], codes[1]);
  EXPECT_EQ(CompileWithLlvm(std::array<const LoopNest*, 1>{loop(1)})->front(), codes[0]);
}

}  // namespace
}  // namespace graphopt
