#include "server/server.h"

#include <thread>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/io/notation.h"
#include "grpcpp/create_channel.h"
#include "gtest/gtest.h"
#include "proto/graphopt.grpc.pb.h"
#include "proto/master.grpc.pb.h"
#include "server/errors.h"
#include "server/session_table.h"
#include "server/translate.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;
using Master = tf::MasterService::Stub;
using Graphopt = v1::Graphopt::Stub;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::string_view kGraph = R"(
  x = Placeholder() : f32[2]
  one = Const(1.0)
  two = AddV2(one, one)
  y = Mul(x, two)
)";

// Ends only if x starts at 2 or more.
constexpr std::string_view kEndlessLoop = R"(
  x = Placeholder() : f32[]
  two = Const(2.0)
  limit = Enter(two, frame_name="loop", is_constant=true)
  enter = Enter(x, frame_name="loop")
  merge = Merge(enter, next)
  less = Less(merge, limit)
  goes_on = LoopCond(less)
  switch = Switch(merge, goes_on)
  sin = Sin(switch:1)
  next = NextIteration(sin)
  y = Exit(switch)
)";

template <typename Message>
Message FromText(std::string_view text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

tf::GraphDef GraphOf(std::string_view notation) {
  tf::GraphDef proto;
  GraphToProto(ParseNotation(notation).value(), proto);
  return proto;
}

tf::TensorProto TensorOf(std::string_view text) {
  tf::TensorProto proto;
  TensorToProto(ParseTensor(text).value(), TensorEncoding::kContent, proto);
  return proto;
}

std::string TextOf(tf::TensorProto proto) {
  RepeatBudget budget;
  return FormatTensor(TakeTensor(proto, budget).value());
}

std::string Outcome(int code, std::string_view message) {
  return absl::Status(static_cast<absl::StatusCode>(code), message).ToString();
}

// Returns "OK", or the code and the message.
template <typename Stub, typename Request, typename Response>
std::string Call(const std::unique_ptr<Stub>& stub,
                 grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                 const Request& request, Response* response = nullptr) {
  grpc::ClientContext context;
  Response unread;
  const grpc::Status status = ((*stub).*method)(&context, request, response ? response : &unread);
  return Outcome(status.error_code(), status.error_message());
}

auto Fails(std::string_view code, std::string_view cause) {
  return AllOf(StartsWith(std::string(code)), HasSubstr(std::string(cause)));
}

class ServerTest : public testing::Test {
 protected:
  ServerTest() {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    const auto channel =
        grpc::CreateCustomChannel(server->address(), grpc::InsecureChannelCredentials(), arguments);
    master = tf::MasterService::NewStub(channel);
    graphopt = v1::Graphopt::NewStub(channel);
  }

  std::string Create(std::string_view notation, std::string_view config = "") {
    tf::CreateSessionRequest request;
    *request.mutable_config() = FromText<tf::ConfigProto>(config);
    *request.mutable_graph_def() = GraphOf(notation);
    tf::CreateSessionResponse response;
    std::string outcome = Call(master, &Master::CreateSession, request, &response);
    handle = response.session_handle();
    return outcome;
  }

  std::string Extend(std::string_view notation, int version) {
    auto request = InSession<tf::ExtendSessionRequest>("");
    *request.mutable_graph_def() = GraphOf(notation);
    request.set_current_graph_version(version);
    return Call(master, &Master::ExtendSession, request);
  }

  // Returns the field by which a step joins the partial run, or the error.
  std::string SetUpPartialRun(std::string_view text) const {
    tf::PartialRunSetupResponse response;
    std::string outcome = Call(master, &Master::PartialRunSetup,
                               InSession<tf::PartialRunSetupRequest>(text), &response);
    if (outcome != "OK") return outcome;
    return absl::StrCat("partial_run_handle: '", response.partial_run_handle(), "' ");
  }

  std::string MakeCallable(std::string_view options) const {
    return Call(master, &Master::MakeCallable,
                InSession<tf::MakeCallableRequest>(absl::StrCat("options {", options, "}")));
  }

  template <typename Request>
  Request InSession(std::string_view text) const {
    auto request = FromText<Request>(text);
    request.set_session_handle(handle);
    return request;
  }

  // Feeds x, and returns the first result or the error in the response's body.
  std::string Step(std::string_view text, std::string_view x = "f32[2] [1, 2]") const {
    auto request = InSession<tf::RunStepRequest>(text);
    request.set_store_errors_in_response_body(true);
    if (!x.empty()) {
      tf::NamedTensorProto& feed = *request.add_feed();
      feed.set_name("x:0");
      *feed.mutable_tensor() = TensorOf(x);
    }
    tf::RunStepResponse response;
    EXPECT_EQ(Call(master, &Master::RunStep, request, &response), "OK");
    if (response.tensor().empty()) {
      return Outcome(response.status_code(), response.status_error_message());
    }
    return response.tensor(0).name() + " = " + TextOf(response.tensor(0).tensor());
  }

  std::unique_ptr<Server> server = Server::Start({.listen = "127.0.0.1:0"}).value();
  std::unique_ptr<Master> master;
  std::unique_ptr<Graphopt> graphopt;
  std::string handle;
};

TEST_F(ServerTest, RefusesAPortInUseAndBadOptions) {
  EXPECT_THAT(Server::Start({.listen = server->address()}).status().message(), HasSubstr("in use"));
  for (const char* address : {"2222", ":2222", "127.0.0.1", "127.0.0.1:65536"}) {
    EXPECT_THAT(Server::Start({.listen = address}).status().message(), HasSubstr("HOST:PORT"));
  }
  EXPECT_THAT(Server::Start({.listen = "127.0.0.1:0", .session = {.disabled = {"folt"}}})
                  .status()
                  .message(),
              HasSubstr("did you mean \"fold\""));
}

TEST_F(ServerTest, ShutdownFreesThePort) {
  server->Shutdown();
  EXPECT_TRUE(Server::Start({.listen = server->address()}).ok());
}

TEST_F(ServerTest, BadGraphsGetTheirErrorAndTheServerLivesOn) {
  EXPECT_THAT(Create("a = Reluu()"), Fails("NOT_FOUND", "Reluu"));
  EXPECT_THAT(Create("a = Neg(ghost)"), Fails("INVALID_ARGUMENT", "\"ghost\" is not in the graph"));
  EXPECT_THAT(Create("a = Neg(b)\nb = Neg(a)"), Fails("INVALID_ARGUMENT", "cycle"));
  v1::OptimizeRequest truncated;
  truncated.set_graph_file(GraphOf(kGraph).SerializeAsString().substr(0, 70));
  EXPECT_THAT(Call(graphopt, &Graphopt::Optimize, truncated),
              Fails("INVALID_ARGUMENT", "graph_file: it is truncated"));
  EXPECT_THAT(Call(graphopt, &Graphopt::Run, v1::RunRequest()), Fails("INVALID", "no nodes"));
  EXPECT_THAT(Call(master, &Master::CreateSession,
                   FromText<tf::CreateSessionRequest>("config { cluster_def { job {} } }")),
              Fails("INVALID_ARGUMENT", "cluster_def"));

  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_EQ(Step("fetch: 'y:0'"), "y:0 = f32[2] [2, 4]");
}

TEST_F(ServerTest, BadStepsGetTheirErrorAndTheSessionLivesOn) {
  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_THAT(Step("fetch: 'y'", "i32[2] 1"), Fails("INVALID_ARGUMENT", "i32"));
  EXPECT_THAT(Step("fetch: 'y'", "f32[3] 1"), Fails("INVALID_ARGUMENT", "[3]"));
  EXPECT_THAT(Step("fetch: 'y'", ""), Fails("INVALID_ARGUMENT", "[[{{node x}}]]"));
  EXPECT_THAT(
      Step("fetch: 'y' feed { name: 'two' tensor { dtype: DT_FLOAT tensor_content: 'a' } }"),
      Fails("INVALID_ARGUMENT", "feed \"two\""));
  EXPECT_THAT(Step("fetch: 'ghost'"), Fails("NOT_FOUND", "ghost"));
  EXPECT_THAT(Step("fetch: 'y:1'"), StartsWith("INVALID_ARGUMENT"));
  EXPECT_THAT(Step(""), Fails("INVALID_ARGUMENT", "fetch or a target"));
  EXPECT_THAT(Step("fetch: 'y' partial_run_handle: 'p'"), Fails("INVALID", "no partial run"));
  EXPECT_THAT(Step("fetch: 'y' options { debug_options { debug_tensor_watch_opts {} } }"),
              Fails("INVALID_ARGUMENT", "debug_options"));
  EXPECT_THAT(Call(master, &Master::RunStep, InSession<tf::RunStepRequest>("fetch: 'ghost'")),
              StartsWith("NOT_FOUND"));

  EXPECT_EQ(Step("fetch: 'y' request_id: 7"), "y = f32[2] [2, 4]");
  EXPECT_THAT(Step("fetch: 'y' request_id: 7"), StartsWith("ABORTED"));
}

TEST_F(ServerTest, ExtendAddsAllOrNothing) {
  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_THAT(Extend("z = Neg(y)\nbad = Neg(z:1)", 0), StartsWith("INVALID_ARGUMENT"));
  EXPECT_THAT(Extend("z = Neg(y)\nbad = Mine(z)", 0), Fails("NOT_FOUND", "[[{{node bad}}]]"));
  EXPECT_THAT(Extend("y = Neg(x)", 0), Fails("INVALID_ARGUMENT", "two nodes"));
  EXPECT_EQ(Extend("z = Neg(y)", 0), "OK");
  EXPECT_THAT(Extend("w = Neg(z)", 0), StartsWith("ABORTED"));
  EXPECT_EQ(Step("fetch: 'z'"), "z = f32[2] [-2, -4]");
}

TEST_F(ServerTest, CloseAndResetEndSessions) {
  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_EQ(Call(master, &Master::CloseSession, InSession<tf::CloseSessionRequest>("")), "OK");
  EXPECT_THAT(Step("fetch: 'y'"), StartsWith("ABORTED"));
  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_EQ(Call(master, &Master::Reset, tf::ResetRequest()), "OK");
  EXPECT_THAT(Step("fetch: 'y'"), StartsWith("ABORTED"));
}

TEST_F(ServerTest, CallablesTakePositionalTensors) {
  ASSERT_EQ(Create(kGraph), "OK");
  ASSERT_EQ(Call(master, &Master::MakeCallable,
                 InSession<tf::MakeCallableRequest>("options { feed: 'x' fetch: ['y', 'y'] }")),
            "OK");
  auto request = InSession<tf::RunCallableRequest>("handle: 0");
  EXPECT_THAT(Call(master, &Master::RunCallable, request), Fails("INVALID_ARGUMENT", "1 feeds"));
  *request.add_feed() = TensorOf("f32[2] [3, 4]");
  tf::RunCallableResponse response;
  ASSERT_EQ(Call(master, &Master::RunCallable, request, &response), "OK");
  ASSERT_EQ(response.fetch_size(), 2);
  EXPECT_EQ(TextOf(response.fetch(1)), "f32[2] [6, 8]");

  EXPECT_EQ(Call(master, &Master::ReleaseCallable, InSession<tf::ReleaseCallableRequest>("")),
            "OK");
  EXPECT_THAT(Call(master, &Master::RunCallable, request), Fails("INVALID", "no callable 0"));
}

TEST_F(ServerTest, CallablesCheckTheirConnectionsAndDevices) {
  ASSERT_EQ(Create(absl::StrCat(kGraph, "count = Const(1) : i32[]")), "OK");
  auto connect = [&](std::string_view from, std::string_view to) {
    return MakeCallable(absl::StrCat("feed: 'x' fetch: 'y' tensor_connection { from_tensor: '",
                                     from, "' to_tensor: '", to, "' }"));
  };
  EXPECT_EQ(connect("x", "two"), "OK");
  EXPECT_THAT(connect("y", "two"), Fails("INVALID_ARGUMENT", "cycle"));
  EXPECT_THAT(connect("two", "two"), Fails("INVALID_ARGUMENT", "cycle"));
  EXPECT_THAT(connect("two", "x:0"), Fails("INVALID_ARGUMENT", "fed twice"));
  EXPECT_THAT(connect("count", "two"), Fails("INVALID_ARGUMENT", "is i32"));
  EXPECT_THAT(connect("ghost", "two"), Fails("INVALID_ARGUMENT", "ghost"));
  EXPECT_THAT(connect("one", "ghost"), Fails("NOT_FOUND", "ghost"));
  EXPECT_EQ(MakeCallable("fetch: 'two' fetch_devices { key: 'two' value: '/device:CPU:0' }"), "OK");
  EXPECT_THAT(MakeCallable("feed: 'x' fetch: 'y' feed_devices { key: 'x' value: '/gpu:0' }"),
              Fails("INVALID_ARGUMENT", "/gpu:0"));
}

TEST_F(ServerTest, DevicesAreCheckedWhenNodesArrive) {
  constexpr std::string_view kOnGpu = "z = Const(1.0) @/gpu:0";
  EXPECT_THAT(Create(kOnGpu), Fails("INVALID_ARGUMENT", "[[{{node z}}]]"));
  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_THAT(Extend(kOnGpu, 0), Fails("INVALID_ARGUMENT", "allow_soft_placement"));
  EXPECT_EQ(Step("fetch: 'y'"), "y = f32[2] [2, 4]");

  ASSERT_EQ(Create(kOnGpu, "allow_soft_placement: true"), "OK");
  EXPECT_THAT(Extend("w = Neg(z) @/job:ps", 0), Fails("INVALID_ARGUMENT", "/job:ps"));

  ASSERT_EQ(Create(kGraph, "graph_options { place_pruned_graph: true }"), "OK");
  ASSERT_EQ(Extend(kOnGpu, 0), "OK");
  EXPECT_EQ(Step("fetch: 'y'"), "y = f32[2] [2, 4]");
  EXPECT_THAT(Step("fetch: 'z'"), Fails("INVALID_ARGUMENT", "/gpu:0"));
}

TEST_F(ServerTest, APartialRunOutlivesRefusedStepsAndEndsWhenAllIsUsed) {
  ASSERT_EQ(Create(kGraph), "OK");
  EXPECT_THAT(SetUpPartialRun("fetch: 'ghost'"), StartsWith("NOT_FOUND"));
  EXPECT_THAT(SetUpPartialRun("feed: 'x'"), Fails("INVALID_ARGUMENT", "fetch or a target"));
  const std::string run = SetUpPartialRun("feed: 'x' fetch: ['y', 'two', 'y:0']");
  EXPECT_THAT(Step(run + "fetch: 'y'", ""), Fails("INVALID_ARGUMENT", "it needs \"x\""));
  EXPECT_THAT(Step(run + "fetch: 'one'"), Fails("INVALID_ARGUMENT", "was not specified"));
  EXPECT_THAT(Step(run + "fetch: 'y'", "f32[3] 1"), Fails("INVALID_ARGUMENT", "wrong shape"));
  EXPECT_EQ(Step(run + "fetch: 'two:0'", ""), "two:0 = f32[] 2");
  EXPECT_THAT(Step(run + "fetch: 'two'"), Fails("INVALID_ARGUMENT", "already been fetched"));
  EXPECT_EQ(Step(run), "OK");
  EXPECT_THAT(Step(run + "fetch: 'y'"), Fails("INVALID_ARGUMENT", "already been fed"));
  EXPECT_EQ(Step(run + "fetch: 'y'", ""), "y = f32[2] [2, 4]");
  EXPECT_THAT(Step(run, ""), Fails("INVALID_ARGUMENT", "no partial run"));
}

TEST_F(ServerTest, PartialRunsAreBoundedAndDieWithTheirSession) {
  ASSERT_EQ(Create(kGraph), "OK");
  std::vector<std::string> runs(ClientSession::kMaxPartialRuns + 1);
  for (std::string& run : runs) run = SetUpPartialRun("feed: 'x' fetch: 'y'");
  EXPECT_THAT(Step(runs[0] + "fetch: 'y'"), Fails("INVALID_ARGUMENT", "oldest"));
  EXPECT_EQ(Step(runs[1] + "fetch: 'y'"), "y = f32[2] [2, 4]");
  ASSERT_EQ(Call(master, &Master::CloseSession, InSession<tf::CloseSessionRequest>("")), "OK");
  EXPECT_THAT(Step(runs[2] + "fetch: 'y'"), StartsWith("ABORTED"));
}

TEST_F(ServerTest, ATimeoutEndsAnEndlessLoopAndItsPartialRun) {
  ASSERT_EQ(Create(kEndlessLoop), "OK");
  const std::string timed = "fetch: 'y' options { timeout_in_ms: 20 }";
  EXPECT_THAT(Step(timed, "f32[] 1"), StartsWith("DEADLINE_EXCEEDED"));
  const std::string run = SetUpPartialRun("feed: 'x' fetch: ['y', 'two']");
  EXPECT_THAT(Step(run + timed, "f32[] 1"), StartsWith("DEADLINE_EXCEEDED"));
  EXPECT_THAT(Step(run + "fetch: 'two'", ""), Fails("INVALID_ARGUMENT", "no partial run"));
  EXPECT_EQ(Step("fetch: 'y'", "f32[] 3"), "y = f32[] 3");
}

// Steps of one partial run take turns, so the second one shows when the server let go of the first.
TEST_F(ServerTest, CancellingACallStopsItsEndlessLoopWhileOtherStepsGoOn) {
  ASSERT_EQ(Create(absl::StrReplaceAll(kEndlessLoop, {{"Enter(x,", "Enter(start,"}}) + R"(
    started = VariableV2() : f32[]
    start = Assign(started, x)
    has_started = IsVariableInitialized(started))"),
            "OK");
  const std::string run = SetUpPartialRun("feed: 'x' fetch: ['y', 'two']");
  grpc::ClientContext context;
  std::jthread client([&] {
    const auto request = InSession<tf::RunStepRequest>(
        run + "fetch: 'y' feed { name: 'x' tensor { dtype: DT_FLOAT } }");
    tf::RunStepResponse response;
    EXPECT_EQ(master->RunStep(&context, request, &response).error_code(), grpc::CANCELLED);
  });
  while (Step("fetch: 'has_started'", "") == "has_started = bool[] false") {
    std::this_thread::yield();
  }
  EXPECT_EQ(Step("fetch: 'y'", "f32[] 3"), "y = f32[] 3");
  context.TryCancel();
  EXPECT_THAT(Step(run + "fetch: 'two'", ""), Fails("INVALID_ARGUMENT", "has ended"));
}

TEST_F(ServerTest, ConcurrentStepsGetTheirOwnResults) {
  ASSERT_EQ(Create(kGraph), "OK");
  std::vector<std::jthread> clients(4);
  for (int client = 0; client < std::ssize(clients); ++client) {
    clients[client] = std::jthread([this, client] {
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(Step("fetch: 'y'", absl::StrCat("f32[2] [", client, ",", i, "]")),
                  absl::StrCat("y = f32[2] [", 2 * client, ", ", 2 * i, "]"));
      }
    });
  }
}

