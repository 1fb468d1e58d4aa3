#ifndef EXAMPLES_L2HMC_SAMPLER_H_
#define EXAMPLES_L2HMC_SAMPLER_H_

#include <utility>

#include "api/api.h"

namespace l2hmc {

namespace api = graphopt::api;

inline constexpr int kChains = 200;
inline constexpr int kDimensions = 2;
inline constexpr int kLeapfrogSteps = 10;

// Of a Gaussian with variances of 100 and 0.1 along the diagonals, for each row of `x`.
api::Array Energy(const api::Array& x);

struct Phase {
  api::Array position;  // A row for each chain, as in the next.
  api::Array momentum;
};

struct Proposal {
  api::Array position;
  api::Array acceptance;  // Its probability, for each chain.
};

// The next state of each chain.
api::Array AcceptOrStay(const api::Array& x, const Proposal& proposal,
                        const api::Generator& random);

// Plain Hamiltonian Monte Carlo.
Proposal ProposeByHmc(const api::Array& x, const api::Array& step_size,
                      const api::Generator& random);

// The learned sampler of Levy, Hoffman and Sohl-Dickstein, "Generalizing Hamiltonian Monte Carlo
// with Neural Networks" (2018): two small networks scale and shift each half of a leapfrog step.
class Sampler {
 public:
  explicit Sampler(const api::Generator& random);

  const api::Variables& variables() const { return variables_; }

  // The end of the trajectory, and the logarithm of how much it stretches the space around it.
  // Going backward undoes going forward.
  std::pair<Phase, api::Array> Move(const Phase& start, bool forward) const;
  Proposal Propose(const api::Array& x, const api::Generator& random) const;

 private:
  api::Variables variables_;  // The step size, then those of each network.
};

}  // namespace l2hmc

#endif  // EXAMPLES_L2HMC_SAMPLER_H_
