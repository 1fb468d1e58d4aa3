#include "executor/jit/loop_builder.h"

#include <cstring>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

uint64_t BitsOf(const Tensor& scalar) {
  uint64_t bits = 0;
  std::memcpy(&bits, scalar.raw(), SizeOf(scalar.dtype()));
  return bits;
}

}  // namespace

LoopBuilder::LoopBuilder(const StaticGraph& graph, const Dims& domain)
    : loop{.domain = domain.empty() ? Dims{1} : domain}, graph_(graph) {}

Element LoopBuilder::NewInput(DType dtype) {
  const auto number = static_cast<int>(loop.loads.size() + loop.reductions.size());
  return {loop.body.Input(LaneType(dtype), number), dtype};
}

void LoopBuilder::Load(int tensor, absl::FunctionRef<View()> view) {
  const Operand& operand = graph_.tensors[tensor];
  if (operand.value.valid() && operand.value.size() == 1) {
    const int constant = loop.body.Constant(LaneType(operand.dtype), BitsOf(operand.value));
    elements_[tensor] = {constant, operand.dtype};
    return;
  }
  const Element element = elements_[tensor] = NewInput(operand.dtype);
  inputs.push_back(view());
  loop.loads.push_back({element.instruction, inputs.back().BroadcastStrides(loop.domain.size())});
}

absl::StatusOr<Element> LoopBuilder::AddReduction(const StaticOp& op) {
  const Element folded = elements_.at(op.inputs[0]);
  const Element result = NewInput(folded.dtype);
  LoopReduction reduction{result.instruction, folded.instruction, BitsOf(op.identity)};
  const std::array<Element, 2> pair = {
      Element{reduction.combiner.Input(LaneType(folded.dtype), 0), folded.dtype},
      Element{reduction.combiner.Input(LaneType(folded.dtype), 1), folded.dtype}};
  ASSIGN_OR_RETURN(const Element combined,
                   DefineElementwise(reduction.combiner, op.elementwise, {}, pair));
  reduction.combined = combined.instruction;
  loop.reductions.push_back(std::move(reduction));
  return result;
}

absl::Status LoopBuilder::Add(const StaticOp& op) {
  std::vector<Element> operands;
  operands.reserve(op.inputs.size());
  for (const int input : op.inputs) operands.push_back(elements_.at(input));
  absl::StatusOr<Element> result = operands[0];
  if (op.kind == OpKind::kReduce) result = AddReduction(op);
  if (op.kind == OpKind::kMap) {
    result = DefineElementwise(loop.body, op.elementwise, op.attrs(), operands);
  }
  if (result.ok()) elements_[op.outputs[0]] = *result;
  return op.node->Blame(result.status());
}

void LoopBuilder::Store(int tensor, const View& view) {
  outputs.push_back(view);
  loop.stores.push_back(
      {elements_.at(tensor).instruction, view.BroadcastStrides(loop.domain.size())});
}

}  // namespace graphopt
