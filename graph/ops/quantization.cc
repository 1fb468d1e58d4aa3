#include "graph/ops/families.h"

namespace graphopt {

OpSpecs QuantizationOps() { return {}; }

}  // namespace graphopt
