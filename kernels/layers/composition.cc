#include "kernels/layers/composition.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/statusor.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "kernels/elementwise/kernels.h"

namespace graphopt {
namespace {

KernelFactory ElementwiseFactory(std::string_view op) {
  static const absl::NoDestructor<KernelRegistry> kRegistry([] {
    KernelRegistry registry;
    AddElementwiseKernels(registry);
    return registry;
  }());
  return kRegistry->at(op);
}

}  // namespace

Composition::Part Composition::Input(int index, DType dtype) const {
  Part input{{dtype, setup_.dims(index)}, KernelSequence::Input(index)};
  const Tensor* weight = setup_.Weight(index);
  if (weight != nullptr && weight->dtype() == dtype) {
    input.operand.value = *weight;
    input.operand.is_weight = true;
  }
  return input;
}

// An elementwise kernel holds a scalar weight itself, so it needs no source.
Composition::Part Composition::Number(double value, DType dtype) {
  return {{dtype, {}, Tensor::ScalarOf(dtype, value), /*is_weight=*/true}};
}

Composition::Part Composition::Layer(KernelFactory factory, const Part& a, const Part& b) {
  return Add(factory, setup_.op(), setup_.attrs(), {a, b}, {a.operand.dtype, setup_.output_dims()});
}

Composition::Part Composition::Map(std::string_view op, std::initializer_list<Part> inputs,
                                   const AttrMap& attrs) {
  auto rank = [](const Part& part) { return part.operand.dims.size(); };
  const Operand& larger = std::ranges::max_element(inputs, {}, rank)->operand;
  return Add(ElementwiseFactory(op), *FindOp(op), attrs, inputs, {larger.dtype, larger.dims});
}

Composition::Part Composition::Cast(const Part& x, DType dtype) {
  if (x.operand.dtype == dtype) return x;
  return Add(ElementwiseFactory("Cast"), *FindOp("Cast"), {{"DstT", dtype}}, {x},
             {dtype, x.operand.dims});
}

absl::StatusOr<Kernel> Composition::Finish() && {
  RETURN_IF_ERROR(status_);
  return std::move(sequence_).Finish();
}

Composition::Part Composition::Add(KernelFactory factory, const OpDef& op, const AttrMap& attrs,
                                   std::initializer_list<Part> inputs, const Operand& result) {
  std::array<Operand, 2> operands;
  std::array<KernelSequence::Source, 2> sources;
  std::ranges::transform(inputs, operands.begin(), &Part::operand);
  std::ranges::transform(inputs, sources.begin(), &Part::source);
  KernelSetup step(op, attrs, std::span(operands).first(inputs.size()), {&result, 1},
                   setup_.runtime());
  absl::StatusOr<Kernel> kernel = factory(step);
  status_.Update(kernel.status());
  if (!kernel.ok()) return {result};
  const size_t bytes = ElementCount(result.dims) * SizeOf(result.dtype);
  return {result, sequence_.AddStep(*std::move(kernel), sources, bytes)};
}

}  // namespace graphopt
