#include "kernels/layers/cells.h"

#include <array>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/cpu/widening.h"
#include "kernels/layers/layer.h"

namespace graphopt {

CellSizes CellSizes::Of(const KernelSetup& setup, int x) {
  const Dims& state = setup.dims(x + 1);
  return {state[0], setup.dims(x).back(), state[1]};
}

void CellSizes::Join(const float* x, const float* state, float* rows) const {
  for (int64_t row = 0; row < batch; ++row) {
    rows = std::copy_n(x + (row * inputs), inputs, rows);
    rows = std::copy_n(state + (row * cells), cells, rows);
  }
}

absl::Status CellPlan::Multiplier::operator()(const KernelCall& call, const void* a, const void* b,
                                              void* result) const {
  const std::array operands = {a, b};
  return kernel.run({operands, {&result, 1}, scratch.In(call), call.pool});
}

CellPlan::Space CellPlan::Reserve(int64_t floats) { return ReserveBytes(floats * sizeof(float)); }

CellPlan::Space CellPlan::ReserveBytes(size_t bytes) {
  return {std::exchange(scratch_bytes_, scratch_bytes_ + AlignedSize(bytes))};
}

absl::StatusOr<CellPlan::Multiplier> CellPlan::TimesWeights(int64_t batch, int weights,
                                                            bool transposed) {
  const Dims& dims = setup_.dims(weights);
  const Tensor* constant =
      setup_.dtype(weights) == DType::kFloat ? setup_.Weight(weights) : nullptr;
  return Times({batch, dims[transposed ? 1 : 0]}, dims, {{"transpose_b", transposed}}, constant);
}

absl::StatusOr<CellPlan::Multiplier> CellPlan::Times(const Dims& a, const Dims& b,
                                                     const AttrMap& attrs, const Tensor* weights) {
  const Product product = Product::Of(attrs, {a, DenseStrides(a)}, {b, DenseStrides(b)});
  ASSIGN_OR_RETURN(Kernel kernel, MakeProduct(product, weights, {}, setup_.runtime()));
  const Space scratch = ReserveBytes(kernel.scratch_bytes);
  return Multiplier{std::move(kernel), scratch};
}

Kernel ZeroOutputs(const KernelSetup& setup) {
  Dims counts(setup.num_outputs());
  for (int i = 0; i < setup.num_outputs(); ++i) counts[i] = ElementCount(setup.output_dims(i));
  return {[counts](const KernelCall& call) {
    for (int i = 0; const int64_t count : counts) std::fill_n(call.Output<float>(i++), count, 0.0F);
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> CellKernel(const KernelSetup& setup, int x,
                                  absl::StatusOr<Kernel> (*make)(const KernelSetup&)) {
  if (FloatForHalves(setup.dtype(x)) != DType::kFloat) return setup.Unsupported(setup.dtype(x));
  // The first size of x is the batch, or else the time.
  const bool idle = setup.dims(x)[0] == 0 || ElementCount(setup.dims(x + 1)) == 0;
  ASSIGN_OR_RETURN(Kernel kernel, idle ? ZeroOutputs(setup) : make(setup));
  return ThroughFloat(setup, std::move(kernel));
}

}  // namespace graphopt
