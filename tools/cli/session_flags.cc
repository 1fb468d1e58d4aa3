#include "tools/cli/session_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "graph/io/graph_file.h"
#include "graph/io/npy.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "kernels/machine.h"

namespace graphopt {

namespace {

absl::Status ApplyThreadsFlag(const Arguments& arguments) {
  constexpr int kMostThreads = 1024;
  if (!arguments.Has(kThreadsFlag)) return absl::OkStatus();
  const std::string text = arguments.Last(kThreadsFlag);
  int threads = 0;
  if (!absl::SimpleAtoi(text, &threads) || threads < 1 || threads > kMostThreads) {
    return UsageError(
        absl::StrCat("--threads takes a number from 1 to ", kMostThreads, ", not \"", text, "\""));
  }
  SetPoolThreads(threads);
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
  if (arguments.Last(kDeviceFlag) == "gpu") {
    return absl::FailedPreconditionError("--device=gpu: this build of graphopt has no GPU support");
  }
  RETURN_IF_ERROR(ApplyThreadsFlag(arguments));
  const std::string jit = arguments.Last(kJitFlag);
  if (arguments.Has(kNoOptimizeFlag)) {
    if (arguments.Has(kFastMathFlag) || arguments.Has(kPassesFlag) || arguments.Has(kDisableFlag) ||
        (!jit.empty() && jit != "off")) {
      return UsageError(
          "--no-optimize cannot go with --fast-math, --passes, --disable or --jit=auto|always");
    }
    return SessionOptions::Unoptimized();
  }
  SessionOptions options{.disabled = NamesIn(arguments, kDisableFlag),
                         .fast_math = arguments.Has(kFastMathFlag),
                         .only = NamesIn(arguments, kPassesFlag)};
  if (jit == "off") options.jit = Jit::kOff;
  if (jit == "always") options.jit = Jit::kAlways;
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

absl::StatusOr<Graph> LoadModel(const std::string& path) {
  ASSIGN_OR_RETURN(GraphSpec spec, ReadGraphFile(path));
  absl::StatusOr<Graph> graph = Link(std::move(spec));
  RETURN_IF_ERROR(WithContext(graph.status(), path));
  return graph;
}

}  // namespace graphopt
