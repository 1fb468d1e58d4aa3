// Gradients of matrix products.

#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

using Multiply = Term (*)(Term a, bool flip_a, Term b, bool flip_b);

Term MatMul(Term a, bool transpose_a, Term b, bool transpose_b) {
  return Op("MatMul", {a, b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

Term BatchMatMul(Term a, bool adjoint_a, Term b, bool adjoint_b) {
  return Op("BatchMatMulV2", {a, b}, {{"adj_x", adjoint_a}, {"adj_y", adjoint_b}});
}

Terms ProductGrad(Multiply multiply, Term a, bool flip_a, Term b, bool flip_b, Term dy) {
  return {flip_a ? multiply(b, flip_b, dy, true) : multiply(dy, false, b, !flip_b),
          flip_b ? multiply(dy, true, a, flip_a) : multiply(a, !flip_a, dy, false)};
}

Terms MatMulGrad(const Backward& op) {
  return ProductGrad(MatMul, op.x(0), op.attrs().Bool("transpose_a"), op.x(1),
                     op.attrs().Bool("transpose_b"), op.dy());
}

// Sums the gradient of a matrix input over the batch axes along which it was broadcast.
Term SumToBatch(const Backward& op, int input, Term gradient) {
  const Term x = op.x(input);
  const Shape& result = op.y().shape();
  bool same_batch = x.shape().has_rank() && x.shape().rank() == result.rank();
  for (int axis = 0; same_batch && axis < result.rank() - 2; ++axis) {
    same_batch = ProvablyEqual(x.shape()[axis], result[axis]);
  }
  return Cast(same_batch ? gradient : SumToSizes(gradient, ShapeOf(x)), x.dtype());
}

Terms BatchMatMulGrad(const Backward& op) {
  const DType dtype = op.y().dtype();
  const Terms dxs = ProductGrad(BatchMatMul, Cast(op.x(0), dtype), op.attrs().Bool("adj_x"),
                                Cast(op.x(1), dtype), op.attrs().Bool("adj_y"), op.dy());
  return {SumToBatch(op, 0, dxs[0]), SumToBatch(op, 1, dxs[1])};
}

}  // namespace

GradientRules MatrixGradients() {
  return {
      {"BatchMatMul", BatchMatMulGrad},
      {"BatchMatMulV2", BatchMatMulGrad},
      {"BatchMatMulV3", BatchMatMulGrad},
      {"MatMul", MatMulGrad},
  };
}

}  // namespace graphopt::autodiff
