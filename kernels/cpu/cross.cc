// The cross product of vectors of three elements.

#include <type_traits>

#include "kernels/cpu/families.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

using CrossLoop = void (*)(const KernelCall&, int64_t begin, int64_t end);

template <typename T>
void CrossVectors(const KernelCall& call, int64_t begin, int64_t end) {
  // Narrow factors would otherwise become signed.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  for (int64_t at = 3 * begin; at < 3 * end; at += 3) {
    const T* a = call.Input<T>(0) + at;
    const T* b = call.Input<T>(1) + at;
    auto minor = [&](int i, int j) { return (Wide{a[i]} * b[j]) - (Wide{a[j]} * b[i]); };
    T* product = call.Output<T>() + at;
    product[0] = minor(1, 2);
    product[1] = minor(2, 0);
    product[2] = minor(0, 1);
  }
}

absl::StatusOr<Kernel> CrossKernel(KernelSetup& setup) {
  CrossLoop loop = nullptr;
  VisitReal(FloatForHalves(setup.dtype(0)), [&]<typename T>() {
    if constexpr (std::is_floating_point_v<T>) {
      loop = CrossVectors<T>;
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      loop = CrossVectors<std::make_unsigned_t<T>>;
    }
  });
  if (loop == nullptr) return setup.Unsupported(setup.dtype(0));
  auto run = [loop, count = ElementCount(setup.dims(0)) / 3](const KernelCall& call) {
    call.pool.ParallelFor(count, 6, [&](int64_t begin, int64_t end) { loop(call, begin, end); });
    return absl::OkStatus();
  };
  return ThroughFloat(setup, {run});
}

}  // namespace

void AddCrossKernels(KernelRegistry& registry) { registry.insert({"Cross", CrossKernel}); }

}  // namespace graphopt
