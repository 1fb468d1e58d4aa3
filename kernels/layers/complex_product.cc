// A complex product is one real product. With their parts side by side, the rows of `a` times a
// matrix that has each row of `b` followed by i times that row give the rows of the result.

#include "kernels/layers/complex_product.h"

#include <array>
#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/other_types.h"

namespace graphopt {
namespace {

// An operand as the product reads it: transposed, and for an adjoint conjugated too.
struct Factor {
  Factor(Dims given, bool transpose, bool adjoint)
      : dims(std::move(given)), transposed(transpose || adjoint), conjugated(adjoint) {
    if (transposed) std::swap(dims[dims.size() - 2], dims.back());
  }

  Matrices Scaled(int64_t row_factor, int64_t column_factor) const {
    Dims scaled = dims;
    scaled[dims.size() - 2] *= row_factor;
    scaled.back() *= column_factor;
    return {scaled, DenseStrides(scaled)};
  }

  Dims dims;
  bool transposed;
  bool conjugated;
};

// Writes the parts of each row of `factor`, and if `twice`, then those of i times that row.
template <typename Real>
void WriteRows(const Factor& factor, bool twice, const Real* from, Real* to) {
  const int64_t rows = factor.dims[factor.dims.size() - 2];
  const int64_t columns = factor.dims.back();
  const int64_t row_stride = 2 * (factor.transposed ? 1 : columns);
  const int64_t column_stride = 2 * (factor.transposed ? rows : 1);
  const int64_t all_rows = ElementCount(factor.dims) / columns;
  for (int64_t row = 0; row < all_rows; ++row) {
    const Real* number = from + (2 * (row - (row % rows)) * columns) + (row % rows * row_stride);
    for (int64_t column = 0; column < columns; ++column, number += column_stride, to += 2) {
      to[0] = number[0];
      to[1] = factor.conjugated ? -number[1] : number[1];
      if (!twice) continue;
      to[2 * columns] = -to[1];
      to[(2 * columns) + 1] = to[0];
    }
    if (twice) to += 2 * columns;
  }
}

template <typename Real>
Kernel OnParts(const Factor& a, const Factor& b, Kernel real_product) {
  const size_t a_offset = AlignedSize(real_product.scratch_bytes);
  const size_t b_offset = a_offset + AlignedSize(2 * ElementCount(a.dims) * sizeof(Real));
  auto run = [=, multiply = std::move(real_product.run)](const KernelCall& call) {
    void* const x = static_cast<char*>(call.scratch) + a_offset;
    void* const y = static_cast<char*>(call.scratch) + b_offset;
    WriteRows(a, /*twice=*/false, call.Input<Real>(0), static_cast<Real*>(x));
    WriteRows(b, /*twice=*/true, call.Input<Real>(1), static_cast<Real*>(y));
    const std::array<const void*, 2> parts = {x, y};
    return multiply({parts, call.outputs, call.scratch, call.pool});
  };
  return {std::move(run), b_offset + (4 * ElementCount(b.dims) * sizeof(Real))};
}

}  // namespace

absl::StatusOr<Kernel> MakeComplexProduct(const KernelSetup& setup) {
  const AttrMap& attrs = setup.attrs();
  const Factor a(setup.dims(0), attrs.Bool("transpose_a"), attrs.Bool("adj_x"));
  const Factor b(setup.dims(1), attrs.Bool("transpose_b"), attrs.Bool("adj_y"));
  const Product product = Product::Of({}, a.Scaled(1, 2), b.Scaled(2, 2));
  if (setup.output_dtype() == DType::kComplex128) {
    return OnParts<double>(a, b, *EigenProduct(DType::kDouble, product));
  }
  ASSIGN_OR_RETURN(Kernel kernel, MakeProduct(product, nullptr, {}, setup.runtime()));
  return OnParts<float>(a, b, std::move(kernel));
}

}  // namespace graphopt
