#ifndef KERNELS_UNSUPPORTED_H_
#define KERNELS_UNSUPPORTED_H_

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "graph/dtype.h"

namespace graphopt {

// The refusal of a kernel that has no KernelSetup to ask. Whoever runs it names the node and its
// op.
inline absl::Status NoKernelFor(DType dtype) {
  return absl::UnimplementedError(absl::StrCat("the op has no kernel for ", dtype));
}

}  // namespace graphopt

#endif  // KERNELS_UNSUPPORTED_H_
