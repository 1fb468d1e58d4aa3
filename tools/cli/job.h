#ifndef TOOLS_CLI_JOB_H_
#define TOOLS_CLI_JOB_H_

// What `run` and `bench` share: a model that is ready to run on the feeds that their flags name.

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"

namespace graphopt {

inline constexpr Flag kLabelsFlag = {"labels", "",
                                     "Print each step that executed, as name = Op(inputs)."};

struct Job {
  absl::StatusOr<std::vector<Tensor>> Run(const RunOptions& options = {}) const {
    return callable->Run(feeds, options);
  }

  // The fetch files and the trace file: all or none.
  absl::Status WriteFiles(std::span<const Tensor> results, const Trace& trace) const;

  Endpoints endpoints;  // As the flags name them.
  std::vector<Tensor> feeds;
  std::vector<std::string> fetch_files;                // One for each fetch, empty if it has none.
  std::string trace_file;                              // Or empty.
  std::chrono::steady_clock::time_point model_opened;  // The feeds were read before.
  std::shared_ptr<const Callable> callable;
};

std::vector<Flag> JobFlags();

// Reads the model and the feeds, runs the --init nodes, and optimizes.
absl::StatusOr<Job> OpenJob(const Arguments& arguments, Progress& progress);

void PrintLabels(const Trace& trace);

}  // namespace graphopt

#endif  // TOOLS_CLI_JOB_H_
