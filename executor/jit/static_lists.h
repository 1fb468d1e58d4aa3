#ifndef EXECUTOR_JIT_STATIC_LISTS_H_
#define EXECUTOR_JIT_STATIC_LISTS_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/jit/static_graph.h"

namespace graphopt {

struct StaticList;

// What a value is while a cluster is specialized. Lists exist only then: their items are tensors.
struct StaticValue {
  bool is_set() const { return tensor >= 0 || list != nullptr; }

  int tensor = -1;  // For a variable, its value.
  std::shared_ptr<const StaticList> list;
};

// Whether ApplyListOp knows the node's op.
bool IsListOp(const Node& node);

// Fails wherever the plain kernel might, and where a size or an index is not a constant.
absl::StatusOr<std::vector<StaticValue>> ApplyListOp(const Node& node,
                                                     std::span<const StaticValue> inputs,
                                                     StaticGraph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_STATIC_LISTS_H_
