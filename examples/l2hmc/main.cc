// Trains the sampler, and compares it with plain HMC.

#include <array>
#include <chrono>
#include <iostream>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "examples/l2hmc/mixing.h"
#include "examples/l2hmc/trainer.h"

ABSL_FLAG(bool, benchmark, false, "Print the examples per second of three ways to train, as JSON.");
ABSL_FLAG(int, steps, 5000, "How many steps to train.");
ABSL_FLAG(int64_t, seed, 1, "Of the weights and the chains.");

namespace l2hmc {
namespace {

using Clock = std::chrono::steady_clock;

double ExamplesPerSecond(Mode mode) {
  constexpr std::chrono::seconds kTime(2);
  const api::JitScope compiles_first(graphopt::Jit::kAlways);
  Trainer trainer(mode, absl::GetFlag(FLAGS_seed));
  for (int step = 0; step < 3; ++step) trainer.Step();
  const Clock::time_point start = Clock::now();
  int steps = 0;
  for (; Clock::now() - start < kTime; ++steps) trainer.Step();
  return steps * kChains / std::chrono::duration<double>(Clock::now() - start).count();
}

void Benchmark() {
  const double eager = ExamplesPerSecond(Mode::kEager);
  const double loss_traced = ExamplesPerSecond(Mode::kLossTraced);
  const double step_traced = ExamplesPerSecond(Mode::kStepTraced);
  absl::PrintF("{\"eager\": %.0f, \"loss_traced\": %.0f, \"step_traced\": %.0f}\n", eager,
               loss_traced, step_traced);
}

// The first steps of one chain of each history, side by side, from -25 to 25 both ways.
void Plot(const std::array<const History*, 2>& histories) {
  constexpr int kRows = 19;
  constexpr int kColumns = 39;
  constexpr int kSteps = 100;
  constexpr double kRange = 50;
  const std::string blank(kColumns, ' ');
  std::vector<std::string> lines(kRows, absl::StrCat("|", blank, "|", blank, "|"));
  for (int side = 0; side < 2; ++side) {
    for (const std::vector<double>& point : *histories[side] | std::views::take(kSteps)) {
      const double column = ((point[0] / kRange) + 0.5) * kColumns;
      const double row = (0.5 - (point[1] / kRange)) * kRows;
      if (column >= 0 && column < kColumns && row >= 0 && row < kRows)
        lines[static_cast<int>(row)][1 + (side * (kColumns + 1)) + static_cast<int>(column)] = '*';
    }
  }
  absl::PrintF("\n %-40s%s\n%s\n", absl::StrCat("L2HMC, ", kSteps, " steps of one chain"), "HMC",
               absl::StrJoin(lines, "\n"));
}

void TrainAndCompare() {
  constexpr int kReportPeriod = 250;
  constexpr int kChainLength = 2000;
  Trainer trainer(Mode::kStepTraced, absl::GetFlag(FLAGS_seed));
  const int steps = absl::GetFlag(FLAGS_steps);
  double loss = 0;
  for (int step = 1; step <= steps; ++step) {
    loss += trainer.Step() / kReportPeriod;
    if (step % kReportPeriod == 0)
      std::cout << absl::StrFormat("step %d of %d: loss %.1f", step, steps, std::exchange(loss, 0))
                << std::endl;  // NOLINT(*-endl)
  }
  const double step_size = TuneHmc(kChainLength / 2);
  const History learned = RunSampler(trainer.sampler(), kChainLength);
  const History plain = RunHmc(step_size, kChainLength);
  Plot({&learned, &plain});
  absl::PrintF(
      "\nEffective sample size per step: L2HMC %.3f, HMC %.3f (at its best step size, %.2f)\n",
      EffectiveSampleSize(learned), EffectiveSampleSize(plain), step_size);
}

}  // namespace

}  // namespace l2hmc

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("Trains the L2HMC sampler on a strongly correlated Gaussian.");
  absl::ParseCommandLine(argc, argv);
  (absl::GetFlag(FLAGS_benchmark) ? l2hmc::Benchmark : l2hmc::TrainAndCompare)();
}
