#ifndef KERNELS_TENSOR_FACTORIES_H_
#define KERNELS_TENSOR_FACTORIES_H_

// These make a tensor kernel's factory from a plain function.

#include <vector>

#include "graph/shape_context.h"
#include "graph/status_macros.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// For a kernel that needs nothing of its node, or only the attrs.
template <absl::Status (*run)(const TensorCall&)>
absl::StatusOr<TensorKernel> Plain(const TensorKernelSetup& /*setup*/) {
  return TensorKernel(run);
}
template <absl::Status (*run)(const AttrMap&, const TensorCall&)>
absl::StatusOr<TensorKernel> WithAttrs(const TensorKernelSetup& setup) {
  return TensorKernel([&attrs = setup.attrs](const TensorCall& call) { return run(attrs, call); });
}

inline absl::Status ApplyShapeRule(const OpDef& op, const AttrMap& attrs, const TensorCall& call) {
  std::vector<ValueType> types(call.inputs.size() + call.outputs.size());
  absl::InlinedVector<const ValueType*, 6> inputs(call.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    types[i] = ValueType::Of(call.input(i));
    inputs[i] = &types[i];
  }
  ShapeContext context(op, attrs, inputs, std::span(types).subspan(inputs.size()));
  return op.shape_rule(context);
}

// For a kernel that the op's shape rule guards, as it does an ordinary kernel.
template <absl::Status (*run)(const AttrMap&, const TensorCall&)>
absl::StatusOr<TensorKernel> Guarded(const TensorKernelSetup& setup) {
  return TensorKernel([&op = setup.op, &attrs = setup.attrs](const TensorCall& call) {
    RETURN_IF_ERROR(ApplyShapeRule(op, attrs, call));
    return run(attrs, call);
  });
}

}  // namespace graphopt

#endif  // KERNELS_TENSOR_FACTORIES_H_
