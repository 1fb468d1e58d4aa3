#include "examples/l2hmc/mixing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

namespace l2hmc {

using namespace graphopt::api;  // NOLINT(*-using-namespace)

namespace {

constexpr int kSeed = 99;

History RunChains(absl::FunctionRef<Proposal(const Array&, const Generator&)> propose, int steps) {
  const Generator random(kSeed);
  const Function transition(
      "transition", [&](const Array& x) { return AcceptOrStay(x, propose(x, random), random); });
  const double along = std::sqrt(100 / 2.0);
  const double across = std::sqrt(0.1 / 2);
  Array x = MatMul(random.Normal({kChains, kDimensions}),
                   Constant({2, 2}, {along, -along, across, across}));
  History history(steps);
  for (std::vector<double>& coordinates : history) {
    x = transition(x);
    coordinates = x.items();
  }
  return history;
}

// The mean is known to be 0.
double Autocovariance(const History& history, size_t lag) {
  double sum = 0;
  for (size_t step = lag; step < history.size(); ++step) {
    sum += std::transform_reduce(history[step].begin(), history[step].end(),
                                 history[step - lag].begin(), 0.0);
  }
  return sum / static_cast<double>(history.size() - lag);
}

}  // namespace

History RunSampler(const Sampler& sampler, int steps) {
  return RunChains(
      [&](const Array& x, const Generator& random) { return sampler.Propose(x, random); }, steps);
}

History RunHmc(double step_size, int steps) {
  return RunChains(
      [&](const Array& x, const Generator& random) {
        return ProposeByHmc(x, Scalar(step_size), random);
      },
      steps);
}

// Correlations count by their size, so that a chain that only swings from side to side gains
// nothing.
double EffectiveSampleSize(const History& history) {
  constexpr double kNegligible = 0.05;
  const double variance = Autocovariance(history, 0);
  double steps_per_sample = 1;
  for (size_t lag = 1; lag < history.size() / 2; ++lag) {
    const double correlation = std::abs(Autocovariance(history, lag)) / variance;
    if (correlation < kNegligible) break;
    steps_per_sample += 2 * correlation;
  }
  return 1 / steps_per_sample;
}

double TuneHmc(int steps) {
  std::pair<double, double> best;
  // From 2 sqrt(0.1) on, the leapfrog steps diverge.
  for (const double step_size : {0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6}) {
    best = std::max(best, {EffectiveSampleSize(RunHmc(step_size, steps)), step_size});
  }
  return best.second;
}

}  // namespace l2hmc
