// Assignment to a strided slice of a variable.

#include <vector>

#include "graph/ops/registry.h"
#include "graph/ops/slicing.h"
#include "graph/shape_context.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/state/kernels.h"
#include "kernels/state/variable.h"

namespace graphopt {
namespace {

constexpr int kValueInput = 4;

// Applies the shape rule of the op that does the same to a tensor.
absl::Status CheckArguments(const AttrMap& attrs, const Tensor& target, const TensorCall& call) {
  std::vector<ValueType> types(call.inputs.size());
  std::vector<const ValueType*> inputs(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    types[i] = ValueType::Of(i == 0 ? target : call.input(i));
    inputs[i] = &types[i];
  }
  const OpDef& op = *FindOp("TensorStridedSliceUpdate");
  ValueType result;
  ShapeContext context(op, attrs, inputs, {&result, 1});
  return op.shape_rule(context);
}

absl::Status AssignToSlice(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& value = call.input(kValueInput);
  ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
  const std::scoped_lock lock(variable->mutex());
  ASSIGN_OR_RETURN(const Tensor* target, variable->WritableValue(value.dtype()));
  RETURN_IF_ERROR(CheckArguments(attrs, *target, call));
  ASSIGN_OR_RETURN(const std::vector<SliceAxis> axes,
                   StridedSliceAxes(attrs, target->dims(), call.input(1).Integers(),
                                    call.input(2).Integers(), call.input(3).Integers()));
  ASSIGN_OR_RETURN(
      const Dims from_strides,
      StridedSliceSourceStrides(attrs, target->rank(), call.input(1).size(), value.dims()));
  const Dims to_strides = DenseStrides(target->dims());
  CopyPattern pattern;
  for (size_t i = 0; i < axes.size(); ++i) {
    pattern.axes.push_back({axes[i].size, from_strides[i], axes[i].stride * to_strides[i]});
    pattern.to_offset += axes[i].begin * to_strides[i];
  }
  StridedCopy(value.dtype(), pattern).Run(value.raw(), target->raw(), call.pool);
  return ForwardReference(call);
}

absl::StatusOr<TensorKernel> SliceAssignKernel(const TensorKernelSetup& setup) {
  return [&attrs = setup.attrs](const TensorCall& call) { return AssignToSlice(attrs, call); };
}

}  // namespace

void AddSliceAssignKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"StridedSliceAssign", SliceAssignKernel},
      {"ResourceStridedSliceAssign", SliceAssignKernel},
  });
}

}  // namespace graphopt
