#ifndef GRAPH_OPS_REGISTRY_H_
#define GRAPH_OPS_REGISTRY_H_

#include <string_view>
#include <vector>

#include "graph/op.h"

namespace graphopt {

// Any op of TensorFlow, or null. The result lives as long as the process.
const OpDef* FindOp(std::string_view name);

// Whether there is such an op, and it has any of the traits.
inline bool OpHas(std::string_view name, Trait any) {
  const OpDef* op = FindOp(name);
  return op != nullptr && op->Has(any);
}

// Sorted.
std::vector<std::string_view> AllOpNames();

// NOT_FOUND for an op that FindOp lacks, with the nearest name.
absl::Status UnknownOpError(std::string_view name);

}  // namespace graphopt

#endif  // GRAPH_OPS_REGISTRY_H_
