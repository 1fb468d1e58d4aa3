#include "server/translate.h"

#include <algorithm>
#include <climits>

#include "graph/io/attr_proto.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;

// Whether Grappler would run the optimizer that `name` selects in a list and `toggle` otherwise.
bool GrapplerRuns(const tf::RewriterConfig& config, std::string_view name,
                  tf::RewriterConfig::Toggle toggle) {
  if (config.disable_meta_optimizer()) return false;
  if (config.optimizers().empty()) return toggle != tf::RewriterConfig::OFF;
  return std::ranges::find(config.optimizers(), name) != config.optimizers().end();
}

// The same for one that is off by default.
bool GrapplerOptsIn(const tf::RewriterConfig& config, std::string_view name,
                    tf::RewriterConfig::Toggle toggle) {
  return GrapplerRuns(config, name,
                      toggle == tf::RewriterConfig::DEFAULT ? tf::RewriterConfig::OFF : toggle);
}

DType MixedPrecisionOf(const tf::RewriterConfig& config) {
  if (GrapplerOptsIn(config, "auto_mixed_precision_mkl", config.auto_mixed_precision_mkl()) ||
      GrapplerOptsIn(config, "auto_mixed_precision_onednn_bfloat16",
                     config.auto_mixed_precision_onednn_bfloat16())) {
    return DType::kBFloat16;
  }
  const bool in_half =
      GrapplerOptsIn(config, "auto_mixed_precision", config.auto_mixed_precision()) ||
      GrapplerOptsIn(config, "auto_mixed_precision_cpu", config.auto_mixed_precision_cpu());
  return in_half ? DType::kHalf : DType::kUnknown;
}

// TensorFlow inlines, folds and merges in two places, so each of these stays on while either is.
std::vector<std::pair<std::string_view, bool>> PassSwitches(const tf::GraphOptions& options) {
  const tf::RewriterConfig& rewrites = options.rewrite_options();
  const tf::OptimizerOptions& classic = options.optimizer_options();
  const bool level_one = classic.opt_level() >= tf::OptimizerOptions::L1;
  const auto pruning =
      rewrites.disable_model_pruning() ? tf::RewriterConfig::OFF : tf::RewriterConfig::ON;
  return {
      {"inline", classic.do_function_inlining() ||
                     GrapplerRuns(rewrites, "function", rewrites.function_optimization())},
      {"identities", GrapplerRuns(rewrites, "pruning", pruning)},
      {"fold", level_one || classic.do_constant_folding() ||
                   GrapplerRuns(rewrites, "constfold", rewrites.constant_folding())},
      {"cse", level_one || classic.do_common_subexpression_elimination() ||
                  GrapplerRuns(rewrites, "common_subgraph_elimination",
                               rewrites.common_subgraph_elimination())},
      {"arithmetic", GrapplerRuns(rewrites, "arithmetic", rewrites.arithmetic_optimization())},
      {"control_flow", GrapplerRuns(rewrites, "loop", rewrites.loop_optimization())},
      {"functions", GrapplerRuns(rewrites, "function", rewrites.function_optimization())},
      {"shapes", GrapplerRuns(rewrites, "shape", rewrites.shape_optimization())},
      {"layout", GrapplerRuns(rewrites, "layout", rewrites.layout_optimizer())},
      {"batch_norm", GrapplerRuns(rewrites, "remap", rewrites.remapping())},
      {"dependencies", GrapplerRuns(rewrites, "dependency", rewrites.dependency_optimization())},
  };
}

void StepToProto(const StepRecord& step, tf::NodeExecStats& proto) {
  constexpr int64_t kNanosPerMicro = 1000;
  MergeSerialized(Serialized(MembersToProto(step)), proto);  // It stays, as an unknown field.
  proto.set_node_name(step.node);
  proto.set_timeline_label(step.label);
  proto.set_all_start_nanos(step.start_nanos);
  proto.set_op_end_rel_nanos(step.duration_nanos);
  proto.set_all_end_rel_nanos(step.duration_nanos);
  proto.set_all_start_micros(step.start_nanos / kNanosPerMicro);
  proto.set_op_end_rel_micros(step.duration_nanos / kNanosPerMicro);
  proto.set_all_end_rel_micros(step.duration_nanos / kNanosPerMicro);
}

}  // namespace

