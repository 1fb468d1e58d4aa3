#include <algorithm>

#include "graph/status_macros.h"
#include "kernels/layers/dot_product.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/tiled_product.h"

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

struct BatchOfProducts {
  absl::Status operator()(const KernelCall& call) const {
    const TileEnding tile_ending = EndingOf(ending, call.inputs);
    const int64_t items = tiled.items();
    call.pool.ParallelFor(count * items, item_cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin / items; index * items < end; ++index) {
        const int64_t element = index * tiled.result_size();
        tiled.Run({call.Input<float>(0) + product.a.OffsetAt(dims, index),
                   call.Input<float>(1) + product.b.OffsetAt(dims, index),
                   call.Output<float>() + element, tile_ending.At(0, element)},
                  std::max<int64_t>(begin - (index * items), 0),
                  std::min(end - (index * items), items));
      }
    });
    return absl::OkStatus();
  }

  Product product;
  TiledProduct tiled;
  Ending ending;
  Dims dims = product.ResultDims();
  int64_t count = ElementCount(dims) / tiled.result_size();
  int64_t item_cost = tiled.item_cost();
};

}  // namespace

int64_t Matrices::OffsetAt(const Dims& result, int64_t index) const {
  int64_t offset = 0;
  for (size_t axis = result.size() - 2; axis-- > 0; index /= result[axis]) {
    if (dims[axis] != 1) offset += (index % result[axis]) * strides[axis];
  }
  return offset;
}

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
                                   const Runtime& runtime) {
  const auto& [a, b] = product;
  const size_t rows = a.dims.size() - 2;
  if (SuitsDots(product, weights != nullptr)) return MakeDotProduct(product, ending);
  const bool has_one_right = ElementCount(std::span(b.dims).first(rows)) == 1;
  ASSIGN_OR_RETURN(
      TiledProduct tiled,
      TiledProduct::Make({a.dims[rows], a.strides[rows], a.strides.back()},
                         {b.dims[rows], b.dims.back(), b.strides[rows], b.strides.back()},
                         has_one_right ? weights : nullptr, runtime));
  return Kernel{BatchOfProducts{product, std::move(tiled), ending}};
}

}  // namespace graphopt
