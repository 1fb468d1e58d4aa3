#include "graph/ops/families.h"

namespace graphopt {

OpSpecs ImageOps() { return {}; }

}  // namespace graphopt
