#include "executor/jit/static_ops.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

int64_t BytesOf(std::span<const Operand> operands) {
  int64_t bytes = 0;
  for (const Operand& operand : operands)
    bytes += ElementCount(operand.dims) * SizeOf(operand.dtype);
  return bytes;
}

bool HasValue(const Operand& operand) { return operand.value.valid(); }

// A program keeps its constants, so a large one that is cheap to make is better made in each run.
bool ShouldFold(std::span<const Operand> inputs, std::span<const Operand> outputs, bool varies) {
  constexpr int64_t kSmallBytes = 100 << 10;
  constexpr int64_t kBytesForEachIteration = 256;  // Enough for counters and shapes.
  return std::ranges::all_of(inputs, HasValue) &&
         BytesOf(outputs) <=
             (varies ? kBytesForEachIteration : std::max(kSmallBytes, BytesOf(inputs)));
}

absl::StatusOr<std::vector<Operand>> SizeVariableGather(const Node& node,
                                                        std::span<const Operand> inputs) {
  const Operand& params = inputs[0];
  if (params.dims.empty() || params.dtype != node.type().dtype || !IsIndex(inputs[1].dtype)) {
    return absl::UnimplementedError("the variable does not suit its gather");
  }
  Operand result = {params.dtype, inputs[1].dims};
  result.dims.insert(result.dims.end(), params.dims.begin() + 1, params.dims.end());
  return std::vector{result};
}

}  // namespace

absl::StatusOr<std::vector<int>> OpSpecializer::Add(const Node& node,
                                                    const std::vector<int>& inputs) {
  const auto last = last_uses_.find(&node);
  if (last != last_uses_.end() && last->second.first == inputs) return last->second.second;
  ASSIGN_OR_RETURN(std::vector<int> results, AddAnew(node, inputs, last != last_uses_.end()));
  last_uses_[&node] = {inputs, results};
  return results;
}

// The results have values if they can be known now.
absl::StatusOr<std::vector<Operand>> OpSpecializer::Size(const Node& node,
                                                         std::span<const Operand> inputs,
                                                         bool varies) const {
  if (node.Is("ResourceGather")) return SizeVariableGather(node, inputs);
  ASSIGN_OR_RETURN(SizedOp sized, SizeOp(node, inputs));
  for (Operand& output : sized.outputs) {
    if (ElementCount(output.dims) != 0) continue;
    ASSIGN_OR_RETURN(output.value, Tensor::Allocate(output.dtype, output.dims));
  }
  if (std::ranges::all_of(sized.outputs, HasValue) || !ShouldFold(inputs, sized.outputs, varies))
    return std::move(sized.outputs);
  std::vector<Tensor> values(inputs.size());
  std::ranges::transform(inputs, values.begin(), &Operand::value);
  ASSIGN_OR_RETURN(values, Evaluate(node, values));
  for (size_t i = 0; i < values.size(); ++i)
    sized.outputs[i].value = runtime_.constants->Intern(values[i]);
  return std::move(sized.outputs);
}

// What `varies` from one iteration to the next is no weight, so that all share their code.
absl::StatusOr<std::vector<int>> OpSpecializer::AddAnew(const Node& node,
                                                        const std::vector<int>& inputs,
                                                        bool varies) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const int input : inputs) operands.push_back(graph_.tensors[input]);
  ASSIGN_OR_RETURN(std::vector<Operand> outputs, Size(node, operands, varies));
  const bool folded = std::ranges::all_of(outputs, HasValue);
  varies |= std::ranges::any_of(
      operands, [](const Operand& input) { return HasValue(input) && !input.is_weight; });
  std::vector<int> results;
  for (Operand& output : outputs) {
    if (!folded) output.value = {};
    output.is_weight = folded && !varies;
    results.push_back(graph_.AddTensor(std::move(output)));
  }
  if (!folded) lowerer_.Lower({.node = &node, .inputs = inputs, .outputs = results});
  return results;
}

}  // namespace graphopt
