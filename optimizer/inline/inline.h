#ifndef OPTIMIZER_INLINE_INLINE_H_
#define OPTIMIZER_INLINE_INLINE_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// Replaces calls by the bodies of their functions, and so on through the calls in those.
absl::Status InlineCalls(const PassContext& context);

}  // namespace graphopt

#endif  // OPTIMIZER_INLINE_INLINE_H_
