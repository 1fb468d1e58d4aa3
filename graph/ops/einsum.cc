#include "graph/ops/families.h"

namespace graphopt {

OpSpecs EinsumOps() { return {}; }

}  // namespace graphopt
