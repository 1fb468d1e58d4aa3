// Placement, copies, variables, memory and replays, through whole sessions.

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "executor/test_support.h"
#include "kernels/resources.h"
#include "tests/gpu/fixture.h"

namespace graphopt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Lines = std::vector<std::string>;

class Sessions : public GpuTest {
 protected:
  explicit Sessions(Target target) : GpuTest(target) {}

  void Open(std::string_view graph, SessionOptions options = AsWritten(Jit::kOff)) {
    session_.emplace(ParseGraph(graph), OnGpus(std::move(options)));
  }

  // Each fetch as text, or else the error. The feeds are for "x" and "y".
  Lines Run(const Lines& fetches, const Lines& feeds = {}, const Lines& targets = {},
            Trace* trace = nullptr) {
    Endpoints endpoints = {.feeds = {"x", "y"}, .fetches = fetches, .targets = targets};
    endpoints.feeds.resize(feeds.size());
    std::vector<Tensor> values;
    for (const std::string& feed : feeds) values.push_back(TensorOf(feed));
    const auto callable = session_->Prepare(endpoints);
    const auto results =
        callable.ok() ? (*callable)->Run(values, {.trace = trace}) : callable.status();
    if (!results.ok()) return {results.status().ToString()};
    Lines texts;
    for (const Tensor& result : *results) texts.push_back(FormatTensor(result));
    return texts;
  }

  // Each step as its device and op.
  Lines Steps(const Lines& fetches, const Lines& feeds = {}, const Lines& targets = {}) {
    Trace trace;
    Run(fetches, feeds, targets, &trace);
    Lines steps;
    for (const StepRecord& step : trace) {
      steps.push_back(absl::StrCat(step.device == kCpu ? "cpu" : absl::StrCat("gpu", step.device),
                                   " ", step.op));
    }
    return steps;
  }

  std::optional<Session> session_;
};

class Runtime : public Sessions, public testing::WithParamInterface<Target> {
 protected:
  Runtime() : Sessions(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(TestDevice, Runtime, testing::Values(Target::kTestDevice));
INSTANTIATE_TEST_SUITE_P(Hardware, Runtime, testing::Values(Target::kHardware));

// What only the test device can show.
class TestDevice : public Sessions {
 protected:
  TestDevice() : Sessions(Target::kTestDevice) {}
};

constexpr char kUp[] = "gpu0 _CopyFromHostToGpu";
constexpr char kDown[] = "gpu0 _CopyFromGpuToHost";

TEST_P(Runtime, CopiesEachTensorOnceAndLabelsIt) {
  Open(R"(
    x = Placeholder() : f32[2]
    a = Neg(x)
    b = Mul(a, x)
    c = Identity(b))");
  Trace trace;
  EXPECT_THAT(Run({"b", "c"}, {"f32[2] [1, 2]"}, {}, &trace),
              ElementsAre("f32[2] [-1, -4]", "f32[2] [-1, -4]"));
  EXPECT_THAT(LabelsOn(0, trace), ElementsAre("_recv_x_0/_0_to_gpu = _CopyFromHostToGpu(_recv_x_0)",
                                              "a = Neg(_recv_x_0)", "b = Mul(a, _recv_x_0)",
                                              "b/_0_to_host = _CopyFromGpuToHost(b)"));
}

TEST_P(Runtime, AnOpWithNoGpuFormRunsOnTheCpu) {
  Open(R"(
    x = Placeholder() : f32[3]
    a = Neg(x)
    unique = Unique(a) @/gpu:0
    b = Square(unique))",
       {.soft_placement = false});
  EXPECT_THAT(Run({"b"}, {"f32[3] [3, 2, 3]"}), ElementsAre("f32[2] [9, 4]"));
  EXPECT_THAT(Steps({"b"}, {"f32[3] 1"}),
              ElementsAre(kUp, "gpu0 Neg", kDown, "cpu Unique", kUp, "gpu0 Square", kDown));
}

TEST_P(Runtime, FollowsDeviceStringsAndColocation) {
  Open(R"(
    x = Placeholder() : f32[]
    a = Neg(x) @/cpu:0
    b = Square(a, _class=["loc:@a"])
    c = Abs(b) @/device:GPU:0)");
  EXPECT_THAT(Steps({"c"}, {"f32[] 2"}),
              ElementsAre("cpu Neg", "cpu Square", kUp, "gpu0 Abs", kDown));
}

TEST_P(Runtime, AMissingGpuNeedsSoftPlacement) {
  constexpr std::string_view kGraph = "x = Placeholder() : f32[]\nz = Neg(x) @/gpu:7";
  Open(kGraph, {.soft_placement = false});
  EXPECT_THAT(Run({"z"}, {"f32[] 1"}),
              ElementsAre(testing::AllOf(HasSubstr("no device \"/gpu:7\""), HasSubstr("GPU:0"))));
  Open(kGraph);
  EXPECT_THAT(Steps({"z"}, {"f32[] 1"}), ElementsAre(kUp, "gpu0 Neg", kDown));
}

constexpr std::string_view kFlatten = R"(
    x = Placeholder() : f32[?,?]
    a = Neg(x)
    dims = Shape(a)
    first = Const([0])
    size = Prod(dims, first, keep_dims=true)
    flat = Reshape(a, size)
    z = Square(flat))";

