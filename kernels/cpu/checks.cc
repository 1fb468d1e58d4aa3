// Ops that test a condition, or fail a run on purpose.

#include <algorithm>
#include <cmath>
#include <string>
#include <type_traits>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/numbers.h"
#include "kernels/cpu/printing.h"

namespace graphopt {
namespace {

absl::StatusOr<Kernel> AssertKernel(KernelSetup& setup) {
  std::vector<Operand> data;
  for (int input = 1; input < setup.num_inputs(); ++input) {
    data.push_back({setup.dtype(input), setup.dims(input)});
  }
  return Kernel{
      [data = std::move(data), limit = setup.attrs().Int("summarize")](const KernelCall& call) {
        if (*call.Input<bool>(0)) return absl::OkStatus();
        std::string message = "assertion failed:";
        for (size_t i = 0; i < data.size(); ++i) {
          absl::StrAppend(
              &message, " ",
              Summary(data[i].dtype, call.inputs[i + 1], ElementCount(data[i].dims), limit));
        }
        return Invalid(message);
      }};
}

// A scalar is true unless it is zero or an empty string, and any other tensor unless it is empty.
absl::StatusOr<Kernel> ToBoolKernel(KernelSetup& setup) {
  if (!setup.dims(0).empty()) {
    return ConstantFillKernel(setup, Tensor::Scalar(ElementCount(setup.dims(0)) > 0));
  }
  const DType dtype = setup.dtype(0);
  if (!IsReal(dtype) && dtype != DType::kString) return setup.Unsupported(dtype);
  return Kernel{[dtype](const KernelCall& call) {
    *call.Output<bool>() = dtype == DType::kString ? !call.Input<std::string>(0)->empty()
                                                   : NumberAt(dtype, call.inputs[0], 0) != 0;
    return absl::OkStatus();
  }};
}

template <typename T>
absl::Status CopyIfFinite(const KernelCall& call, int64_t count, const std::string& message) {
  const T* values = call.Input<T>(0);
  int has_nan = 0;
  int has_infinity = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<Computed<T>>(values[i]);
    has_nan |= std::isnan(value);
    has_infinity |= std::isinf(value);
  }
  if (has_nan || has_infinity) {
    return Invalid(message, " : Tensor had ", has_infinity ? "Inf" : "",
                   has_nan && has_infinity ? " and " : "", has_nan ? "NaN" : "", " values");
  }
  std::copy_n(values, count, call.Output<T>());
  return absl::OkStatus();
}

absl::StatusOr<Kernel> CheckNumericsKernel(KernelSetup& setup) {
  absl::StatusOr<Kernel> kernel = setup.Unsupported(setup.dtype(0));
  VisitAmong<float, double, Half, BFloat16>(setup.dtype(0), [&]<typename T>() {
    kernel =
        Kernel{[count = ElementCount(setup.dims(0)), message = setup.attrs().String("message")](
                   const KernelCall& call) { return CopyIfFinite<T>(call, count, message); }};
  });
  return kernel;
}

}  // namespace

void AddCheckKernels(KernelRegistry& registry) {
  registry.insert({
      {"ToBool", ToBoolKernel},
      {"Assert", AssertKernel},
      {"CheckNumerics", CheckNumericsKernel},
      {"CheckNumericsV2", CheckNumericsKernel},
  });
}

}  // namespace graphopt
