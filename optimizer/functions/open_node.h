#ifndef OPTIMIZER_FUNCTIONS_OPEN_NODE_H_
#define OPTIMIZER_FUNCTIONS_OPEN_NODE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/function.h"
#include "optimizer/engine/pass.h"

namespace graphopt {

// A call, a branch or a loop, with the bodies of its functions open for editing. All bodies take
// the same arguments. A loop's arguments are also its results, and its condition comes last.
struct OpenNode {
  enum class Kind : uint8_t { kCall, kBranch, kLoop };

  // Nothing for any other node that takes functions.
  static std::optional<Kind> KindOf(const Node& node);
  static std::vector<FunctionRef> FunctionsOf(const Node& node);
  static std::span<const Value> ArgumentsOf(const Node& node);

  // `types` is what holds of the arguments, on entry in the case of a loop.
  static absl::StatusOr<OpenNode> Open(const Node& node, std::vector<ValueType> types,
                                       const GraphHeader& header);

  // Those that give the node's results.
  std::span<FunctionBody> result_bodies() {
    return std::span(bodies).first(kind == Kind::kLoop ? 1 : bodies.size());
  }
  // Whether the argument has one value throughout a run of the node.
  bool IsInvariant(int index) const;
  // In the form of kResultShapesAttr.
  std::vector<Shape> ResultShapes();

  // Keep only the items whose flag is set. No body may still read an argument that goes.
  void KeepResults(const std::vector<bool>& kept);
  void KeepArguments(const std::vector<bool>& kept);
  // Removes what no result or effect needs, and numbers arguments and results anew.
  void Tidy();

  Kind kind = Kind::kCall;
  std::vector<FunctionBody> bodies;
  std::vector<int> arguments;  // For each, its index in the node as it was.
  std::vector<int> ports;      // Likewise for each result.
};

// Whether the node must still fail if an argument or a result that is not used does. TensorFlow
// prunes those from a branch or a loop that it lowers, even with optimization off.
inline bool KeepsErrorsOfUnused(const Node& node, const OptimizerOptions& options) {
  return !options.fast_math && !node.attrs().Bool("_lower_using_switch_merge");
}

// The arguments, the results and the control results.
std::vector<Node*> BoundaryOf(const FunctionBody& body);

// Sets, by id, the flags of `roots` and of all that they need. `on_new` hears of each flag that was
// not set, and may add to `roots`.
void MarkNeeded(
    std::vector<const Node*>& roots, std::vector<bool>& needed,
    absl::FunctionRef<void(const Node&)> on_new = [](const Node&) {});

}  // namespace graphopt

#endif  // OPTIMIZER_FUNCTIONS_OPEN_NODE_H_
