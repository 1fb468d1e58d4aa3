// Qr and SelfAdjointEigV2, which both build an orthogonal basis from reflections.

#include <xmmintrin.h>

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/algebra/matrix_batch.h"
#include "kernels/algebra/reflection.h"

namespace graphopt {
namespace {

template <typename T>
absl::Status Qr(const BatchItem& item) {
  using Matrix = Eigen::MatrixX<T>;
  auto matrix = item.Read<Matrix>(0);
  const int64_t rows = matrix.rows();
  const int64_t columns = matrix.cols();
  const int64_t steps = std::min(rows, columns);
  const int64_t inner = item.attrs().Bool("full_matrices") ? rows : steps;
  Matrix r = Matrix::Zero(inner, columns);
  std::vector<Reflection<T>> reflections;
  reflections.reserve(steps);
  for (int64_t k = 0; k < steps; ++k) {
    const auto& reflection = reflections.emplace_back(matrix.col(k).tail(rows - k));
    reflection.ApplyToColumns(matrix.bottomRightCorner(rows - k, columns - k - 1));
    r(k, k) = reflection.image();
    for (int64_t i = k + 1; i < columns; ++i) r(k, i) = matrix(k, i);
  }
  item.Write(0, Reflection<T>::Undo(reflections, Matrix::Identity(rows, inner)).data());
  item.Write(1, r.data());
  return absl::OkStatus();
}

// Undoes ScopedFlushToZero while it lives.
class ScopedSubnormals {
 public:
  ScopedSubnormals() { _mm_setcsr(saved_ & ~kFlushBits); }
  ScopedSubnormals(const ScopedSubnormals&) = delete;
  ScopedSubnormals& operator=(const ScopedSubnormals&) = delete;
  ~ScopedSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned int kFlushBits = 0x8040;  // For results, and for inputs.
  const unsigned int saved_ = _mm_getcsr();
};

// A self-adjoint matrix as Q B Q^H, where Q undoes `reflections` and B is real.
template <typename T>
struct Tridiagonal {
  explicit Tridiagonal(Eigen::MatrixX<T> matrix) : beside(matrix.rows() - 1) {
    reflections.reserve(beside.size());
    for (int64_t k = 0; k < beside.size(); ++k) {
      const int64_t rest = beside.size() - k;
      const auto& reflection = reflections.emplace_back(matrix.col(k).tail(rest));
      reflection.ApplyToColumns(matrix.bottomRightCorner(rest, rest));
      reflection.ApplyToRows(matrix.bottomRightCorner(rest, rest));
      beside[k] = reflection.image();
    }
    diagonal = matrix.diagonal().real();
  }

  Eigen::VectorXd diagonal, beside;
  std::vector<Reflection<T>> reflections;
};

template <typename T>
absl::Status Eigenvalues(const BatchItem& item) {
  using Matrix = Eigen::MatrixX<T>;
  const ScopedSubnormals subnormals;  // The iteration may not converge without them.
  const bool has_vectors = item.attrs().Bool("compute_v");
  Matrix matrix = item.Read<Matrix>(0).template selfadjointView<Eigen::Lower>();
  const double scale = Normalize(matrix);
  const Tridiagonal<T> reduced(std::move(matrix));
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(reduced.diagonal, reduced.beside,
                                has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) {
    return Invalid("the eigenvalues do not converge; the matrix may not be finite");
  }
  item.Write(0, Eigen::VectorXd(scale * solver.eigenvalues()).data());
  if (has_vectors) {
    item.Write(1, Reflection<T>::Undo(reduced.reflections, solver.eigenvectors().cast<T>()).data());
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> EigenvaluesKernel(KernelSetup& setup) {
  return BatchKernel(setup, Eigenvalues<double>, Eigenvalues<Complex>,
                     setup.attrs().Bool("compute_v") ? 2 : 1);
}

}  // namespace

void AddOrthogonalKernels(KernelRegistry& registry) {
  registry.insert({
      {"Qr", EachMatrix<Qr<double>, Qr<Complex>>},
      {"SelfAdjointEigV2", EigenvaluesKernel},
  });
}

}  // namespace graphopt
