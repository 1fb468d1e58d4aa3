#include "executor/gpu_forms.h"

#include <algorithm>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "executor/function_steps.h"
#include "executor/gpu/gpu_dialect.h"
#include "executor/gpu/random_kernel.h"
#include "executor/jit/static_lists.h"
#include "executor/routing_steps.h"

namespace graphopt {
namespace {

bool IsRealOrHandle(DType dtype) {
  return IsReal(dtype) || dtype == DType::kResource || dtype == DType::kVariant;
}

}  // namespace

bool HasOnly(const Node& node, bool (*suits)(DType)) {
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (!suits(node.type(port).dtype)) return false;
  }
  return std::ranges::all_of(node.inputs(), suits, &Value::dtype);
}

// Lists are among these, as an unrolled loop's program holds them.
bool PassesTensorsOn(const Node& node) {
  static const absl::NoDestructor<absl::flat_hash_set<std::string_view>> kOnVariables(
      {"ReadVariableOp", "_ReadVariablesOp", "Assign", "AssignVariableOp", "IsVariableInitialized",
       "VarIsInitializedOp", "VariableShape", "DisableCopyOnRead", "DestroyResourceOp"});
  return node.Is("Const") || IsRouting(node.op()) || node.Has(Trait::kView | Trait::kShapeOnly) ||
         node.Has(Trait::kVariable) || kOnVariables->contains(node.op().name) || IsListOp(node);
}

bool IsGpuProgram(const Node& node) {
  if (PassesTensorsOn(node) || !CanCompileForGpu(node)) return false;
  // Floats are stitched by data, and a cluster that holds such an op could not be compiled.
  if (node.Is("DynamicStitch")) return HasOnly(node, IsIndex);
  const bool takes_variable = CountUpdatedOnGpu(node) > 0 || node.Is("ResourceGather");
  return HasOnly(node, takes_variable
                           ? +[](DType dtype) { return IsReal(dtype) || dtype == DType::kResource; }
                           : IsReal);
}

GpuForm GpuFormOf(const Node& node) {
  if (DrawsOnGpu(node)) return GpuForm::kAlone;
  const bool has_form = IsGpuProgram(node) || RunsFunctions(node.op()) ||
                        (PassesTensorsOn(node) && HasOnly(node, IsRealOrHandle));
  return has_form ? GpuForm::kClusterable : GpuForm::kNone;
}

}  // namespace graphopt
