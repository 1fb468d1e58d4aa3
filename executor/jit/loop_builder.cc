#include "executor/jit/loop_builder.h"

#include <cstring>

#include "graph/status_macros.h"
#include "kernels/elementwise/lanes.h"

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

Element LoopBuilder::NewInput(DType dtype, int position) {
  const uint64_t number = loop.loads.size() + loop.reductions.size();
  return {loop.body.Add({Primitive::kInput, LaneType(dtype), {position, -1, -1}, number}), dtype};
}

Element LoopBuilder::LoadFromLast(const View& view, int position) {
  const Element element = NewInput(view.dtype, position);
  loop.loads.push_back({element.instruction, view.BroadcastStrides(loop.domain.size()),
                        static_cast<int>(inputs.size()) - 1, view.offset - inputs.back().offset});
  return element;
}

void LoopBuilder::Load(int tensor, absl::FunctionRef<View()> view) {
  const Operand& operand = graph_.tensors[tensor];
  if (operand.is_weight && operand.value.size() == 1) {
    const int constant = loop.body.Constant(LaneType(operand.dtype), BitsOf(operand.value));
    elements_[tensor] = {constant, operand.dtype};
    return;
  }
  elements_[tensor] = LoadFromLast(inputs.emplace_back(view()));
}

Element LoopBuilder::Gather(const StaticOp& op, const View& params, const View& indices) {
  View at_position = indices;
  const size_t inner_axes = params.dims.size() - op.axis - 1;
  at_position.dims.insert(at_position.dims.end(), inner_axes, 1);
  at_position.strides.insert(at_position.strides.end(), inner_axes, 0);
  inputs.push_back(indices);
  const algebra::Lanes given =
      algebra::Convert({loop.body, LoadFromLast(at_position).instruction}, DType::kInt64);
  const algebra::Lanes position =
      algebra::FailIf((given < 0) | (given >= static_cast<double>(params.dims[op.axis])), given,
                      "an index is out of range");

  View first_slice = params;
  for (Dims* axes : {&first_slice.dims, &first_slice.strides}) {
    axes->insert(axes->erase(axes->begin() + op.axis), indices.dims.size(), 1);
  }
  inputs.push_back(params);
  const Element element = LoadFromLast(first_slice, position.instruction());
  loop.loads.back().index_stride = params.strides[op.axis];
  return element;
}

Element LoopBuilder::Multiply(const StaticOp& op, const View& a, const View& b) {
  const Product product = Product::Of(op.attrs(), {a.dims, a.strides}, {b.dims, b.strides});
  auto terms_of = [&](const View& whole, const Matrices& matrix, int depth_axis) {
    View term = {whole.memory, whole.dtype, matrix.dims, matrix.strides, whole.offset};
    term.dims[depth_axis] = 1;
    inputs.push_back(whole);
    std::vector<algebra::Lanes> terms;
    for (int64_t i = 0; i < matrix.dims[depth_axis];
         ++i, term.offset += matrix.strides[depth_axis]) {
      terms.emplace_back(loop.body, LoadFromLast(term).instruction);
    }
    return terms;
  };
  const auto left = terms_of(a, product.a, 1);
  const auto right = terms_of(b, product.b, 0);
  algebra::Lanes sum = 0;
  for (size_t i = 0; i < left.size(); ++i) sum = algebra::MulAdd(left[i], right[i], sum);
  return {sum.instruction(), DType::kFloat};
}

void LoopBuilder::AddReader(const StaticOp& op, const View& first, const View& second) {
  elements_[op.outputs[0]] =
      op.kind == OpKind::kGather ? Gather(op, first, second) : Multiply(op, first, second);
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

void LoopBuilder::Store(const StaticOp& op, const View& view) {
  outputs.push_back(view);
  loop.stores.push_back({elements_.at(op.outputs[0]).instruction,
                         view.BroadcastStrides(loop.domain.size()),
                         static_cast<int>(loop.stores.size())});
  loop.stores.back().accumulates = op.kind == OpKind::kColumnSum;
}

}  // namespace graphopt
