#include "executor/jit/static_graph.h"

namespace graphopt {

std::vector<int> StaticGraph::CountUses() const {
  std::vector<int> uses(tensors.size());
  for (const StaticOp& op : ops) {
    for (const int input : op.inputs) ++uses[input];
  }
  for (const int output : outputs) ++uses[output];
  return uses;
}

int StaticGraph::AddTensor(Operand tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<int>(tensors.size()) - 1;
}

int StaticGraph::Emit(StaticOp op, DType dtype, const Dims& dims) {
  op.outputs = {AddTensor({dtype, dims})};
  return ops.emplace_back(std::move(op)).outputs[0];
}

Dims ResultOf(const Convolution& conv) {
  return {conv.batch, conv.window.axes[0].output, conv.window.axes[1].output,
          conv.groups * conv.outputs};
}

bool HasChannelsFirst(const StaticOp& layer) {
  return layer.node->attrs().String("data_format") == "NCHW";
}

}  // namespace graphopt
