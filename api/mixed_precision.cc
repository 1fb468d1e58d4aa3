#include <algorithm>
#include <array>
#include <memory>
#include <source_location>
#include <utility>

#include "api/gradient_tape.h"
#include "api/ops.h"
#include "api/training.h"
#include "graph/status_macros.h"
#include "kernels/prepare.h"

namespace graphopt::api {
namespace {

constexpr double kLargestScale = 0x1p64;

bool IsOwnMaster(const Variable& variable) { return !IsShortFloat(variable.dtype()); }

// Clamped, so that a large master does not become an infinity.
Array Narrowed(const Array& master, DType dtype) {
  constexpr double kLargestHalf = 65504;
  return Cast(
      dtype == DType::kHalf ? Minimum(Maximum(master, -kLargestHalf), kLargestHalf) : master,
      dtype);
}

Array PenaltyGradient(const Regularizer& regularizer, const Variable& master) {
  GradientTape tape;
  tape.Watch(master);
  return tape.Gradient(regularizer(master), master, Unconnected::kZeros);
}

}  // namespace

MixedPrecision::MixedPrecision(std::unique_ptr<Optimizer> inner, LossScaling scaling,
                               std::source_location caller)
    : inner_(std::move(inner)),
      scaling_(scaling),
      scale_(MakeTensor({}, {scaling.scale}), "loss_scale", {.trainable = false}) {
  if (inner_ == nullptr || !(scaling.scale > 0 && scaling.scale <= kLargestScale) ||
      scaling.period < 1) {
    throw Error(Invalid("MixedPrecision needs an optimizer, a scale above 0 and up to 2^64, and a "
                        "period of at least 1"),
                caller);
  }
}

const Variable& MixedPrecision::MasterOf(const Variable& variable) {
  if (const auto known = masters_.find(variable.id()); known != masters_.end())
    return known->second;
  if (IsOwnMaster(variable)) return masters_.emplace(variable.id(), variable).first->second;
  const Tensor wide =
      Evaluate("Cast", std::array{variable.value()}, {{"DstT", DType::kFloat}}).value()[0];
  return masters_
      .try_emplace(variable.id(), wide, variable.name() + "/master",
                   VariableOptions{.trainable = false})
      .first->second;
}

LossAndGradients MixedPrecision::Differentiate(absl::FunctionRef<Array()> loss,
                                               const Variables& variables) {
  GradientTape tape;
  tape.Watch(variables);
  LossAndGradients result = {Total(loss())};
  const Array scale = scale_;
  result.gradients = tape.Gradient(Cast(result.loss, DType::kFloat) * scale, variables);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& master = MasterOf(variables[i]);
    Array& gradient = result.gradients[i];
    if (gradient.has_value())
      gradient = Cast(gradient, master.dtype()) / Cast(scale, master.dtype());
    if (!variables[i].regularizer()) continue;
    const Array penalty = PenaltyGradient(variables[i].regularizer(), master);
    gradient = gradient.has_value() ? gradient + penalty : penalty;
  }
  return result;
}

void MixedPrecision::Update(const Variables& variables, const Arrays& gradients, const Name& name) {
  Variables masters;
  Arrays wide_gradients;
  Arrays verdicts;
  for (size_t i = 0; i < variables.size(); ++i) {
    masters.push_back(MasterOf(variables[i]));
    wide_gradients.push_back(Cast(gradients[i], masters[i].dtype()));
    verdicts.push_back(All(IsFinite(wide_gradients[i])));
  }
  const Array is_finite = All(Stack(verdicts));
  auto update = [&] {
    inner_->Apply(masters, wide_gradients, name.location);
    for (size_t i = 0; i < variables.size(); ++i) {
      if (!IsOwnMaster(variables[i]))
        variables[i].Assign(Narrowed(masters[i], variables[i].dtype()));
    }
    return Arrays();
  };
  Cond(is_finite, update, [] { return Arrays(); }, name);
  skipped_steps_.AssignAdd(Cast(LogicalNot(is_finite), DType::kInt32));
  if (scaling_.dynamic) AdaptScale(is_finite);
}

void MixedPrecision::AdaptScale(const Array& is_finite) const {
  const Array steps = Where(is_finite, finite_steps_ + 1, 0);
  const Array grows = steps >= scaling_.period;
  const Array scale = scale_;
  scale_.Assign(Where(is_finite, Where(grows, Minimum(scale * 2, kLargestScale), scale),
                      Maximum(scale / 2, std::min(scaling_.scale, 1.0))));
  finite_steps_.Assign(Where(grows, 0, steps));
}

}  // namespace graphopt::api
