#include "graph/ops/families.h"

namespace graphopt {

OpSpecs AudioOps() { return {}; }

}  // namespace graphopt
