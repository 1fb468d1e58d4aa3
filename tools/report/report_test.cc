#include "tools/report/report.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"
#include "graph/io/file.h"
#include "graph/io/notation.h"
#include "graph/link.h"
#include "gtest/gtest.h"

namespace graphopt {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using Data = google::protobuf::Value;

Graph Parse(std::string_view text) { return Link(ParseNotation(text).value()).value(); }

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller passes a temporary to keep.
const Data& At(const Data& data) { return data; }

// Follows keys of objects and places in arrays.
template <typename Step, typename... Rest>
const Data& At(const Data& data, Step step, Rest... rest) {
  if constexpr (std::is_same_v<Step, int>) {
    return At(data.list_value().values().at(step), rest...);
  } else {
    return At(data.struct_value().fields().at(step), rest...);
  }
}

class ReportTest : public testing::Test {
 protected:
  void Write(const Graph& before, const Graph& after, const OptimizerReport& report = {},
             const ReportOptions& options = {}) {
    const std::string path = absl::StrCat(
        testing::TempDir(), testing::UnitTest::GetInstance()->current_test_info()->name(), ".html");
    ASSERT_EQ(WriteReport(path, before, after, report, options), absl::OkStatus());
    page_ = ReadFile(path).value();
    constexpr std::string_view kOpening = R"(type="application/json">)";
    const size_t start = page_.find(kOpening) + kOpening.size();
    data_text_ = page_.substr(start, page_.find("</script", start) - start);
    ASSERT_EQ(google::protobuf::json::JsonStringToMessage(data_text_, &data_), absl::OkStatus());
  }

  // Looks up an array of places in the table of strings.
  std::vector<std::string> Texts(const Data& places) const {
    std::vector<std::string> texts;
    texts.reserve(places.list_value().values_size());
    for (const Data& place : places.list_value().values()) {
      texts.push_back(At(data_, "strings", static_cast<int>(place.number_value())).string_value());
    }
    return texts;
  }

  const Data& Nodes(const char* side, int graph = 0) const {
    return At(data_, side, "graphs", graph, "nodes");
  }

