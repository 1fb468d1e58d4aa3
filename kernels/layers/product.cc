#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/strings/match.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/onednn.h"

namespace graphopt {
namespace {

void Transpose(Matrices& matrices) {
  const size_t rank = matrices.dims.size();
  std::swap(matrices.dims[rank - 2], matrices.dims[rank - 1]);
  std::swap(matrices.strides[rank - 2], matrices.strides[rank - 1]);
}

void RaiseRank(Matrices& matrices, size_t rank) {
  const size_t missing = rank - matrices.dims.size();
  matrices.dims.insert(matrices.dims.begin(), missing, 1);
  matrices.strides.insert(matrices.strides.begin(), missing, 0);
}

void EraseAxis(Matrices& matrices, size_t axis) {
  matrices.dims.erase(matrices.dims.begin() + axis);
  matrices.strides.erase(matrices.strides.begin() + axis);
}

// Drops batch axes of size 1, and makes rows of those that only `a` has: one tall product is
// faster than many short ones.
void SimplifyBatch(Product& product) {
  auto& [a, b] = product;
  for (size_t axis = a.dims.size() - 2; axis-- > 0;) {
    const size_t rows = a.dims.size() - 2;
    if (b.dims[axis] != 1) continue;
    if (a.dims[axis] != 1) {
      if (axis + 1 != rows) continue;
      if (a.dims[rows] == 1) a.strides[rows] = a.strides[axis];
      if (a.strides[axis] != a.strides[rows] * a.dims[rows]) continue;
      a.dims[rows] *= a.dims[axis];
    }
    EraseAxis(a, axis);
    EraseAxis(b, axis);
  }
}

// The stride of an axis of size 1 means nothing, but oneDNN picks its code by it.
dnnl::memory::desc LayoutOf(Matrices matrices) {
  int64_t extent = 1;
  for (size_t axis = matrices.dims.size(); axis-- > 0;) {
    if (matrices.dims[axis] == 1) matrices.strides[axis] = extent;
    extent = std::max(extent, matrices.strides[axis] * matrices.dims[axis]);
  }
  return StridedFloats(matrices.dims, matrices.strides);
}

// oneDNN shares out even a product that is done before another thread could start on it.
ThreadPool& PoolFor(const Product& product, const Runtime& runtime) {
  constexpr int64_t kLeastSharedMultiplies = 1 << 17;
  static absl::NoDestructor<ThreadPool> caller_alone(1);
  const bool small =
      ElementCount(product.ResultDims()) < kLeastSharedMultiplies / product.a.dims.back();
  return small ? *caller_alone : runtime.pool;
}

}  // namespace

Product Product::Of(const AttrMap& attrs, Matrices a, Matrices b) {
  if (attrs.Bool("transpose_a") || attrs.Bool("adj_x")) Transpose(a);
  if (attrs.Bool("transpose_b") || attrs.Bool("adj_y")) Transpose(b);
  const size_t rank = std::max(a.dims.size(), b.dims.size());
  RaiseRank(a, rank);
  RaiseRank(b, rank);
  Product product{std::move(a), std::move(b)};
  SimplifyBatch(product);
  return product;
}

Dims Product::ResultDims() const {
  Dims dims = a.dims;
  for (size_t axis = 0; axis + 2 < dims.size(); ++axis) {
    if (dims[axis] == 1) dims[axis] = b.dims[axis];
  }
  dims.back() = b.dims.back();
  return dims;
}

absl::StatusOr<Kernel> MakeProduct(const Product& product, const Tensor* weights, Ending ending,
                                   const Runtime& runtime, bool must_be_fast) {
  using Described = std::pair<dnnl::primitive_desc, LayerOperands>;
  return MakeLayerKernel(
      {PoolFor(product, runtime), runtime.constants}, [&]() -> absl::StatusOr<Described> {
        const Dims dims = product.ResultDims();
        const dnnl::memory::desc result = StridedFloats(dims, DenseStrides(dims));
        Dims bias_dims(dims.size(), 1);
        bias_dims.back() = dims.back();
        const dnnl::memory::desc bias =
            ending.bias ? StridedFloats(bias_dims, DenseStrides(bias_dims)) : dnnl::memory::desc();
        const dnnl::memory::desc given = LayoutOf(product.b);
        const bool packs = weights != nullptr && runtime.constants != nullptr;
        const dnnl::matmul::primitive_desc description(CpuEngine(), LayoutOf(product.a),
                                                       packs ? AnyFloats(product.b.dims) : given,
                                                       bias, result, AttributesFor(ending, result));
        if (must_be_fast && absl::StartsWith(description.impl_info_str(), "ref")) {
          return absl::UnimplementedError("oneDNN has no fast product for these strides");
        }
        return Described(description, {given, weights, ending});
      });
}

}  // namespace graphopt
