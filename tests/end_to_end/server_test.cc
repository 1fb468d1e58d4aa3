// The server through grpcurl, and bad input both there and on the command line.

#include <csignal>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kRun = "graphopt.v1.Graphopt/Run";
constexpr std::string_view kOptimize = "graphopt.v1.Graphopt/Optimize";

constexpr std::string_view kGoodX =
    R"({"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 1}, {"size": 2}]},
        "float_val": [1, 2]})";
constexpr std::string_view kGoodW =
    R"({"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 2}, {"size": 2}]},
        "float_val": [0, 1, 3, 0]})";

std::string RunRequest(std::string_view x) {
  return absl::StrFormat(R"({"graph_file": "%s", "feeds": {"x": %s, "w": %s}, "fetches": ["y"]})",
                         absl::Base64Escape(Read("model.pb")), x, kGoodW);
}

std::string OptimizeRequest(std::string_view fields) {
  return absl::StrFormat(R"({"graph_file": "%s", "fetches": ["y"], %s})",
                         absl::Base64Escape(Read("model.pb")), fields);
}

class ServerTest : public EndToEndTest {
 protected:
  void SetUp() override {
    EndToEndTest::SetUp();
    good_request_ = RunRequest(kGoodX);
    const std::string line = server_.ReadLine();
    ASSERT_THAT(line, testing::MatchesRegex(R"(listening on 127\.0\.0\.1:[1-9][0-9]*)"));
    address_ = line.substr(line.rfind(' ') + 1);
  }

  Outcome Grpcurl(std::string_view method, const std::string& request = "") const {
    std::vector<std::string> command = {DataFile(std::getenv("GRPCURL")), "-plaintext"};
    if (!request.empty()) command.insert(command.end(), {"-d", request});
    command.insert(command.end(), {address_, std::string(method)});
    return Process(command).Wait();
  }

  void ExpectRunWorks() const {
    const Outcome outcome = Grpcurl(kRun, good_request_);
    EXPECT_THAT(outcome, Prints({"timeline_label", "= MatMul(_recv_x_0, _recv_w_0)"}));
    EXPECT_THAT(outcome.out, ContainsRegex(R"("float_val": \[\s*12,\s*18\s*\])"));
  }

  // Running model.pb on x, which is both in x.npy and given as JSON, fails alike both ways.
  void ExpectRefusal(absl::StatusCode code, std::vector<std::string> parts,
                     std::string_view x = kGoodX) const {
    constexpr int kGrpcurlExitBase = 64;
    EXPECT_THAT(Grpcurl(kRun, RunRequest(x)),
                Fails(kGrpcurlExitBase + static_cast<int>(code), parts));
    ExpectRunWorks();
    parts.push_back(absl::StrCat("error: ", absl::StatusCodeToString(code), ": "));
    EXPECT_THAT(Graphopt({"run", "model.pb", "--feed=x=x.npy", "--feed=w=w.npy", "--fetch=y"}),
                Fails(1, parts));
  }

  // A text graph of the inputs x and w, and `nodes`.
  static void WriteModel(std::string_view nodes) {
    Write("model.pb", absl::StrCat(R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "w" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } })",
                                   nodes));
  }

  Process server_{{GraphoptBinary(), "serve", "--listen=127.0.0.1:0"}};
  std::string address_;
  std::string good_request_;
};

TEST_F(ServerTest, ListsItsServicesAndIsHealthy) {
  EXPECT_THAT(Grpcurl("list"), Prints({"graphopt.v1.Graphopt\n", "tensorflow.MasterService\n"}));
  EXPECT_THAT(Grpcurl("grpc.health.v1.Health/Check"), Prints({"\"SERVING\""}));
}

TEST_F(ServerTest, Optimizes) {
  const Outcome outcome = Grpcurl(kOptimize, R"({"graph": {"node": [
      {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": "DT_FLOAT"}}},
      {"name": "copy", "op": "Identity", "input": ["x"]},
      {"name": "y", "op": "Exp", "input": ["copy"]}]}, "fetches": ["y"]})");
  EXPECT_THAT(outcome, Prints({R"("name": "y")", "ops_before", R"("Identity": 1)"}));
  EXPECT_THAT(outcome.out, Not(HasSubstr("copy")));
}

TEST_F(ServerTest, OptimizeTakesTheOptionsOfTheCommand) {
  auto expect_same = [&](std::vector<std::string> flags, std::string_view fields) {
    flags.emplace_back("--output=out.pb");
    ASSERT_THAT(OptimizeY("model.pb", flags), Prints({}));
    EXPECT_THAT(Grpcurl(kOptimize, OptimizeRequest(fields)),
                Prints({absl::Base64Escape(Read("out.pb")) + "\""}))
        << fields;
  };
  expect_same({"--passes=fold"}, R"("passes": ["fold"])");
  expect_same({"--bind=w=w.npy"}, absl::StrCat(R"("bind": {"w": )", kGoodW, "}"));
  expect_same(
      {"--input=product", "--shape=product=5,?"},
      R"("inputs": ["product"], "shapes": {"product": {"dim": [{"size": 5}, {"size": -1}]}})");
  expect_same({"--mixed-precision=float16"}, R"("mixed_precision": "DT_HALF")");
  WriteGraph("model.pb", R"(
    w = Const(0.1) : f32[32,32]
    y = CheckNumerics(w, message="w") @/cpu:0)");
  expect_same({"--weights=int8", "--strip=devices"},
              R"("weights": "DT_INT8", "strip_devices": true)");
  expect_same({"--strip=debug"}, R"("strip_debug": true)");
}

