// What the kernels of recurrent cells share.

#ifndef KERNELS_LAYERS_CELLS_H_
#define KERNELS_LAYERS_CELLS_H_

#include <Eigen/Core>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/kernel.h"

namespace graphopt {

using Row = Eigen::Map<Eigen::ArrayXf>;
using ConstRow = Eigen::Map<const Eigen::ArrayXf>;

// A cell multiplies its weights with rows that have an input and a state side by side.
struct CellSizes {
  // `x` is the index of that input, whose last two axes are the batch and the inputs.
  static CellSizes Of(const KernelSetup& setup, int x);

  int64_t joined() const { return inputs + cells; }
  // Row `index` of a matrix that is as wide as the state.
  Row RowOf(float* matrix, int64_t index) const { return {matrix + (index * cells), cells}; }
  ConstRow RowOf(const float* matrix, int64_t index) const {
    return {matrix + (index * cells), cells};
  }
  // Puts a batch of inputs and of states side by side.
  void Join(const float* x, const float* state, float* rows) const;

  int64_t batch, inputs, cells;
};

// Makes the products of a cell, and lays out its scratch memory.
class CellPlan {
 public:
  // A part of the scratch memory.
  struct Space {
    void* In(const KernelCall& call) const { return static_cast<char*>(call.scratch) + offset; }
    float* Floats(const KernelCall& call) const { return static_cast<float*>(In(call)); }

    size_t offset = 0;
  };

  struct Multiplier {
    absl::Status operator()(const KernelCall& call, const void* a, const void* b,
                            void* result) const;

    Kernel kernel;
    Space scratch;
  };

  explicit CellPlan(const KernelSetup& setup) : setup_(setup) {}

  Space Reserve(int64_t floats);
  // The product of a batch of rows with the matrix that is the node's input `weights`.
  absl::StatusOr<Multiplier> TimesWeights(int64_t batch, int weights, bool transposed);
  // The product of dense matrices, with the attrs of a MatMul. `weights` is b if that is constant.
  absl::StatusOr<Multiplier> Times(const Dims& a, const Dims& b, const AttrMap& attrs,
                                   const Tensor* weights = nullptr);

  size_t scratch_bytes() const { return scratch_bytes_; }

 private:
  Space ReserveBytes(size_t bytes);

  const KernelSetup& setup_;
  size_t scratch_bytes_ = 0;
};

// The kernel that fills each float output with zeros.
Kernel ZeroOutputs(const KernelSetup& setup);

// Adapts the kernel on floats that `make` gives to the dtype of `setup`. Without a row of states
// to compute, `make` is not called, and the outputs are zeros.
absl::StatusOr<Kernel> CellKernel(const KernelSetup& setup, int x,
                                  absl::StatusOr<Kernel> (*make)(const KernelSetup&));

}  // namespace graphopt

#endif  // KERNELS_LAYERS_CELLS_H_
