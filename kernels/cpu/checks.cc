// Ops that fail a run on purpose.

#include <algorithm>
#include <cmath>
#include <string>
#include <type_traits>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"

namespace graphopt {
namespace {

struct Shown {
  DType dtype;
  int64_t count;
  bool is_cut;
};

std::string ElementText(DType dtype, const void* data, int64_t index) {
  if (dtype == DType::kString) return static_cast<const std::string*>(data)[index];
  std::string text = NameOf(dtype);
  VisitReal(dtype, [&]<typename T>() {
    using Printed = std::conditional_t<std::is_class_v<T>, float, T>;
    text = absl::StrCat(+static_cast<Printed>(static_cast<const T*>(data)[index]));
  });
  return text;
}

absl::Status AssertionError(const KernelCall& call, std::span<const Shown> data) {
  std::string message = "assertion failed:";
  for (size_t i = 0; i < data.size(); ++i) {
    message += " [";
    for (int64_t k = 0; k < data[i].count; ++k) {
      absl::StrAppend(&message, k > 0 ? " " : "",
                      ElementText(data[i].dtype, call.inputs[i + 1], k));
    }
    message += data[i].is_cut ? "...]" : "]";
  }
  return Invalid(message);
}

absl::StatusOr<Kernel> AssertKernel(KernelSetup& setup) {
  const int64_t limit = setup.attrs().Int("summarize");
  std::vector<Shown> data;
  for (int input = 1; input < setup.num_inputs(); ++input) {
    const int64_t count = ElementCount(setup.dims(input));
    const bool is_cut = limit >= 0 && count > limit;
    data.push_back({setup.dtype(input), is_cut ? limit : count, is_cut});
  }
  return Kernel{[data = std::move(data)](const KernelCall& call) {
    return *call.Input<bool>(0) ? absl::OkStatus() : AssertionError(call, data);
  }};
}

template <typename T>
absl::Status CopyIfFinite(const KernelCall& call, int64_t count, const std::string& message) {
  using Wide = std::conditional_t<std::is_class_v<T>, float, T>;
  const T* values = call.Input<T>(0);
  int has_nan = 0;
  int has_infinity = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<Wide>(values[i]);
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
  registry.insert({{"Assert", AssertKernel}, {"CheckNumerics", CheckNumericsKernel}});
}

}  // namespace graphopt
