// graphopt.v1.Graphopt, our own service.

#include <algorithm>

#include "graph/io/attr_proto.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "optimizer/optimizer.h"
#include "proto/graphopt.grpc.pb.h"
#include "server/services.h"
#include "server/translate.h"

namespace graphopt {
namespace {

template <typename Request>
absl::StatusOr<Graph> TakeSource(Request& request) {
  GraphSpec spec;
  if (request.has_graph_file()) {
    absl::StatusOr<GraphSpec> parsed = ParseGraphFile(request.graph_file());
    RETURN_IF_ERROR(WithContext(parsed.status(), "graph_file"));
    spec = *std::move(parsed);
  } else {
    ASSIGN_OR_RETURN(spec, TakeGraph(*request.mutable_graph()));
  }
  request.clear_source();
  if (spec.nodes.empty()) return Invalid("the request has no nodes; set graph or graph_file");
  return Link(std::move(spec));
}

// Spells `only` as rules that are disabled, so that a request's own list cannot bring one back.
void DisableAllButOnly(SessionOptions& options) {
  if (options.only.empty()) return;
  for (const RuleInfo& rule : AllRules()) {
    const bool stays = rule.numerics == "opt-in" || options.only.contains(std::string(rule.pass)) ||
                       options.only.contains(std::string(rule.name));
    if (!stays) options.disabled.emplace(rule.name);
  }
}

template <typename Request>
SessionOptions WithSwitches(const Request& request, SessionOptions options) {
  options.fast_math |= request.fast_math();
  options.disabled.insert(request.disable().begin(), request.disable().end());
  if (!request.passes().empty()) {
    DisableAllButOnly(options);
    options.only = {request.passes().begin(), request.passes().end()};
  }
  return options;
}

absl::StatusOr<InputChanges> TakeInputChanges(v1::OptimizeRequest& request) {
  InputChanges changes = {.cuts = {request.inputs().begin(), request.inputs().end()}};
  RepeatBudget budget;
  for (auto& [name, proto] : *request.mutable_bind()) {
    absl::StatusOr<Tensor> value = TakeFeed(name, proto, budget);
    RETURN_IF_ERROR(WithContext(value.status(), "bind"));
    changes.values[name] = *std::move(value);
  }
  for (const auto& [name, proto] : request.shapes()) {
    if (proto.dim_size() > kMaxRank) {
      return Invalid("the shape of \"", name, "\" has over ", kMaxRank, " dimensions");
    }
    changes.shapes[name] = ShapeFromProto(proto);
  }
  return changes;
}

absl::StatusOr<OptimizerOptions> TakeOptions(v1::OptimizeRequest& request,
                                             const SessionOptions& defaults) {
  auto is_off_or_16_bits = [](DType dtype) {
    return dtype == DType::kUnknown || dtype == DType::kHalf || dtype == DType::kBFloat16;
  };
  const auto precision = static_cast<DType>(request.mixed_precision());
  if (!is_off_or_16_bits(precision)) {
    return Invalid("mixed_precision takes DT_HALF or DT_BFLOAT16, not ", precision);
  }
  const auto weights = static_cast<DType>(request.weights());
  if (!is_off_or_16_bits(weights) && weights != DType::kInt8) {
    return Invalid("weights takes DT_INT8, DT_HALF or DT_BFLOAT16, not ", weights);
  }
  ASSIGN_OR_RETURN(InputChanges inputs, TakeInputChanges(request));
  const SessionOptions switches = WithSwitches(request, defaults);
  return OptimizerOptions{.only = switches.only,
                          .disabled = switches.disabled,
                          .fast_math = switches.fast_math,
                          .clustering = request.clusters() ? Clustering::kAuto : Clustering::kNone,
                          .inputs = std::move(inputs),
                          .mixed_precision = precision,
                          .weight_storage = weights,
                          .strip_debug = request.strip_debug(),
                          .strip_devices = request.strip_devices(),
                          .explain = request.explain()};
}

void EventToProto(const Event& event, v1::Report::Event& proto) {
  proto.set_fired(event.fired);
  proto.set_pass(event.pass);
  proto.set_rule(event.rule);
  proto.set_function(event.function);
  proto.set_node(event.node);
  proto.set_op(event.op);
  proto.set_reason(event.reason);
  proto.mutable_absorbed()->Add(event.absorbed.begin(), event.absorbed.end());
  proto.mutable_results()->Add(event.results.begin(), event.results.end());
}

void ReportToProto(const OptimizerReport& report, v1::Report& proto) {
  for (const PassReport& pass : report.passes) {
    v1::Report::Pass& entry = *proto.add_passes();
    entry.set_name(pass.name);
    entry.set_nodes_before(pass.nodes_before);
    entry.set_nodes_after(pass.nodes_after);
    entry.set_seconds(pass.seconds);
    entry.mutable_rules_fired()->insert(pass.rules_fired.begin(), pass.rules_fired.end());
  }
  proto.mutable_ops_before()->insert(report.ops_before.begin(), report.ops_before.end());
  proto.mutable_ops_after()->insert(report.ops_after.begin(), report.ops_after.end());
  proto.set_clusters(report.clusters);
  proto.mutable_kept_sinks()->Add(report.kept_sinks.begin(), report.kept_sinks.end());
  for (const Event& event : report.events) EventToProto(event, *proto.add_events());
}

class GraphoptService final : public v1::Graphopt::Service {
 public:
  explicit GraphoptService(SessionOptions defaults) : defaults_(std::move(defaults)) {}

