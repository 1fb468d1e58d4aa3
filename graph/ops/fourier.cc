#include "graph/ops/families.h"

namespace graphopt {

OpSpecs FourierOps() { return {}; }

}  // namespace graphopt
