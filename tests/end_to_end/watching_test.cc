// Traces, profiles and the status line.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"
#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using JsonValue = google::protobuf::Value;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using WatchingTest = EndToEndTest;

Outcome OnModel(const std::string& command, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {command, "model.pb", "--feed=x=x.npy", "--feed=w=w.npy"});
  return Graphopt(flags);
}

const JsonValue& At(const JsonValue& object, const std::string& key) {
  return object.struct_value().fields().at(key);
}

std::vector<JsonValue> ListIn(const std::string& json, const std::string& key) {
  JsonValue root;
  EXPECT_TRUE(google::protobuf::json::JsonStringToMessage(json, &root).ok()) << json;
  const auto& items = At(root, key).list_value().values();
  return {items.begin(), items.end()};
}

TEST_F(WatchingTest, ATraceHasABarForEachStep) {
  EXPECT_EQ(OnModel("run", {"--fetch=y", "--jit=off", "--trace=t.json"}).out,
            "y = f32[1,2] [[12, 18]]\n");
  std::vector<std::string> ops;
  double end = 0;
  for (const JsonValue& event : ListIn(Read("t.json"), "traceEvents")) {
    ops.push_back(At(event, "name").string_value());
    EXPECT_EQ(At(event, "ph").string_value(), "X");
    EXPECT_GE(At(event, "ts").number_value() + 1e-3, end);
    end = At(event, "ts").number_value() + At(event, "dur").number_value();
  }
  EXPECT_THAT(ops, ElementsAre("MatMul", "Mul"));

  ASSERT_THAT(OnModel("bench", {"--fetch=y", "--jit=always", "--seconds=0", "--trace=t.json"}),
              Prints({"median"}));
  const std::vector<JsonValue> events = ListIn(Read("t.json"), "traceEvents");
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(At(At(events[1], "args"), "members").list_value().values(0).string_value(),
              HasSubstr(" = MatMul("));
}

TEST_F(WatchingTest, NodeNamesStayText) {
  Write("odd.pbtxt", R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "\"}]</script>\\\n\033é" op: "Neg" input: "x" }
    node { name: "y" op: "Exp" input: "\"}]</script>\\\n\033é" })");
  const std::string name = "\"}]</script>\\\n\033é";
  ASSERT_THAT(Graphopt({"run", "odd.pbtxt", "--feed=x=x.npy", "--fetch=y", "--trace=t.json"}),
              Prints({}));
  EXPECT_EQ(At(At(ListIn(Read("t.json"), "traceEvents").at(0), "args"), "name").string_value(),
            name);
  EXPECT_THAT(Graphopt({"inspect", "odd.pbtxt", "--fetch=" + name}),
              Prints({R"(\"}]</script>\\\n\033é)"}));
}

TEST_F(WatchingTest, AFailureLeavesTraceAndFetchFilesAsTheyWere) {
  Write("t.json", "old");
  EXPECT_THAT(OnModel("run", {"--fetch=y=absent/y.npy", "--trace=t.json"}),
              Fails(1, {"absent/y.npy"}));
  EXPECT_EQ(Read("t.json"), "old");
  EXPECT_THAT(OnModel("run", {"--fetch=y=y.npy", "--trace=absent/t.json"}),
              Fails(1, {"absent/t.json"}));
  EXPECT_FALSE(std::filesystem::exists("y.npy"));
  EXPECT_THAT(OnModel("run", {"--fetch=y=a", "--trace=./a"}), Fails(2, {"a fetch and the trace"}));
}

TEST_F(WatchingTest, AProfileSharesTheTimeOutAmongOps) {
  const Outcome plain =
      OnModel("bench", {"--fetch=y", "--seconds=0", "--profile", "--json", "--jit=off"});
  const std::vector<JsonValue> rows = ListIn(plain.out, "profile");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(At(rows[0], "steps").number_value(), 1);
  EXPECT_GE(At(rows[0], "time_us").number_value(), At(rows[1], "time_us").number_value());
  EXPECT_NEAR(At(rows[0], "share").number_value() + At(rows[1], "share").number_value(), 1, 1e-3);

  EXPECT_THAT(OnModel("bench", {"--fetch=y", "--seconds=0", "--profile", "--jit=always"}).out,
              ContainsRegex("% +1  _XlaRun of 1 MatMul, 1 Mul\n"));
}

TEST_F(WatchingTest, AProfileGivesTheTimeOfACallToItsBody) {
  Write("call.pbtxt", R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "y" op: "f" input: "x" }
    library { function {
      signature { name: "f" input_arg { name: "a" type: DT_FLOAT }
                  output_arg { name: "b" type: DT_FLOAT } }
      node_def { name: "n" op: "Neg" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
      ret { key: "b" value: "n:y:0" } } })");
  const Outcome outcome = Graphopt({"bench", "call.pbtxt", "--feed=x=x.npy", "--fetch=y",
                                    "--disable=inline", "--seconds=0", "--profile"});
  EXPECT_THAT(outcome.out, ContainsRegex(" 100.0% +1  Neg\n$"));
}

// What `bench` writes to standard error when that is a terminal.
std::string OnTerminal(const std::string& seconds) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  std::array<char, 256> buffer{};
  if (terminal < 0 || unlockpt(terminal) != 0 ||
      ptsname_r(terminal, buffer.data(), buffer.size()) != 0) {
    ADD_FAILURE() << "cannot open a terminal";
    return "";
  }
  Process bench({"/bin/sh", "-c", R"(exec "$@" 2>"$0")", buffer.data(), GraphoptBinary(), "bench",
                 "model.pb", "--fetch=six", "--seconds=" + seconds});
  EXPECT_THAT(bench.Wait(), Prints({"median"}));
  std::string shown;
  for (ssize_t count = 0; (count = read(terminal, buffer.data(), buffer.size())) > 0;) {
    shown.append(buffer.data(), count);
  }
  close(terminal);
  return shown;
}

TEST_F(WatchingTest, OnlyLongWorkOnATerminalHasAStatusLine) {
  EXPECT_THAT(OnTerminal("1.2"), ContainsRegex("\rmeasuring\\.\\.\\. [0-9]+ s *\r +\r$"));
  EXPECT_THAT(OnTerminal("0"), IsEmpty());
  EXPECT_THAT(OnModel("bench", {"--fetch=y", "--seconds=1.2"}).err, IsEmpty());
}

}  // namespace
}  // namespace graphopt
