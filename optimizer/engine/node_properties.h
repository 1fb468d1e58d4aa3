#ifndef OPTIMIZER_ENGINE_NODE_PROPERTIES_H_
#define OPTIMIZER_ENGINE_NODE_PROPERTIES_H_

// What can be said of a node by itself. facts.h adds what follows from the nodes before it.

#include <optional>

#include "graph/graph.h"

namespace graphopt {

// Whether the node is a function of its inputs that a rewrite may look into and replace. It is not
// if it is fed, stateful, opaque or bound to fail, or touches a reference or an unknown dtype.
bool IsTransparent(const Node& node);

bool TouchesReference(const Node& node);

// Whether a data edge or a control edge leaves the node.
bool HasUsers(const Node& node);

// Whether it matters when the node runs: it uses state or calls a function.
bool HasEffect(const Node& node);
// Whether it matters that the node runs, even if nothing reads its results.
bool Writes(const Node& node);

// Whether the node succeeds whenever it gets its inputs. False where that is not certain.
bool CannotFail(const Node& node);

// Whether the node calls functions, as a call or a functional loop or branch does. Once those are
// inlined, a result need not follow every input.
bool TakesFunctions(const OpDef& op);
inline bool TakesFunctions(const Node& node) { return TakesFunctions(node.op()); }

// The one result that is live, if the node is a Switch on a constant.
std::optional<int> PortTaken(const Node& node);

// Whether the node has two operands that may change places.
bool Commutes(const Node& node);
// Whether it is an Equal or a NotEqual that gives a scalar for shapes that do not broadcast.
bool ToleratesAnyShapes(const Node& node);
// Whether the node is elementwise, with two operands that broadcast by NumPy's rule.
bool BroadcastsOperands(const Node& node);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_NODE_PROPERTIES_H_
