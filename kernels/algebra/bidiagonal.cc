// The implicitly shifted QR iteration of Golub and Kahan.

#include "kernels/algebra/bidiagonal.h"

#include <Eigen/Jacobi>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

using Eigen::Index;

// The rotation of a plane that takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y)
      : length(std::hypot(x, y)),
        cosine(length == 0 ? 1 : x / length),
        sine(length == 0 ? 0 : y / length) {}

  void Turn(double& x, double& y) const {
    const double turned_x = (cosine * x) + (sine * y);
    y = (cosine * y) - (sine * x);
    x = turned_x;
  }
  void TurnColumns(Eigen::MatrixXd& matrix, Index x, Index y) const {
    if (matrix.rows() > 0) matrix.applyOnTheRight(x, y, Eigen::JacobiRotation(cosine, -sine));
  }

  double length, cosine, sine;
};

// A zero on the diagonal would stall the iteration. This clears its row, which splits the block.
void ClearRow(Bidiagonal& b, Index row, Index last) {
  b.diagonal[row] = 0;
  double stray = std::exchange(b.above[row], 0);
  for (Index k = row + 1; k <= last; ++k) {
    const Rotation rotation(b.diagonal[k], std::exchange(stray, 0));
    b.diagonal[k] = rotation.length;
    if (k < last) rotation.Turn(b.above[k], stray);
    rotation.TurnColumns(b.u, k, row);
  }
}

// The eigenvalue of the last 2 x 2 corner of B^T B that is nearer to its last element.
double WilkinsonShift(const Bidiagonal& b, Index first, Index last) {
  using Eigen::numext::abs2;
  const double upper =
      abs2(b.diagonal[last - 1]) + (last - 1 > first ? abs2(b.above[last - 2]) : 0);
  const double lower = abs2(b.diagonal[last]) + abs2(b.above[last - 1]);
  const double corner = b.diagonal[last - 1] * b.above[last - 1];
  const double half_gap = (upper - lower) / 2;
  return lower -
         (abs2(corner) / (half_gap + std::copysign(std::hypot(half_gap, corner), half_gap)));
}

// The first rotation makes a bulge outside the two diagonals, and the others chase it out.
void Sweep(Bidiagonal& b, Index first, Index last) {
  double lead = (b.diagonal[first] * b.diagonal[first]) - WilkinsonShift(b, first, last);
  double bulge = b.diagonal[first] * b.above[first];
  for (Index k = first; k < last; ++k) {
    const Rotation right(lead, std::exchange(bulge, 0));
    if (k > first) b.above[k - 1] = right.length;
    right.Turn(b.diagonal[k], b.above[k]);
    right.Turn(bulge, b.diagonal[k + 1]);
    right.TurnColumns(b.v, k, k + 1);

    const Rotation left(b.diagonal[k], std::exchange(bulge, 0));
    b.diagonal[k] = left.length;
    left.Turn(b.above[k], b.diagonal[k + 1]);
    if (k + 1 < last) left.Turn(bulge, b.above[k + 1]);
    left.TurnColumns(b.u, k, k + 1);
    lead = b.above[k];
  }
}

void SortByMagnitude(Bidiagonal& b) {
  const Index size = b.diagonal.size();
  for (Index k = 0; k < size; ++k) {
    Index largest = 0;
    b.diagonal.tail(size - k).cwiseAbs().maxCoeff(&largest);
    std::swap(b.diagonal[k], b.diagonal[k + largest]);
    for (Eigen::MatrixXd* vectors : {&b.u, &b.v}) vectors->col(k).swap(vectors->col(k + largest));
  }
}

// Signs depend on the number of sweeps, so without a rule they would jump between near matrices.
void SettleSigns(Bidiagonal& b) {
  for (Index k = 0; k < b.v.rows(); ++k) {
    Index largest = 0;
    b.v.col(k).cwiseAbs().maxCoeff(&largest);
    const double sign = std::copysign(1.0, b.v(largest, k));
    b.v.col(k) *= sign;
    b.u.col(k) *= b.diagonal[k] < 0 ? -sign : sign;
  }
  b.diagonal = b.diagonal.cwiseAbs();
}

}  // namespace

absl::Status Diagonalize(Bidiagonal& matrix) {
  constexpr Index kSweepsPerValue = 60;  // Two or three are usual.
  const double noise =
      std::numeric_limits<double>::epsilon() *
      (matrix.diagonal.lpNorm<Eigen::Infinity>() + matrix.above.lpNorm<Eigen::Infinity>());
  Index sweeps_left = kSweepsPerValue * matrix.diagonal.size();
  for (Index last = matrix.diagonal.size() - 1; last > 0;) {
    Index first = last;
    while (first > 0 && std::abs(matrix.above[first - 1]) > noise) --first;
    if (first == last) {
      --last;
      continue;
    }
    if (sweeps_left-- == 0) return Invalid("the singular values do not converge");
    Index zero = first;
    while (zero < last && std::abs(matrix.diagonal[zero]) > noise) ++zero;
    if (zero < last) {
      ClearRow(matrix, zero, last);
    } else {
      Sweep(matrix, first, last);
    }
  }
  SortByMagnitude(matrix);
  SettleSigns(matrix);
  return absl::OkStatus();
}

}  // namespace graphopt
