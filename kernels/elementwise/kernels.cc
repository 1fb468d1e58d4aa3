// Picks the plain kernel of an elementwise op: the interpreter for real numbers, and for complex
// ones whose parts do not meet, and otherwise an element loop.

#include "kernels/elementwise/kernels.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "graph/status_macros.h"
#include "kernels/elementwise/definitions.h"
#include "kernels/elementwise/element_loops.h"
#include "kernels/elementwise/interpreter.h"
#include "kernels/elementwise/op_names.h"

namespace graphopt {
namespace {

// These do to each part of a complex number what they do to a real one.
constexpr std::string_view kPartwiseOps[] = {
    "Add",     "AddV2",     "AddN",   "AccumulateNV2", "Sub",         "Neg",
    "BiasAdd", "BiasAddV1", "Select", "SelectV2",      "ClipByValue",
};

const ElementLoops& AllLoops() {
  static const absl::NoDestructor<ElementLoops> kLoops([] {
    ElementLoops all;
    for (const auto family : {ComplexLoops, SpecialFunctionLoops, StringLoops}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    return all;
  }());
  return *kLoops;
}

const ElementLoop* FindLoop(std::string_view op, DType dtype, DType result) {
  for (const ElementLoop& loop : AllLoops()) {
    if (loop.op == op && loop.dtype == dtype && loop.result == result) return &loop;
  }
  return nullptr;
}

DType PartType(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat : DType::kDouble;
}

std::vector<Operand> BroadcastableInputs(const KernelSetup& setup) {
  std::vector<Operand> inputs(setup.num_inputs());
  for (int i = 0; i < setup.num_inputs(); ++i) {
    const Tensor* weight = setup.Weight(i);
    inputs[i] = {
        setup.dtype(i),
        BroadcastableDims(setup.op().name, setup.attrs(), i, setup.dims(i), setup.output_dims()),
        weight != nullptr ? *weight : Tensor(), weight != nullptr};
  }
  return inputs;
}

// Takes the two parts of each number as one more axis.
absl::StatusOr<Kernel> PartwiseKernel(const KernelSetup& setup, const AttrMap& attrs) {
  std::vector<Operand> inputs = BroadcastableInputs(setup);
  for (Operand& input : inputs) {
    input.dims.push_back(IsComplex(input.dtype) ? 2 : 1);
    input.dtype = PartType(input.dtype);
  }
  Dims output = setup.output_dims();
  output.push_back(2);
  return InterpretedKernel(setup.op().name, attrs, inputs, output);
}

// Runs `second` on the result of `first`, which takes `bytes`. Neither has scratch memory.
Kernel Chained(Kernel first, size_t bytes, Kernel second) {
  auto run = [first = std::move(first), second = std::move(second)](const KernelCall& call) {
    RETURN_IF_ERROR(first.run({call.inputs, {&call.scratch, 1}, nullptr, call.pool}));
    const void* const between = call.scratch;
    return second.run({{&between, 1}, call.outputs, nullptr, call.pool});
  };
  return {std::move(run), bytes};
}

// A real number becomes the real part. The other way, the imaginary part is dropped.
absl::StatusOr<Kernel> ComplexCastKernel(const KernelSetup& setup) {
  const DType from = setup.dtype(0);
  const DType to = setup.output_dtype();
  AttrMap attrs = setup.attrs();
  attrs.Set("DstT", PartType(to));
  if (IsComplex(from) && IsComplex(to)) return PartwiseKernel(setup, attrs);
  if (!IsReal(PartType(from))) return setup.Unsupported(from);
  const Dims& dims = setup.output_dims();
  const Operand source[] = {{PartType(from), dims}};
  ASSIGN_OR_RETURN(Kernel cast, InterpretedKernel("Cast", attrs, source, dims));
  const DType part = PartType(IsComplex(from) ? from : to);
  const size_t bytes = ElementCount(dims) * SizeOf(part);
  if (IsComplex(from)) {
    const Operand whole[] = {{from, dims}};
    return Chained(LoopKernel(*FindLoop("Real", from, part), whole, dims), bytes, std::move(cast));
  }
  const Operand real[] = {{part, dims}};
  return Chained(std::move(cast), bytes, LoopKernel(*FindLoop("Cast", part, to), real, dims));
}

absl::StatusOr<Kernel> MakeElementwiseKernel(KernelSetup& setup) {
  const std::string& op = setup.op().name;
  const DType dtype = setup.dtype(setup.num_inputs() - 1);
  const DType result = setup.output_dtype();
  const Dims& output = setup.output_dims();
  if (IsReal(dtype) && !IsComplex(result) && HasElementwiseDefinition(op)) {
    return InterpretedKernel(op, setup.attrs(), BroadcastableInputs(setup), output);
  }
  if (const ElementLoop* loop = FindLoop(op, dtype, result)) {
    return LoopKernel(*loop, BroadcastableInputs(setup), output);
  }
  if (op == "Cast" && (IsComplex(dtype) || IsComplex(result))) return ComplexCastKernel(setup);
  if (IsComplex(dtype) && std::ranges::count(kPartwiseOps, op) > 0) {
    return PartwiseKernel(setup, setup.attrs());
  }
  return setup.Unsupported(dtype);
}

}  // namespace

void AddElementwiseKernels(KernelRegistry& registry) {
  for (const std::string_view op : ElementwiseOpNames()) registry[op] = MakeElementwiseKernel;
  for (const ElementLoop& loop : AllLoops()) registry[loop.op] = MakeElementwiseKernel;
}

}  // namespace graphopt
