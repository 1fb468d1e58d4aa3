#ifndef TESTS_RANDOM_GRAPHS_CHECK_H_
#define TESTS_RANDOM_GRAPHS_CHECK_H_

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "tests/random_graphs/case.h"

namespace graphopt::random_graphs {

// How a case is run, to be compared with the graph as it is written.
enum class Route : uint8_t {
  kSession,   // In a session that optimizes it.
  kExported,  // Optimized as for a file, unlinked, linked again and run as it is.
  kUnfed,     // The same file, without the feeds that the graph can compute.
  kCompiled,  // In a session that optimizes it and compiles all that it can.
};
inline constexpr std::array<std::string_view, 4> kRouteNames = {"session", "exported",
                                                                "exported, unfed", "compiled"};

using RuleCounts = std::map<std::string, int64_t>;

// What the runs of a case gave: the values of all of them, or the first error.
struct Observation {
  absl::Status status;
  std::vector<std::pair<std::string, Tensor>> values;
};

// Runs the graph as it is written, with no call inlined.
Observation ObserveUnoptimized(const Case& test);

// Says how the route's answers differ from `expected`, the unoptimized ones, if they do. Adds the
// rules that fired to `fired`.
std::optional<std::string> FindDifference(const Case& test, const Observation& expected,
                                          Route route, const std::set<std::string>& disabled,
                                          RuleCounts& fired);

// The exported graph, in the notation for small graphs.
std::string FormatOptimized(const Case& test);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_CHECK_H_
