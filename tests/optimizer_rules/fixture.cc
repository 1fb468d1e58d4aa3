#include "tests/optimizer_rules/fixture.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "graph/function_export.h"
#include "graph/io/notation.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "tools/golden/traced_run.h"

namespace graphopt {
namespace {

std::vector<std::string> WorkOf(const std::vector<NodeSpec>& nodes) {
  std::vector<std::string> ops;
  for (const NodeSpec& node : nodes) {
    if (node.op != "Const" && node.op != "Placeholder" && !node.op.starts_with("Identity")) {
      ops.push_back(node.op);
    }
  }
  std::ranges::sort(ops);
  return ops;
}

}  // namespace

std::optional<Claim> ClaimOf(const testing::TestInfo& test) {
  const std::string_view name = test.name();
  if (!name.starts_with("Fires") && !name.starts_with("Declines")) return std::nullopt;
  return Claim{test.test_suite_name(), name.starts_with("Fires")};
}

void ExpectHolds(const Claim& claim, const OptimizerReport& report) {
  const bool fired = std::ranges::any_of(
      report.passes, [&](const PassReport& pass) { return pass.rules_fired.contains(claim.rule); });
  EXPECT_EQ(fired, claim.fires) << claim.rule << (fired ? " fired" : " did not fire");
}

void RuleTest::Define(const std::string& name, std::string_view body, const Strings& results,
                      const Strings& effects) {
  GraphSpec spec = ParseNotation(body).value();
  Strings arguments;
  for (NodeSpec& node : spec.nodes) {
    if (node.op != "Placeholder") continue;
    node.op = "_Arg";
    node.attrs = {{"T", node.attrs.Type("dtype")}, {"index", std::ssize(arguments)}};
    arguments.push_back(node.name);
  }
  FunctionBody function = {.graph = Link(std::move(spec)).value()};
  Graph& graph = function.graph;
  for (const std::string& argument : arguments) function.arguments.push_back(graph.Find(argument));
  for (const std::string& result : results) {
    const Value value = graph.ValueNamed(result).value();
    const AttrMap attrs = {{"index", std::ssize(function.results)}};
    function.results.push_back(
        graph.AddNode(graph.UnusedName("result"), "_Retval", {&value, 1}, attrs).value());
  }
  for (const std::string& effect : effects) {
    function.control_results.push_back(graph.NodeNamed(effect).value());
  }
  header_.library.functions[name] =
      std::make_shared<FunctionSpec>(ExportFunction(name, function).value());
}

absl::Status RuleTest::TryRewrite(std::string_view text, Endpoints endpoints,
                                  OptimizerOptions options) {
  original_ = ParseNotation(text).value();
  original_.header.library = header_.library;
  endpoints_ = std::move(endpoints);
  Graph graph = Link(original_).value();
  options.verify = true;
  ASSIGN_OR_RETURN(report_, Optimize(graph, endpoints_, options));
  ASSIGN_OR_RETURN(result_, Unlink(graph));
  return absl::OkStatus();
}

void RuleTest::Rewrite(std::string_view text, Endpoints endpoints, OptimizerOptions options) {
  EXPECT_EQ(TryRewrite(text, std::move(endpoints), std::move(options)), absl::OkStatus());
}

RuleTest::Strings RuleTest::Ops() const { return WorkOf(result_.nodes); }

RuleTest::Strings RuleTest::OpsIn(std::string_view node, std::string_view attr, int index) const {
  const AttrMap& attrs = NodeNamed(node).attrs;
  const auto* single = attrs.Find<FunctionRef>(attr);
  const FunctionRef& function = single != nullptr ? *single : attrs.List(attr).functions.at(index);
  return WorkOf(result_.header.library.functions.at(function.name)->nodes);
}

const NodeSpec& RuleTest::NodeNamed(std::string_view name) const {
  const auto found = std::ranges::find(result_.nodes, name, &NodeSpec::name);
  EXPECT_NE(found, result_.nodes.end()) << "the result has no node " << name;
  return result_.nodes.at(found - result_.nodes.begin());
}

RuleTest::Strings RuleTest::Run(const GraphSpec& graph, const Strings& feeds,
                                bool optimizes) const {
  EXPECT_EQ(feeds.size(), endpoints_.feeds.size());
  RunSpec spec = {.fetches = endpoints_.fetches, .targets = endpoints_.targets};
  for (size_t i = 0; i < std::min(feeds.size(), endpoints_.feeds.size()); ++i) {
    spec.feeds.push_back({endpoints_.feeds[i], ParseTensor(feeds[i]).value()});
  }
  const TracedRun run =
      optimizes ? RunTraced(graph, spec) : RunUnoptimized({.graph = graph, .spec = spec});
  if (!run.status.ok()) return {absl::StatusCodeToString(run.status.code())};
  Strings values(run.values.size());
  std::ranges::transform(run.values, values.begin(), FormatTensor);
  return values;
}

RuleTest::Strings RuleTest::Answers(const Strings& feeds) const {
  Strings expected = OriginalAnswers(feeds);
  EXPECT_EQ(ChangedAnswers(feeds), expected) << "from the optimized file";
  EXPECT_EQ(Run(original_, feeds, /*optimizes=*/true), expected) << "from an optimizing session";
  return expected;
}

RuleTest::Strings RuleTest::ChangedAnswers(const Strings& feeds) const {
  return Run(result_, feeds, /*optimizes=*/false);
}

RuleTest::Strings RuleTest::OriginalAnswers(const Strings& feeds) const {
  return Run(original_, feeds, /*optimizes=*/false);
}

void RuleTest::TearDown() {
  const auto claim = ClaimOf(*testing::UnitTest::GetInstance()->current_test_info());
  if (!claim) return;
  if (!report_) FAIL() << "no graph was optimized";
  ExpectHolds(*claim, *report_);
}

}  // namespace graphopt
