#ifndef OPTIMIZER_ENGINE_PATCH_H_
#define OPTIMIZER_ENGINE_PATCH_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "optimizer/engine/editor.h"
#include "optimizer/engine/pattern.h"

namespace graphopt {

// What a rule may ask of the graph, and the nodes that it builds. They only stay if it fires.
class Patch {
 public:
  struct NewNode {
    Node* node;
    std::string origin;  // The name of the node that it is named after.
    std::string_view role;
  };

  Patch(Editor& editor, const Match& match)
      : editor_(editor), root_(match.root()), inner_nodes_(match.inner_nodes()) {}

  const Facts& facts(const Node& node) const { return editor_.facts(node); }
  bool IsKept(const Node& node) const { return editor_.IsKept(node); }
  // Whether the node would die with its one user.
  bool HasOneUse(const Node& node) const;
  // Whether a user or a caller reads each of the root's results.
  std::vector<bool> UsedResults() const;

  // For what a pattern cannot say: the transparent node among `ops` whose result 0 is `value`, or
  // null. It then counts as matched, so a rule should only ask for what it will replace.
  Node* LookThrough(Value value, const OpSet& ops);

  // Type attrs follow from the inputs. `role` ends the name of a node that is not the replacement.
  Value Emit(std::string_view op, std::initializer_list<Value> inputs, AttrMap attrs = {},
             std::string_view role = {});
  // A node with the op and attrs of `original`, but for `changes`, and named after it.
  Value EmitLike(const Node& original, std::initializer_list<Value> inputs,
                 const AttrMap& changes = {});
  Value EmitConstant(Tensor value, std::string_view role = {});

  // For the engine.
  Node& root() const { return root_; }
  std::span<Node* const> inner_nodes() const { return inner_nodes_; }
  std::span<const NewNode> new_nodes() const { return new_nodes_; }
  bool IsNew(const Node& node) const;
  // Not OK if the rule emitted a node that breaks its signature.
  const absl::Status& status() const { return status_; }
  void Discard();

 private:
  Editor& editor_;
  Node& root_;
  absl::InlinedVector<Node*, 2> inner_nodes_;
  std::vector<NewNode> new_nodes_;
  absl::Status status_;
};

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_PATCH_H_
