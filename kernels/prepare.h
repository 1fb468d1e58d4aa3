#ifndef KERNELS_PREPARE_H_
#define KERNELS_PREPARE_H_

// From an op and real inputs to something that runs.

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "kernels/kernel.h"

namespace graphopt {

// Whether the op is a view or has a CPU kernel, for some dtypes at least.
bool CanRun(const OpDef& op);
// The error for a node whose op cannot run. It does not name the node.
absl::Status WhyItCannotRun(const Node& node);

struct SizedOp {
  std::vector<Operand> outputs;  // With a value where the shapes decide it, as for Shape.
  // The inputs whose values, and not only shapes, went into this. Sorted.
  std::vector<int> values_used;
};

struct PreparedOp : SizedOp {
  Kernel kernel;  // Has nothing to run for a view, or if all outputs are empty.
};

// Applies the node's shape rule to real inputs. FAILED_PRECONDITION if that takes a value that is
// not at hand. Errors name the node and show the inputs' types.
absl::StatusOr<SizedOp> SizeOp(const Node& node, std::span<const Operand> inputs);

// SizeOp, then the kernel's factory.
absl::StatusOr<PreparedOp> PrepareOp(const Node& node, std::span<const Operand> inputs,
                                     const Runtime& runtime);

// Runs the node's op once on `inputs`, with the kernel that a plan would use.
absl::StatusOr<std::vector<Tensor>> Evaluate(const Node& node, std::span<const Tensor> inputs);

// The same for an op that is in no graph. Attrs are completed as by Graph::AddNode.
absl::StatusOr<std::vector<Tensor>> Evaluate(std::string_view op, std::span<const Tensor> inputs,
                                             AttrMap attrs = {});

}  // namespace graphopt

#endif  // KERNELS_PREPARE_H_
