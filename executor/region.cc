#include "executor/region.h"

namespace graphopt {

Region Region::Of(Node* node) {
  Region region{.nodes = {node}, .inputs = {node->inputs().begin(), node->inputs().end()}};
  for (int port = 0; port < node->num_outputs(); ++port) {
    region.outputs.push_back(node->output(port));
  }
  return region;
}

bool IsArgument(const Node& node) { return node.Is("_Recv") || node.Is("_Arg"); }

const Tensor* ConstantOf(const Node& node) {
  return node.Is("Const") && node.type().constant.valid() ? &node.type().constant : nullptr;
}

}  // namespace graphopt