  std::string page_;
  std::string data_text_;
  Data data_;
};

TEST_F(ReportTest, HoldsBothGraphsAndWhatTheRulesDid) {
  const Graph before = Parse(R"(
    x = Placeholder() : f32[?,2]
    same = Identity(x)
    y = Relu(same)
  )");
  Graph after = before.Clone();
  const OptimizerReport report = Optimize(after, {.fetches = {"y"}}, {.explain = true}).value();
  Write(before, after, report);

  EXPECT_THAT(Texts(At(Nodes("before"), "name")), ElementsAre("x", "same", "y"));
  EXPECT_THAT(Texts(At(Nodes("after"), "op")), ElementsAre("Placeholder", "Relu"));
  EXPECT_THAT(Texts(At(Nodes("after"), "types", 1)), ElementsAre("f32[?,2]"));
  EXPECT_EQ(At(Nodes("before"), "inputs", 2, 0, 0).number_value(), 1);
  EXPECT_EQ(At(Nodes("after"), "inputs", 1, 0, 0).number_value(), 0);
  EXPECT_THAT(Texts(At(data_, "events", "node")), Contains("same"));
  EXPECT_EQ(At(data_, "passes", 0, "name").string_value(), "prune");
  EXPECT_EQ(At(data_, "passes", 0, "before").number_value(), 3);
}

TEST_F(ReportTest, HoldsClustersTimesAndFlops) {
  Graph graph = Parse(R"(
    x = Placeholder() : f32[4,4]
    y = MatMul(x, x)
  )");
  graph.SetAttr(graph.Find("y"), "_cluster", "cluster_0");
  Write(graph, graph, {}, {.seconds_by_node = {{"cluster_0", 0.25}}});

  EXPECT_THAT(Texts(At(Nodes("after"), "cluster")), ElementsAre("", "cluster_0"));
  EXPECT_EQ(At(data_, "seconds", 0, 1).number_value(), 0.25);
  EXPECT_EQ(At(data_, "after", "flops", "byOp", 0, 0).string_value(), "MatMul");
  EXPECT_EQ(At(data_, "after", "flops", "byOp", 0, 1).number_value(), 128);
}

TEST_F(ReportTest, NamesStayText) {
  const std::vector<std::string> names = {"</script><script>document.title='broken'</script>",
                                          "<!--<script>",
                                          "<img src=x onerror=\"document.title='broken'\">",
                                          "'\"\\`${x}&amp;\n",
                                          "/*SCRIPT*/",
                                          "__proto__",
                                          "größe/图",
                                          std::string("a\0b", 3)};
  Graph graph = Parse("x = Placeholder() : f32[2]");
  OptimizerReport report;
  Value last = graph.Find("x")->output();
  for (const std::string& name : names) {
    last = graph.AddNode(name, "Neg", {&last, 1}, {{"_note", name}}).value()->output();
    last.node->device = name;
    report.events.push_back({.rule = name, .node = name, .reason = name});
  }
  ASSERT_TRUE(graph.AddNode("\xff\xc0</script>", "Neg", {&last, 1}).ok());
  Write(graph, graph, report, {.title = names[0]});

  EXPECT_THAT(data_text_, Not(HasSubstr("<")));
  EXPECT_THAT(page_, Not(HasSubstr("\xff")));
  EXPECT_THAT(Texts(At(Nodes("before"), "name")), IsSupersetOf(names));
  EXPECT_THAT(Texts(At(Nodes("before"), "name")), Contains("\\xff\\xc0</script>"));
  EXPECT_EQ(Texts(At(data_, "events", "reason")), names);
  EXPECT_EQ(At(data_, "title").string_value(), names[0]);
}

TEST_F(ReportTest, ARecursiveFunctionAppearsOnceWithTheTypesOfItsCall) {
  auto function = std::make_shared<FunctionSpec>();
  function->signature = {.name = "Again",
                         .inputs = {{.name = "a", .type = DType::kFloat}},
                         .outputs = {{.name = "b", .type = DType::kFloat}},
                         .traits = Trait::kCall};
  function->nodes = {{.name = "inner", .op = "Again", .inputs = {"a"}}};
  function->results = {{"b", "inner:b:0"}};
  GraphSpec spec = ParseNotation("x = Placeholder() : f32[3]").value();
  spec.nodes.push_back({.name = "call", .op = "Again", .inputs = {"x"}});
  spec.header.library.functions["Again"] = function;
  const Graph whole = Link(spec).value();
  function = std::make_shared<FunctionSpec>(*function);
  function->results.clear();
  spec.header.library.functions["Again"] = function;
  Write(whole, Link(spec).value());

  EXPECT_EQ(At(data_, "before", "graphs").list_value().values_size(), 2);
  EXPECT_THAT(Texts(At(Nodes("before"), "callees", 1)), ElementsAre("Again"));
  EXPECT_THAT(Texts(At(Nodes("before", 1), "op")), ElementsAre("_Arg", "Again", "_Retval"));
  EXPECT_THAT(Texts(At(Nodes("before", 1), "types", 0)), ElementsAre("f32[3]"));
  EXPECT_THAT(At(data_, "after", "graphs", 1, "error").string_value(),
              HasSubstr("nothing gives its result"));
}

TEST_F(ReportTest, LeavesOutTheBulkOfConstantsAndAttrs) {
  Graph graph = Parse("w = Const(1.5) : f32[1000,1000]");
  graph.SetAttr(graph.Find("w"), "_text", std::string(1'000'000, 'a'));
  graph.SetAttr(graph.Find("w"), "_list", AttrList{.ints = std::vector<int64_t>(1008, 7)});
  Write(graph, graph);

  EXPECT_LT(page_.size(), 200'000);
  EXPECT_THAT(Texts(At(Nodes("after"), "attrs", 0)),
              Contains("_list = [7, 7, 7, 7, 7, 7, 7, 7 and 1000 more]"));
}

TEST_F(ReportTest, ThePageStandsAlone) {
  Write(Graph(), Graph());

  EXPECT_THAT(page_, HasSubstr("default-src 'none'"));
  for (const char* banned : {"/*STYLE*/", "/*DATA*/", "/*SCRIPT*/", " src=", "innerHTML"}) {
    EXPECT_THAT(page_, Not(HasSubstr(banned)));
  }
  const std::vector<std::string> pieces = absl::StrSplit(page_, "</script");
  EXPECT_EQ(pieces.size(), 3) << "one element holds the data, and one the code";
}

TEST(WriteReport, NamesAPathThatItCannotWrite) {
  const std::string path = testing::TempDir() + "no_such_folder/report.html";
  EXPECT_THAT(WriteReport(path, Graph(), Graph(), {}).message(), HasSubstr(path));
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace graphopt
