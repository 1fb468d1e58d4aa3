#include "executor/jit/endings.h"

#include <algorithm>

namespace graphopt {
namespace {

class EndingFuser {
 public:
  EndingFuser(StaticGraph& graph, Activation last)
      : graph_(graph),
        last_(last),
        uses_(graph.CountUses()),
        user_(graph.tensors.size(), -1),
        done_(graph.ops.size()) {
    for (int index = 0; index < std::ssize(graph.ops); ++index) {
      for (const int input : graph.ops[index].inputs) user_[input] = index;
    }
  }

  void Run() {
    std::vector<StaticOp>& ops = graph_.ops;
    for (int index = 0; index < std::ssize(ops); ++index) {
      if (ops[index].kind == OpKind::kLayer && !done_[index]) Extend(index);
    }
    std::erase_if(ops, [](const StaticOp& op) { return op.outputs.empty(); });
  }

 private:
  // The layer takes the place of each op that it absorbs, where all its inputs are ready.
  void Extend(int index) {
    StaticOp layer = std::exchange(graph_.ops[index], {});
    const Dims dims = DimsOf(layer.outputs[0]);
    const int64_t channels = HasChannelsFirst(layer) ? dims[1] : dims.back();
    while (uses_[layer.outputs[0]] == 1) {
      const int next = user_[layer.outputs[0]];
      if (next < 0 || done_[next] || !Absorb(layer, channels, graph_.ops[next])) break;
      layer.outputs = std::exchange(graph_.ops[next], {}).outputs;
      index = next;
      done_[index] = true;
    }
    graph_.ops[index] = std::move(layer);
  }

  bool Absorb(StaticOp& layer, int64_t channels, const StaticOp& op) const {
    Ending& ending = layer.ending;
    const int result = layer.outputs[0];
    if (op.kind == OpKind::kReshape) return !HasChannelsFirst(layer);
    if (op.kind != OpKind::kMap || ending.activation != Activation::kNone ||
        DimsOf(op.outputs[0]) != DimsOf(result)) {
      return false;
    }
    if (op.elementwise == "Relu" || op.elementwise == "Relu6") {
      const Activation activation =
          op.elementwise == "Relu" ? Activation::kRelu : Activation::kRelu6;
      if (activation <= last_) ending.activation = activation;
      return activation <= last_;
    }
    const bool adds = op.node->Has(Trait::kSum) || op.elementwise.starts_with("BiasAdd");
    if (!adds || ending.residual) return false;
    const int addend = op.inputs[op.inputs[0] == result ? 1 : 0];
    if (!ending.bias && IsBias(layer, channels, addend)) {
      ending.bias = true;
    } else if (DimsOf(addend) == DimsOf(result) && layer.convolution) {
      // After a product, the loop that follows does the add for nothing.
      ending.residual = true;
    } else {
      return false;
    }
    layer.inputs.push_back(addend);
    return true;
  }

  // Whether `addend` broadcasts one number to each channel of the layer's result.
  bool IsBias(const StaticOp& layer, int64_t channels, int addend) const {
    const Dims& dims = DimsOf(addend);
    const size_t axes_from_end = HasChannelsFirst(layer) ? 3 : 1;
    return ElementCount(dims) == channels && dims.size() >= axes_from_end &&
           dims[dims.size() - axes_from_end] == channels;
  }

  const Dims& DimsOf(int tensor) const { return graph_.tensors[tensor].dims; }

  StaticGraph& graph_;
  const Activation last_;
  const std::vector<int> uses_;
  std::vector<int> user_;   // For each tensor, an op that uses it.
  std::vector<bool> done_;  // For each op, whether a layer has absorbed it.
};

}  // namespace

void FuseEndings(StaticGraph& graph, Activation last) { EndingFuser(graph, last).Run(); }

}  // namespace graphopt
