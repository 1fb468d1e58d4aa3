#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {

GradientRules MediaGradients() { return {}; }

}  // namespace graphopt::autodiff
