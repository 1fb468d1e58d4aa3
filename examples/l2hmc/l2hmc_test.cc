#include <vector>

#include "examples/l2hmc/mixing.h"
#include "examples/l2hmc/trainer.h"
#include "gtest/gtest.h"

namespace l2hmc {
namespace {

TEST(L2hmc, GoingBackwardUndoesGoingForward) {
  const api::Generator random(1);
  const Sampler sampler(random);
  const Phase start = {random.Normal({kChains, kDimensions}),
                       random.Normal({kChains, kDimensions})};
  const auto [end, stretch] = sampler.Move(start, true);
  const auto [back, shrink] = sampler.Move(end, false);
  EXPECT_GT(Max(Abs(end.position - start.position)).item(), 1);
  for (const api::Array& error :
       {back.position - start.position, back.momentum - start.momentum, stretch + shrink})
    EXPECT_LT(Max(Abs(error)).item(), 1e-3);
}

TEST(L2hmc, TheModesGiveTheSameLosses) {
  Trainer eager(Mode::kEager, 1);
  Trainer loss_traced(Mode::kLossTraced, 1);
  Trainer step_traced(Mode::kStepTraced, 1);
  for (int step = 0; step < 5; ++step) {
    const double expected = eager.Step();
    EXPECT_NEAR(loss_traced.Step(), expected, 1e-3) << step;
    EXPECT_NEAR(step_traced.Step(), expected, 1e-3) << step;
  }
}

TEST(L2hmc, TheTrainedSamplerKeepsTheDistributionAndMixesBetterThanHmc) {
  Trainer trainer(Mode::kStepTraced, 1);
  for (int step = 0; step < 3000; ++step) trainer.Step();
  const History history = RunSampler(trainer.sampler(), 500);
  double energy = 0;
  for (const std::vector<double>& x : history)
    energy += Mean(Energy(api::Constant({kChains, kDimensions}, x))).item() / 500;
  EXPECT_NEAR(energy, kDimensions / 2.0, 0.05);
  EXPECT_GT(EffectiveSampleSize(history), EffectiveSampleSize(RunHmc(TuneHmc(500), 500)));
}

}  // namespace

}  // namespace l2hmc
