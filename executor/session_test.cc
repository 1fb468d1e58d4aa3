#include "executor/session.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "absl/strings/str_cat.h"
#include "executor/test_support.h"

namespace graphopt {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kChain = R"(
  x = Placeholder() : f32[?]
  two = Const(2) : f32[]
  a = Mul(x, two)
  b = Neg(a)
  c = AddV2(b, two)
  y = Abs(c)
)";

// The first fetch, or the error.
std::string Fetch(Session& session, const Endpoints& endpoints,
                  const std::vector<std::string_view>& feeds, Trace* trace = nullptr) {
  std::vector<Tensor> tensors;
  std::ranges::transform(feeds, std::back_inserter(tensors), TensorOf);
  const auto callable = session.Prepare(endpoints);
  if (!callable.ok()) return callable.status().ToString();
  const auto results = (*callable)->Run(tensors, {.trace = trace});
  return results.ok() ? FormatTensor(results->front()) : results.status().ToString();
}

TEST(Session, LabelsNameTheStepsThatRan) {
  Session session(ParseGraph(kChain), AsWritten(Jit::kOff));
  Trace trace;
  EXPECT_EQ(Fetch(session, {{"x"}, {"b"}}, {"f32[2] [1, 3]"}, &trace), "f32[2] [-2, -6]");
  ASSERT_EQ(trace.size(), 2);
  EXPECT_EQ(trace[0].label, "a = Mul(_recv_x_0, two)");
  EXPECT_EQ(trace[1].label, "b = Neg(a)");
  EXPECT_GE(trace[1].start_nanos, trace[0].start_nanos + trace[0].duration_nanos);
}

TEST(Session, AClusterShowsItsMembersBesideItsLabel) {
  Session session(ParseGraph(kChain), AsWritten(Jit::kAuto));
  Trace trace;
  EXPECT_EQ(Fetch(session, {{"x"}, {"y"}}, {"f32[2] [1, 3]"}, &trace), "f32[2] [0, 4]");
  ASSERT_THAT(OpsOf(trace), ElementsAre("_XlaCompile", "_XlaRun"));
  EXPECT_EQ(trace[1].label, "cluster_0/xla_run = _XlaRun(_recv_x_0, cluster_0/xla_compile)");
  EXPECT_EQ(trace[1].members.size(), 4);

  std::vector<std::string> nodes;
  for (const NodeSpec& node : (*session.Prepare({{"x"}, {"y"}}))->PartitionGraph().nodes) {
    nodes.push_back(absl::StrCat(node.op, " ", node.inputs.empty() ? "" : node.inputs[0]));
  }
  EXPECT_THAT(nodes, testing::UnorderedElementsAre("_Recv ", "_XlaCompile _recv_x_0",
                                                   "_XlaRun _recv_x_0", "_Send cluster_0/xla_run"));
}

TEST(Session, AFedTensorCutsOffWhatMakesIt) {
  Session session(ParseGraph(kChain), {});
  EXPECT_EQ(Fetch(session, {{"b"}, {"y"}}, {"f32[1,1] [-5]"}), "f32[1,1] [[3]]");
  EXPECT_EQ(Fetch(session, {{"x"}, {"x", "x:0"}}, {"f32[1] [7]"}), "f32[1] [7]");
}

TEST(Session, NamesWhatIsWrongWithARun) {
  Session session(ParseGraph(kChain), {});
  EXPECT_THAT(Fetch(session, {{}, {"y"}}, {}), HasSubstr("\"x\" (Placeholder): it must be fed"));
  EXPECT_THAT(
      Fetch(session, {{"x"}, {"y"}}, {"i32[1] [1]"}),
      HasSubstr("feed \"x\" has the wrong dtype: it is i32[1], but the graph takes f32[?]"));
  EXPECT_THAT(Fetch(session, {{"x"}, {"y"}}, {"f32[] 1"}), HasSubstr("wrong shape"));
  EXPECT_THAT(Fetch(session, {{"x", "x:0"}, {"y"}}, {}), HasSubstr("fed twice"));
  EXPECT_THAT(Fetch(session, {{}, {"tow"}}, {}),
              AllOf(HasSubstr("NOT_FOUND"), HasSubstr("\"two\"")));
}

TEST(Session, ExtendAddsAllOrNothing) {
  Session session(ParseGraph(kChain), {});
  EXPECT_FALSE(session.Extend(*ParseNotation("z = Neg(y)\nbad = Mul(z)")).ok());
  EXPECT_EQ(session.Extend(*ParseNotation("z = Neg(y)")), absl::OkStatus());
  EXPECT_EQ(Fetch(session, {{"x"}, {"z"}}, {"f32[1] [3]"}), "f32[1] [-4]");
}

TEST(Session, ReusesAResultsBufferOnlyOnceItIsDropped) {
  for (const Jit jit : {Jit::kOff, Jit::kAlways}) {
    Session session(ParseGraph(kChain), AsWritten(jit));
    const auto callable = *session.Prepare({{"x"}, {"y"}});
    EXPECT_EQ(*session.Prepare({{"x"}, {"y"}}), callable);
    const std::array one = {TensorOf("f32[1] [1]")};
    const Tensor kept = callable->Run(std::array{TensorOf("f32[1] [5]")}, {})->front();
    const std::weak_ptr<Buffer> dropped = callable->Run(one, {})->front().buffer();
    EXPECT_TRUE(callable->Run(one, {}).ok());
    EXPECT_FALSE(dropped.expired());
    EXPECT_EQ(FormatTensor(kept), "f32[1] [8]");
    EXPECT_EQ(FormatTensor(one[0]), "f32[1] [1]");
  }
}

