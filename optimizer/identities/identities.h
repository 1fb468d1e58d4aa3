#ifndef OPTIMIZER_IDENTITIES_IDENTITIES_H_
#define OPTIMIZER_IDENTITIES_IDENTITIES_H_

#include "optimizer/engine/rule.h"

namespace graphopt {

// Removes the nodes that only pass a value on.
Rules IdentityRules();

}  // namespace graphopt

#endif  // OPTIMIZER_IDENTITIES_IDENTITIES_H_
