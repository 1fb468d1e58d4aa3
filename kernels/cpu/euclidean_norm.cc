// EuclideanNorm: squares, the kernel of Sum, and roots.

#include <cmath>
#include <complex>
#include <type_traits>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"

namespace graphopt {
namespace {

template <typename T>
constexpr bool kIsComplex = requires(T value) { value.imag(); };

// What the squares of T are summed in. Those of integers wrap.
template <typename T>
using SquareOf = std::conditional_t<
    std::is_integral_v<T>, uint64_t,
    std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, std::complex<double>>, double,
                       float>>;

template <typename T>
void Square(const void* from, void* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const T x = static_cast<const T*>(from)[i];
    SquareOf<T>& square = static_cast<SquareOf<T>*>(to)[i];
    if constexpr (kIsComplex<T>) {
      square = (x.real() * x.real()) + (x.imag() * x.imag());
    } else {
      square = static_cast<SquareOf<T>>(x) * static_cast<SquareOf<T>>(x);
    }
  }
}

template <typename T>
void Root(const void* from, void* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const SquareOf<T> sum = static_cast<const SquareOf<T>*>(from)[i];
    if constexpr (std::is_integral_v<T>) {
      static_cast<T*>(to)[i] = static_cast<T>(std::sqrt(std::max<T>(static_cast<T>(sum), 0)));
    } else {
      static_cast<T*>(to)[i] = T(std::sqrt(sum));
    }
  }
}

struct NormLoops {
  DType sum_type = DType::kUnknown;
  void (*square)(const void* from, void* to, int64_t count) = nullptr;
  void (*root)(const void* from, void* to, int64_t count) = nullptr;
};

NormLoops LoopsFor(DType dtype) {
  NormLoops loops;
  auto choose = [&]<typename T>() { loops = {kDTypeOf<SquareOf<T>>, Square<T>, Root<T>}; };
  if (dtype == DType::kComplex64) choose.operator()<std::complex<float>>();
  if (dtype == DType::kComplex128) choose.operator()<std::complex<double>>();
  VisitAmong<float, double, Half, BFloat16, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
             uint32_t, uint64_t>(dtype, choose);
  return loops;
}

absl::StatusOr<Kernel> SumKernel(KernelSetup& setup, DType dtype) {
  ASSIGN_OR_RETURN(const Dims axes, setup.Integers(1));
  const Tensor value = Tensor::OfIndices(DType::kInt64, setup.dims(1), axes);
  const Operand inputs[] = {{dtype, setup.dims(0)}, {value.dtype(), value.dims(), value}};
  const Operand outputs[] = {{dtype, setup.output_dims()}};
  KernelSetup sum_setup(setup.op(), setup.attrs(), inputs, outputs, setup.runtime());
  KernelRegistry reductions;
  AddReductionKernels(reductions);
  return reductions.at("Sum")(sum_setup);
}

absl::StatusOr<Kernel> EuclideanNormKernel(KernelSetup& setup) {
  const NormLoops loops = LoopsFor(setup.dtype(0));
  if (loops.square == nullptr) return setup.Unsupported(setup.dtype(0));
  ASSIGN_OR_RETURN(Kernel sum, SumKernel(setup, loops.sum_type));
  const int64_t count = ElementCount(setup.dims(0));
  const int64_t results = ElementCount(setup.output_dims());
  const size_t squares_at = AlignedSize(sum.scratch_bytes);
  const size_t sums_at = squares_at + AlignedSize(count * SizeOf(loops.sum_type));
  auto run = [=, add_up = std::move(sum.run)](const KernelCall& call) {
    void* const squares = static_cast<char*>(call.scratch) + squares_at;
    void* const sums = static_cast<char*>(call.scratch) + sums_at;
    loops.square(call.inputs[0], squares, count);
    const void* const inputs[] = {squares, nullptr};
    RETURN_IF_ERROR(add_up({inputs, {&sums, 1}, call.scratch, call.pool}));
    loops.root(sums, call.outputs[0], results);
    return absl::OkStatus();
  };
  return Kernel{std::move(run), sums_at + (results * SizeOf(loops.sum_type))};
}

}  // namespace

void AddEuclideanNormKernels(KernelRegistry& registry) {
  registry.insert({"EuclideanNorm", EuclideanNormKernel});
}

}  // namespace graphopt