TEST(Session, AnInterruptionEndsOneRun) {
  Session session(ParseGraph(kChain), AsWritten(Jit::kOff));
  const auto callable = *session.Prepare({{"x"}, {"y"}});
  const std::array feeds = {TensorOf("f32[1] [5]")};
  int steps = 0;
  auto at_third_step = [&] { return ++steps < 3 ? absl::OkStatus() : absl::CancelledError(); };
  EXPECT_TRUE(absl::IsCancelled(callable->Run(feeds, {.interruption = at_third_step}).status()));
  EXPECT_EQ(FormatTensor(callable->Run(feeds, {})->front()), "f32[1] [8]");
}

TEST(Session, ConcurrentRunsOfChangingSizesAgreeWhileCompilationGoesOn) {
  Session session(ParseGraph(kChain), {});
  auto client = [&](int value) {
    for (int run = 0; run < 400; ++run) {
      const int size = 1 + (run / 2 % 40);
      const std::string feed = absl::StrCat("f32[", size, "] ", value);
      const std::string expected = absl::StrCat("f32[", size, "] ", (2 * value) - 2);
      ASSERT_EQ(Fetch(session, {{"x"}, {"y"}}, {feed}), FormatTensor(TensorOf(expected)));
    }
  };
  const std::array<std::jthread, 3> clients = {std::jthread(client, 2), std::jthread(client, 3),
                                               std::jthread(client, 4)};
}

TEST(Cluster, GivesThePlainKernelsErrorAndLivesOn) {
  Session session(ParseGraph("n = Placeholder() : i32[?]\nten = Const(10) : i32[]\n"
                             "q = FloorDiv(ten, n)"),
                  AsWritten(Jit::kAlways));
  EXPECT_THAT(Fetch(session, {{"n"}, {"q"}}, {"i32[3] [1, 0, 2]"}),
              AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("\"q\""), HasSubstr("zero")));
  Trace trace;
  EXPECT_EQ(Fetch(session, {{"n"}, {"q"}}, {"i32[3] [1, -3, 2]"}, &trace), "i32[3] [10, -4, 5]");
  EXPECT_THAT(OpsOf(trace), Contains("_XlaRun"));
}

TEST(Cluster, PassesNaNThroughAFusedRelu) {
  Session session(ParseGraph("x = Placeholder() : f32[2,1]\nw = Const([1, -1]) : f32[1,2]\n"
                             "p = MatMul(x, w)\ny = Relu(p)"),
                  AsWritten(Jit::kAlways));
  EXPECT_EQ(Fetch(session, {{"x"}, {"y"}}, {"f32[2,1] [nan, 2]"}), "f32[2,2] [[nan, nan], [2, 0]]");
}

TEST(Cluster, CompilesForEachValueThatDecidesAShape) {
  Session session(ParseGraph("x = Placeholder() : f32[2]\nshape = Placeholder() : i32[2]\n"
                             "r = Reshape(x, shape)\ny = Neg(r)"),
                  AsWritten(Jit::kAlways));
  const Endpoints endpoints = {{"x", "shape"}, {"y"}};
  Trace trace;
  EXPECT_EQ(Fetch(session, endpoints, {"f32[2] 1", "i32[2] [1, 2]"}, &trace),
            "f32[1,2] [[-1, -1]]");
  EXPECT_EQ(Fetch(session, endpoints, {"f32[2] 1", "i32[2] [2, 1]"}, &trace),
            "f32[2,1] [[-1], [-1]]");
  EXPECT_THAT(OpsOf(trace), ElementsAre("_XlaCompile", "_XlaRun", "_XlaCompile", "_XlaRun"));
}

// Calls `f(x) = op(x)`, which must stay a call.
std::string CallThrough(std::string op, Trace* trace) {
  auto function = std::make_shared<FunctionSpec>(FunctionSpec{
      .signature = {"f", {{"in", DType::kFloat}}, {{"y", DType::kFloat}}, {}, Trait::kCall},
      .attrs = {{"_noinline", true}},
      .nodes = {{"inner", std::move(op), {"in"}}},
      .results = {{"y", "inner:y:0"}}});
  GraphSpec spec = *ParseNotation("x = Placeholder() : f32[]\ncall = f(x)");
  spec.header.library.functions["f"] = function;
  Session session(*Link(spec), {});
  return Fetch(session, {{"x"}, {"call"}}, {"f32[] 3"}, trace);
}

TEST(Call, RunsItsBodyAndBoundsRecursion) {
  Trace trace;
  EXPECT_EQ(CallThrough("Neg", &trace), "f32[] -3");
  EXPECT_THAT(OpsOf(trace), ElementsAre("f", "Neg"));
  EXPECT_THAT(CallThrough("f", nullptr), HasSubstr("--max-call-depth"));
}

}  // namespace
}  // namespace graphopt