TEST_P(Runtime, ShapeArithmeticStaysOnTheHost) {
  Open(kFlatten);
  EXPECT_THAT(Run({"z"}, {"f32[1,2] [2, 3]"}), ElementsAre("f32[2] [4, 9]"));
  EXPECT_THAT(Steps({"z"}, {"f32[2,2] 1"}), ElementsAre(kUp, "gpu0 Neg", "cpu Shape", "cpu Prod",
                                                        "cpu Reshape", "gpu0 Square", kDown));
  Open(kFlatten, AsWritten(Jit::kAlways));
  EXPECT_THAT(Steps({"z"}, {"f32[2,2] 1"}),
              ElementsAre("gpu0 _XlaCompile", kUp, "gpu0 _XlaRun", kDown));
}

TEST_P(Runtime, AShapeThatDataDecidesComesDown) {
  Open(R"(
    x = Placeholder() : f32[1]
    y = Placeholder() : f32[]
    dims = Cast(x) : i32
    z = Fill(dims, y))",
       AsWritten(Jit::kAlways));
  EXPECT_THAT(Run({"z"}, {"f32[1] 2", "f32[] 5"}), ElementsAre("f32[2] [5, 5]"));
  EXPECT_THAT(Run({"z"}, {"f32[1] 3", "f32[] 6"}), ElementsAre("f32[3] [6, 6, 6]"));
  EXPECT_THAT(Run({"z"}, {"f32[1] 0", "f32[] 6"}), ElementsAre("f32[0] []"));
  EXPECT_THAT(Steps({"z"}, {"f32[1] 3", "f32[] 6"}),
              ElementsAre(kUp, "gpu0 Cast", kDown, kUp, "gpu0 Fill", kDown));
}

TEST_P(Runtime, AFailedCheckGivesTheErrorOfTheCpu) {
  Open(R"(
    x = Placeholder() : f32[3]
    y = Placeholder() : i32[]
    a = Neg(x)
    z = Gather(a, y))",
       AsWritten(Jit::kAlways));
  EXPECT_THAT(Run({"z"}, {"f32[3] 1", "i32[] 3"}),
              ElementsAre(testing::AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("\"z\""))));
  EXPECT_THAT(Run({"z"}, {"f32[3] [1, 2, 3]", "i32[] 2"}), ElementsAre("f32[] -3"));
}

TEST_P(Runtime, ALoopCopiesOnlyItsCondition) {
  Open(R"(
    x = Placeholder() : f32[]
    y = Placeholder() : f32[]
    start = Enter(x, frame_name="doubling")
    bound = Enter(y, frame_name="doubling", is_constant=true)
    value = Merge(start, next)
    below = Less(value, bound)
    goes_on = LoopCond(below)
    side = Switch(value, goes_on)
    doubled = AddV2(side:1, side:1)
    next = NextIteration(doubled)
    z = Exit(side))");
  EXPECT_THAT(Run({"z"}, {"f32[] 1", "f32[] 7"}), ElementsAre("f32[] 8"));
  const Lines steps = Steps({"z"}, {"f32[] 1", "f32[] 7"});
  EXPECT_EQ(std::ranges::count(steps, kUp), 2);
  EXPECT_EQ(std::ranges::count(steps, kDown), 4 + 1);
}

