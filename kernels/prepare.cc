#include "kernels/prepare.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "graph/ops/registry.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"
#include "kernels/registry.h"
#include "kernels/text_quota.h"

namespace graphopt {
namespace {

absl::Status BlameWithInputs(const Node& node, std::span<const Operand> inputs,
                             const absl::Status& status) {
  constexpr int kInputsShown = 6;
  std::string message(status.message());
  for (int i = 0; i < std::min(node.num_inputs(), kInputsShown); ++i) {
    absl::StrAppend(&message, "\n  ", node.op().InputName(node.attrs(), i), " = \"",
                    node.input(i).name(), "\" ", Describe(inputs[i].dtype, inputs[i].dims));
  }
  return node.Blame({status.code(), message});
}

void SortUnique(std::vector<int>& items) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
}

absl::StatusOr<SizedOp> ApplyRule(const Node& node, std::span<const Operand> inputs) {
  if (!CanRun(node.op())) return WhyItCannotRun(node);
  std::vector<ValueType> input_types;
  std::vector<const ValueType*> input_pointers;
  input_types.reserve(inputs.size());
  for (const Operand& input : inputs) {
    input_types.push_back(
        {.dtype = input.dtype, .shape = Shape::Of(input.dims), .constant = input.value});
    input_pointers.push_back(&input_types.back());
  }
  std::vector<ValueType> types(node.num_outputs());
  for (int port = 0; port < node.num_outputs(); ++port) types[port].dtype = node.type(port).dtype;

  ShapeContext context(node.op(), node.attrs(), input_pointers, types);
  if (!node.Has(Trait::kShapeOnly)) context.StopFollowingElements();
  RETURN_IF_ERROR(node.op().shape_rule(context));

  SizedOp sized{.values_used = context.values_asked()};
  SortUnique(sized.values_used);
  // A rule that lacks a value may still give the shapes, but has not checked that value.
  auto is_at_hand = [&](int input) { return inputs[input].value.valid(); };
  auto is_sized = [](const ValueType& type) { return type.shape.fully_known(); };
  if (!std::ranges::all_of(sized.values_used, is_at_hand) ||
      !std::ranges::all_of(types, is_sized)) {
    return absl::FailedPreconditionError("its shapes depend on a value that is not known");
  }
  for (const ValueType& type : types) {
    sized.outputs.push_back({type.dtype, type.shape.Sizes(), type.constant});
    RETURN_IF_ERROR(CheckedByteSize(type.dtype, sized.outputs.back().dims).status());
  }
  return sized;
}

Kernel WithTextQuota(Kernel kernel) {
  kernel.run = [run = std::move(kernel.run)](const KernelCall& call) {
    static absl::NoDestructor<ThreadPool> alone(1);  // Other threads' copies would not count.
    return RunWithTextQuota([&] { return run({call.inputs, call.outputs, call.scratch, *alone}); });
  };
  return kernel;
}

absl::StatusOr<Tensor> AllocateOrView(const Node& node, const Operand& output,
                                      std::span<const Tensor> inputs) {
  if (node.Has(Trait::kView)) return inputs[0].Reshaped(output.dims);
  return Tensor::Allocate(output.dtype, output.dims);
}

}  // namespace

bool CanRun(const OpDef& op) {
  return op.shape_rule != nullptr && (op.Has(Trait::kView) || CpuKernels().contains(op.name));
}

absl::Status WhyItCannotRun(const Node& node) {
  if (node.Has(Trait::kOpaque)) return UnknownOpError(node.op().name);
  if (node.Has(Trait::kInput)) return Invalid("it must be fed, with ", node.type());
  if (!node.shape_error().ok()) return node.shape_error();
  if (node.Is("Const")) {
    return absl::UnimplementedError(
        SizeOf(node.type().dtype) == 0
            ? absl::StrCat("tensors of ", node.type().dtype, " are not supported")
            : "its value is malformed, or past the limit of 1 GiB a graph for repeated values");
  }
  return absl::UnimplementedError("graphopt has no kernel for this op");
}

absl::StatusOr<SizedOp> SizeOp(const Node& node, std::span<const Operand> inputs) {
  absl::StatusOr<SizedOp> sized = ApplyRule(node, inputs);
  if (!sized.ok()) return BlameWithInputs(node, inputs, sized.status());
  return sized;
}

absl::StatusOr<PreparedOp> PrepareOp(const Node& node, std::span<const Operand> inputs,
                                     const Runtime& runtime) {
  ASSIGN_OR_RETURN(SizedOp sized, SizeOp(node, inputs));
  PreparedOp prepared{std::move(sized)};
  auto empty = [](const Operand& output) { return ElementCount(output.dims) == 0; };
  if (node.Has(Trait::kView) ||
      (!prepared.outputs.empty() && std::ranges::all_of(prepared.outputs, empty))) {
    return prepared;
  }
  KernelSetup setup(node.op(), node.attrs(), inputs, prepared.outputs, runtime);
  absl::StatusOr<Kernel> kernel = CpuKernels().at(node.op().name)(setup);
  if (!kernel.ok()) return BlameWithInputs(node, inputs, kernel.status());
  const bool makes_strings =
      std::ranges::count(prepared.outputs, DType::kString, &Operand::dtype) > 0;
  prepared.kernel = makes_strings ? WithTextQuota(*std::move(kernel)) : *std::move(kernel);
  std::ranges::copy(setup.values_asked(), std::back_inserter(prepared.values_used));
  SortUnique(prepared.values_used);
  return prepared;
}

absl::StatusOr<std::vector<Tensor>> Evaluate(const Node& node, std::span<const Tensor> inputs) {
  const ScopedFlushToZero flush;
  const Runtime runtime{ThreadPool::Shared()};
  std::vector<Operand> operands;
  std::vector<const void*> input_data;
  for (const Tensor& input : inputs) {
    operands.push_back({input.dtype(), input.dims(), input, /*is_weight=*/true});
    input_data.push_back(input.raw());
  }
  ASSIGN_OR_RETURN(const PreparedOp prepared, PrepareOp(node, operands, runtime));
  std::vector<Tensor> outputs;
  std::vector<void*> output_data;
  for (const Operand& output : prepared.outputs) {
    ASSIGN_OR_RETURN(outputs.emplace_back(), AllocateOrView(node, output, inputs));
    output_data.push_back(outputs.back().raw());
  }
  if (!prepared.kernel.run) return outputs;
  ASSIGN_OR_RETURN(const auto scratch, Buffer::Allocate(prepared.kernel.scratch_bytes));
  RETURN_IF_ERROR(
      node.Blame(prepared.kernel.run({input_data, output_data, scratch->data(), runtime.pool})));
  return outputs;
}

absl::StatusOr<std::vector<Tensor>> Evaluate(std::string_view op, std::span<const Tensor> inputs,
                                             AttrMap attrs) {
  Graph graph;
  std::vector<Value> values;
  for (const Tensor& input : inputs) values.push_back(graph.AddConst("input", input)->output());
  ASSIGN_OR_RETURN(const Node* node, graph.AddNode(std::string(op), op, values, std::move(attrs)));
  return Evaluate(*node, inputs);
}

}  // namespace graphopt
