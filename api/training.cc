#include "api/training.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <ranges>
#include <source_location>
#include <utility>

#include "api/gradient_tape.h"
#include "api/ops.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

DType Widened(DType dtype) { return SizeOf(dtype) < sizeof(float) ? DType::kFloat : dtype; }

// An optimizer whose update is one of TensorFlow's training ops.
class TrainingOp : public Optimizer {
 public:
  explicit TrainingOp(double learning_rate)
      : rate_(MakeTensor({}, {learning_rate}), "learning_rate", {.trainable = false}) {}

  const Variable& learning_rate() const override { return rate_; }

 protected:
  // They start as zeros.
  const Variables& SlotsOf(const Variable& variable, DType dtype,
                           std::initializer_list<const char*> slot_names) {
    Variables& slots = slots_[variable.id()];
    for (const char* slot : std::views::drop(slot_names, slots.size())) {
      slots.emplace_back(MakeTensor(variable.dims(), {0}, dtype),
                         absl::StrCat(variable.name(), "/", slot),
                         VariableOptions{.trainable = false});
    }
    return slots;
  }

 private:
  Variable rate_;
  std::map<int64_t, Variables> slots_;
};

class SgdOptimizer final : public TrainingOp {
 public:
  using TrainingOp::TrainingOp;

 private:
  void Update(const Variables& variables, const Arrays& gradients, const Name& name) override {
    const Array rate = learning_rate();
    for (size_t i = 0; i < variables.size(); ++i) {
      RawOp("ResourceApplyGradientDescent",
            {variables[i].handle(), Cast(rate, variables[i].dtype()), gradients[i]}, {}, name);
    }
  }
};

class MomentumOptimizer final : public TrainingOp {
 public:
  MomentumOptimizer(double learning_rate, double momentum, bool nesterov)
      : TrainingOp(learning_rate), momentum_(momentum), nesterov_(nesterov) {}

 private:
  void Update(const Variables& variables, const Arrays& gradients, const Name& name) override {
    const Array rate = learning_rate();
    for (size_t i = 0; i < variables.size(); ++i) {
      const DType dtype = variables[i].dtype();
      const Arrays inputs = {variables[i].handle(),
                             SlotsOf(variables[i], dtype, {"velocity"})[0].handle(),
                             Cast(rate, dtype), gradients[i], Scalar(momentum_, dtype)};
      RawOp("ResourceApplyMomentum", inputs, {{"use_nesterov", nesterov_}}, name);
    }
  }

  double momentum_;
  bool nesterov_;
};

class AdamOptimizer final : public TrainingOp {
 public:
  AdamOptimizer(double learning_rate, double beta1, double beta2, double epsilon)
      : TrainingOp(learning_rate), beta1_(beta1), beta2_(beta2), epsilon_(epsilon) {}

 private:
  void Update(const Variables& variables, const Arrays& gradients, const Name& name) override {
    const Array powers = powers_ * Constant({2}, {beta1_, beta2_}, DType::kDouble);
    powers_.Assign(powers);
    // With the correction in the rate, the op takes powers of 0.
    const Arrays rests = Unstack(1 - powers);
    const Array rate = Cast(learning_rate(), DType::kDouble) * Sqrt(rests[1]) / rests[0];
    std::map<DType, Arrays> settings;
    for (size_t i = 0; i < variables.size(); ++i) {
      const DType dtype = Widened(variables[i].dtype());
      const Variables& slots = SlotsOf(variables[i], dtype, {"mean", "mean_square"});
      if (dtype != variables[i].dtype()) {
        variables[i].AssignSub(Cast(Cast(rate, dtype) * Direction(Cast(gradients[i], dtype), slots),
                                    variables[i].dtype()),
                               name);
        continue;
      }
      Arrays& scalars = settings[dtype];
      if (scalars.empty()) {
        scalars = {Scalar(0, dtype),      Scalar(0, dtype),      Cast(rate, dtype),
                   Scalar(beta1_, dtype), Scalar(beta2_, dtype), Scalar(epsilon_, dtype)};
      }
      Arrays inputs = {variables[i].handle(), slots[0].handle(), slots[1].handle()};
      inputs.insert(inputs.end(), scalars.begin(), scalars.end());
      inputs.push_back(gradients[i]);
      RawOp("ResourceApplyAdam", inputs, {}, name);
    }
  }

  // For a 16-bit variable. Its moments are float32, as beta2 would round to 1, or the squares to 0.
  Array Direction(const Array& gradient, const Variables& slots) const {
    const Array mean = (beta1_ * slots[0]) + ((1 - beta1_) * gradient);
    const Array mean_square = (beta2_ * slots[1]) + ((1 - beta2_) * Square(gradient));
    slots[0].Assign(mean);
    slots[1].Assign(mean_square);
    return mean / (Sqrt(mean_square) + epsilon_);
  }

  double beta1_;
  double beta2_;
  double epsilon_;
  Variable powers_{MakeTensor({2}, {1}, DType::kDouble), "beta_powers", {.trainable = false}};
};

}  // namespace

Regularizer L2(double scale) {
  return [scale](const Array& weights) {
    return Sum(Square(Cast(weights, Widened(weights.dtype())))) * (scale / 2);
  };
}

Array Optimizer::Total(const Array& loss) {
  if (!loss.has_value())
    throw Error(Invalid("the loss that the optimizer was given has no value"),
                std::source_location::current());
  return loss.shape().rank() == 0 ? loss : Sum(loss);
}

LossAndGradients Optimizer::Differentiate(absl::FunctionRef<Array()> loss,
                                          const Variables& variables) {
  GradientTape tape;
  tape.Watch(variables);
  Array total = Total(loss());
  for (const Variable& variable : variables) {
    if (variable.regularizer()) total += Cast(variable.regularizer()(variable), total.dtype());
  }
  return {total, tape.Gradient(total, variables)};
}

void Optimizer::Apply(const Variables& variables, const Arrays& gradients,
                      std::source_location caller) {
  if (variables.size() != gradients.size())
    throw Error(
        Invalid("there are ", variables.size(), " variables, but ", gradients.size(), " gradients"),
        caller);
  Variables updated;
  Arrays present;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (!gradients[i].has_value()) continue;
    if (!gradients[i].shape().Admits(variables[i].dims())) {
      throw Error(
          Invalid("variable \"", variables[i].name(), "\" has shape ",
                  Shape::Of(variables[i].dims()), ", but its gradient has ", gradients[i].shape()),
          caller);
    }
    updated.push_back(variables[i]);
    present.push_back(gradients[i]);
  }
  if (updated.empty()) throw Error(Invalid("no variable has a gradient"), caller);
  Update(updated, present, {"", caller});
}

Array Optimizer::Minimize(absl::FunctionRef<Array()> loss, const Variables& variables,
                          std::source_location caller) {
  LossAndGradients result = Differentiate(loss, variables);
  Apply(variables, result.gradients, caller);
  return std::move(result.loss);
}

std::unique_ptr<Optimizer> Sgd(double learning_rate) {
  return std::make_unique<SgdOptimizer>(learning_rate);
}

std::unique_ptr<Optimizer> Momentum(double learning_rate, double momentum, bool nesterov) {
  return std::make_unique<MomentumOptimizer>(learning_rate, momentum, nesterov);
}

std::unique_ptr<Optimizer> Adam(double learning_rate, double beta1, double beta2, double epsilon) {
  return std::make_unique<AdamOptimizer>(learning_rate, beta1, beta2, epsilon);
}

}  // namespace graphopt::api
