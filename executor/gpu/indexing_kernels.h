// Kernels whose indexing the loop IR cannot express.

#ifndef EXECUTOR_GPU_INDEXING_KERNELS_H_
#define EXECUTOR_GPU_INDEXING_KERNELS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "executor/gpu/work.h"
#include "graph/ops/slicing.h"

namespace graphopt {

// Fills a tensor of `dims` with operand 0 in a slice, and with the scalar operand 1 around it.
KernelSource EmbeddingKernel(DType dtype, std::span<const SliceAxis> place, const Dims& dims);

// Operands: the start, an int64 row for each update, and the updates. A negative row is skipped,
// and one past the end fails.
struct Scattering {
  DType dtype = DType::kUnknown;
  std::string_view combiner;  // An elementwise op, or empty to assign.
  int64_t rows = 0;
  int64_t width = 0;
  int64_t updates = 0;
  bool starts_from_scalar = false;
};

// Updates of one row are made in their order, as on the CPU, so results do not depend on timing.
absl::StatusOr<KernelSource> ScatterKernel(const Scattering& scattering);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_INDEXING_KERNELS_H_