TEST_F(ServerTest, OptimizeAnswersInTheFormOfTheRequest) {
  auto request = FromText<v1::OptimizeRequest>("fetches: 'y'");
  request.set_graph_file(GraphOf(kGraph).SerializeAsString());
  v1::OptimizeResponse response;
  ASSERT_EQ(Call(graphopt, &Graphopt::Optimize, request, &response), "OK");
  EXPECT_EQ(ParseGraphFile(response.graph_file()).value().nodes.size(), 3);
  EXPECT_EQ(response.report().ops_before().at("AddV2"), 1);
  EXPECT_FALSE(response.report().passes().empty());

  request = FromText<v1::OptimizeRequest>("disable: ['fold', 'arithmetic']");
  *request.mutable_graph() = GraphOf(kGraph);
  ASSERT_EQ(Call(graphopt, &Graphopt::Optimize, request, &response), "OK");
  EXPECT_EQ(response.graph().node_size(), 4);
  EXPECT_THAT(response.report().kept_sinks(), ElementsAre("y"));
}

TEST_F(ServerTest, RunGivesTypedValuesAndAClustersMembersBesideItsLabel) {
  auto request = FromText<v1::RunRequest>(R"(
    feeds { key: "x" value { dtype: DT_FLOAT float_val: -3 } }
    fetches: ["y:0", "y:0"] output_partition_graphs: true)");
  *request.mutable_graph() = GraphOf(R"(
    x = Placeholder() : f32[]
    y = Square(x, _XlaCompile=true))");
  v1::RunResponse response;
  ASSERT_EQ(Call(graphopt, &Graphopt::Run, request, &response), "OK");
  EXPECT_THAT(response.tensors().at("y:0").float_val(), ElementsAre(9));
  EXPECT_EQ(response.metadata().partition_graphs_size(), 1);

  const tf::NodeExecStats& step =
      *response.metadata().step_stats().dev_stats(0).node_stats().rbegin();
  EXPECT_THAT(step.timeline_label(), HasSubstr(" = _XlaRun("));
  v1::ClusterMembers members;
  ASSERT_TRUE(members.ParseFromString(step.SerializeAsString()));
  EXPECT_THAT(members.labels(), ElementsAre("y = Square(_recv_x_0)"));
  EXPECT_EQ(response.clusters().at(step.node_name()).labels(0), members.labels(0));
}

