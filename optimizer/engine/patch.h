#ifndef OPTIMIZER_ENGINE_PATCH_H_
#define OPTIMIZER_ENGINE_PATCH_H_

#include <initializer_list>
#include <span>
#include <vector>

#include "optimizer/engine/editor.h"
#include "optimizer/engine/pattern.h"

namespace graphopt {

struct PassContext;

// What a rule may ask of the graph, and the nodes that it builds. They only stay if it fires.
class Patch {
 public:
  struct NewNode {
    Node* node;
    std::string origin;  // The name of the node that it is named after.
    std::string_view role;
  };
  using Inputs = absl::Span<const Value>;

  Patch(const PassContext& context, const Match& match);

  const PassContext& context() const { return context_; }
  const Facts& facts(const Node& node) const { return editor_.facts(node); }
  bool IsKept(const Node& node) const { return editor_.IsKept(node); }
  // Whether the node would die with its one user.
  bool HasOneUse(const Node& node) const;
  bool HasOneUse(Value value) const { return HasOneUse(*value.node); }
  // Whether a user or a caller reads each of the root's results.
  std::vector<bool> UsedResults() const;

  // For what a pattern cannot say: the transparent node among `ops` whose result 0 is `value`, or
  // null. It then counts as matched, so a rule should only ask for what it will replace.
  Node* LookThrough(Value value, const OpSet& ops);
  // Counts any node as matched. The rule vouches that it has no effect, and that it could only fail
  // where the replacement does.
  void Absorb(Node& node) { inner_nodes_.push_back(&node); }
  // The value need no longer be computed, although that might fail. The replacement still waits for
  // it if it comes after a write or may be dead, unless it always is.
  void Forget(Value value) { forgotten_.push_back(value); }
  // The new nodes run outside the root's TF1 loop, but for the last.
  void LeaveFrame() { leaves_frame_ = true; }

  // Type attrs follow from the inputs. `role` ends the name of a node that is not the replacement.
  Value Emit(std::string_view op, Inputs inputs, AttrMap attrs = {}, std::string_view role = {});
  // A node with the op and attrs of `original`, but for `changes` and what the inputs imply. It is
  // named after `original`.
  Value EmitLike(const Node& original, Inputs inputs, const AttrMap& changes = {});
  Value EmitConstant(Tensor value, std::string_view role = {});
  Value EmitScalar(DType dtype, double value, std::string_view role = "scalar");
  Value EmitIndices(const Dims& values, std::string_view role, DType dtype = DType::kInt32);
  // Runs an op on constants now. Nothing if that fails.
  std::optional<Value> EmitFolded(std::string_view op, absl::Span<const Tensor> inputs,
                                  std::string_view role);

  // For the engine.
  Node& root() const { return root_; }
  std::span<Node* const> inner_nodes() const { return inner_nodes_; }
  std::span<const Value> forgotten() const { return forgotten_; }
  bool leaves_frame() const { return leaves_frame_; }
  std::span<const NewNode> new_nodes() const { return new_nodes_; }
  bool IsNew(const Node& node) const;
  // Not OK if the rule emitted a node that breaks its signature.
  const absl::Status& status() const { return status_; }
  void Discard();

 private:
  const PassContext& context_;
  Editor& editor_;
  Node& root_;
  absl::InlinedVector<Node*, 2> inner_nodes_;
  std::vector<Value> forgotten_;
  bool leaves_frame_ = false;
  std::vector<NewNode> new_nodes_;
  absl::Status status_;
};

// All results of a node, as a rule returns them.
std::vector<Value> ResultsOf(Node& node);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_PATCH_H_
