#ifndef OPTIMIZER_ARITHMETIC_ARITHMETIC_H_
#define OPTIMIZER_ARITHMETIC_ARITHMETIC_H_

#include "optimizer/engine/rule.h"

namespace graphopt {

Rules AlgebraRules();
Rules ReshapeRules();
Rules SliceAndPadRules();
Rules TransposeRules();

// All of the above.
Rules ArithmeticRules();

}  // namespace graphopt

#endif  // OPTIMIZER_ARITHMETIC_ARITHMETIC_H_
