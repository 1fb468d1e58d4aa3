#ifndef OPTIMIZER_ENGINE_FACTS_H_
#define OPTIMIZER_ENGINE_FACTS_H_

#include <vector>

#include "graph/graph.h"

namespace graphopt {

// What follows for a node from itself and everything before it.
struct Facts {
  // Is control flow or comes after it, so it may be dead or in a loop's frame.
  bool conditional = false;
  // Is or comes after a stateful op, a call or a read of a reference.
  bool effectful = false;
  // Neither of those, and nothing up to it can fail. Waiting for it makes no difference.
  bool inert = false;
};

// Rewrites keep meanings, so facts that were noted before one still hold after it.
class FactTable {
 public:
  // Derives the node's facts from those of its inputs.
  void Note(const Node& node);
  const Facts& operator[](const Node& node) const { return facts_[node.id()]; }

 private:
  std::vector<Facts> facts_;
};

// Whether the node is a function of its inputs that a rewrite may look into and replace. It is not
// if it is fed, stateful, opaque or bound to fail, or touches a reference or an unknown dtype.
bool IsTransparent(const Node& node);

// Whether the node succeeds whenever it gets its inputs. False where that is not certain.
bool CannotFail(const Node& node);

// Whether the node calls functions, as a call or a functional loop or branch does. Once those are
// inlined, a result need not follow every input.
bool RunsFunctions(const Node& node);

// Whether the node has two operands that may change places.
bool Commutes(const Node& node);

// Whether a tensor of shape `other` broadcasts against `shape` without failing or enlarging it.
bool BroadcastKeepsShape(const Shape& shape, const Shape& other);

// The elements of an index scalar or vector, as far as they are known.
std::optional<DimVector> ElementsOf(Value value);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_FACTS_H_
