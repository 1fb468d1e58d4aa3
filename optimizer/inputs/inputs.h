#ifndef OPTIMIZER_INPUTS_INPUTS_H_
#define OPTIMIZER_INPUTS_INPUTS_H_

#include "absl/status/statusor.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// Binds, narrows and cuts inputs. Returns the endpoints under the names that they then have: a
// bound tensor is no longer a feed, and one that is cut becomes one.
absl::StatusOr<Endpoints> ChangeInputs(Graph& graph, Endpoints endpoints,
                                       const InputChanges& changes);

}  // namespace graphopt

#endif  // OPTIMIZER_INPUTS_INPUTS_H_
