#include "tools/cli/session_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "graph/io/graph_file.h"
#include "graph/link.h"
#include "graph/status_macros.h"

namespace graphopt {

std::set<std::string> DisabledNames(const Arguments& arguments) {
  std::set<std::string> names;
  for (const std::string& list : arguments.All(kDisableFlag)) {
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
  const std::string jit = arguments.Last(kJitFlag);
  if (arguments.Has(kNoOptimizeFlag)) {
    if (arguments.Has(kFastMathFlag) || arguments.Has(kDisableFlag) ||
        (!jit.empty() && jit != "off")) {
      return UsageError("--no-optimize cannot go with --fast-math, --disable or --jit=auto|always");
    }
    return SessionOptions::Unoptimized();
  }
  SessionOptions options{.disabled = DisabledNames(arguments),
                         .fast_math = arguments.Has(kFastMathFlag)};
  if (jit == "off") options.jit = Jit::kOff;
  if (jit == "always") options.jit = Jit::kAlways;
  return options;
}

absl::StatusOr<Graph> LoadModel(const std::string& path) {
  ASSIGN_OR_RETURN(GraphSpec spec, ReadGraphFile(path));
  absl::StatusOr<Graph> graph = Link(std::move(spec));
  RETURN_IF_ERROR(WithContext(graph.status(), path));
  return graph;
}

}  // namespace graphopt
