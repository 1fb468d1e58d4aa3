#include "graph/ops/families.h"

namespace graphopt {

OpSpecs RecurrentOps() { return {}; }

}  // namespace graphopt
