#ifndef KERNELS_LAYERS_ONEDNN_H_
#define KERNELS_LAYERS_ONEDNN_H_

// From oneDNN primitives to kernels.

#include <oneapi/dnnl/dnnl.hpp>

#include "absl/functional/function_ref.h"
#include "kernels/layers/layer.h"

namespace graphopt {

const dnnl::engine& CpuEngine();

dnnl::memory::desc StridedFloats(const Dims& dims, const Dims& strides);
// Floats in whatever layout suits the primitive.
dnnl::memory::desc AnyFloats(const Dims& dims);

// Attributes that carry out `ending` on a result laid out as `result`, the bias aside.
dnnl::primitive_attr AttributesFor(Ending ending, const dnnl::memory::desc& result);

// What a primitive computes. The operands of a gradient are the result's gradient, then the
// operand whose gradient is not asked for.
enum class LayerPass : uint8_t { kForward, kInputGradient, kWeightGradient };

struct LayerOperands {
  dnnl::memory::desc given_weights;  // The layout in which they arrive, or their gradient leaves.
  const Tensor* constant_weights;    // Or null.
  Ending ending;
  LayerPass pass = LayerPass::kForward;
};

// Makes the kernel of the primitive that `describe` returns. Weights that it wants in another
// layout are packed now if they are constant, and else in each call. oneDNN's exceptions, those of
// `describe` too, become errors.
absl::StatusOr<Kernel> MakeLayerKernel(
    const Runtime& runtime,
    absl::FunctionRef<absl::StatusOr<std::pair<dnnl::primitive_desc, LayerOperands>>()> describe);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_ONEDNN_H_
