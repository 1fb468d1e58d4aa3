#include <iostream>

#include "absl/base/no_destructor.h"
#include "graph/io/notation.h"
#include "graph/status_macros.h"
#include "tools/cli/job.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr int64_t kMostElementsPrinted = 100;

absl::Status RunOnce(const Arguments& arguments) {
  Progress progress("loading");
  ASSIGN_OR_RETURN(Job opened, OpenJob(arguments, progress));
  const absl::NoDestructor<Job> job(std::move(opened));  // Exit frees it faster.
  progress.Show("running");
  const bool labels = arguments.Has(kLabelsFlag);
  Trace trace;
  ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                   job->Run({.trace = labels || !job->trace_file.empty() ? &trace : nullptr}));
  progress.End();
  RETURN_IF_ERROR(job->WriteFiles(results, trace));

  if (labels) PrintLabels(trace);
  std::string_view gap = labels && !trace.empty() ? "\n" : "";
  for (size_t i = 0; i < results.size(); ++i) {
    if (!job->fetch_files[i].empty()) continue;
    std::cout << std::exchange(gap, "") << job->endpoints.fetches[i] << " = "
              << SummarizeTensor(results[i], kMostElementsPrinted) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

Command RunCommand() {
  return {
      .name = "run",
      .operand = "MODEL",
      .summary = "Optimize a graph and run it once.",
      .details =
          "MODEL is a GraphDef, a MetaGraphDef or a SavedModel's folder. TENSOR is node:port, node "
          "for port 0, or a key of the signature. A "
          "fetch without a file is printed.",
      .flags = JobFlags(),
      .examples = R"(
  # Print a result.
  graphopt run model.pb --feed=image=cat.npy --fetch=logits

  # Run a SavedModel, by the keys of its signature.
  graphopt run export/1 --signature=predict --feed=images=cat.npy --fetch=scores
  # Save two results.
  graphopt run model.pb --feed=image=cat.npy --fetch=top:0=scores.npy --fetch=top:1=classes.npy

  # See what executes, with each op as a step of its own.
  graphopt run model.pb --feed=image=cat.npy --fetch=logits --labels --jit=off

  # See when it executes, in Perfetto or chrome://tracing.
  graphopt run model.pb --feed=image=cat.npy --fetch=logits --trace=trace.json
)",
      .run = RunOnce,
  };
}

}  // namespace graphopt
