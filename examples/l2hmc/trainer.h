#ifndef EXAMPLES_L2HMC_TRAINER_H_
#define EXAMPLES_L2HMC_TRAINER_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "examples/l2hmc/sampler.h"

namespace l2hmc {

// How much of a training step is a function.
enum class Mode : uint8_t { kEager, kLossTraced, kStepTraced };

// Trains a sampler to jump far, with Adam. It cannot be copied, as its functions refer to it.
class Trainer {
 public:
  Trainer(Mode mode, int64_t seed);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  // Returns the loss before the update.
  double Step() { return step_().item(); }

  const Sampler& sampler() const { return sampler_; }
  const api::Variable& learning_rate() const { return optimizer_->learning_rate(); }

 private:
  api::Array Loss() const;

  api::Generator random_;
  Sampler sampler_;
  api::Variable chains_;
  std::unique_ptr<api::Optimizer> optimizer_;
  std::function<api::Array()> step_;
};

}  // namespace l2hmc

#endif  // EXAMPLES_L2HMC_TRAINER_H_
