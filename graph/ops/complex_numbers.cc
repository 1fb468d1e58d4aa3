// Ops between complex numbers and their parts.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"

namespace graphopt {

OpSpecs ComplexOps() {
  return {
      {"Complex", BroadcastShape, Trait::kCompilable},
      {"Real", UnchangedShape, Trait::kCompilable},
      {"Imag", UnchangedShape, Trait::kCompilable},
      {"Conj", UnchangedShape, Trait::kCompilable},
      {"Angle", UnchangedShape, Trait::kCompilable},
      {"ComplexAbs", UnchangedShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
