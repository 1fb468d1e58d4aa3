#include "executor/jit/specialize.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "executor/jit/lowering.h"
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
bool ShouldFold(std::span<const Operand> inputs, std::span<const Operand> outputs) {
  constexpr int64_t kSmallBytes = 100 << 10;
  return std::ranges::all_of(inputs, HasValue) &&
         BytesOf(outputs) <= std::max(kSmallBytes, BytesOf(inputs));
}

class Specializer {
 public:
  explicit Specializer(const Runtime& runtime) : runtime_(runtime) {}

  absl::StatusOr<StaticGraph> Run(const Region& cluster, std::span<const Operand> inputs) && {
    for (size_t i = 0; i < inputs.size(); ++i) {
      graph_.inputs.push_back(Define(cluster.inputs[i], inputs[i]));
    }
    for (Node* node : cluster.nodes) RETURN_IF_ERROR(Add(node));
    for (const Value output : cluster.outputs) graph_.outputs.push_back(TensorOf(output));
    return std::move(graph_);
  }

 private:
  int Define(Value value, Operand tensor) {
    tensor.is_weight = HasValue(tensor);
    return tensor_of_[value] = graph_.AddTensor(std::move(tensor));
  }

  int TensorOf(Value value) {
    if (const auto known = tensor_of_.find(value); known != tensor_of_.end()) return known->second;
    const Tensor& constant = *ConstantOf(*value.node);
    return Define(value, {constant.dtype(), constant.dims(), constant});
  }

  absl::Status Fold(const Node& node, std::span<const Operand> inputs, std::span<Operand> outputs) {
    std::vector<Tensor> values;
    for (const Operand& input : inputs) values.push_back(input.value);
    ASSIGN_OR_RETURN(values, Evaluate(node, values));
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].value = runtime_.constants->Intern(values[i]);
    }
    return absl::OkStatus();
  }

  absl::Status Add(Node* node) {
    StaticOp op{.node = node};
    std::vector<Operand> inputs;
    for (const Value input : node->inputs()) {
      op.inputs.push_back(TensorOf(input));
      inputs.push_back(graph_.tensors[op.inputs.back()]);
    }
    ASSIGN_OR_RETURN(SizedOp sized, SizeOp(*node, inputs));
    for (Operand& output : sized.outputs) {
      if (ElementCount(output.dims) != 0) continue;
      ASSIGN_OR_RETURN(output.value, Tensor::Allocate(output.dtype, output.dims));
    }
    auto all_known = [&] { return std::ranges::all_of(sized.outputs, HasValue); };
    if (!all_known() && ShouldFold(inputs, sized.outputs)) {
      RETURN_IF_ERROR(Fold(*node, inputs, sized.outputs));
    }
    const bool folded = all_known();
    for (int port = 0; port < node->num_outputs(); ++port) {
      if (!folded) sized.outputs[port].value = {};
      op.outputs.push_back(Define(node->output(port), sized.outputs[port]));
    }
    if (!folded) lowerer_.Lower(std::move(op));
    return absl::OkStatus();
  }

  const Runtime& runtime_;
  StaticGraph graph_;
  Lowerer lowerer_{graph_};
  absl::flat_hash_map<Value, int> tensor_of_;
};

}  // namespace

absl::StatusOr<StaticGraph> Specialize(const Region& cluster, std::span<const Operand> inputs,
                                       const Runtime& runtime) {
  return Specializer(runtime).Run(cluster, inputs);
}

}  // namespace graphopt
