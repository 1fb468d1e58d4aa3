#include "examples/l2hmc/sampler.h"

#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

namespace l2hmc {

using namespace graphopt::api;  // NOLINT(*-using-namespace)

namespace {

constexpr int kHidden = 10;

// A network's variables, in the order in which the sampler keeps them.
enum Weight : uint8_t {
  kFirst,
  kSecond,
  kTime,
  kInputBias,
  kMiddle,
  kMiddleBias,
  kScale,
  kScaleBias,
  kShift,
  kShiftBias,
  kTransform,
  kTransformBias,
  kScaleGain,
  kTransformGain,
  kWeights
};

void AddNetwork(const char* name, double input_spread, const Generator& random,
                Variables& variables) {
  const NameScope scope(name);
  auto matrix = [&](int rows, int columns, double spread) {
    variables.emplace_back((random.Normal({rows, columns}) * (spread / std::sqrt(rows))).tensor(),
                           "weights");
  };
  auto zeros = [&](int size) { variables.emplace_back(MakeTensor({size}, {0}), "offset"); };
  for (const double spread : {0.8, input_spread, 0.8}) matrix(kDimensions, kHidden, spread);
  zeros(kHidden);
  matrix(kHidden, kHidden, 1.4);
  zeros(kHidden);
  // The heads start near 0, where the sampler is plain HMC.
  for (int head = 0; head < 3; ++head) {
    matrix(kHidden, kDimensions, 0.05);
    zeros(kDimensions);
  }
  zeros(kDimensions);
  zeros(kDimensions);
}

// A network with its variables read.
class Network {
 public:
  struct Heads {
    Array scale, shift, transform;
  };

  explicit Network(std::span<const Variable> variables) : w_(variables.begin(), variables.end()) {
    for (const Weight gain : {kScaleGain, kTransformGain}) w_[gain] = Exp(w_[gain]);
  }

  // What the step's number adds to the first layer. All chains share it.
  Array BiasAt(int step) const {
    const double angle = 2 * std::numbers::pi * step / kLeapfrogSteps;
    return MatMul(Constant({1, 2}, {std::cos(angle), std::sin(angle)}), w_[kTime]) + w_[kInputBias];
  }

  Heads operator()(const Array& first, const Array& second, const Array& bias) const {
    const Array hidden =
        Relu(Dense(Relu(MatMul(first, w_[kFirst]) + MatMul(second, w_[kSecond]) + bias), kMiddle));
    return {Tanh(Dense(hidden, kScale)) * w_[kScaleGain], Dense(hidden, kShift),
            Tanh(Dense(hidden, kTransform)) * w_[kTransformGain]};
  }

 private:
  Array Dense(const Array& x, Weight weights) const {
    return BiasAdd(MatMul(x, w_[weights]), w_[weights + 1]);
  }

  Arrays w_;
};

Array Force(const Array& x) {
  GradientTape tape;
  tape.Watch(x);
  return tape.Gradient(Energy(x), x);
}

Array TotalEnergy(const Phase& phase) {
  return Energy(phase.position) + (0.5 * Sum(Square(phase.momentum), 1));
}

Array AcceptanceOf(const Phase& start, const Phase& end, const Operand& log_stretch) {
  const Array chance = Exp(Minimum(TotalEnergy(start) - TotalEnergy(end) + log_stretch, 0));
  return Where(IsFinite(chance), chance, 0);
}

// One trajectory of the learned sampler.
class Leapfrog {
 public:
  Leapfrog(std::span<const Variable> variables, Phase start, bool forward)
      : phase(std::move(start)),
        step_size_(variables[0]),
        half_step_(step_size_ / 2),
        position_network_(variables.subspan(1, kWeights)),
        momentum_network_(variables.subspan(1 + kWeights)),
        forward_(forward),
        force_(Force(phase.position)) {}

