#ifndef KERNELS_ALGEBRA_MATRIX_BATCH_H_
#define KERNELS_ALGEBRA_MATRIX_BATCH_H_

// Kernels that apply a routine to each matrix of a batch. To keep the build short, routines see
// only column-major copies in double or complex<double>.

#include <complex>
#include <cstdint>

#include "kernels/kernel.h"

namespace graphopt {

using Complex = std::complex<double>;

struct BatchLayout;

// The operands and results at one position of the batch.
class BatchItem {
 public:
  BatchItem(const BatchLayout& layout, const KernelCall& call, int64_t index)
      : layout_(layout), call_(call), index_(index) {}

  const AttrMap& attrs() const;
  // The gap between 1 and the next number of the op's own dtype.
  double epsilon() const;
  // An input that is one double for the whole batch.
  double Scalar(int input) const { return *call_.Input<double>(input); }

  template <typename Matrix>
  Matrix Read(int input) const {
    Matrix matrix(Rows(input), Columns(input));
    Load(input, matrix.data());
    return matrix;
  }
  // `elements` are column-major, and as many as the result has at one position. Real ones may go
  // to a result of any dtype.
  void Write(int output, const double* elements) const;
  void Write(int output, const Complex* elements) const;
  void Fill(int output, double value) const;

 private:
  int64_t Rows(int input) const;
  int64_t Columns(int input) const;
  void Load(int input, double* elements) const;
  void Load(int input, Complex* elements) const;

  const BatchLayout& layout_;
  const KernelCall& call_;
  int64_t index_;
};

// Some result of the item has elements, but its matrices may have none.
using MatrixRoutine = absl::Status (*)(const BatchItem&);

// The batch is that of the first two inputs, broadcast. Only the first `results` outputs are the
// routine's to write; any others are zeroed.
absl::StatusOr<Kernel> BatchKernel(const KernelSetup& setup, MatrixRoutine real,
                                   MatrixRoutine complex, int results);

template <MatrixRoutine real, MatrixRoutine complex>
absl::StatusOr<Kernel> EachMatrix(KernelSetup& setup) {
  return BatchKernel(setup, real, complex, setup.num_outputs());
}

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_MATRIX_BATCH_H_