absl::StatusOr<SessionOptions> ApplyConfig(const tf::ConfigProto& config, SessionOptions options) {
  if (config.cluster_def().job_size() > 0) {
    return Invalid("ConfigProto.cluster_def is refused: this server contacts no other host");
  }
  const tf::GraphOptions& graph_options = config.graph_options();
  for (const auto& [pass, on] : PassSwitches(graph_options)) {
    if (!on) options.disabled.emplace(pass);
  }
  const tf::RewriterConfig& rewrites = graph_options.rewrite_options();
  options.mixed_precision = MixedPrecisionOf(rewrites);
  options.strip_debug = GrapplerOptsIn(rewrites, "debug_stripper", rewrites.debug_stripper());
  if (graph_options.optimizer_options().global_jit_level() == tf::OptimizerOptions::OFF ||
      rewrites.disable_meta_optimizer()) {
    options.jit = Jit::kOff;
  }
  options.soft_placement = config.allow_soft_placement();
  if (const auto most = config.device_count().find("GPU"); most != config.device_count().end()) {
    options.most_gpus = most->second;
  }
  return options;
}

Placement PlacementOnArrival(const tf::ConfigProto& config) {
  if (config.graph_options().place_pruned_graph()) return Placement::kKeep;
  return config.allow_soft_placement() ? Placement::kSoft : Placement::kStrict;
}

absl::Status CheckCallableDevices(const tf::CallableOptions& options) {
  for (const auto* devices : {&options.feed_devices(), &options.fetch_devices()}) {
    for (const auto& [tensor, device] : *devices) {
      if (CheckDevice(device, Placement::kStrict).ok()) continue;
      return Invalid("tensor \"", tensor, "\" cannot be fed or fetched on \"", device,
                     "\", only on ", kCpuDevice);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<RunWishes> WishesFromProto(const tf::RunOptions& options) {
  if (options.debug_options().debug_tensor_watch_opts_size() > 0) {
    return Invalid("RunOptions.debug_options is refused: tensors go to no file or other host");
  }
  RunWishes wishes{.step_stats = options.trace_level() == tf::RunOptions::FULL_TRACE,
                   .partition_graphs = options.output_partition_graphs()};
  if (options.timeout_in_ms() > 0) wishes.timeout = absl::Milliseconds(options.timeout_in_ms());
  return wishes;
}

absl::StatusOr<Tensor> TakeFeed(std::string_view name, tf::TensorProto& proto,
                                RepeatBudget& budget) {
  if (proto.dtype() == tf::DT_INVALID) return Invalid("feed \"", name, "\" has no dtype");
  absl::StatusOr<Tensor> tensor = TakeTensor(proto, budget);
  if (!tensor.ok()) return WithContext(tensor.status(), absl::StrCat("feed \"", name, "\""));
  return tensor;
}

absl::Status CheckResultSize(std::span<const Tensor> results) {
  size_t bytes = 0;
  for (const Tensor& result : results) {
    if (result.dtype() != DType::kString) {
      bytes += result.byte_size();
      continue;
    }
    for (const std::string& element : result.flat<std::string>()) bytes += element.size();
  }
  if (bytes <= INT_MAX) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the fetches have ", bytes, " bytes, over the limit of 2 GiB for a response"));
}

v1::ClusterMembers MembersToProto(const StepRecord& step) {
  v1::ClusterMembers members;
  for (const OpRecord& member : step.members) members.add_labels(member.label);
  return members;
}

void TraceToProto(const Trace& trace, tf::StepStats& proto) {
  std::map<int, std::vector<const StepRecord*>> by_device = {{kCpu, {}}};
  for (const StepRecord& step : trace) by_device[step.device].push_back(&step);
  for (const auto& [device, steps] : by_device) {
    tf::DeviceStepStats& stats = *proto.add_dev_stats();
    stats.set_device(DeviceName(device));
    for (const StepRecord* step : steps) StepToProto(*step, *stats.add_node_stats());
  }
}

}  // namespace graphopt
