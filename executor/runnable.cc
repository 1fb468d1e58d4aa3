#include "executor/runnable.h"

#include "executor/function_steps.h"
#include "executor/routing_steps.h"
#include "kernels/prepare.h"
#include "kernels/registry.h"

namespace graphopt {

bool IsRunnable(const OpDef& op) {
  return op.name == "Const" || op.Has(Trait::kInput | Trait::kOutput) || IsRouting(op) ||
         RunsFunctions(op) || CanRun(op) || TensorKernels().contains(op.name);
}

}  // namespace graphopt
