#ifndef API_TRAINING_H_
#define API_TRAINING_H_

#include <cstdint>
#include <map>
#include <memory>
#include <source_location>

#include "absl/functional/function_ref.h"
#include "api/variable.h"

namespace graphopt::api {

// The penalty `scale * sum(w^2) / 2`.
Regularizer L2(double scale);

struct LossAndGradients {
  Array loss;
  Arrays gradients;  // No array for a variable that the loss does not depend on.
};

// All methods work in the current context. An optimizer makes its state when it first meets a
// variable, and serves one thread at a time.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // Calls `loss`, and adds the penalties of the variables' regularizers to what it gives.
  virtual LossAndGradients Differentiate(absl::FunctionRef<Array()> loss,
                                         const Variables& variables);
  // Leaves out the variables that have no gradient.
  void Apply(const Variables& variables, const Arrays& gradients,
             std::source_location caller = std::source_location::current());
  // Both of the above. Returns the loss before the update.
  Array Minimize(absl::FunctionRef<Array()> loss, const Variables& variables,
                 std::source_location caller = std::source_location::current());

  // A float32 scalar. A function that was traced sees what is assigned to it.
  virtual const Variable& learning_rate() const = 0;

 protected:
  // A loss with several elements counts as their sum.
  static Array Total(const Array& loss);

 private:
  // Each variable has a gradient of its own shape.
  virtual void Update(const Variables& variables, const Arrays& gradients, const Name& name) = 0;
};

std::unique_ptr<Optimizer> Sgd(double learning_rate);
std::unique_ptr<Optimizer> Momentum(double learning_rate, double momentum = 0.9,
                                    bool nesterov = false);
std::unique_ptr<Optimizer> Adam(double learning_rate = 1e-3, double beta1 = 0.9,
                                double beta2 = 0.999, double epsilon = 1e-8);

struct LossScaling {
  double scale = 32768;
  // A dynamic scale is halved after a step that overflows, and doubled after `period` that do not.
  bool dynamic = true;
  int period = 2000;
};

// Trains 16-bit variables through float32 copies of them, the masters. It scales the loss so that
// small gradients survive, and skips a step whose gradients are not finite. Its gradients are
// float32. They include those of the regularizers, which see the masters; its loss leaves the
// penalties out.
class MixedPrecision final : public Optimizer {
 public:
  explicit MixedPrecision(std::unique_ptr<Optimizer> inner, LossScaling scaling = {},
                          std::source_location caller = std::source_location::current());

  LossAndGradients Differentiate(absl::FunctionRef<Array()> loss,
                                 const Variables& variables) override;
  const Variable& learning_rate() const override { return inner_->learning_rate(); }

  // A float32 or float64 variable is its own. Any other's starts from the value that it has at
  // first use, and overwrites it at each update.
  const Variable& MasterOf(const Variable& variable);
  const Variable& loss_scale() const { return scale_; }
  const Variable& skipped_steps() const { return skipped_steps_; }

 private:
  void Update(const Variables& variables, const Arrays& gradients, const Name& name) override;
  void AdaptScale(const Array& is_finite) const;

  std::unique_ptr<Optimizer> inner_;
  LossScaling scaling_;
  Variable scale_;
  Variable finite_steps_{Tensor::Scalar(0), "finite_steps"};
  Variable skipped_steps_{Tensor::Scalar(0), "skipped_steps"};
  std::map<int64_t, Variable> masters_;
};

}  // namespace graphopt::api

#endif  // API_TRAINING_H_
