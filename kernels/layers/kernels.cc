#include "kernels/layers/kernels.h"

#include <cstring>

#include "graph/status_macros.h"
#include "kernels/cpu/widening.h"
#include "kernels/layers/fused.h"
#include "kernels/layers/gradients.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/other_types.h"
#include "kernels/layers/pool.h"

namespace graphopt {
namespace {

// Makes a kernel on elements of `dtype`, which may be wider than those of `setup`.
using TypedFactory = absl::StatusOr<Kernel> (*)(const KernelSetup& setup, DType dtype);

template <TypedFactory kMake>
absl::StatusOr<Kernel> WideningHalves(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsReal(dtype)) return setup.Unsupported(dtype);
  if (setup.dtype(setup.num_inputs() - 1) != dtype || setup.output_dtype() != dtype) {
    return absl::UnimplementedError("the operands and the result must have one dtype");
  }
  ASSIGN_OR_RETURN(Kernel kernel, kMake(setup, FloatForHalves(dtype)));
  return ThroughFloat(setup, std::move(kernel));
}

template <TypedFactory kMake>
absl::StatusOr<Kernel> OnFloats(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  ASSIGN_OR_RETURN(Kernel kernel, kMake(setup, FloatForHalves(dtype)));
  return ThroughFloat(setup, std::move(kernel));
}

bool HasEmptyOperand(const KernelSetup& setup) {
  return ElementCount(setup.dims(0)) == 0 || ElementCount(setup.dims(1)) == 0;
}

// What sums over nothing come to.
Kernel Zeros(const KernelSetup& setup, DType dtype) {
  return {[bytes = ElementCount(setup.output_dims()) * SizeOf(dtype)](const KernelCall& call) {
    std::memset(call.outputs[0], 0, bytes);
    return absl::OkStatus();
  }};
}

const Tensor* FloatWeights(const KernelSetup& setup) {
  return setup.dtype(1) == DType::kFloat ? setup.Weight(1) : nullptr;
}

absl::StatusOr<Kernel> ProductKernel(const KernelSetup& setup, DType dtype) {
  if (HasEmptyOperand(setup)) return Zeros(setup, dtype);
  const Product product = Product::Of(setup.attrs(), {setup.dims(0), DenseStrides(setup.dims(0))},
                                      {setup.dims(1), DenseStrides(setup.dims(1))});
  if (dtype == DType::kFloat) return MakeProduct(product, FloatWeights(setup), {}, setup.runtime());
  if (std::optional<Kernel> kernel = EigenProduct(dtype, product)) return *std::move(kernel);
  return setup.Unsupported(dtype);
}

absl::StatusOr<Kernel> ConvolutionKernel(const KernelSetup& setup, DType dtype) {
  if (HasEmptyOperand(setup)) return Zeros(setup, dtype);
  ASSIGN_OR_RETURN(const Convolution convolution,
                   Convolution::Of(setup.op(), setup.attrs(), setup.dims(0), setup.dims(1)));
  if (dtype == DType::kFloat) {
    return MakeConvolution(convolution, FloatWeights(setup), {}, setup.runtime());
  }
  if (std::optional<Kernel> kernel = EigenConvolution(dtype, convolution))
    return *std::move(kernel);
  return setup.Unsupported(dtype);
}

// The gradient of a convolution has its result's gradient as input 2.
constexpr int kOutBackprop = 2;

// Gives `kernel` the result's gradient, then the node's input `operand`.
absl::StatusOr<Kernel> TakingGradientAnd(int operand, absl::StatusOr<Kernel> kernel) {
  if (!kernel.ok()) return kernel;
  kernel->run = [operand, run = std::move(kernel->run)](const KernelCall& call) {
    const std::array inputs = {call.inputs[kOutBackprop], call.inputs[operand]};
    return run({inputs, call.outputs, call.scratch, call.pool});
  };
  return kernel;
}

absl::StatusOr<Kernel> InputGradientKernel(const KernelSetup& setup, DType dtype) {
  if (ElementCount(setup.dims(kOutBackprop)) == 0) return Zeros(setup, dtype);
  ASSIGN_OR_RETURN(const Convolution convolution,
                   Convolution::Of(setup.op(), setup.attrs(), setup.output_dims(), setup.dims(1)));
  if (dtype == DType::kDouble) return TakingGradientAnd(1, DoubleInputGradient(convolution));
  return TakingGradientAnd(1, MakeInputGradient(convolution, FloatWeights(setup), setup.runtime()));
}

absl::StatusOr<Kernel> FilterGradientKernel(const KernelSetup& setup, DType dtype) {
  if (ElementCount(setup.dims(0)) == 0 || ElementCount(setup.dims(kOutBackprop)) == 0) {
    return Zeros(setup, dtype);
  }
  ASSIGN_OR_RETURN(const Convolution convolution,
                   Convolution::Of(setup.op(), setup.attrs(), setup.dims(0), setup.output_dims()));
  if (dtype == DType::kDouble) return TakingGradientAnd(0, DoubleFilterGradient(convolution));
  return TakingGradientAnd(0, MakeFilterGradient(convolution, setup.runtime()));
}

template <TypedFactory kMake>
absl::StatusOr<Kernel> FusedKernel(KernelSetup& setup) {
  return MakeFused(setup, WideningHalves<kMake>);
}

}  // namespace

void AddLayerKernels(KernelRegistry& registry) {
  for (const char* op : {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}) {
    registry[op] = WideningHalves<ProductKernel>;
  }
  for (const char* op : {"Conv2D", "DepthwiseConv2dNative"}) {
    registry[op] = WideningHalves<ConvolutionKernel>;
  }
  for (const char* op : {"MaxPool", "AvgPool"}) registry[op] = WideningHalves<MakePool>;
  for (const char* op : {"Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput"}) {
    registry[op] = OnFloats<InputGradientKernel>;
  }
  for (const char* op : {"Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter"}) {
    registry[op] = OnFloats<FilterGradientKernel>;
  }
  for (const char* op : {"MaxPoolGrad", "AvgPoolGrad"}) registry[op] = OnFloats<MakePoolGradient>;
  registry["_FusedMatMul"] = FusedKernel<ProductKernel>;
  registry["_FusedConv2D"] = FusedKernel<ConvolutionKernel>;
}

}  // namespace graphopt
