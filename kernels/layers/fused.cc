// The layers that TensorFlow's optimizer fuses run as the ops that they stand for.

#include "kernels/layers/fused.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "kernels/elementwise/kernels.h"

namespace graphopt {
namespace {

constexpr int kBias = 2;
constexpr std::array<std::string_view, 6> kActivations = {"Relu",      "Relu6", "Elu",
                                                          "LeakyRelu", "Tanh",  "Sigmoid"};

absl::Status CheckSteps(const KernelSetup& setup, std::span<const std::string> steps) {
  const bool activates = steps.size() == 2 && std::ranges::count(kActivations, steps[1]) > 0;
  if ((steps.size() != 1 && !activates) || steps[0] != "BiasAdd") {
    return absl::UnimplementedError(
        absl::StrCat("the fusion [", absl::StrJoin(steps, ", "), "] is not supported"));
  }
  if (setup.num_inputs() != kBias + 1 || setup.dtype(kBias) != setup.output_dtype()) {
    return Invalid("a fused BiasAdd takes one argument, of the result's dtype");
  }
  return absl::OkStatus();
}

Operand OperandOf(const KernelSetup& setup, int input) {
  const Tensor* weight = setup.Weight(input);
  return {setup.dtype(input), setup.dims(input), weight != nullptr ? *weight : Tensor(),
          weight != nullptr};
}

struct FusedLayer {
  // The steps write to the result and to `spare` in turn, the last one to the result.
  absl::Status operator()(const KernelCall& call) const {
    void* const spare = static_cast<char*>(call.scratch) + spare_offset;
    void* const product = activation.run ? call.outputs[0] : spare;
    void* const sum = activation.run ? spare : call.outputs[0];
    auto run = [&](const Kernel& step, std::initializer_list<const void*> inputs, void* result) {
      return step.run({inputs, {&result, 1}, call.scratch, call.pool});
    };
    RETURN_IF_ERROR(run(layer, {call.inputs[0], call.inputs[1]}, product));
    RETURN_IF_ERROR(run(bias, {product, call.inputs[kBias]}, sum));
    return activation.run ? run(activation, {sum}, call.outputs[0]) : absl::OkStatus();
  }

  Kernel layer;
  Kernel bias;
  Kernel activation;  // May be empty.
  size_t spare_offset = 0;
};

}  // namespace

absl::StatusOr<Kernel> MakeFused(const KernelSetup& setup, KernelFactory make_layer) {
  const std::vector<std::string>& steps = setup.attrs().List("fused_ops").strings;
  RETURN_IF_ERROR(CheckSteps(setup, steps));
  const Operand result{setup.output_dtype(), setup.output_dims()};
  AttrMap attrs = setup.attrs();
  attrs.Set("alpha", attrs.Float("leakyrelu_alpha"));
  auto make = [&](KernelFactory factory, const OpDef& op, std::initializer_list<Operand> inputs) {
    KernelSetup step(op, attrs, inputs, {&result, 1}, setup.runtime());
    return factory(step);
  };
  KernelRegistry elementwise;
  AddElementwiseKernels(elementwise);
  const Operand bias{result.dtype, {ElementCount(setup.dims(kBias))}};

  FusedLayer fused;
  ASSIGN_OR_RETURN(fused.layer,
                   make(make_layer, setup.op(), {OperandOf(setup, 0), OperandOf(setup, 1)}));
  ASSIGN_OR_RETURN(fused.bias, make(elementwise.at(steps[0]), *FindOp(steps[0]), {result, bias}));
  if (steps.size() == 2) {
    ASSIGN_OR_RETURN(fused.activation, make(elementwise.at(steps[1]), *FindOp(steps[1]), {result}));
  }
  fused.spare_offset = AlignedSize(std::max(
      {fused.layer.scratch_bytes, fused.bias.scratch_bytes, fused.activation.scratch_bytes}));
  const size_t bytes = fused.spare_offset + (ElementCount(result.dims) * SizeOf(result.dtype));
  return Kernel{std::move(fused), bytes};
}

}  // namespace graphopt