SessionOptions Configured(std::string_view graph_options, SessionOptions defaults = {}) {
  tf::ConfigProto config;
  *config.mutable_graph_options() = FromText<tf::GraphOptions>(graph_options);
  return ApplyConfig(config, std::move(defaults)).value();
}

TEST(ApplyConfig, FollowsTensorFlowsSwitches) {
  EXPECT_THAT(Configured("").disabled, IsEmpty());
  EXPECT_EQ(Configured("").jit, Jit::kAuto);
  EXPECT_THAT(Configured("rewrite_options { constant_folding: OFF remapping: OFF }").disabled,
              ElementsAre("batch_norm"));
  EXPECT_THAT(Configured("rewrite_options { function_optimization: OFF }").disabled,
              ElementsAre("functions", "inline"));
  EXPECT_THAT(
      Configured("rewrite_options { optimizers: ['function', 'pruning', 'remap'] }").disabled,
      ElementsAre("arithmetic", "control_flow", "dependencies", "layout", "shapes"));

  const SessionOptions none = Configured(R"(
    rewrite_options { disable_meta_optimizer: true }
    optimizer_options { opt_level: L0 do_function_inlining: true })");
  EXPECT_EQ(none.disabled, SessionOptions::Unoptimized().disabled);
  EXPECT_EQ(none.jit, Jit::kOff);
}