constexpr std::string_view kVariables = R"(
    x = Placeholder() : f32[2,2]
    zeros = Const(0) : f32[2,2]
    half = Const(0.5)
    rows = Const([1, 1])
    v = VarHandleOp(shared_name="v") : f32[2,2]
    m = VarHandleOp(shared_name="m") : f32[2,2]
    r = VariableV2() : f32[2,2]
    init_v = AssignVariableOp(v, zeros)
    init_m = AssignVariableOp(m, zeros)
    init_r = Assign(r, zeros)
    init = NoOp(^init_v, ^init_m, ^init_r)
    momentum = ResourceApplyMomentum(v, m, half, x, half)
    scatter = ResourceScatterAdd(v, rows, x)
    sparse = ResourceSparseApplyMomentum(v, m, half, x, rows, half)
    wrong_rows = Const([0, 2])
    wrong = ResourceScatterAdd(v, wrong_rows, x)
    added = AssignAdd(r, x)
    read = ReadVariableOp(v) : f32)";

TEST_P(Runtime, VariablesStayOnTheGpu) {
  Open(kVariables);
  const Lines x = {"f32[2,2] [1, 2, 3, 4]"};
  EXPECT_THAT(Run({}, x, {"momentum"}), ElementsAre(HasSubstr("uninitialized")));
  EXPECT_THAT(Run({}, {}, {"init"}), IsEmpty());
  EXPECT_THAT(Run({}, x, {"momentum"}), IsEmpty());
  EXPECT_THAT(Steps({}, x, {"momentum"}),
              ElementsAre("cpu VarHandleOp", "cpu VarHandleOp", kUp, "gpu0 ResourceApplyMomentum"));
  EXPECT_THAT(Run({}, x, {"scatter"}), IsEmpty());
  EXPECT_THAT(Run({"read"}), ElementsAre("f32[2,2] [[-1.25, -2.5], [0.25, 1]]"));
  EXPECT_THAT(Run({"added"}, x), ElementsAre("f32[2,2] [[1, 2], [3, 4]]"));
  EXPECT_THAT(Steps({"added"}, x), ElementsAre("cpu VariableV2", kUp, "gpu0 AssignAdd", kDown));
}

TEST_P(Runtime, TheCpuCanUpdateWhatTheGpuHolds) {
  Open(kVariables);
  const Lines x = {"f32[2,2] 2"};
  Run({}, {}, {"init"});
  Run({}, x, {"momentum"});
  EXPECT_THAT(Run({}, x, {"wrong"}), ElementsAre(HasSubstr("INVALID_ARGUMENT")));
  EXPECT_THAT(Steps({}, x, {"sparse"}), ElementsAre("cpu VarHandleOp", "cpu VarHandleOp", kDown,
                                                    "cpu ResourceSparseApplyMomentum"));
  EXPECT_THAT(Steps({}, x, {"scatter"}), ElementsAre("cpu VarHandleOp", "cpu ResourceScatterAdd"));
  EXPECT_THAT(Run({"read"}), ElementsAre("f32[2,2] [[-1, -1], [-0.25, -0.25]]"));
}

TEST_P(Runtime, ASessionThatUsesNoGpuReadsWhatAnotherLeftThere) {
  SessionOptions options = {.variables = std::make_shared<ResourceStore>()};
  Open(kVariables, options);
  Run({}, {}, {"init"});
  Run({"added"}, {"f32[2,2] 2"}, {"momentum"});
  options.most_gpus = 0;
  Open(kVariables, options);
  EXPECT_THAT(Run({"read", "r"}),
              ElementsAre("f32[2,2] [[-1, -1], [-1, -1]]", "f32[2,2] [[2, 2], [2, 2]]"));
}

TEST_P(Runtime, OnlyIntegersThatDecideShapesBecomePartOfAProgram) {
  Open(R"(
    x = Placeholder() : i32[2]
    y = Placeholder() : i32[1]
    table = Const([1, 2, 3]) : f32[3]
    rows = Gather(table, x)
    flat = Reshape(rows, y)
    z = Neg(flat))",
       AsWritten(Jit::kAlways));
  const Lines feeds = {"i32[2] [2, 0]", "i32[1] 2"};
  EXPECT_THAT(Run({"z"}, feeds), ElementsAre("f32[2] [-3, -1]"));
  EXPECT_THAT(Steps({"z"}, feeds), ElementsAre("gpu0 _XlaCompile", kUp, "gpu0 _XlaRun", kDown));
}

