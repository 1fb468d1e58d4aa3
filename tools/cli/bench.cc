#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "graph/status_macros.h"
#include "tools/cli/fetch_files.h"
#include "tools/cli/job.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr Flag kSecondsFlag = {"seconds", "S", "How long to time runs. The default is 2."};
constexpr Flag kJsonFlag = {"json", "", "Print the figures as one JSON object."};

constexpr double kWarmUpShare = 0.1;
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

absl::StatusOr<double> SecondsFrom(const Arguments& arguments) {
  const std::string text = arguments.Last(kSecondsFlag, "2");
  double seconds = 0;
  if (absl::SimpleAtod(text, &seconds) && std::isfinite(seconds) && seconds >= 0) return seconds;
  return UsageError(
      absl::StrCat("--seconds takes a number that is not negative, not \"", text, "\""));
}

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

std::string Readable(double micros) {
  if (micros < 1e3) return absl::StrFormat("%.2f us", micros);
  return micros < 1e6 ? absl::StrFormat("%.2f ms", micros / 1e3)
                      : absl::StrFormat("%.2f s", micros / 1e6);
}

void PrintFigures(Timings& timings, double first_result, bool as_json) {
  const double median = timings.Quantile(0.5);
  const double p90 = timings.Quantile(0.9);
  if (as_json) {
    std::cout << absl::StrFormat(R"({"median_us": %.3f, "min_us": %.3f, "p90_us": %.3f, )"
                                 R"("first_result_us": %.3f, "runs": %d})",
                                 median, timings.least(), p90, first_result, timings.count())
              << "\n";
    return;
  }
  std::cout << "median           " << Readable(median) << "\n"
            << "fastest          " << Readable(timings.least()) << "\n"
            << "90th percentile  " << Readable(p90) << "\n"
            << "first result     " << Readable(first_result) << "\n"
            << "timed runs       " << timings.count() << "\n";
}

absl::Status Bench(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const double seconds, SecondsFrom(arguments));
  if (arguments.Has(kJsonFlag) && arguments.Has(kLabelsFlag)) {
    return UsageError("--json cannot go with --labels");
  }
  const Clock::time_point opening = Clock::now();
  ASSIGN_OR_RETURN(Job opened, OpenJob(arguments));
  const absl::NoDestructor<Job> job(std::move(opened));  // Exit frees it faster.
  ASSIGN_OR_RETURN(std::vector<Tensor> results, job->Run());
  const double first_result = Microseconds(Clock::now() - opening);

  results.clear();
  Trace trace;
  ASSIGN_OR_RETURN(results, job->Run({.trace = arguments.Has(kLabelsFlag) ? &trace : nullptr,
                                      .wait_for_compilation = true}));
  RETURN_IF_ERROR(TimeRuns(*job, seconds * kWarmUpShare, 1, results).status());
  ASSIGN_OR_RETURN(Timings timings, TimeRuns(*job, seconds, kFewestRuns, results));
  RETURN_IF_ERROR(WriteFetchFiles(results, job->fetch_files));

  PrintLabels(trace);
  if (!trace.empty()) std::cout << "\n";
  PrintFigures(timings, first_result, arguments.Has(kJsonFlag));
  return absl::OkStatus();
}

}  // namespace

Command BenchCommand() {
  std::vector<Flag> flags = JobFlags();
  flags.insert(flags.begin(), {kSecondsFlag, kJsonFlag});
  return {
      .name = "bench",
      .operand = "MODEL",
      .summary = "Time a graph's steady run and its first result.",
      .details =
          "It waits for compilation and warms up, then times whole runs from feeds to "
          "fetches. Fetch files get the results of the last run.",
      .flags = std::move(flags),
      .examples = R"(
  # Time a model for five seconds.
  graphopt bench model.pb --feed=image=cat.npy --fetch=logits --seconds=5

  # The same without optimization, for a script to compare.
  graphopt bench model.pb --feed=image=cat.npy --fetch=logits --no-optimize --json
)",
      .run = Bench,
  };
}

}  // namespace graphopt
