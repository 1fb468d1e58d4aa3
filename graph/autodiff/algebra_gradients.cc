// Gradients of Einsum and of linear algebra.

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "graph/autodiff/registry.h"
#include "graph/ops/einsum.h"

namespace graphopt::autodiff {
namespace {

Term Einsum(const EinsumEquation& equation, const Terms& operands) {
  return Op("Einsum", operands, {{"equation", equation.ToString()}});
}

// Whether the result's ellipsis may stand for other sizes than that of this operand.
bool MayBeStretched(const Backward& op, const EinsumEquation& equation, int input) {
  if (equation.inputs.size() == 1 || !HasEllipsis(equation.inputs[1 - input])) return false;
  if (!HasEllipsis(equation.output)) return false;
  const std::string& subscripts = equation.inputs[input];
  const Shape& x = op.x(input).shape();
  const Shape& y = op.y().shape();
  if (!HasEllipsis(subscripts) || !x.has_rank() || !y.has_rank()) return true;
  auto ellipsis = [](const Shape& shape, const std::string& labels) {
    const size_t before = labels.find(EinsumEquation::kEllipsis);
    const size_t after = labels.size() - before - 1;
    return Shape(DimVector(shape.dims().begin() + before, shape.dims().end() - after));
  };
  return !ProvablyEqual(ellipsis(x, subscripts), ellipsis(y, equation.output));
}

// The operand and the result change places in the equation.
Term EinsumOperandGrad(const Backward& op, const EinsumEquation& equation, int input) {
  const Term x = op.x(input);
  const std::string& own = equation.inputs[input];
  EinsumEquation backward{{equation.output}};
  Terms factors = {op.dy()};
  if (equation.inputs.size() == 2) {
    backward.inputs.push_back(equation.inputs[1 - input]);
    factors.push_back(op.x(1 - input));
  }
  const std::string at_hand = absl::StrJoin(backward.inputs, "");
  std::string reached;
  for (const char label : own) {
    if (absl::StrContains(at_hand, label) && !absl::StrContains(reached, label)) reached += label;
  }
  const bool spreads = own.find_first_not_of(reached) != std::string::npos;

  Term dx;
  if (MayBeStretched(op, equation, input)) {
    // With the ellipsis in front, its axes broadcast as those of an elementwise op do.
    std::erase(reached, EinsumEquation::kEllipsis);
    backward.output = EinsumEquation::kEllipsis + reached;
    if (HasEllipsis(own)) reached = backward.output;
    const Term like = reached == own ? x : Einsum({{own}, reached}, {x});
    dx = SumToSizes(Einsum(backward, factors), ShapeOf(like));
  } else {
    backward.output = reached;
    dx = Einsum(backward, factors);
  }
  // The gradient is the same all along an axis that only this operand has.
  if (spreads) return Einsum({{reached, own}, own}, {dx, Op("OnesLike", {x})});
  return reached == own ? dx : Einsum({{reached}, own}, {dx});
}

Terms EinsumGrad(const Backward& op) {
  const auto equation = EinsumEquation::Parse(op.attrs().String("equation"));
  if (!equation.ok()) return {op.builder().Fail(equation.status())};
  Terms dxs(equation->inputs.size());
  for (int i = 0; i < std::ssize(dxs); ++i) dxs[i] = EinsumOperandGrad(op, *equation, i);
  return dxs;
}

// a b, a^T b and a b^T.
Term Times(Term a, Term b) { return Op("BatchMatMulV2", {a, b}); }
Term InnerTimes(Term a, Term b) { return Op("BatchMatMulV2", {a, b}, {{"adj_x", true}}); }
Term OuterTimes(Term a, Term b) { return Op("BatchMatMulV2", {a, b}, {{"adj_y", true}}); }

Term Transposed(Term x) { return Einsum({{".ij"}, ".ji"}, {x}); }

// A negative count keeps all diagonals on that side.
Term Band(Term x, int below, int above) {
  return Op("MatrixBandPart", {x, x.builder->Int(below), x.builder->Int(above)});
}

Term LowerWithHalfDiagonal(Term x) { return Band(x, -1, 0) - (0.5 * Band(x, 0, 0)); }

// From the gradient of a symmetric matrix to that of its lower triangle, which is all that ops
// read.
Term OntoLowerTriangle(Term gradient) {
  return LowerWithHalfDiagonal(gradient + Transposed(gradient));
}

Term SolveTriangle(Term matrix, Term rhs, bool lower, bool adjoint) {
  return Op("MatrixTriangularSolve", {matrix, rhs}, {{"lower", lower}, {"adjoint", adjoint}});
}

Terms CholeskyGrad(const Backward& op) {
  auto solve = [&](Term rhs) {
    return SolveTriangle(op.y(), rhs, /*lower=*/true, /*adjoint=*/true);
  };
  const Term middle = LowerWithHalfDiagonal(InnerTimes(op.y(), op.dy()));
  return {OntoLowerTriangle(solve(Transposed(solve(middle))))};
}

Terms InverseGrad(const Backward& op) {
  const Term y = op.y();
  if (op.attrs().Bool("adjoint")) return {-Times(OuterTimes(y, op.dy()), y)};
  return {-OuterTimes(InnerTimes(y, op.dy()), y)};
}

// `scale` has a number for each matrix.
Term ScaledInverseTranspose(Term scale, Term x) {
  return ExpandDims(ExpandDims(scale, -1), -1) * Op("MatrixInverse", {x}, {{"adjoint", true}});
}

Terms DeterminantGrad(const Backward& op) {
  return {ScaledInverseTranspose(op.dy() * op.y(), op.x())};
}

Terms LogDeterminantGrad(const Backward& op) { return {ScaledInverseTranspose(op.dy(1), op.x())}; }

Terms SolveGrad(const Backward& op) {
  const bool adjoint = op.attrs().Bool("adjoint");
  const Term d_rhs = op.Like(op.node().op().name, {op.x(0), op.dy()}, {{"adjoint", !adjoint}});
  return {-(adjoint ? OuterTimes(op.y(), d_rhs) : OuterTimes(d_rhs, op.y())), d_rhs};
}

Terms TriangularSolveGrad(const Backward& op) {
  Terms dxs = SolveGrad(op);
  dxs[0] = op.attrs().Bool("lower") ? Band(dxs[0], -1, 0) : Band(dxs[0], 0, -1);
  for (const int i : {0, 1}) dxs[i] = SumToSizes(dxs[i], ShapeOf(op.x(i)));
  return dxs;
}

// The further vectors of full matrices are not unique.
bool HasSurplusVectors(const Backward& op) {
  const Shape& x = op.x().shape();
  return op.attrs().Bool("full_matrices") && !(x.has_rank() && ProvablyEqual(x[-2], x[-1]));
}

Terms RefuseSurplusVectors(const Backward& op) {
  return {op.builder().Fail(absl::UnimplementedError(
      "with full_matrices, only matrices that are known to be square have a gradient"))};
}

// A wide matrix is [X Y] = Q [U V], where X = Q U is square. Otherwise Y and V are empty.
Terms QrGrad(const Backward& op) {
  if (HasSurplusVectors(op)) return RefuseSurplusVectors(op);
  Builder& b = op.builder();
  const Term q = op.y(0);
  const Term widths = Op("Pack", {SizeOf(q, -1), b.Int(-1)});
  auto split = [&](Term x) { return Op("SplitV", {x, widths, b.Int(-1)}, {{"num_split", 2}}); };
  const Term u = split(op.y(1));
  const Term du = split(op.dy(1));
  const Term dv = du.Result(1);
  const Term dq = op.dy(0) + OuterTimes(split(op.x()).Result(1), dv);
  const Term half = LowerWithHalfDiagonal(OuterTimes(u, du) - InnerTimes(dq, q));
  const Term scaled = Transposed(dq + Times(q, half + Transposed(half)));
  const Term dx = Transposed(SolveTriangle(u, scaled, /*lower=*/false, /*adjoint=*/false));
  return {Op("ConcatV2", {dx, Times(q, dv), b.Int(-1)})};
}

// x[i,j] / (values[j] - values[i]), and zero where those are equal.
Term OverGaps(Term x, Term values) {
  return Op("DivNoNan", {x, ExpandDims(values, -2) - ExpandDims(values, -1)});
}

Terms EigenvaluesGrad(const Backward& op) {
  const bool has_vectors = op.attrs().Bool("compute_v");
  const Term v =
      has_vectors ? op.y(1) : Op("SelfAdjointEigV2", {op.x()}, {{"compute_v", true}}).Result(1);
  Term middle = Op("MatrixDiag", {op.dy(0)});
  if (has_vectors && op.HasDy(1)) middle = middle + OverGaps(InnerTimes(v, op.dy(1)), op.y(0));
  return {OntoLowerTriangle(OuterTimes(Times(v, middle), v))};
}

// What the gradient of the left singular vectors adds to that of the matrix, before V^T.
Term SingularVectorsPart(Term s, Term u, Term du) {
  const Term inside = InnerTimes(u, du);
  const Term turn = OverGaps(inside - Transposed(inside), Square(s));
  const Term by_column = ExpandDims(s, -2);
  return Times(u, turn * by_column) + Op("DivNoNan", {du - Times(u, inside), by_column});
}

Terms SvdGrad(const Backward& op) {
  const bool has_vectors = op.attrs().Bool("compute_uv");
  const bool uses_vectors = has_vectors && (op.HasDy(1) || op.HasDy(2));
  if (uses_vectors && HasSurplusVectors(op)) return RefuseSurplusVectors(op);
  const Term s = has_vectors && !HasSurplusVectors(op) ? op.y() : Op("Svd", {op.x()});
  const Term u = s.Result(1);
  const Term v = s.Result(2);
  const Term left = u * ExpandDims(op.dy(0), -2);
  if (!uses_vectors) return {OuterTimes(left, v)};
  return {OuterTimes(left + SingularVectorsPart(s, u, op.dy(1)), v) +
          OuterTimes(u, SingularVectorsPart(s, v, op.dy(2)))};
}

}  // namespace

GradientRules AlgebraGradients() {
  return {
      {"Cholesky", CholeskyGrad},
      {"Einsum", EinsumGrad},
      {"LogMatrixDeterminant", LogDeterminantGrad},
      {"MatrixDeterminant", DeterminantGrad},
      {"MatrixInverse", InverseGrad},
      {"MatrixSolve", SolveGrad},
      {"MatrixTriangularSolve", TriangularSolveGrad},
      {"Qr", QrGrad},
      {"SelfAdjointEigV2", EigenvaluesGrad},
      {"Svd", SvdGrad},
  };
}

}  // namespace graphopt::autodiff
