// Runs the benchmark's workloads on a GPU, and compares them with the CPU. It counts a steady
// step's launches and copies on the test device, and times it on hardware.

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "graph/io/file.h"
#include "graph/io/graph_file.h"
#include "graph/io/npy.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "tests/gpu/fixture.h"

namespace graphopt {
namespace {

struct Workload {
  std::filesystem::path folder;
  Endpoints endpoints;
  std::vector<std::string> feed_files;
  std::string init;  // Empty unless it trains.
  double rtol = 0;
};

absl::StatusOr<Workload> ReadWorkload(const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(folder / "case.json"));
  google::protobuf::Struct json;
  RETURN_IF_ERROR(google::protobuf::util::JsonStringToMessage(text, &json));
  auto& fields = *json.mutable_fields();
  Workload workload = {.folder = folder,
                       .init = fields["init"].string_value(),
                       .rtol = fields["rtol"].number_value()};
  for (const auto& [tensor, file] : fields["feeds"].struct_value().fields()) {
    workload.endpoints.feeds.push_back(tensor);
    workload.feed_files.push_back(folder / file.string_value());
  }
  for (const auto& [tensor, file] : fields["fetches"].struct_value().fields())
    workload.endpoints.fetches.push_back(tensor);
  return workload;
}

class WorkloadTest final : public GpuTest {
 public:
  WorkloadTest(Target target, Workload workload)
      : GpuTest(target), workload_(std::move(workload)) {}

 private:
  void TestBody() override {
    for (const std::string& file : workload_.feed_files) feeds_.push_back(ReadNpy(file).value());
    const auto on_cpu = Open({});
    const auto on_gpu = Open(OnGpus());
    const int steps = workload_.init.empty() ? 2 : 8;
    std::vector<Tensor> expected;
    absl::StatusOr<std::vector<Tensor>> actual;
    for (int step = 0; step < steps; ++step) {
      expected = on_cpu->Run(feeds_, {}).value();
      actual = on_gpu->Run(feeds_, {});
      ASSERT_TRUE(actual.ok()) << actual.status();
    }
    for (size_t i = 0; i < expected.size(); ++i) {
      const std::string& name = workload_.endpoints.fetches[i];
      ExpectClose({&(*actual)[i], 1}, {&expected[i], 1}, {&name, 1},
                  name == "moved:0" ? 0.05 : workload_.rtol);
    }
    CheckSteadyStep(*on_gpu);
    if (!is_on_hardware()) return;
    Report(absl::StrFormat("%.3f ms on the CPU, %.3f ms on %s", MedianMillis(*on_cpu),
                           MedianMillis(*on_gpu), gpus_[0]->info().description));
  }

  std::shared_ptr<const Callable> Open(SessionOptions options) const {
    Session session(Link(ReadGraphFile(workload_.folder / "graph.pb").value()).value(),
                    std::move(options));
    if (!workload_.init.empty())
      session.Prepare({.targets = {workload_.init}}).value()->Run({}, {}).value();
    return session.Prepare(workload_.endpoints).value();
  }

  // Only feeds go up, and only fetches and conditions come down.
  void CheckSteadyStep(const Callable& step) {
    tally_.launches = tally_.replays = tally_.copies_in = tally_.copies_out = tally_.allocations =
        0;
    Trace trace;
    ASSERT_TRUE(step.Run(feeds_, {.trace = &trace}).ok());
    const int up = CountSteps("_CopyFromHostToGpu", trace);
    const int down = CountSteps("_CopyFromGpuToHost", trace);
    for (const StepRecord& record : trace) {
      EXPECT_TRUE(record.op != "_CopyFromHostToGpu" || record.node.starts_with("_recv_"))
          << record.label;
    }
    EXPECT_LE(down, std::ssize(workload_.endpoints.fetches) + CountSteps("If", trace) +
                        CountSteps("StatelessIf", trace));
    if (is_on_hardware()) return;
    EXPECT_EQ(tally_.copies_in, up);
    EXPECT_EQ(tally_.copies_out, down);
    EXPECT_EQ(tally_.allocations, 0);
    Report(absl::StrFormat("a step has %d launches, %d replays, %d copies up and %d down",
                           tally_.launches.load(), tally_.replays.load(), up, down));
  }

  double MedianMillis(const Callable& step) const {
    using Clock = std::chrono::steady_clock;
    step.Run(feeds_, {.wait_for_compilation = true}).value();
    std::vector<double> times;
    for (const auto end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
      const auto start = Clock::now();
      step.Run(feeds_, {}).value();
      times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  void Report(std::string_view figures) const {
    std::cout << workload_.folder.filename().string() << ": " << figures << "\n";
  }

  const Workload workload_;
  std::vector<Tensor> feeds_;
};

}  // namespace

absl::Status RegisterWorkloadTests(const std::string& folder) {
  std::error_code error;
  std::set<std::filesystem::path> cases;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error))
    cases.insert(entry.path());
  if (cases.empty()) return Invalid(folder, " has no workloads");
  for (const std::filesystem::path& path : cases) {
    ASSIGN_OR_RETURN(const Workload workload, ReadWorkload(path));
    RegisterOnEachTarget<WorkloadTest>("Workloads", path.filename(), workload);
  }
  return absl::OkStatus();
}

}  // namespace graphopt
