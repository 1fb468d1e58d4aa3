#ifndef EXECUTOR_JIT_TEST_CLUSTER_H_
#define EXECUTOR_JIT_TEST_CLUSTER_H_

#include <string_view>
#include <vector>

#include "executor/region.h"
#include "graph/io/notation.h"
#include "graph/link.h"
#include "kernels/constant_pool.h"
#include "kernels/kernel.h"

namespace graphopt {

// All nodes of a graph as one cluster, whose output is the last. Unknown sizes of inputs are -1.
struct TestCluster {
  explicit TestCluster(std::string_view text, int threads = 2)
      : graph(Link(ParseNotation(text).value()).value()), pool(threads) {
    region.outputs = {graph.nodes().back()->output()};
    for (Node* node : graph.nodes()) {
      if (node->Has(Trait::kInput)) {
        region.inputs.push_back(node->output());
        inputs.push_back({node->type().dtype, node->type().shape.Sizes()});
      } else if (ConstantOf(*node) == nullptr) {
        region.nodes.push_back(node);
      }
    }
  }

  Graph graph;
  ThreadPool pool;
  ConstantPool constants;
  Runtime runtime = {pool, &constants};
  Region region;
  std::vector<Operand> inputs;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_TEST_CLUSTER_H_
