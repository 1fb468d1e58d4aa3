// The optimizers' update ops on the CPU, in place.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <type_traits>
#include <vector>

#include "kernels/cpu/loops.h"
#include "kernels/state/kernels.h"
#include "kernels/state/slices.h"
#include "kernels/state/update_rules.h"
#include "kernels/state/variable.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

using update_rules::kMaxVariables;
using update_rules::Roles;
using update_rules::Settings;

template <typename T>
constexpr bool kIsShortFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

template <typename T>
using Targets = std::array<T*, kMaxVariables>;

template <typename T>
using RuleLoop = void (*)(const Settings<T>&, const T* gradient, const Targets<T>&, int64_t count);

template <typename Step, typename T, size_t... variable>
void StepAll(Step step, const T* gradient, Targets<T> targets, int64_t count,
             std::index_sequence<variable...> /*variables*/) {
#pragma GCC ivdep
  for (int64_t i = 0; i < count; ++i) step(gradient[i], targets[variable][i]...);
}

template <typename Rule, typename T>
void ApplyRule(const Settings<T>& settings, const T* gradient, const Targets<T>& targets,
               int64_t count) {
  StepAll(Rule::Step(settings), gradient, targets, count,
          std::make_index_sequence<Rule::kVariables>());
}

template <typename Rule, typename T>
GRAPHOPT_WIDE_VECTORS void ApplyRuleToVectors(const Settings<T>& settings, const T* gradient,
                                              const Targets<T>& targets, int64_t count) {
  ApplyRule<Rule>(settings, gradient, targets, count);
}

// Holds the mutexes of some variables. It takes them in one order, so that steps cannot deadlock.
class VariableLocks {
 public:
  explicit VariableLocks(Targets<Variable> variables) : variables_(variables) {
    std::ranges::sort(variables_);
    std::ranges::fill(std::ranges::unique(variables_), nullptr);
    for (Variable* variable : variables_) {
      if (variable != nullptr) variable->mutex().lock();
    }
  }
  VariableLocks(const VariableLocks&) = delete;
  VariableLocks& operator=(const VariableLocks&) = delete;
  ~VariableLocks() {
    for (Variable* variable : variables_) {
      if (variable != nullptr) variable->mutex().unlock();
    }
  }

 private:
  Targets<Variable> variables_;
};

// The kernel for variables of `Stored`. The 16-bit floats compute in float.
template <typename Stored>
class TrainingStep {
 public:
  using T = std::conditional_t<kIsShortFloat<Stored>, float, Stored>;

  TrainingStep(const TensorKernelSetup& setup, RuleLoop<T> loop)
      : op_(&setup.op),
        dtype_(setup.attrs.Type("T")),
        loop_(loop),
        settings_{.use_nesterov = setup.attrs.Bool("use_nesterov"),
                  .update_slots = setup.attrs.Bool("update_slots")},
        roles_(setup.op) {}

  absl::Status operator()(const TensorCall& call) {
    RETURN_IF_ERROR(ReadScalars(call));
    Targets<Variable> variables{};
    for (int i = 0; i < roles_.variables; ++i) {
      ASSIGN_OR_RETURN(variables[i], VariableOf(call.input(i)));
    }
    const VariableLocks locks(variables);
    Targets<const Tensor> values{};
    for (int i = 0; i < roles_.variables; ++i) {
      ASSIGN_OR_RETURN(values[i], variables[i]->WritableValue(dtype_));
      if (values[i]->dims() != values[0]->dims()) {
        return Invalid("var is ", *values[0], ", but ", op_->inputs[i].name, " is ", *values[i]);
      }
    }
    RETURN_IF_ERROR(roles_.indices < 0 ? UpdateAll(call, values) : UpdateRows(call, values));
    return ForwardReference(call);
  }

 private:
  absl::Status ReadScalars(const TensorCall& call) {
    for (size_t i = 0; i < roles_.scalars.size(); ++i) {
      const Tensor& scalar = call.input(roles_.scalars[i]);
      if (scalar.rank() != 0) {
        return Invalid(op_->inputs[roles_.scalars[i]].name, " must be a scalar, but is ", scalar);
      }
      settings_.scalars[i] = static_cast<T>(*scalar.data<Stored>());
    }
    return absl::OkStatus();
  }