TEST_F(ServerTest, OptimizeExplainsOnRequestAndRefusesBadOptions) {
  EXPECT_THAT(Grpcurl(kOptimize, OptimizeRequest(R"("explain": true)")),
              Prints({R"("rule": "FoldTransposeIntoMatMul")", R"("node": "product")", "absorbed"}));
  EXPECT_THAT(Grpcurl(kOptimize, OptimizeRequest(R"("explain": false)")).out,
              Not(HasSubstr("events")));
  for (const auto& [fields, message] :
       {std::pair{R"("mixed_precision": "DT_INT8")", "mixed_precision takes"},
        {R"("weights": 1000)", "weights takes"},
        {R"("bind": {"w": {}})", "has no dtype"},
        {R"("passes": ["fould"])", "did you mean"}}) {
    EXPECT_THAT(Grpcurl(kOptimize, OptimizeRequest(fields)).err, HasSubstr(message));
  }
}

TEST_F(ServerTest, ARequestCannotBringBackAPassThatTheServerLeavesOut) {
  Process narrow({GraphoptBinary(), "serve", "--listen=127.0.0.1:0", "--passes=fold"});
  const std::string line = narrow.ReadLine();
  address_ = line.substr(line.rfind(' ') + 1);
  const Outcome outcome =
      Grpcurl(kOptimize, OptimizeRequest(R"("passes": ["fold", "arithmetic"])"));
  EXPECT_THAT(outcome, Prints({"FoldConstant"}));
  EXPECT_THAT(outcome.out, Not(HasSubstr("FoldTranspose")));
}

TEST_F(ServerTest, Runs) { ExpectRunWorks(); }

TEST_F(ServerTest, EndsCleanlyOnSigterm) {
  ExpectRunWorks();
  server_.Signal(SIGTERM);
  EXPECT_EQ(server_.Wait().exit_status, 0);
}

TEST_F(ServerTest, EndsCleanlyOnSigint) {
  server_.Signal(SIGINT);
  EXPECT_EQ(server_.Wait().exit_status, 0);
}

TEST_F(ServerTest, ASecondServerCannotTakeThePort) {
  EXPECT_THAT(Graphopt({"serve", "--listen", address_}), Fails(1, {"error: ", address_}));
}

TEST_F(ServerTest, RefusesATruncatedFile) {
  const std::string whole = Read("model.pb");
  Write("model.pb", whole.substr(0, whole.find("transposed")));
  ExpectRefusal(absl::StatusCode::kInvalidArgument, {"truncated"});
  EXPECT_THAT(Graphopt({"optimize", "model.pb"}), Fails(1, {"model.pb", "truncated"}));
}

TEST_F(ServerTest, RefusesAnUnknownOp) {
  WriteModel(R"(node { name: "y" op: "MatMull" input: ["x", "w"] })");
  ExpectRefusal(absl::StatusCode::kNotFound, {"\"y\"", "MatMull", "did you mean \"MatMul\"?"});
}

TEST_F(ServerTest, RefusesADanglingEdge) {
  WriteModel(R"(node { name: "y" op: "AddV2" input: ["x", "absent"] })");
  ExpectRefusal(absl::StatusCode::kInvalidArgument, {"\"y\"", "\"absent\""});
}

TEST_F(ServerTest, RefusesACycle) {
  WriteModel(R"(node { name: "y" op: "AddV2" input: ["x", "back"] }
                node { name: "back" op: "Neg" input: "y" })");
  ExpectRefusal(absl::StatusCode::kInvalidArgument, {"cycle", "back"});
}

TEST_F(ServerTest, RefusesAFeedOfTheWrongType) {
  WriteTensor("x.npy", "f64[1,2] [[1, 2]]");
  ExpectRefusal(absl::StatusCode::kInvalidArgument, {"\"x\"", "f32", "f64"},
                absl::StrReplaceAll(kGoodX, {{"FLOAT", "DOUBLE"}, {"float_val", "double_val"}}));
}

TEST_F(ServerTest, RefusesAFeedOfTheWrongShape) {
  WriteTensor("x.npy", "f32[1,3] [[1, 2, 3]]");
  ExpectRefusal(absl::StatusCode::kInvalidArgument, {"\"x\"", "[?,2]", "[1,3]"},
                absl::StrReplaceAll(kGoodX, {{"\"size\": 2", "\"size\": 3"}, {"2]", "2, 3]"}}));
}

}  // namespace
}  // namespace graphopt
