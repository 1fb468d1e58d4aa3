#include "kernels/layers/kernels.h"

#include <cstring>

#include "graph/status_macros.h"
#include "kernels/cpu/widening.h"
#include "kernels/layers/complex_product.h"
#include "kernels/layers/composition.h"
#include "kernels/layers/fused.h"
#include "kernels/layers/gradients.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/other_types.h"

namespace graphopt {

// One function for each of the other op families of this folder.
void AddDilationKernels(KernelRegistry& registry);
void AddGruKernels(KernelRegistry& registry);
void AddLstmKernels(KernelRegistry& registry);
void AddPoolGradientKernels(KernelRegistry& registry);
void AddPoolKernels(KernelRegistry& registry);
void AddResponseNormKernels(KernelRegistry& registry);

namespace {

// Makes a kernel on elements of `dtype`, which may be wider than those of `setup`.
using TypedFactory = absl::StatusOr<Kernel> (*)(const KernelSetup& setup, DType dtype);

template <TypedFactory kMake>
absl::StatusOr<Kernel> Widening(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  if (!IsFloating(dtype) && !IsInteger(dtype)) return setup.Unsupported(dtype);
  ASSIGN_OR_RETURN(Kernel kernel, kMake(setup, WideType(dtype)));
  return ThroughWideTypes(setup, std::move(kernel));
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

absl::StatusOr<Kernel> IfSupported(const KernelSetup& setup, std::optional<Kernel> kernel) {
  if (!kernel) return setup.Unsupported(setup.output_dtype());
  return *std::move(kernel);
}

absl::StatusOr<Kernel> RealProductKernel(const KernelSetup& setup, DType dtype) {
  const Product product = Product::Of(setup.attrs(), {setup.dims(0), DenseStrides(setup.dims(0))},
                                      {setup.dims(1), DenseStrides(setup.dims(1))});
  if (dtype == DType::kFloat) return MakeProduct(product, FloatWeights(setup), {}, setup.runtime());
  return IfSupported(setup, EigenProduct(dtype, product));
}

absl::StatusOr<Kernel> ProductKernel(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  if (!IsReal(dtype) && !IsComplex(dtype)) return setup.Unsupported(dtype);
  if (HasEmptyOperand(setup)) return Zeros(setup, dtype);
  if (setup.dtype(0) == dtype && setup.dtype(1) == dtype) {
    return IsComplex(dtype) ? MakeComplexProduct(setup) : Widening<RealProductKernel>(setup);
  }
  // BatchMatMulV3 first casts its operands to the dtype of its result.
  Composition steps(setup);
  const Composition::Part a = steps.Cast(steps.Input(0, setup.dtype(0)), dtype);
  const Composition::Part b = steps.Cast(steps.Input(1, setup.dtype(1)), dtype);
  steps.Layer(ProductKernel, a, b);
  return std::move(steps).Finish();
}

absl::StatusOr<Kernel> ConvolutionKernel(const KernelSetup& setup, DType dtype) {
  if (HasEmptyOperand(setup)) return Zeros(setup, dtype);
  ASSIGN_OR_RETURN(const Convolution convolution,
                   Convolution::Of(setup.op(), setup.attrs(), setup.dims(0), setup.dims(1)));
  if (dtype != DType::kFloat) return IfSupported(setup, EigenConvolution(dtype, convolution));
  return MakeConvolution(convolution, FloatWeights(setup), {}, setup.runtime());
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
  if (dtype != DType::kFloat) {
    return TakingGradientAnd(1, IfSupported(setup, PlainInputGradient(dtype, convolution)));
  }
  return TakingGradientAnd(1, MakeInputGradient(convolution, FloatWeights(setup), setup.runtime()));
}

absl::StatusOr<Kernel> FilterGradientKernel(const KernelSetup& setup, DType dtype) {
  if (ElementCount(setup.dims(0)) == 0 || ElementCount(setup.dims(kOutBackprop)) == 0) {
    return Zeros(setup, dtype);
  }
  ASSIGN_OR_RETURN(const Convolution convolution,
                   Convolution::Of(setup.op(), setup.attrs(), setup.dims(0), setup.output_dims()));
  if (dtype != DType::kFloat) {
    return TakingGradientAnd(0, IfSupported(setup, PlainFilterGradient(dtype, convolution)));
  }
  return TakingGradientAnd(0, MakeFilterGradient(convolution, setup.runtime()));
}

template <KernelFactory kMakeLayer>
absl::StatusOr<Kernel> FusedKernel(KernelSetup& setup) {
  return MakeFused(setup, kMakeLayer);
}

}  // namespace

void AddLayerKernels(KernelRegistry& registry) {
  for (const char* op : {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}) {
    registry[op] = ProductKernel;
  }
  for (const char* op : {"Conv", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}) {
    registry[op] = Widening<ConvolutionKernel>;
  }
  for (const char* op :
       {"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"}) {
    registry[op] = Widening<InputGradientKernel>;
  }
  for (const char* op :
       {"Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter"}) {
    registry[op] = Widening<FilterGradientKernel>;
  }
  registry["_FusedMatMul"] = FusedKernel<ProductKernel>;
  for (const char* op : {"_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative"}) {
    registry[op] = FusedKernel<Widening<ConvolutionKernel>>;
  }
  for (const auto add : {AddDilationKernels, AddGruKernels, AddLstmKernels, AddPoolGradientKernels,
                         AddPoolKernels, AddResponseNormKernels}) {
    add(registry);
  }
}

}  // namespace graphopt
