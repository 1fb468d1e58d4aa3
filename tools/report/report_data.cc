#include "tools/report/report_data.h"

#include "graph/status_macros.h"
#include "tools/cost/summary.h"
#include "tools/report/graph_data.h"
#include "tools/report/string_table.h"

namespace graphopt {
namespace {

// Pairs, as a name such as "__proto__" would make a poor key.
template <typename Number>
Json Pairs(const std::map<std::string, Number>& numbers) {
  return Json::ArrayOf(numbers, [](const auto& entry) {
    return Json::Array({Json::String(entry.first), Json::Number(entry.second)});
  });
}

Json DescribePass(const PassReport& pass) {
  return Json::Object({{"name", Json::String(pass.name)},
                       {"before", Json::Integer(pass.nodes_before)},
                       {"after", Json::Integer(pass.nodes_after)},
                       {"seconds", Json::Number(pass.seconds)},
                       {"fired", Pairs(pass.rules_fired)}});
}

Json DescribeRule(const RuleInfo& rule) {
  return Json::Object({{"pass", Json::String(rule.pass)},
                       {"name", Json::String(rule.name)},
                       {"numerics", Json::String(rule.numerics)},
                       {"summary", Json::String(rule.summary)}});
}

Json DescribeEvents(const std::vector<Event>& events, StringTable& strings) {
  auto texts = [&](std::string Event::* member) {
    return Json::ArrayOf(events, [&](const Event& event) { return strings.Add(event.*member); });
  };
  auto lists = [&](std::vector<std::string> Event::* member) {
    return Json::ArrayOf(events, [&](const Event& event) { return strings.AddAll(event.*member); });
  };
  return Json::Object({
      {"fired", Json::ArrayOf(events, [](const Event& event) { return Json::Bool(event.fired); })},
      {"pass", texts(&Event::pass)},
      {"rule", texts(&Event::rule)},
      {"function", texts(&Event::function)},
      {"node", texts(&Event::node)},
      {"op", texts(&Event::op)},
      {"reason", texts(&Event::reason)},
      {"absorbed", lists(&Event::absorbed)},
      {"results", lists(&Event::results)},
  });
}

// A graph that cannot be costed is still worth seeing.
Json DescribeFlops(const Graph& graph) {
  const absl::StatusOr<ModelSummary> summary = Summarize(graph.Clone(), {});
  if (!summary.ok()) return Json::Object({{"error", Json::String(summary.status().message())}});
  std::map<std::string, double> by_op;
  for (const auto& [name, op] : summary->ops) {
    if (op.flops.known > 0) by_op[name] = op.flops.known;
  }
  return Json::Object({{"byOp", Pairs(by_op)}, {"partial", Json::Bool(summary->flops.partial)}});
}

absl::StatusOr<Json> DescribeSide(const Graph& graph, StringTable& strings) {
  ASSIGN_OR_RETURN(Json graphs, DescribeGraphAndBodies(graph, strings));
  return Json::Object({{"graphs", std::move(graphs)}, {"flops", DescribeFlops(graph)}});
}

}  // namespace

absl::StatusOr<Json> ReportData(const Graph& before, const Graph& after,
                                const OptimizerReport& report, const ReportOptions& options) {
  StringTable strings;
  ASSIGN_OR_RETURN(Json before_side, DescribeSide(before, strings));
  ASSIGN_OR_RETURN(Json after_side, DescribeSide(after, strings));
  Json events = DescribeEvents(report.events, strings);
  return Json::Object({{"title", Json::String(options.title)},
                       {"before", std::move(before_side)},
                       {"after", std::move(after_side)},
                       {"passes", Json::ArrayOf(report.passes, DescribePass)},
                       {"rules", Json::ArrayOf(AllRules(), DescribeRule)},
                       {"events", std::move(events)},
                       {"seconds", Pairs(options.seconds_by_node)},
                       {"strings", strings.ToJson()}});
}

}  // namespace graphopt