  grpc::Status Optimize(grpc::ServerContext* /*context*/, const v1::OptimizeRequest* request,
                        v1::OptimizeResponse* response) override {
    return Answer("Optimize", [&] { return OptimizeOnce(Owned(request), *response); });
  }

  grpc::Status Run(grpc::ServerContext* context, const v1::RunRequest* request,
                   v1::RunResponse* response) override {
    return Answer("Run", [&] { return RunOnce(*context, Owned(request), *response); });
  }

 private:
  absl::Status OptimizeOnce(v1::OptimizeRequest& request, v1::OptimizeResponse& response) const {
    const bool as_file = request.has_graph_file();
    ASSIGN_OR_RETURN(Graph graph, TakeSource(request));
    ASSIGN_OR_RETURN(const OptimizerOptions options, TakeOptions(request, defaults_));
    const Endpoints endpoints{.feeds = {request.feeds().begin(), request.feeds().end()},
                              .fetches = {request.fetches().begin(), request.fetches().end()},
                              .targets = {request.targets().begin(), request.targets().end()}};
    ASSIGN_OR_RETURN(const OptimizerReport report, graphopt::Optimize(graph, endpoints, options));
    ASSIGN_OR_RETURN(const GraphSpec optimized, Unlink(graph));
    GraphToProto(optimized, *response.mutable_graph());
    if (response.graph().ByteSizeLong() > INT_MAX) {
      return absl::ResourceExhaustedError("the result is over the limit of 2 GiB for a GraphDef");
    }
    if (as_file) response.set_graph_file(Serialized(response.graph()));
    ReportToProto(report, *response.mutable_report());
    return absl::OkStatus();
  }

  absl::Status RunOnce(const grpc::ServerContext& context, v1::RunRequest& request,
                       v1::RunResponse& response) const {
    ASSIGN_OR_RETURN(Graph graph, TakeSource(request));
    Endpoints endpoints{.fetches = {request.fetches().begin(), request.fetches().end()},
                        .targets = {request.targets().begin(), request.targets().end()}};
    for (const auto& [name, feed] : request.feeds()) endpoints.feeds.push_back(name);
    std::ranges::sort(endpoints.feeds);  // The map's order changes from call to call.
    std::vector<Tensor> feeds;
    RepeatBudget budget;
    for (const std::string& name : endpoints.feeds) {
      ASSIGN_OR_RETURN(feeds.emplace_back(),
                       TakeFeed(name, request.mutable_feeds()->at(name), budget));
    }

    ClientSession session(std::move(graph), WithSwitches(request, defaults_));
    const RunWishes wishes{.step_stats = true,
                           .partition_graphs = request.output_partition_graphs()};
    ASSIGN_OR_RETURN(const DeclaredRun run, session.Declare(std::move(endpoints), wishes));
    ASSIGN_OR_RETURN(const RunOutcome outcome,
                     RunForClient(context, session, run, feeds, *response.mutable_metadata()));
    for (int i = 0; i < request.fetches_size(); ++i) {
      const auto [entry, is_new] = response.mutable_tensors()->try_emplace(request.fetches(i));
      if (is_new) TensorToProto(outcome.results[i], TensorEncoding::kTyped, entry->second);
    }
    for (const StepRecord& step : outcome.trace) {
      if (!step.members.empty()) (*response.mutable_clusters())[step.node] = MembersToProto(step);
    }
    return absl::OkStatus();
  }

  const SessionOptions defaults_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeGraphoptService(const SessionOptions& defaults) {
  return std::make_unique<GraphoptService>(defaults);
}

}  // namespace graphopt
