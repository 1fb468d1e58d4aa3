#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include "absl/base/no_destructor.h"
#include "graph/status_macros.h"
#include "tools/cli/job.h"
#include "tools/cli/profile.h"
#include "tools/cli/subcommands.h"
#include "tools/cli/table.h"
#include "tools/json/json.h"

namespace graphopt {
namespace {

constexpr Flag kSecondsFlag = {"seconds", "S", "How long to time runs. The default is 2."};
constexpr Flag kJsonFlag = {"json", "", "Print the figures as one JSON object."};
constexpr Flag kProfileFlag = {"profile", "", "Also show where the time goes, by op."};

constexpr double kWarmUpShare = 0.1;
constexpr double kProfileShare = 0.25;
constexpr int kFewestRuns = 5;

using Clock = std::chrono::steady_clock;

double Microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

// Keeps a uniform sample of the times, so that a long benchmark takes no more memory.
class Timings {
 public:
  void Add(double micros) {
    least_ = std::min(least_, micros);
    ++count_;
    if (sample_.size() < kSampleSize) {
      sample_.push_back(micros);
    } else if (const size_t slot = random_() % count_; slot < kSampleSize) {
      sample_[slot] = micros;
    }
  }

  double Quantile(double share) {
    const auto rank = sample_.begin() + static_cast<int>(share * sample_.size());
    std::ranges::nth_element(sample_, rank);
    return *rank;
  }
  double least() const { return least_; }
  int64_t count() const { return count_; }

 private:
  static constexpr size_t kSampleSize = 1 << 15;

  std::vector<double> sample_;
  std::mt19937_64 random_;
  double least_ = INFINITY;
  int64_t count_ = 0;
};

// Leaves the last run's fetches in `results`.
absl::StatusOr<Timings> TimeRuns(const Job& job, double seconds, int fewest_runs,
                                 std::vector<Tensor>& results) {
  const RunOptions options;
  const Clock::time_point begin = Clock::now();
  Timings timings;
  for (Clock::time_point end = begin;
       timings.count() < fewest_runs || Microseconds(end - begin) < seconds * 1e6;) {
    const Clock::time_point start = Clock::now();
    results.clear();  // Lets this run reuse their buffers.
    ASSIGN_OR_RETURN(results, job.Run(options));
    end = Clock::now();
    timings.Add(Microseconds(end - start));
  }
  return timings;
}

// Leaves the last run's steps in `trace`.
absl::StatusOr<Profile> ProfileRuns(const Job& job, double seconds, Trace& trace) {
  const Clock::time_point begin = Clock::now();
  Profile profile;
  for (int64_t runs = 0; runs < kFewestRuns || Microseconds(Clock::now() - begin) < seconds * 1e6;
       ++runs) {
    trace.clear();
    RETURN_IF_ERROR(job.Run({.trace = &trace}).status());
    profile.Add(trace);
  }
  return profile;
}

void PrintJson(Timings& timings, double first_result, const Profile* profile) {
  auto micros = [](double value) { return Json::Number(std::round(value * 1e3) / 1e3); };
  Json::Members figures = {{"median_us", micros(timings.Quantile(0.5))},
                           {"min_us", micros(timings.least())},
                           {"p90_us", micros(timings.Quantile(0.9))},
                           {"first_result_us", micros(first_result)},
                           {"runs", Json::Number(static_cast<double>(timings.count()))}};
  if (profile != nullptr) figures.emplace_back("profile", profile->ToJson());
  std::cout << Json::Object(figures).text() << "\n";
}

void PrintTables(Timings& timings, double first_result, const Profile* profile) {
  PrintTable({{"median", ReadableTime(timings.Quantile(0.5))},
              {"fastest", ReadableTime(timings.least())},
              {"90th percentile", ReadableTime(timings.Quantile(0.9))},
              {"first result", ReadableTime(first_result)},
              {"timed runs", absl::StrCat(timings.count())}},
             "ll");
  if (profile == nullptr) return;
  std::cout << "\n";
  profile->Print();
}

absl::Status Bench(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const double seconds, arguments.Number(kSecondsFlag, 2));
  const bool labels = arguments.Has(kLabelsFlag);
  if (arguments.Has(kJsonFlag) && labels) return UsageError("--json cannot go with --labels");
  Progress progress("loading");
  ASSIGN_OR_RETURN(Job opened, OpenJob(arguments, progress));
  const absl::NoDestructor<Job> job(std::move(opened));  // Exit frees it faster.
  progress.Show("running");
  ASSIGN_OR_RETURN(std::vector<Tensor> results, job->Run());
  const double first_result = Microseconds(Clock::now() - job->model_opened);

  progress.Show("warming up");
  results.clear();
  ASSIGN_OR_RETURN(results, job->Run({.wait_for_compilation = true}));
  RETURN_IF_ERROR(TimeRuns(*job, seconds * kWarmUpShare, 1, results).status());
  progress.Show("measuring");
  ASSIGN_OR_RETURN(Timings timings, TimeRuns(*job, seconds, kFewestRuns, results));

  // Tracing costs time, so it has runs of its own.
  Trace trace;
  std::optional<Profile> profile;
  if (arguments.Has(kProfileFlag)) {
    progress.Show("profiling");
    ASSIGN_OR_RETURN(profile, ProfileRuns(*job, seconds * kProfileShare, trace));
  } else if (labels || !job->trace_file.empty()) {
    RETURN_IF_ERROR(job->Run({.trace = &trace}).status());
  }
  progress.End();
  RETURN_IF_ERROR(job->WriteFiles(results, trace));

  if (labels && !trace.empty()) {
    PrintLabels(trace);
    std::cout << "\n";
  }
  const auto print = arguments.Has(kJsonFlag) ? PrintJson : PrintTables;
  print(timings, first_result, profile ? &*profile : nullptr);
  return absl::OkStatus();
}

}  // namespace

Command BenchCommand() {
  std::vector<Flag> flags = JobFlags();
  flags.insert(flags.begin(), {kSecondsFlag, kJsonFlag, kProfileFlag});
  return {
      .name = "bench",
      .operand = "MODEL",
      .summary = "Time a graph's steady run and its first result.",
      .details =
          "It waits for compilation and warms up, then times whole runs from feeds to "
          "fetches. Fetch files get the results of the last timed run.",
      .flags = std::move(flags),
      .examples = R"(
  # Time a model for five seconds.
  graphopt bench model.pb --feed=image=cat.npy --fetch=logits --seconds=5

  # The same without optimization, for a script to compare.
  graphopt bench model.pb --feed=image=cat.npy --fetch=logits --no-optimize --json

  # Which ops take the time?
  graphopt bench model.pb --feed=image=cat.npy --fetch=logits --profile
)",
      .run = Bench,
  };
}

}  // namespace graphopt
