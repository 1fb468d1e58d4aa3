// The ops that rest on triangular factors: solvers, inverses, determinants, Lu and Cholesky.
// Adjoints are copied out, so that Eigen's products and solvers are compiled for one layout only.

#include <Eigen/LU>
#include <cmath>
#include <limits>
#include <optional>

#include "graph/status_macros.h"
#include "kernels/algebra/matrix_batch.h"
#include "kernels/algebra/svd.h"

namespace graphopt {
namespace {

template <typename T>
using Matrix = Eigen::MatrixX<T>;
template <typename T>
using LuOf = Eigen::PartialPivLU<Matrix<T>>;

template <typename T>
Matrix<T> Adjoint(const Matrix<T>& matrix) {
  return matrix.adjoint();
}

template <typename T>
Matrix<T> Times(const Matrix<T>& a, const Matrix<T>& b) {
  return a * b;
}

// Reads only that triangle of `matrix`.
template <Eigen::UpLoType triangle, typename T>
Matrix<T> SolveTriangle(const Matrix<T>& matrix, Matrix<T> rhs) {
  matrix.template triangularView<triangle>().solveInPlace(rhs);
  return rhs;
}

// Input 0, or its adjoint if the op's attr says so.
template <typename T>
Matrix<T> ReadSystem(const BatchItem& item) {
  auto matrix = item.Read<Matrix<T>>(0);
  if (item.attrs().Bool("adjoint")) return Adjoint(matrix);
  return matrix;
}

// As in TensorFlow, only a pivot of exactly zero gives a singular matrix away.
template <typename T>
absl::Status CheckInvertible(const LuOf<T>& lu) {
  if (lu.matrixLU().diagonal().cwiseAbs().minCoeff() > 0) return absl::OkStatus();
  return Invalid("the matrix is not invertible");
}

template <typename T>
absl::Status WriteSolution(const BatchItem& item, const Matrix<T>& matrix, const Matrix<T>& rhs) {
  const LuOf<T> lu(matrix);
  RETURN_IF_ERROR(CheckInvertible(lu));
  Matrix<T> halfway = SolveTriangle<Eigen::UnitLower, T>(lu.matrixLU(), lu.permutationP() * rhs);
  item.Write(0, SolveTriangle<Eigen::Upper>(lu.matrixLU(), std::move(halfway)).data());
  return absl::OkStatus();
}

template <typename T>
absl::Status Solve(const BatchItem& item) {
  return WriteSolution(item, ReadSystem<T>(item), item.Read<Matrix<T>>(1));
}

template <typename T>
absl::Status Inverse(const BatchItem& item) {
  const Matrix<T> matrix = ReadSystem<T>(item);
  return WriteSolution<T>(item, matrix, Matrix<T>::Identity(matrix.rows(), matrix.rows()));
}

template <typename T>
absl::Status TriangularSolve(const BatchItem& item) {
  const bool is_lower = item.attrs().Bool("lower") != item.attrs().Bool("adjoint");
  const auto solve = is_lower ? SolveTriangle<Eigen::Lower, T> : SolveTriangle<Eigen::Upper, T>;
  item.Write(0, solve(ReadSystem<T>(item), item.Read<Matrix<T>>(1)).data());
  return absl::OkStatus();
}

template <typename T>
absl::Status Lu(const BatchItem& item) {
  const LuOf<T> lu(item.Read<Matrix<T>>(0));
  RETURN_IF_ERROR(CheckInvertible(lu));
  Eigen::VectorXd sources(lu.rows());
  for (int64_t row = 0; row < lu.rows(); ++row) sources[lu.permutationP().indices()[row]] = row;
  item.Write(0, lu.matrixLU().data());
  item.Write(1, sources.data());
  return absl::OkStatus();
}

template <typename T>
struct DeterminantParts {
  T sign = 1;
  double log_magnitude = 0;
  T product = 1;  // Of the pivots. It may overflow or vanish on the way.
};

template <typename T>
DeterminantParts<T> DeterminantOf(const Matrix<T>& matrix) {
  DeterminantParts<T> parts;
  if (matrix.size() == 0) return parts;
  const LuOf<T> lu(matrix);
  parts.sign = parts.product = static_cast<double>(lu.permutationP().determinant());
  for (int64_t i = 0; i < lu.rows(); ++i) {
    const T pivot = lu.matrixLU()(i, i);
    parts.sign *= Eigen::numext::sign(pivot);
    parts.log_magnitude += std::log(std::abs(pivot));
    parts.product *= pivot;
  }
  return parts;
}

template <typename T>
absl::Status Determinant(const BatchItem& item) {
  const auto [sign, log_magnitude, product] = DeterminantOf(item.Read<Matrix<T>>(0));
  const T determinant = std::isnormal(std::abs(product)) ? product : sign * std::exp(log_magnitude);
  item.Write(0, &determinant);
  return absl::OkStatus();
}

template <typename T>
absl::Status LogDeterminant(const BatchItem& item) {
  const DeterminantParts<T> parts = DeterminantOf(item.Read<Matrix<T>>(0));
  item.Write(0, &parts.sign);
  item.Write(1, &parts.log_magnitude);
  return absl::OkStatus();
}

// Reads the lower triangle. Nothing unless the matrix is positive definite.
template <typename T>
std::optional<Matrix<T>> CholeskyFactor(const Matrix<T>& matrix) {
  Matrix<T> factor = matrix.template triangularView<Eigen::Lower>();
  for (int64_t k = 0; k < factor.cols(); ++k) {
    auto column = factor.col(k).tail(factor.rows() - k);
    for (int64_t i = 0; i < k; ++i) {
      column -= Eigen::numext::conj(factor(k, i)) * factor.col(i).tail(column.size());
    }
    const double square = std::real(column[0]);
    if (square <= 0) return std::nullopt;
    const double pivot = std::sqrt(square);
    column *= 1 / pivot;
    column[0] = pivot;
  }
  return factor;
}

template <typename T>
absl::Status Cholesky(const BatchItem& item) {
  const auto matrix = item.Read<Matrix<T>>(0);
  std::optional<Matrix<T>> factor = CholeskyFactor(matrix);
  if (!factor) {
    factor = Matrix<T>::Zero(matrix.rows(), matrix.rows());
    factor->template triangularView<Eigen::Lower>().fill(std::numeric_limits<double>::quiet_NaN());
  }
  item.Write(0, factor->data());
  return absl::OkStatus();
}

// The symmetric part of L^-T P L^-1, where P is the lower triangle of L^T G with half its diagonal.
absl::Status CholeskyGradient(const BatchItem& item) {
  using Real = Matrix<double>;
  const Real upper = Adjoint<double>(item.Read<Real>(0).triangularView<Eigen::Lower>());
  const Real gradient = item.Read<Real>(1).triangularView<Eigen::Lower>();
  Real middle = Times(upper, gradient).triangularView<Eigen::Lower>();
  middle.diagonal() *= 0.5;
  const Real left = SolveTriangle<Eigen::Upper>(upper, std::move(middle));
  const Real both = SolveTriangle<Eigen::Upper>(upper, Adjoint(left));
  const Real symmetric = 0.5 * (both + Adjoint(both));
  item.Write(0, symmetric.data());
  return absl::OkStatus();
}

// Through the normal equations of the matrix's shorter side.
template <typename T>
absl::Status SolveNormalEquations(const BatchItem& item, const Matrix<T>& matrix, double penalty) {
  const bool is_tall = matrix.rows() >= matrix.cols();
  const Matrix<T> adjoint = Adjoint(matrix);
  Matrix<T> gram = is_tall ? Times(adjoint, matrix) : Times(matrix, adjoint);
  gram.diagonal().array() += penalty;
  const std::optional<Matrix<T>> factor = CholeskyFactor(gram);
  if (!factor) {
    return Invalid("the matrix is rank deficient or ill-conditioned; set fast=false, or raise ",
                   "l2_regularizer");
  }
  auto solution = item.Read<Matrix<T>>(1);
  if (is_tall) solution = Times(adjoint, solution);
  solution = SolveTriangle<Eigen::Lower>(*factor, std::move(solution));
  solution = SolveTriangle<Eigen::Upper>(Adjoint(*factor), std::move(solution));
  if (!is_tall) solution = Times(adjoint, solution);
  item.Write(0, solution.data());
  return absl::OkStatus();
}

template <typename T>
absl::Status LeastSquares(const BatchItem& item) {
  const double penalty = item.Scalar(2);
  if (!(penalty >= 0)) return Invalid("l2_regularizer must be 0 or more, but is ", penalty);
  const auto matrix = item.Read<Matrix<T>>(0);
  if (matrix.size() == 0) {
    item.Fill(0, 0);
    return absl::OkStatus();
  }
  if (item.attrs().Bool("fast")) return SolveNormalEquations(item, matrix, penalty);
  return SolveBySvd<T>(item);
}

}  // namespace

void AddSolverKernels(KernelRegistry& registry) {
  registry.insert({
      {"Cholesky", EachMatrix<Cholesky<double>, Cholesky<Complex>>},
      {"CholeskyGrad", EachMatrix<CholeskyGradient, nullptr>},
      {"LogMatrixDeterminant", EachMatrix<LogDeterminant<double>, LogDeterminant<Complex>>},
      {"Lu", EachMatrix<Lu<double>, Lu<Complex>>},
      {"MatrixDeterminant", EachMatrix<Determinant<double>, Determinant<Complex>>},
      {"MatrixInverse", EachMatrix<Inverse<double>, Inverse<Complex>>},
      {"MatrixSolve", EachMatrix<Solve<double>, Solve<Complex>>},
      {"MatrixSolveLs", EachMatrix<LeastSquares<double>, LeastSquares<Complex>>},
      {"MatrixTriangularSolve", EachMatrix<TriangularSolve<double>, TriangularSolve<Complex>>},
  });
}

}  // namespace graphopt
