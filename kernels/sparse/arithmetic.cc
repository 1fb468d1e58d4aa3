// The sum and the product of a sparse tensor and a dense one.

#include <algorithm>
#include <complex>
#include <type_traits>

#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

absl::Status DenseAdd(const AttrMap& /*attrs*/, const TensorCall& call) {
  const Tensor& dense = call.input(3);
  const RowUpdate add = RowUpdateFor(dense.dtype(), RowOp::kAdd);
  if (add == nullptr) return NoKernelFor(dense.dtype());
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call));
  RETURN_IF_ERROR(sparse.CheckBounds());
  ASSIGN_OR_RETURN(const Tensor sum, Tensor::Allocate(dense.dtype(), dense.dims()));
  CopyRow(dense.dtype(), dense.raw(), sum.raw(), sum.size());
  const RowLayout elements(dense.dtype(), 1);
  for (int64_t entry = 0, count = sparse.count(); entry < count; ++entry) {
    add(elements.At(sparse.values.raw(), entry),
        elements.At(sum.raw(), FlatIndex(sparse.index(entry), sparse.shape)), 1);
  }
  call.outputs[0] = sum;
  return absl::OkStatus();
}

template <typename T>
T Conjugate(T value) {
  return value;
}
template <typename T>
std::complex<T> Conjugate(std::complex<T> value) {
  return std::conj(value);
}

template <typename T>
absl::StatusOr<Tensor> Adjoint(const Tensor& matrix) {
  const int64_t rows = matrix.dims()[0];
  const int64_t columns = matrix.dims()[1];
  ASSIGN_OR_RETURN(Tensor adjoint, Tensor::Allocate(matrix.dtype(), {columns, rows}));
  for (int64_t i = 0; i < rows * columns; ++i) {
    adjoint.data<T>()[(i % columns * rows) + (i / columns)] = Conjugate(matrix.data<T>()[i]);
  }
  return adjoint;
}

// Each entry of `a` adds a multiple of a row of b to a row of the product, which is summed in Sum.
template <typename T, typename Sum>
void AddMultiples(const SparseTensor& a, bool adjoint_a, const Tensor& b, Sum* product) {
  const int64_t width = b.dims()[1];
  for (int64_t entry = 0, count = a.count(); entry < count; ++entry) {
    const std::span<const int64_t> index = a.index(entry);
    const T value = a.values.data<T>()[entry];
    const auto factor = static_cast<Sum>(adjoint_a ? Conjugate(value) : value);
    const T* __restrict from = b.data<T>() + (index[adjoint_a ? 0 : 1] * width);
    Sum* __restrict to = product + (index[adjoint_a ? 1 : 0] * width);
    for (int64_t i = 0; i < width; ++i) to[i] += factor * static_cast<Sum>(from[i]);
  }
}

template <typename T, typename Sum = T>
absl::Status MatMulOf(const AttrMap& attrs, const TensorCall& call) {
  constexpr bool kWidens = !std::is_same_v<T, Sum>;
  ASSIGN_OR_RETURN(const SparseTensor a, SparseTensor::Read(call));
  const bool adjoint_a = attrs.Bool("adjoint_a");
  ASSIGN_OR_RETURN(const Tensor b,
                   attrs.Bool("adjoint_b") ? Adjoint<T>(call.input(3)) : call.input(3));
  const Dims dims = {a.shape[adjoint_a ? 1 : 0], b.dims()[1]};
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(b.dtype(), dims));
  ASSIGN_OR_RETURN(const Tensor sums,
                   kWidens ? Tensor::Allocate(kDTypeOf<Sum>, dims) : call.outputs[0]);
  ZeroRow(sums.dtype(), sums.raw(), sums.size());
  if (sums.size() > 0 && b.size() > 0) {
    RETURN_IF_ERROR(a.CheckBounds());
    AddMultiples<T>(a, adjoint_a, b, sums.data<Sum>());
  }
  if constexpr (kWidens) {
    std::ranges::transform(sums.flat<Sum>(), call.outputs[0].data<T>(),
                           [](Sum sum) { return T(sum); });
  }
  return absl::OkStatus();
}

absl::Status MatMul(const AttrMap& attrs, const TensorCall& call) {
  switch (const DType dtype = call.input(3).dtype()) {
    case DType::kFloat:
      return MatMulOf<float>(attrs, call);
    case DType::kDouble:
      return MatMulOf<double>(attrs, call);
    case DType::kHalf:
      return MatMulOf<Half, float>(attrs, call);
    case DType::kBFloat16:
      return MatMulOf<BFloat16, float>(attrs, call);
    case DType::kInt32:
      return MatMulOf<uint32_t>(attrs, call);  // So that it wraps.
    case DType::kComplex64:
      return MatMulOf<std::complex<float>>(attrs, call);
    case DType::kComplex128:
      return MatMulOf<std::complex<double>>(attrs, call);
    default:
      return NoKernelFor(dtype);
  }
}

}  // namespace

void AddSparseArithmeticKernels(TensorKernelRegistry& registry) {
  registry.emplace("SparseTensorDenseAdd", Guarded<DenseAdd>);
  registry.emplace("SparseTensorDenseMatMul", Guarded<MatMul>);
}

}  // namespace graphopt