TEST(ApplyConfig, OptInPassesFollowTheListAndTheMetaOptimizer) {
  EXPECT_FALSE(Configured("").strip_debug);
  EXPECT_TRUE(Configured("rewrite_options { optimizers: 'debug_stripper' }").strip_debug);
  EXPECT_FALSE(
      Configured("rewrite_options { optimizers: 'remap' debug_stripper: ON }").strip_debug);
  EXPECT_EQ(Configured("rewrite_options { auto_mixed_precision: ON auto_mixed_precision_mkl: ON }")
                .mixed_precision,
            DType::kBFloat16);
  EXPECT_EQ(Configured("rewrite_options { auto_mixed_precision: ON disable_meta_optimizer: true }")
                .mixed_precision,
            DType::kUnknown);
}

TEST(ApplyConfig, OffWins) {
  EXPECT_EQ(Configured("optimizer_options { global_jit_level: OFF }", {.jit = Jit::kAlways}).jit,
            Jit::kOff);
  EXPECT_EQ(Configured("optimizer_options { global_jit_level: ON_2 }", {.jit = Jit::kOff}).jit,
            Jit::kOff);
}

TEST(ReportFailure, KeepsBothEndsOfALongMessageAsUtf8) {
  const std::string message = "node \"n\" (Op): \xFF" + std::string(50000, 'x') + " the cause";
  const absl::Status reported = ReportFailure("Test", absl::InternalError(message));
  EXPECT_LT(reported.message().size(), 1100);
  EXPECT_THAT(reported.message(), AllOf(StartsWith("node \"n\" (Op): ?x"),
                                        testing::EndsWith(" the cause [[{{node n}}]]")));
}

TEST(SessionTable, DropsIdleSessions) {
  SessionTable table(absl::ZeroDuration());
  const std::string first = table.Add(ClientSession::Create({}, {}).value()).value();
  const std::string second = table.Add(ClientSession::Create({}, {}).value()).value();
  EXPECT_TRUE(absl::IsAborted(table.Find(first).status()));
  EXPECT_TRUE(table.Find(second).ok());
}

}  // namespace
}  // namespace graphopt
