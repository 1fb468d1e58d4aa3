#ifndef OPTIMIZER_BATCH_NORM_BATCH_NORM_H_
#define OPTIMIZER_BATCH_NORM_BATCH_NORM_H_

#include "optimizer/engine/rule.h"

namespace graphopt {

// Folds inference batch norms and constant scales into the weights before them.
Rules BatchNormRules();

}  // namespace graphopt

#endif  // OPTIMIZER_BATCH_NORM_BATCH_NORM_H_
