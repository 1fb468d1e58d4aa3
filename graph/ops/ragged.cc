#include "graph/ops/families.h"

namespace graphopt {

OpSpecs RaggedOps() { return {}; }

}  // namespace graphopt