  void Step(int step) {
    const Array position_bias = position_network_.BiasAt(step);
    const Array momentum_bias = momentum_network_.BiasAt(step);
    const double first = (step % 2 == 0) == forward_ ? 1 : 0;
    const std::array halves = {Constant({2}, {first, 1 - first}),
                               Constant({2}, {1 - first, first})};
    Kick(momentum_bias);
    Drift(position_bias, halves[0], halves[1]);
    Drift(position_bias, halves[1], halves[0]);
    force_ = Force(phase.position);
    Kick(momentum_bias);
  }

  Phase phase;
  Arrays log_scales;

 private:
  void Kick(const Array& bias) {
    const auto [scale, shift, transform] = momentum_network_(phase.position, force_, bias);
    const Array log_scale = scale * (forward_ ? half_step_ : -half_step_);
    const Array push = half_step_ * ((Exp(transform * step_size_) * force_) - shift);
    Array& v = phase.momentum;
    v = forward_ ? (v * Exp(log_scale)) - push : (v + push) * Exp(log_scale);
    log_scales.push_back(log_scale);
  }

  // The coordinates that are kept decide how the others move.
  void Drift(const Array& bias, const Array& kept, const Array& moved) {
    Array& x = phase.position;
    const auto [scale, shift, transform] = position_network_(phase.momentum, kept * x, bias);
    const Array log_scale = scale * (moved * (forward_ ? step_size_ : -step_size_));
    const Array push =
        (moved * step_size_) * ((Exp(transform * step_size_) * phase.momentum) + shift);
    x = forward_ ? (x * Exp(log_scale)) + push : (x - push) * Exp(log_scale);
    log_scales.push_back(log_scale);
  }

  Array step_size_;
  Array half_step_;
  Network position_network_;
  Network momentum_network_;
  bool forward_;
  Array force_;  // At the present position.
};

}  // namespace

Array Energy(const Array& x) {
  const Array precision = Constant({2, 2}, {5.005, 4.995, 4.995, 5.005});
  return 0.5 * Sum(MatMul(x, precision) * x, 1);
}

Array AcceptOrStay(const Array& x, const Proposal& proposal, const Generator& random) {
  return Where(ExpandDims(random.Uniform({kChains}) < proposal.acceptance, 1), proposal.position,
               x);
}

Proposal ProposeByHmc(const Array& x, const Array& step_size, const Generator& random) {
  const Phase start = {x, random.Normal({kChains, kDimensions})};
  Phase end = start;
  for (int step = 0; step < kLeapfrogSteps; ++step) {
    end.momentum -= step_size / 2 * Force(end.position);
    end.position += step_size * end.momentum;
    end.momentum -= step_size / 2 * Force(end.position);
  }
  return {end.position, AcceptanceOf(start, end, 0)};
}

Sampler::Sampler(const Generator& random)
    : variables_{Variable(MakeTensor({}, {0.1}), "step_size")} {
  AddNetwork("position", 1.15, random, variables_);
  AddNetwork("momentum", 0.8, random, variables_);
}

std::pair<Phase, Array> Sampler::Move(const Phase& start, bool forward) const {
  Leapfrog leapfrog(variables_, start, forward);
  for (int step = 0; step < kLeapfrogSteps; ++step)
    leapfrog.Step(forward ? step : kLeapfrogSteps - 1 - step);
  return {leapfrog.phase, Sum(AddN(leapfrog.log_scales), 1)};
}

// Each chain goes one way or the other, which makes the proposal reversible.
Proposal Sampler::Propose(const Array& x, const Generator& random) const {
  const Phase start = {x, random.Normal({kChains, kDimensions})};
  const Array goes_forward = random.Uniform({kChains}) < 0.5;
  const auto [ahead, stretch_ahead] = Move(start, true);
  const auto [behind, stretch_behind] = Move(start, false);
  const Array acceptance_ahead = AcceptanceOf(start, ahead, stretch_ahead);
  const Array acceptance_behind = AcceptanceOf(start, behind, stretch_behind);
  return {Where(ExpandDims(goes_forward, 1), ahead.position, behind.position),
          Where(goes_forward, acceptance_ahead, acceptance_behind)};
}

}  // namespace l2hmc
