#include "tools/cli/job.h"

#include <filesystem>
#include <iostream>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "graph/io/file.h"
#include "graph/io/npy.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "tools/cli/chrome_trace.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/output_files.h"
#include "tools/cli/session_flags.h"
#include "tools/golden/labels.h"

namespace graphopt {
namespace {

constexpr Flag kFeedFlag = {"feed", "TENSOR=IN.npy", "Feed this tensor from a file."};
constexpr Flag kFetchFlag = {"fetch", "TENSOR[=OUT.npy]",
                             "Compute this tensor, and write it to a file if one is named."};
constexpr Flag kTargetFlag = {"target", "NODE", "Run this node for its effects."};
constexpr Flag kInitFlag = {"init", "NODE", "Run this node once, first, without feeds."};
constexpr Flag kTraceFlag = {"trace", "FILE", "Write the steps of a run as a Chrome trace."};

std::pair<std::string, std::string> SplitTensorAndFile(std::string_view value) {
  return absl::StrSplit(value, absl::MaxSplits('=', 1));
}

absl::Status AddOutputs(const Arguments& arguments, Job& job) {
  std::set<std::filesystem::path> taken;
  for (const std::string& value : arguments.All(kFetchFlag)) {
    const auto [tensor, file] = SplitTensorAndFile(value);
    if (tensor.empty() || value.ends_with('=')) {
      return UsageError(absl::StrCat("--fetch takes ", kFetchFlag.value, ", not \"", value, "\""));
    }
    if (!file.empty() && !taken.insert(std::filesystem::path(file).lexically_normal()).second) {
      return UsageError(absl::StrCat("two fetches would be written to ", file));
    }
    job.endpoints.fetches.push_back(tensor);
    job.fetch_files.push_back(file);
  }
  if (!arguments.Has(kTraceFlag)) return absl::OkStatus();
  job.trace_file = arguments.Last(kTraceFlag);
  if (taken.contains(std::filesystem::path(job.trace_file).lexically_normal())) {
    return UsageError(absl::StrCat("a fetch and the trace would be written to ", job.trace_file));
  }
  return absl::OkStatus();
}

absl::Status AddFeeds(const Arguments& arguments, Job& job) {
  for (const std::string& value : arguments.All(kFeedFlag)) {
    ASSIGN_OR_RETURN(auto feed, ReadFeed(kFeedFlag, value));
    job.endpoints.feeds.push_back(std::move(feed.first));
    job.feeds.push_back(std::move(feed.second));
  }
  return absl::OkStatus();
}

bool LacksFeed(const LoadedModel& model, const std::string& key) {
  const std::string tensor = model.Input(key);
  auto is_it = [&](std::string_view feed) { return TensorName::Parse(feed).ToString() == tensor; };
  return model.graph.ValueNamed(tensor).ok() && std::ranges::none_of(model.endpoints.feeds, is_it);
}

// The executor knows only the nodes' names.
std::string NoteOnUnfedKeys(const LoadedModel& model) {
  std::string keys;
  for (const auto& [key, tensor] : model.signature.inputs) {
    if (LacksFeed(model, key)) absl::StrAppend(&keys, keys.empty() ? "" : ", ", key);
  }
  return keys.empty() ? "" : "; these inputs of the signature have no --feed: " + keys;
}

void AddDefaultFeeds(LoadedModel& model, Job& job) {
  for (const auto& [key, value] : model.signature.defaults) {
    if (!LacksFeed(model, key)) continue;
    model.endpoints.feeds.push_back(model.Input(key));
    job.feeds.push_back(value);
  }
}

}  // namespace

absl::Status Job::WriteFiles(std::span<const Tensor> results, const Trace& trace) const {
  std::vector<OutputFile> files;
  for (size_t i = 0; i < results.size(); ++i) {
    if (fetch_files[i].empty()) continue;
    files.push_back({fetch_files[i], std::bind_front(WriteNpy, results[i])});
  }
  if (!trace_file.empty()) {
    files.push_back(
        {trace_file, [&](const std::string& path) { return WriteFile(path, ChromeTrace(trace)); }});
  }
  return WriteOutputFiles(files);
}

std::vector<Flag> JobFlags() {
  return WithModelFlags({kFeedFlag, kFetchFlag, kTargetFlag, kInitFlag, kLabelsFlag, kTraceFlag,
                         kJitFlag, kDeviceFlag, kThreadsFlag, kPassesFlag, kDisableFlag,
                         kFastMathFlag, kNoOptimizeFlag});
}

absl::StatusOr<Job> OpenJob(const Arguments& arguments, Progress& progress) {
  if (!arguments.Has(kFetchFlag) && !arguments.Has(kTargetFlag)) {
    return UsageError("give a --fetch or a --target; 'graphopt optimize MODEL' lists the sinks");
  }
  Job job{.endpoints = {.targets = arguments.All(kTargetFlag)}};
  RETURN_IF_ERROR(AddOutputs(arguments, job));
  ASSIGN_OR_RETURN(SessionOptions options, SessionOptionsFrom(arguments));
  RETURN_IF_ERROR(AddFeeds(arguments, job));
  Endpoints kept = job.endpoints;
  std::ranges::copy(arguments.All(kInitFlag), std::back_inserter(kept.targets));
  job.model_opened = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(LoadedModel model, LoadModel(arguments, arguments.operands[0], std::move(kept)));
  model.endpoints.targets.resize(job.endpoints.targets.size());
  AddDefaultFeeds(model, job);
  options.files = model.files;
  const std::string unfed = NoteOnUnfedKeys(model);

  // The session ends here, and with it the weights that optimization has replaced.
  Session session(std::move(model.graph), std::move(options));
  RETURN_IF_ERROR(WithContext(Initialize(model.frozen, session), arguments.operands[0]));
  if (arguments.Has(kInitFlag)) {
    progress.Show("initializing");
    ASSIGN_OR_RETURN(const auto initializer,
                     session.Prepare({.targets = arguments.All(kInitFlag)}));
    RETURN_IF_ERROR(initializer->Run({}, {}).status());
  }
  progress.Show("planning");
  const auto callable = session.Prepare(model.endpoints);
  if (absl::IsInvalidArgument(callable.status()))
    return Invalid(callable.status().message(), unfed);
  ASSIGN_OR_RETURN(job.callable, callable);
  return job;
}

void PrintLabels(const Trace& trace) {
  for (const std::string& line : LabelLines(trace)) std::cout << line << "\n";
}

}  // namespace graphopt
