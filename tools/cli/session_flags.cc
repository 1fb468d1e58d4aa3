#include "tools/cli/session_flags.h"

#include <glog/logging.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "graph/io/npy.h"
#include "graph/status_macros.h"
#include "kernels/gpu/discovery.h"
#include "kernels/gpu/gpu.h"
#include "kernels/machine.h"

namespace graphopt {

namespace {

// They stay open until the process ends.
absl::StatusOr<std::vector<gpu::Gpu*>> OpenGpus() {
  ASSIGN_OR_RETURN(std::vector<std::unique_ptr<gpu::Device>> devices, gpu::OpenDevices());
  std::vector<gpu::Gpu*> gpus;
  for (std::unique_ptr<gpu::Device>& device : devices) {
    ASSIGN_OR_RETURN(std::unique_ptr<gpu::Gpu> opened,
                     gpu::Gpu::Open(std::move(device), static_cast<int>(gpus.size())));
    gpus.push_back(opened.release());
  }
  return gpus;
}

absl::StatusOr<std::vector<gpu::Gpu*>> GpusFor(std::string_view device) {
  if (device == "cpu") return std::vector<gpu::Gpu*>();
  absl::StatusOr<std::vector<gpu::Gpu*>> gpus = OpenGpus();
  if (gpus.ok()) return gpus;
  if (device == "gpu")
    return absl::FailedPreconditionError(absl::StrCat("--device=gpu: ", gpus.status().message()));
  VLOG(1) << "No GPU is used: " << gpus.status().message();
  return std::vector<gpu::Gpu*>();
}

absl::Status ApplyThreadsFlag(const Arguments& arguments) {
  constexpr int kMostThreads = 1024;
  if (!arguments.Has(kThreadsFlag)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t threads, arguments.Integer(kThreadsFlag, 0, 1, kMostThreads));
  SetPoolThreads(static_cast<int>(threads));
  return absl::OkStatus();
}

}  // namespace

std::set<std::string> NamesIn(const Arguments& arguments, const Flag& flag) {
  std::set<std::string> names;
  for (const std::string& list : arguments.All(flag)) {
    for (const std::string_view name : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
      names.emplace(absl::StripAsciiWhitespace(name));
    }
  }
  return names;
}

absl::StatusOr<SessionOptions> SessionOptionsFrom(const Arguments& arguments) {
  RETURN_IF_ERROR(ApplyThreadsFlag(arguments));
  const std::string jit = arguments.Last(kJitFlag);
  SessionOptions options{.disabled = NamesIn(arguments, kDisableFlag),
                         .fast_math = arguments.Has(kFastMathFlag),
                         .only = NamesIn(arguments, kPassesFlag)};
  if (jit == "off") options.jit = Jit::kOff;
  if (jit == "always") options.jit = Jit::kAlways;
  if (arguments.Has(kNoOptimizeFlag)) {
    if (arguments.Has(kFastMathFlag) || arguments.Has(kPassesFlag) || arguments.Has(kDisableFlag) ||
        (!jit.empty() && jit != "off")) {
      return UsageError(
          "--no-optimize cannot go with --fast-math, --passes, --disable or --jit=auto|always");
    }
    options = SessionOptions::Unoptimized();
  }
  ASSIGN_OR_RETURN(options.gpus, GpusFor(arguments.Last(kDeviceFlag)));
  return options;
}

absl::StatusOr<std::pair<std::string, Tensor>> ReadFeed(const Flag& flag, std::string_view value) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(value, absl::MaxSplits('=', 1));
  const auto& [tensor, file] = parts;
  if (tensor.empty() || file.empty()) {
    return UsageError(
        absl::StrCat("--", flag.name, " takes ", flag.value, ", not \"", value, "\""));
  }
  absl::StatusOr<Tensor> feed = ReadNpy(file);
  RETURN_IF_ERROR(WithContext(feed.status(), absl::StrCat("feed \"", tensor, "\"")));
  return std::pair(tensor, *std::move(feed));
}

}  // namespace graphopt
