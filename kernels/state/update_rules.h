// The optimizers' arithmetic. Each rule is written once, for one element: the CPU applies it to
// numbers, and a GPU's compiler to tensors.

#ifndef KERNELS_STATE_UPDATE_RULES_H_
#define KERNELS_STATE_UPDATE_RULES_H_

#include <array>
#include <cmath>
#include <complex>
#include <initializer_list>
#include <vector>

#include "graph/op.h"

namespace graphopt::update_rules {

inline constexpr int kMaxVariables = 4;
inline constexpr int kMaxSettings = 6;

// What each input of an update op is, by its signature.
struct Roles {
  explicit Roles(const OpDef& op) {
    for (int input = 0; input < std::ssize(op.inputs); ++input) {
      const ArgDef& arg = op.inputs[input];
      if (arg.is_ref || arg.type == DType::kResource) {
        ++variables;
      } else if (arg.name == "grad" || arg.name == "delta") {
        gradient = input;
      } else if (arg.name == "indices") {
        indices = input;
      } else {
        scalars.push_back(input);
      }
    }
  }

  int variables = 0;  // They are the first inputs.
  int gradient = -1;
  int indices = -1;  // Of the gradient's rows, in a sparse form.
  std::vector<int> scalars;
};

// A type that is no number has an overload of its own.
template <typename T>
T Root(T x) {
  return std::sqrt(x);
}

// The scalar inputs, in their order, and the attrs.
template <typename T>
struct Settings {
  std::array<T, kMaxSettings> scalars;
  bool use_nesterov;
  bool update_slots;
};

// Each rule gives a function that takes an element of the gradient and one of each variable.

struct GradientDescent {
  static constexpr int kVariables = 1;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    return [rate = settings.scalars[0]](T gradient, T& weight) { weight -= gradient * rate; };
  }
};

struct Momentum {
  static constexpr int kVariables = 2;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    return [rate = settings.scalars[0], momentum = settings.scalars[1],
            nesterov = settings.use_nesterov](T gradient, T& weight, T& velocity) {
      velocity = (velocity * momentum) + gradient;
      weight -= nesterov ? (gradient * rate) + (velocity * momentum * rate) : velocity * rate;
    };
  }
};

struct KerasMomentum {
  static constexpr int kVariables = 2;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    return [rate = settings.scalars[0], momentum = settings.scalars[1],
            nesterov = settings.use_nesterov](T gradient, T& weight, T& velocity) {
      velocity = (velocity * momentum) - (gradient * rate);
      weight += nesterov ? (velocity * momentum) - (gradient * rate) : velocity;
    };
  }
};

struct Adam {
  static constexpr int kVariables = 3;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    const auto [beta1_power, beta2_power, base_rate, decay1, decay2, offset] = settings.scalars;
    return [rate = base_rate * Root(T{1} - beta2_power) / (T{1} - beta1_power), beta1 = decay1,
            beta2 = decay2, epsilon = offset,
            nesterov = settings.use_nesterov](T gradient, T& weight, T& mean, T& mean_square) {
      mean += (gradient - mean) * (T{1} - beta1);
      mean_square += ((gradient * gradient) - mean_square) * (T{1} - beta2);
      const T direction = nesterov ? (gradient * (T{1} - beta1)) + (beta1 * mean) : mean;
      weight -= direction * rate / (Root(mean_square) + epsilon);
    };
  }
};

// The first version has no epsilon, which then is 0.
struct Adagrad {
  static constexpr int kVariables = 2;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    return [rate = settings.scalars[0], epsilon = settings.scalars[1],
            accumulates = settings.update_slots](T gradient, T& weight, T& squares) {
      squares = accumulates ? squares + (gradient * gradient) : squares;
      weight -= gradient * rate / (Root(squares) + epsilon);
    };
  }
};

struct RmsProp {
  static constexpr int kVariables = 3;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    return [rate = settings.scalars[0], rho = settings.scalars[1], momentum = settings.scalars[2],
            epsilon = settings.scalars[3]](T gradient, T& weight, T& mean_square, T& velocity,
                                           T center = {}) {
      mean_square += ((gradient * gradient) - mean_square) * (T{1} - rho);
      const T deviation = Root(mean_square - (center * center) + epsilon);
      velocity = (velocity * momentum) + (gradient * rate / deviation);
      weight -= velocity;
    };
  }
};

struct CenteredRmsProp {
  static constexpr int kVariables = 4;
  template <typename T>
  static auto Step(const Settings<T>& settings) {
    return [rho = settings.scalars[1], rest = RmsProp::Step(settings)](
               T gradient, T& weight, T& mean, T& mean_square, T& velocity) {
      mean += (gradient - mean) * (T{1} - rho);
      rest(gradient, weight, mean_square, velocity, mean);
    };
  }
};

// Calls `visit.template operator()<Rule>(the ops that follow it)`.
template <typename Visit>
void ForEachRule(const Visit& visit) {
  auto add = [&]<typename Rule>(Rule, std::initializer_list<const char*> ops) {
    visit.template operator()<Rule>(ops);
  };
  add(GradientDescent(), {"ApplyGradientDescent", "ResourceApplyGradientDescent"});
  add(Momentum(), {"ApplyMomentum", "ResourceApplyMomentum", "SparseApplyMomentum",
                   "ResourceSparseApplyMomentum"});
  add(KerasMomentum(), {"ResourceApplyKerasMomentum", "ResourceSparseApplyKerasMomentum"});
  add(Adam(), {"ApplyAdam", "ResourceApplyAdam"});
  add(Adagrad(), {"ApplyAdagrad", "ResourceApplyAdagrad", "SparseApplyAdagrad",
                  "ResourceSparseApplyAdagrad", "ApplyAdagradV2", "ResourceApplyAdagradV2",
                  "SparseApplyAdagradV2", "ResourceSparseApplyAdagradV2"});
  add(RmsProp(),
      {"ApplyRMSProp", "ResourceApplyRMSProp", "SparseApplyRMSProp", "ResourceSparseApplyRMSProp"});
  add(CenteredRmsProp(), {"ApplyCenteredRMSProp", "ResourceApplyCenteredRMSProp",
                          "SparseApplyCenteredRMSProp", "ResourceSparseApplyCenteredRMSProp"});
}

}  // namespace graphopt::update_rules

#endif  // KERNELS_STATE_UPDATE_RULES_H_
