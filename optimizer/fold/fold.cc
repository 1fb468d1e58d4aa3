#include <algorithm>

#include "kernels/prepare.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// A larger result is only folded if it is no larger than its inputs together.
constexpr size_t kMaxGrownBytes = size_t{100} << 10;

// Constants for result 0 and for the others that are in use.
Results EmitConstants(Patch& patch, std::span<const Tensor> tensors) {
  const std::vector<bool> used = patch.UsedResults();
  Results results(tensors.size());
  for (size_t port = 0; port < tensors.size(); ++port) {
    if (port == 0 || used[port]) results[port] = patch.EmitConstant(tensors[port]);
  }
  return results;
}

bool ComputesSomething(const Node& node) {
  if (node.num_inputs() == 0 || node.num_outputs() == 0 || node.Has(Trait::kInput)) return false;
  // A constant in the place of an anchor would need an anchor itself.
  return !node.Has(Trait::kIdentity) || std::ranges::none_of(node.inputs(), NeedsAnchor);
}

Outcome FoldKnownValue(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (!ComputesSomething(node)) return kNoMatch;
  std::vector<Tensor> tensors;
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (!node.type(port).constant.valid()) return kNoMatch;
    tensors.push_back(node.type(port).constant);
  }
  return EmitConstants(patch, tensors);
}

std::optional<Decline> CheckSize(const Node& node, std::span<const Tensor> inputs, bool exports) {
  std::vector<Operand> operands;
  size_t input_bytes = 0;
  for (const Tensor& input : inputs) {
    operands.push_back({input.dtype(), input.dims(), input});
    // A constant that came through a Switch or an Enter stays in the graph.
    const bool stays = node.input(std::ssize(operands) - 1).node->Has(Trait::kControlFlow);
    if (!stays) input_bytes += input.byte_size();
  }
  const absl::StatusOr<SizedOp> sized = SizeOp(node, operands);
  if (!sized.ok()) return Decline{"it fails, which is for a run to report"};
  size_t output_bytes = 0;
  for (const Operand& output : sized->outputs) {
    output_bytes += ElementCount(output.dims) * SizeOf(output.dtype);
  }
  // A session widens weights that a file stores narrowly once, and not in each run.
  if (!exports && node.Is("Cast")) input_bytes *= sizeof(float);
  if (output_bytes > std::max(input_bytes, kMaxGrownBytes)) {
    return Decline{"the constant would be too large"};
  }
  return std::nullopt;
}

Outcome FoldConstant(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (!ComputesSomething(node)) return kNoMatch;
  std::vector<Tensor> inputs;
  for (const Value input : node.inputs()) {
    if (input.constant() == nullptr) return kNoMatch;
    inputs.push_back(*input.constant());
  }
  if (!CanRun(node.op())) return Decline{"the op has no kernel"};
  if (const auto decline = CheckSize(node, inputs, patch.context().exports())) return *decline;
  const absl::StatusOr<std::vector<Tensor>> outputs = Evaluate(node, inputs);
  if (!outputs.ok()) return Decline{"it fails, which is for a run to report"};
  return EmitConstants(patch, *outputs);
}

}  // namespace

Pass FoldPass() {
  using enum Numerics;
  Rules rules = {
      {"FoldKnownValue", kExact, "A value that shapes decide, such as a Shape, becomes a constant.",
       Op(OpSet()), FoldKnownValue},
      {"FoldConstant", kExact,
       "An op on constants becomes a constant of at most 100 KiB, or of at most its inputs' size.",
       Op(OpSet(), {Constant(kX)}), FoldConstant},
  };
  return {"fold", PassLabel::kFolding, std::move(rules)};
}

}  // namespace graphopt
