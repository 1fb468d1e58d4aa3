#include "graph/ops/families.h"

namespace graphopt {

OpSpecs AllOpSpecs() {
  OpSpecs all;
  for (const OpSpecs& family : {StructureOps()}) all.insert(all.end(), family.begin(), family.end());
  return all;
}

}  // namespace graphopt
