#include "executor/jit/short_products.h"

#include <cstdint>

namespace graphopt {
namespace {

// A loop reads the right operand once for each row of the result, where a tile reads it once for
// six.
bool IsShort(const Product& product) {
  constexpr int64_t kMostTerms = 16;
  constexpr int64_t kFewTerms = 2;
  constexpr int64_t kFewRows = 16;
  constexpr int64_t kFloatsInFirstLevel = 8 << 10;
  const int64_t terms = product.a.dims[1];
  return terms <= kFewTerms || (terms <= kMostTerms && product.a.dims[0] <= kFewRows &&
                                ElementCount(product.b.dims) <= kFloatsInFirstLevel);
}

}  // namespace

void MarkShortProducts(StaticGraph& graph) {
  for (StaticOp& op : graph.ops) {
    if (op.kind != OpKind::kLayer || !op.node->Has(Trait::kProduct)) continue;
    const Dims& a = graph.tensors[op.inputs[0]].dims;
    const Dims& b = graph.tensors[op.inputs[1]].dims;
    if (a.size() == 2 && b.size() == 2 &&
        IsShort(Product::Of(op.attrs(), {a, DenseStrides(a)}, {b, DenseStrides(b)}))) {
      op.kind = OpKind::kShortProduct;
    }
  }
}

}  // namespace graphopt