TEST_P(Runtime, ConcurrentStepsLoseNoUpdate) {
  constexpr int kThreads = 4;
  constexpr int kSteps = 25;
  Open(kVariables);
  Run({}, {}, {"init"});
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int step = 0; step < kSteps; ++step)
        EXPECT_THAT(Run({"added"}, {"f32[2,2] 1"}), ElementsAre(HasSubstr("f32")));
    });
  }
  threads.clear();
  EXPECT_THAT(Run({"r"}), ElementsAre("f32[2,2] [[100, 100], [100, 100]]"));
}

TEST_P(Runtime, LargeTensorsCrossInPieces) {
  Open("x = Placeholder() : i32[?]\nz = Invert(x)");
  std::vector<int32_t> numbers((5 << 20) + 3);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor feed = Tensor::Of({std::ssize(numbers)}, numbers);
  const auto results = session_->Prepare({{"x"}, {"z"}}).value()->Run({&feed, 1}, {});
  ASSERT_TRUE(results.ok()) << results.status();
  EXPECT_TRUE(std::ranges::equal(results->front().flat<int32_t>(), numbers, {}, std::bit_not()));
}

constexpr std::string_view kLayers = R"(
    x = Placeholder() : f32[?,16]
    w = Const(0.0625) : f32[16,16]
    a = MatMul(x, w)
    b = Square(a)
    c = MatMul(b, w)
    all = Const([0, 1])
    z = Mean(c, all))";

TEST_F(TestDevice, ASteadyStepIsOneReplay) {
  Open(kLayers, {});
  for (int step = 0; step < 3; ++step) Run({"z"}, {"f32[2,16] 1"});
  tally_.replays = tally_.copies_in = tally_.copies_out = tally_.allocations = tally_.compilations =
      0;
  EXPECT_THAT(Run({"z"}, {"f32[2,16] 3"}), ElementsAre("f32[] 9"));
  EXPECT_EQ(tally_.replays, 1);
  EXPECT_EQ(tally_.copies_in, 1);
  EXPECT_EQ(tally_.copies_out, 1);
  EXPECT_EQ(tally_.allocations, 0);
  EXPECT_EQ(tally_.compilations, 0);
}

TEST_F(TestDevice, TheSessionOutlivesAWantOfMemory) {
  gpus_.clear();
  AddTestDevice(/*memory_bytes=*/1 << 20);
  Open(kLayers, {});
  EXPECT_THAT(Run({"z"}, {"f32[8192,16] 1"}),
              ElementsAre(testing::AllOf(HasSubstr("RESOURCE_EXHAUSTED"), HasSubstr("GPU:0"))));
  EXPECT_THAT(Run({"z"}, {"f32[4096,16] 2"}), ElementsAre("f32[] 4"));
}

TEST_F(TestDevice, TensorsGoFromGpuToGpuThroughTheHost) {
  AddTestDevice();
  Open("x = Placeholder() : f32[]\na = Neg(x) @/gpu:1\nz = Square(a)");
  EXPECT_THAT(Run({"z"}, {"f32[] 3"}), ElementsAre("f32[] 9"));
  EXPECT_THAT(Steps({"z"}, {"f32[] 3"}),
              ElementsAre("gpu1 _CopyFromHostToGpu", "gpu1 Neg", "gpu1 _CopyFromGpuToHost", kUp,
                          "gpu0 Square", kDown));
}

// The other tests mean little unless this holds.
TEST_F(TestDevice, WorkWaitsUntilSomethingWaitsForIt) {
  const std::unique_ptr<gpu::Device> device = gpu::OpenTestDevice(tally_).value();
  const gpu::Pointer block = device->Allocate(2).value();
  const gpu::Pinned pinned = device->Pin(2).value();
  const auto up = device->NewStream().value();
  const auto down = device->NewStream().value();
  pinned.host[0] = 7;
  ASSERT_TRUE(up->CopyIn(pinned.host, block, 1).ok());
  auto fetch = [&] {
    EXPECT_TRUE(down->CopyOut(block, pinned.host + 1, 1).ok());
    return down->Record().value()->Wait();
  };
  EXPECT_TRUE(fetch().ok());
  EXPECT_NE(pinned.host[1], 7);
  ASSERT_TRUE(down->Follow(*up->Record().value()).ok());
  EXPECT_TRUE(fetch().ok());
  EXPECT_EQ(pinned.host[1], 7);
  device->Free(block);
  EXPECT_FALSE(fetch().ok());
}

}  // namespace
}  // namespace graphopt
