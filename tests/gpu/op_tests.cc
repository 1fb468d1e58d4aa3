// Runs each graph of op_cases.txt on a GPU, compiled and op by op, and compares it with the CPU.

#include <gmock/gmock.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "executor/test_support.h"
#include "tests/gpu/fixture.h"
#include "tests/gpu/op_cases_source.h"
#include "tools/verify/random_feeds.h"

namespace graphopt {
namespace {

struct OpCase {
  double share = 0;
  std::string graph;
};

class OpTest final : public GpuTest {
 public:
  OpTest(Target target, OpCase given) : GpuTest(target), case_(std::move(given)) {}

 private:
  void TestBody() override {
    const Graph graph = ParseGraph(case_.graph);
    Endpoints endpoints;
    InputTypes inputs;
    for (Node* node : graph.nodes()) {
      if (node->Is("Placeholder")) inputs[node->name()] = node->type();
      for (int port = 0; port < node->num_outputs() && node->uses().empty(); ++port)
        endpoints.fetches.push_back(node->output(port).name());
    }
    std::vector<Tensor> feeds;
    const auto drawn = RandomFeeds(inputs, Draw::kSigned, /*seed=*/7).value();
    for (const auto& [name, feed] : drawn) {
      endpoints.feeds.push_back(name);
      feeds.push_back(feed);
    }

    const auto on_cpu = Session(graph.Clone(), AsWritten(Jit::kOff)).Prepare(endpoints).value();
    const auto on_gpu =
        Session(graph.Clone(), OnGpus(AsWritten(Jit::kAlways))).Prepare(endpoints).value();
    constexpr int kRuns = 4;  // The later ones are replays, and the last is traced.
    Trace trace;
    for (int run = 1; run <= kRuns; ++run) {
      const auto expected = on_cpu->Run(feeds, {});
      ASSERT_TRUE(expected.ok()) << expected.status();
      const auto actual = on_gpu->Run(feeds, {.trace = run == kRuns ? &trace : nullptr});
      ASSERT_TRUE(actual.ok()) << actual.status();
      ExpectClose(*actual, *expected, endpoints.fetches, case_.share);
      if (HasFailure()) return;
    }
    EXPECT_THAT(LabelsOn(kCpu, trace), testing::IsEmpty());
  }

  const OpCase case_;
};

}  // namespace

void RegisterOpTests() {
  const std::vector<std::string_view> parts = absl::StrSplit(OpCasesSource(), "\n== ");
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::pair<std::string_view, std::string> lines =
        absl::StrSplit(part, absl::MaxSplits('\n', 1));
    const std::pair<std::string, std::string> heading = absl::StrSplit(lines.first, ' ');
    RegisterOnEachTarget<OpTest>("Ops", heading.first,
                                 OpCase{std::stod(heading.second), lines.second});
  }
}

}  // namespace graphopt
