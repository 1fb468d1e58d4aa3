#include "graph/ops/families.h"

namespace graphopt {

OpSpecs LinearAlgebraOps() { return {}; }

}  // namespace graphopt
