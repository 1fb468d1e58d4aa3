#ifndef KERNELS_ALGEBRA_SVD_H_
#define KERNELS_ALGEBRA_SVD_H_

#include "kernels/algebra/matrix_batch.h"

namespace graphopt {

// Writes the shortest least-squares solution for a matrix of any rank that has elements.
// T is double or Complex.
template <typename T>
absl::Status SolveBySvd(const BatchItem& item);

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_SVD_H_
