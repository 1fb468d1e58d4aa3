#ifndef EXAMPLES_L2HMC_MIXING_H_
#define EXAMPLES_L2HMC_MIXING_H_

#include <vector>

#include "examples/l2hmc/sampler.h"

namespace l2hmc {

// For each step, the coordinates of all chains.
using History = std::vector<std::vector<double>>;

// Both start from exact samples of the Gaussian.
History RunSampler(const Sampler& sampler, int steps);
History RunHmc(double step_size, int steps);

// How many independent samples one step of a chain is worth.
double EffectiveSampleSize(const History& history);

// The step size, from a grid, at which HMC mixes best.
double TuneHmc(int steps);

}  // namespace l2hmc

#endif  // EXAMPLES_L2HMC_MIXING_H_
