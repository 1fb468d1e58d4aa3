#ifndef OPTIMIZER_CSE_CSE_H_
#define OPTIMIZER_CSE_CSE_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// Merges the nodes that compute the same from the same inputs, constants included.
absl::Status MergeDuplicates(const PassContext& context);

}  // namespace graphopt

#endif  // OPTIMIZER_CSE_CSE_H_
