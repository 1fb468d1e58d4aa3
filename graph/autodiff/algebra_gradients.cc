#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {

GradientRules AlgebraGradients() { return {}; }

}  // namespace graphopt::autodiff
