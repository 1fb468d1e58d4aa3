// Svd, and least squares through it.

#include "kernels/algebra/svd.h"

#include <Eigen/Core>
#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/algebra/bidiagonal.h"
#include "kernels/algebra/reflection.h"

namespace graphopt {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

enum class Vectors : uint8_t { kNone, kThin, kFull };

template <typename T>
struct Decomposition {
  Eigen::VectorXd values;
  Eigen::MatrixX<T> u, v;
};

// The singular vectors of a matrix, from those of the bidiagonal that `reflections` made of it.
template <typename T>
Eigen::MatrixX<T> Basis(const std::vector<Reflection<T>>& reflections, const Eigen::MatrixXd& inner,
                        int64_t rows, int64_t columns) {
  Eigen::MatrixX<T> basis = Eigen::MatrixX<T>::Identity(rows, columns);
  basis.topLeftCorner(inner.rows(), inner.cols()) = inner.cast<T>();
  return Reflection<T>::Undo(reflections, std::move(basis));
}

template <typename T>
absl::StatusOr<Decomposition<T>> DecomposeTall(Eigen::MatrixX<T> matrix, Vectors vectors) {
  const int64_t rows = matrix.rows();
  const int64_t columns = matrix.cols();
  const double scale = Normalize(matrix);
  const Eigen::MatrixXd identity =
      Eigen::MatrixXd::Identity(vectors == Vectors::kNone ? 0 : columns, columns);
  Bidiagonal reduced{Eigen::VectorXd(columns), Eigen::VectorXd(std::max<int64_t>(columns - 1, 0)),
                     identity, identity};
  std::vector<Reflection<T>> left;
  std::vector<Reflection<T>> right;
  for (int64_t k = 0; k < columns; ++k) {
    const int64_t rest = columns - k - 1;
    reduced.diagonal[k] = left.emplace_back(matrix.col(k).tail(rows - k)).image();
    if (rest == 0) break;
    left.back().ApplyToColumns(matrix.bottomRightCorner(rows - k, rest));
    reduced.above[k] = right.emplace_back(matrix.row(k).tail(rest).adjoint()).image();
    right.back().ApplyToRows(matrix.bottomRightCorner(rows - k - 1, rest));
  }
  RETURN_IF_ERROR(Diagonalize(reduced));
  Decomposition<T> result{.values = scale * reduced.diagonal};
  if (vectors != Vectors::kNone) {
    result.u = Basis(left, reduced.u, rows, vectors == Vectors::kFull ? rows : columns);
    result.v = Basis(right, reduced.v, columns, columns);
  }
  return result;
}

// `matrix` is finite.
template <typename T>
absl::StatusOr<Decomposition<T>> Decompose(Eigen::MatrixX<T> matrix, Vectors vectors) {
  if (matrix.rows() >= matrix.cols()) return DecomposeTall(std::move(matrix), vectors);
  ASSIGN_OR_RETURN(Decomposition<T> result, DecomposeTall<T>(matrix.adjoint(), vectors));
  std::swap(result.u, result.v);
  return result;
}

template <typename T>
absl::Status Svd(const BatchItem& item) {
  const bool has_vectors = item.attrs().Bool("compute_uv");
  auto matrix = item.Read<Eigen::MatrixX<T>>(0);
  if (!matrix.allFinite()) {
    for (int output = 0; output < (has_vectors ? 3 : 1); ++output) item.Fill(output, kNan);
    return absl::OkStatus();
  }
  const Vectors vectors = item.attrs().Bool("full_matrices") ? Vectors::kFull : Vectors::kThin;
  ASSIGN_OR_RETURN(const Decomposition<T> svd,
                   Decompose(std::move(matrix), has_vectors ? vectors : Vectors::kNone));
  item.Write(0, svd.values.data());
  if (has_vectors) {
    item.Write(1, svd.u.data());
    item.Write(2, svd.v.data());
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> SvdKernel(KernelSetup& setup) {
  return BatchKernel(setup, Svd<double>, Svd<Complex>, setup.attrs().Bool("compute_uv") ? 3 : 1);
}

}  // namespace

template <typename T>
absl::Status SolveBySvd(const BatchItem& item) {
  using Matrix = Eigen::MatrixX<T>;
  auto matrix = item.Read<Matrix>(0);
  if (!matrix.allFinite()) {
    item.Fill(0, kNan);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Decomposition<T> svd, Decompose(std::move(matrix), Vectors::kThin));
  // A singular value this small comes from the rounding of the input.
  const double noise = item.epsilon() * static_cast<double>(svd.values.size()) * svd.values[0];
  const auto rhs = item.Read<Matrix>(1);
  Matrix solution = Matrix::Zero(svd.v.rows(), rhs.cols());
  for (int64_t k = 0; k < svd.values.size() && svd.values[k] > noise; ++k) {
    for (int64_t i = 0; i < rhs.cols(); ++i) {
      solution.col(i) += svd.u.col(k).dot(rhs.col(i)) / svd.values[k] * svd.v.col(k);
    }
  }
  item.Write(0, solution.data());
  return absl::OkStatus();
}

template absl::Status SolveBySvd<double>(const BatchItem& item);
template absl::Status SolveBySvd<Complex>(const BatchItem& item);

void AddSvdKernels(KernelRegistry& registry) { registry.insert({"Svd", SvdKernel}); }

}  // namespace graphopt
