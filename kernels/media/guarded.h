#ifndef KERNELS_MEDIA_GUARDED_H_
#define KERNELS_MEDIA_GUARDED_H_

#include <vector>

#include "graph/shape_context.h"
#include "graph/status_macros.h"
#include "kernels/tensor_kernel.h"

namespace graphopt::media {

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

// The factory of a tensor kernel that the op's shape rule guards, as it does an ordinary kernel.
template <absl::Status (*run)(const AttrMap&, const TensorCall&)>
absl::StatusOr<TensorKernel> Guarded(const TensorKernelSetup& setup) {
  return TensorKernel([&op = setup.op, &attrs = setup.attrs](const TensorCall& call) {
    RETURN_IF_ERROR(ApplyShapeRule(op, attrs, call));
    return run(attrs, call);
  });
}

}  // namespace graphopt::media

#endif  // KERNELS_MEDIA_GUARDED_H_
