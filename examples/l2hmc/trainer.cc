#include "examples/l2hmc/trainer.h"

#include <cstdint>
#include <functional>

namespace l2hmc {

using namespace graphopt::api;  // NOLINT(*-using-namespace)

namespace {

// It rewards the expected squared jump, and punishes most the chains that are stuck. With a scale
// far below the Gaussian's, training may learn to fling a few chains and leave the rest. The floor
// bounds the punishment, whose gradient would otherwise drown all else.
Array JumpLoss(const Array& x, const Proposal& proposal) {
  constexpr double kScale = 30;
  constexpr double kFloor = 1;
  const Array jump =
      (Sum(SquaredDifference(x, proposal.position), 1) * proposal.acceptance) + kFloor;
  return Mean((kScale / jump) - (jump / kScale));
}

}  // namespace

Trainer::Trainer(Mode mode, int64_t seed)
    : random_(seed),
      sampler_(random_),
      chains_(random_.Normal({kChains, kDimensions}).tensor(), "chains", {.trainable = false}),
      optimizer_(Adam(1e-3)) {
  std::function<Array()> loss = [this] { return Loss(); };
  if (mode == Mode::kLossTraced) loss = Function("loss", loss);
  step_ = [this, loss] { return optimizer_->Minimize(loss, sampler_.variables()); };
  if (mode == Mode::kStepTraced) step_ = Function("step", step_);
}

// Of the chains, which move on, and of fresh points, from which the sampler learns to burn in.
Array Trainer::Loss() const {
  const Array x = chains_;
  const Array fresh = random_.Normal({kChains, kDimensions});
  const Proposal from_chains = sampler_.Propose(x, random_);
  const Proposal from_fresh = sampler_.Propose(fresh, random_);
  chains_.Assign(AcceptOrStay(x, from_chains, random_));
  return JumpLoss(x, from_chains) + JumpLoss(fresh, from_fresh);
}

}  // namespace l2hmc
