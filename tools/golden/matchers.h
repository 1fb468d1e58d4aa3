#ifndef TOOLS_GOLDEN_MATCHERS_H_
#define TOOLS_GOLDEN_MATCHERS_H_

// Golden tests in GoogleTest. See docs/golden-tests.md.
//
//   const TracedRun run = RunTraced(ReadGraphFile("model.pb"),
//                                   {.feeds = {{"x", ReadNpy("x.npy")}}, .fetches = {"y"}});
//   EXPECT_THAT(run, DidNotRun("Transpose"));
//   EXPECT_THAT(run, SameValuesAsUnoptimized());

#include <ostream>
#include <string>
#include <vector>

#include "api/collector.h"
#include "gmock/gmock.h"
#include "graph/io/graph_file.h"  // IWYU pragma: export
#include "graph/io/notation.h"    // IWYU pragma: export
#include "graph/io/npy.h"         // IWYU pragma: export
#include "gtest/gtest.h"
#include "tools/golden/traced_run.h"  // IWYU pragma: export

namespace graphopt {

// A call that a GraphCollector saw.
TracedRun RunOf(const api::CollectedCall& call);

// No matcher accepts a run that failed.

// `op` is a type, such as "MatMul". Both see the members of clusters.
testing::Matcher<const TracedRun&> Ran(std::string op);
testing::Matcher<const TracedRun&> DidNotRun(std::string op);

// All labels, in order. A cluster's members follow its `_XlaRun`, each after two spaces.
testing::Matcher<const TracedRun&> HasLabels(std::vector<std::string> labels);

// Floats may differ by `tolerance * max(1, |unoptimized|)`. Zero asks for the same bits.
testing::Matcher<const TracedRun&> SameValuesAsUnoptimized(double tolerance = kDefaultTolerance);

testing::AssertionResult PassesGoldenFile(const std::string& path);

// Shows a run's labels and values, or its error, when a matcher fails.
void PrintTo(const TracedRun& run, std::ostream* out);

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_MATCHERS_H_