  absl::Status UpdateAll(const TensorCall& call, const Targets<const Tensor>& values) const {
    const Tensor& gradient = call.input(roles_.gradient);
    if (gradient.dims() != values[0]->dims()) {
      return Invalid("var is ", *values[0], ", but the gradient is ", gradient);
    }
    // Shards take whole cache lines.
    constexpr int64_t kLine = Buffer::kAlignment / sizeof(Stored);
    const int64_t count = gradient.size();
    const int64_t cost = roles_.variables * (kIsShortFloat<Stored> ? 10 * kLine : 4);
    call.pool.ParallelFor(CeilDiv(count, kLine), cost, [&](int64_t begin, int64_t end) {
      const int64_t start = begin * kLine;
      UpdateRun(gradient.data<Stored>() + start, values, start,
                std::min(count, end * kLine) - start);
    });
    return absl::OkStatus();
  }

  // In order and on one thread, as a row may come twice.
  absl::Status UpdateRows(const TensorCall& call, const Targets<const Tensor>& values) const {
    const Tensor& gradient = call.input(roles_.gradient);
    const Tensor& indices = call.input(roles_.indices);
    if (indices.rank() != 1) return Invalid("indices must be a vector, but are ", indices);
    ASSIGN_OR_RETURN(const Slices rows, SlicesOfRows(values[0]->dims(), indices));
    if (gradient.dims() != rows.dims) {
      return Invalid("the gradient must be ", Describe(gradient.dtype(), rows.dims), ", but is ",
                     gradient);
    }
    for (size_t i = 0; i < rows.starts.size(); ++i) {
      UpdateRun(gradient.data<Stored>() + (i * rows.length), values, rows.starts[i], rows.length);
    }
    return absl::OkStatus();
  }

  void UpdateRun(const Stored* gradient, const Targets<const Tensor>& values, int64_t start,
                 int64_t count) const {
    Targets<Stored> targets{};
    for (int i = 0; i < roles_.variables; ++i) targets[i] = values[i]->data<Stored>() + start;
    if constexpr (kIsShortFloat<Stored>) {
      UpdateWidened(gradient, targets, count);
    } else {
      loop_(settings_, gradient, targets, count);
    }
  }

  void UpdateWidened(const Stored* gradient, const Targets<Stored>& targets, int64_t count) const {
    constexpr int64_t kBlock = 256;
    T wide_gradient[kBlock];
    T wide[kMaxVariables][kBlock];
    auto widen = [](Stored value) { return static_cast<T>(value); };
    auto narrow = [](T value) { return static_cast<Stored>(value); };
    for (int64_t begin = 0; begin < count; begin += kBlock) {
      const int64_t end = std::min(count, begin + kBlock);
      std::transform(gradient + begin, gradient + end, wide_gradient, widen);
      for (int i = 0; i < roles_.variables; ++i) {
        std::transform(targets[i] + begin, targets[i] + end, wide[i], widen);
      }
      loop_(settings_, wide_gradient, {wide[0], wide[1], wide[2], wide[3]}, end - begin);
      for (int i = 0; i < roles_.variables; ++i) {
        std::transform(wide[i], wide[i] + (end - begin), targets[i] + begin, narrow);
      }
    }
  }

  const OpDef* op_;
  DType dtype_;
  RuleLoop<T> loop_;
  Settings<T> settings_;
  Roles roles_;
};

template <typename Rule>
absl::StatusOr<TensorKernel> RuleKernel(const TensorKernelSetup& setup) {
  constexpr RuleLoop<float> kFloats = ApplyRuleToVectors<Rule, float>;
  switch (const DType dtype = setup.attrs.Type("T")) {
    case DType::kHalf:
      return TrainingStep<Half>(setup, kFloats);
    case DType::kBFloat16:
      return TrainingStep<BFloat16>(setup, kFloats);
    case DType::kFloat:
      return TrainingStep<float>(setup, kFloats);
    case DType::kDouble:
      return TrainingStep<double>(setup, ApplyRuleToVectors<Rule, double>);
    case DType::kComplex64:
      return TrainingStep<std::complex<float>>(setup, ApplyRule<Rule>);
    case DType::kComplex128:
      return TrainingStep<std::complex<double>>(setup, ApplyRule<Rule>);
    default:
      return NoKernelFor(dtype);
  }
}

}  // namespace

void AddTrainingKernels(TensorKernelRegistry& registry) {
  update_rules::ForEachRule([&]<typename Rule>(std::initializer_list<const char*> ops) {
    for (const char* op : ops) registry.emplace(op, RuleKernel<Rule>);
  });
}

}  // namespace graphopt
