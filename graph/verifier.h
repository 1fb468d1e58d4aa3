#ifndef GRAPH_VERIFIER_H_
#define GRAPH_VERIFIER_H_

#include "absl/status/status.h"
#include "graph/graph.h"

namespace graphopt {

// Checks what every edit must keep: edges that both ends know, signatures, no cycle, and types that
// are up to date. A failure is a fault of ours, so it is INTERNAL.
absl::Status Verify(const Graph& graph);

}  // namespace graphopt

#endif  // GRAPH_VERIFIER_H_
