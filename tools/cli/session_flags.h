#ifndef TOOLS_CLI_SESSION_FLAGS_H_
#define TOOLS_CLI_SESSION_FLAGS_H_

// The flags of a session, which several subcommands share.

#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "graph/graph.h"
#include "tools/cli/command.h"

namespace graphopt {

inline constexpr Flag kJitFlag = {
    "jit", "off|auto|always",
    "Compile no clusters, those that pay off (the default), or every op that can be compiled."};
inline constexpr Flag kDeviceFlag = {"device", "auto|cpu|gpu",
                                     "Where ops run: on a GPU if there is one (the default), on "
                                     "the CPU only, or on a GPU that must be there."};
inline constexpr Flag kThreadsFlag = {
    "threads", "N",
    "How many threads share the work of a step. The default is one for each processor."};
inline constexpr Flag kPassesFlag = {"passes", "NAME,...", "Run only these passes or rules."};
inline constexpr Flag kDisableFlag = {"disable", "NAME,...", "Leave out these passes or rules."};
inline constexpr Flag kFastMathFlag = {
    "fast-math", "", "Allow rewrites that change rounding, NaN, infinities or signed zeros."};
inline constexpr Flag kNoOptimizeFlag = {
    "no-optimize", "", "Run the graph as it is written, with no rewrites and no clusters."};

// The items of each list that the flag was given.
std::set<std::string> NamesIn(const Arguments& arguments, const Flag& flag);

// From those of the flags above that were given. --threads takes effect here, for the process.
absl::StatusOr<SessionOptions> SessionOptionsFrom(const Arguments& arguments);

// The value of `flag`, which has the form TENSOR=IN.npy, as the tensor's name and the file's
// contents.
absl::StatusOr<std::pair<std::string, Tensor>> ReadFeed(const Flag& flag, std::string_view value);

}  // namespace graphopt

#endif  // TOOLS_CLI_SESSION_FLAGS_H_
