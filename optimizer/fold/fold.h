#ifndef OPTIMIZER_FOLD_FOLD_H_
#define OPTIMIZER_FOLD_FOLD_H_

#include "optimizer/engine/rule.h"

namespace graphopt {

// Replaces what is known before a run by constants.
Rules FoldingRules();

}  // namespace graphopt

#endif  // OPTIMIZER_FOLD_FOLD_H_
