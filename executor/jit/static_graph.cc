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

bool HasChannelsFirst(const StaticOp& layer) {
  return layer.node->attrs().String("data_format") == "NCHW";
}

}  // namespace graphopt
