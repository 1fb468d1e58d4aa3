#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "graph/status_macros.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr std::string_view kRule = "MergeDuplicate";

struct HashOfComputation {
  size_t operator()(const Node* node) const {
    size_t hash = absl::HashOf(&node->op(), node->device);
    if (Commutes(*node)) {
      hash = absl::HashOf(hash, absl::HashOf(node->input(0)) + absl::HashOf(node->input(1)));
    } else {
      for (const Value input : node->inputs()) hash = absl::HashOf(hash, input);
    }
    for (const Node* input : node->control_inputs()) hash = absl::HashOf(hash, input);
    for (const auto& [name, value] : node->attrs().entries()) {
      hash = absl::HashOf(hash, value.Hash());
    }
    return hash;
  }
};

struct SameComputation {
  bool operator()(const Node* a, const Node* b) const {
    if (&a->op() != &b->op() || a->num_inputs() != b->num_inputs()) return false;
    const bool same_inputs =
        std::ranges::equal(a->inputs(), b->inputs()) ||
        (Commutes(*a) && a->input(0) == b->input(1) && a->input(1) == b->input(0));
    return same_inputs && a->device == b->device && a->control_inputs() == b->control_inputs() &&
           a->attrs() == b->attrs();
  }
};

// Two reads of a variable that wait for the same nodes may both happen as soon as those are done.
bool MayMerge(const Node& node) {
  if (node.Is("ReadVariableOp")) return !node.fed();
  return IsTransparent(node) && !node.Has(Trait::kInput);
}

// A kept duplicate becomes an Identity, where that saves work.
bool Merge(Editor& editor, Node* duplicate, Node* original) {
  Node* heir = nullptr;
  if (editor.IsKept(*duplicate)) {
    if (duplicate->num_outputs() != 1 || duplicate->num_inputs() == 0 ||
        duplicate->Has(Trait::kIdentity)) {
      return false;
    }
    heir =
        editor.AddIdentity("_heir", original->output(), original->type().dtype, original->device);
  }
  editor.Replace(duplicate, ResultsOf(*original), {&original, 1}, heir);
  return true;
}

absl::Status MergeDuplicates(const PassContext& context) {
  ASSIGN_OR_RETURN(const std::vector<Node*> order, context.editor.Survey());
  // In this order a node's inputs are final when it is hashed, and no original is ever removed.
  absl::flat_hash_set<Node*, HashOfComputation, SameComputation> originals;
  originals.reserve(order.size());
  for (Node* node : order) {
    if (!MayMerge(*node)) continue;
    const auto [original, is_new] = originals.insert(node);
    if (is_new) continue;
    if (!context.journal.HasFuel()) break;
    Event event = context.EventAt(kRule, *node);
    if (Merge(context.editor, node, *original))
      context.Log(kRule, std::move(event), {&*original, 1});
  }
  return absl::OkStatus();
}

}  // namespace

Pass CsePass() {
  Rules rules = {{kRule, Numerics::kExact,
                  "Nodes that compute the same become one: constants, commuted operands, and reads "
                  "of a variable that wait for the same nodes."}};
  return {.name = "cse", .rules = std::move(rules), .run = MergeDuplicates};
}

}  // namespace graphopt
