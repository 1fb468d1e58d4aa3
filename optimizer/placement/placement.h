#ifndef OPTIMIZER_PLACEMENT_PLACEMENT_H_
#define OPTIMIZER_PLACEMENT_PLACEMENT_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// Gives every node the full name of the device that will run it.
absl::Status Place(const PassContext& context);

}  // namespace graphopt

#endif  // OPTIMIZER_PLACEMENT_PLACEMENT_H_
