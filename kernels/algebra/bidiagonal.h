#ifndef KERNELS_ALGEBRA_BIDIAGONAL_H_
#define KERNELS_ALGEBRA_BIDIAGONAL_H_

#include <Eigen/Core>

#include "absl/status/status.h"

namespace graphopt {

// The matrix U B V^T, where B is square and zero but for two diagonals. U and V have a column for
// each of B's, and no rows if they are not wanted.
struct Bidiagonal {
  Eigen::VectorXd diagonal;
  Eigen::VectorXd above;
  Eigen::MatrixXd u, v;
};

// Moves rotations from B to U and V until `diagonal` holds its singular values, largest first.
// B must be finite, and so scaled that the square of its norm neither overflows nor vanishes.
absl::Status Diagonalize(Bidiagonal& matrix);

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_BIDIAGONAL_H_
