#ifndef OPTIMIZER_INLINE_SPLICE_H_
#define OPTIMIZER_INLINE_SPLICE_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/function.h"
#include "optimizer/engine/editor.h"

namespace graphopt {

// A function's body, ready to be copied into callers.
struct Template {
  FunctionBody body;
  std::vector<Node*> order;  // Its nodes, each after its inputs.
  bool has_effects = false;
};

// Replaces `call` by a copy of the body, whose nodes get `compile_mark` unless they have their own.
// Returns the calls in the copy.
absl::StatusOr<std::vector<Node*>> Splice(Editor& editor, Node& call, const Template& function,
                                          std::optional<bool> compile_mark);

}  // namespace graphopt

#endif  // OPTIMIZER_INLINE_SPLICE_H_
