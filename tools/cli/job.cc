#include "tools/cli/job.h"

#include <filesystem>
#include <iostream>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "graph/io/npy.h"
#include "graph/status_macros.h"
#include "tools/cli/session_flags.h"
#include "tools/golden/labels.h"

namespace graphopt {
namespace {

constexpr Flag kFeedFlag = {"feed", "TENSOR=IN.npy", "Feed this tensor from a file."};
constexpr Flag kFetchFlag = {"fetch", "TENSOR[=OUT.npy]",
                             "Compute this tensor, and write it to a file if one is named."};
constexpr Flag kTargetFlag = {"target", "NODE", "Run this node for its effects."};
constexpr Flag kInitFlag = {"init", "NODE", "Run this node once, first, without feeds."};

std::pair<std::string, std::string> SplitTensorAndFile(std::string_view value) {
  return absl::StrSplit(value, absl::MaxSplits('=', 1));
}

absl::Status AddFetches(const Arguments& arguments, Job& job) {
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
  return absl::OkStatus();
}

absl::Status AddFeeds(const Arguments& arguments, Job& job) {
  for (const std::string& value : arguments.All(kFeedFlag)) {
    const auto [tensor, file] = SplitTensorAndFile(value);
    if (tensor.empty() || file.empty()) {
      return UsageError(absl::StrCat("--feed takes ", kFeedFlag.value, ", not \"", value, "\""));
    }
    absl::StatusOr<Tensor> feed = ReadNpy(file);
    RETURN_IF_ERROR(WithContext(feed.status(), absl::StrCat("feed \"", tensor, "\"")));
    job.endpoints.feeds.push_back(tensor);
    job.feeds.push_back(*std::move(feed));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Flag> JobFlags() {
  return {kFeedFlag, kFetchFlag,  kTargetFlag,  kInitFlag,     kLabelsFlag,
          kJitFlag,  kDeviceFlag, kDisableFlag, kFastMathFlag, kNoOptimizeFlag};
}

absl::StatusOr<Job> OpenJob(const Arguments& arguments) {
  if (!arguments.Has(kFetchFlag) && !arguments.Has(kTargetFlag)) {
    return UsageError("give a --fetch or a --target; 'graphopt optimize MODEL' lists the sinks");
  }
  Job job{.endpoints = {.targets = arguments.All(kTargetFlag)}};
  RETURN_IF_ERROR(AddFetches(arguments, job));
  ASSIGN_OR_RETURN(SessionOptions options, SessionOptionsFrom(arguments));
  RETURN_IF_ERROR(AddFeeds(arguments, job));
  ASSIGN_OR_RETURN(Graph graph, LoadModel(arguments.operands[0]));

  // The session ends here, and with it the weights that optimization has replaced.
  Session session(std::move(graph), std::move(options));
  if (arguments.Has(kInitFlag)) {
    ASSIGN_OR_RETURN(const auto initializer,
                     session.Prepare({.targets = arguments.All(kInitFlag)}));
    RETURN_IF_ERROR(initializer->Run({}, {}).status());
  }
  ASSIGN_OR_RETURN(job.callable, session.Prepare(job.endpoints));
  return job;
}

void PrintLabels(const Trace& trace) {
  for (const std::string& line : LabelLines(trace)) std::cout << line << "\n";
}

}  // namespace graphopt
