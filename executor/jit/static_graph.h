#ifndef EXECUTOR_JIT_STATIC_GRAPH_H_
#define EXECUTOR_JIT_STATIC_GRAPH_H_

// A cluster under real shapes: shape arithmetic is folded away, and each op is of one of the few
// kinds that the scheduler knows. Tensors are named by their index.

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "kernels/kernel.h"
#include "kernels/layers/layer.h"

namespace graphopt {

enum class OpKind : uint8_t {
  kMap,           // An elementwise op whose inputs broadcast by NumPy's rule.
  kReduce,        // Folds the last axis, to size 1, with an elementwise op.
  kColumnSum,     // Sums floats over axes before the last, to size 1.
  kReshape,       // The same elements in their order.
  kRestride,      // A transpose or a slice.
  kGather,        // (params, indices) along `axis`.
  kConcat,        // Along `axis`. An input may lack that axis, for a size of 1.
  kShortProduct,  // A product of float matrices with so few terms that a loop spells them out.
  kLayer,         // A float product or convolution, with its ending.
  kKernel,        // Any other op, by its plain kernel.
};

// How one axis of a kRestride's result runs through the input.
struct AxisWalk {
  int input_axis;
  int64_t begin = 0;
  int64_t step = 1;
};

struct GpuWork;

struct StaticOp {
  const AttrMap& attrs() const { return own_attrs != nullptr ? *own_attrs : node->attrs(); }

  OpKind kind = OpKind::kKernel;
  const Node* node = nullptr;  // Where it came from.
  std::vector<int> inputs;
  std::vector<int> outputs;

  std::string_view elementwise;  // For kMap and kReduce.
  Tensor identity;               // For kReduce: the value that it starts from.
  std::vector<AxisWalk> walks;   // For kRestride.
  int axis = 0;
  std::optional<Convolution> convolution;    // For a kLayer that is one.
  Ending ending;                             // For kLayer, whose last inputs serve it.
  std::shared_ptr<const AttrMap> own_attrs;  // If those of the node do not apply.
  std::shared_ptr<const GpuWork> gpu_work;   // For a kLayer or a kKernel on a GPU.
};

// The nodes that a program stands for, those in a loop's body once for each iteration.
struct Members {
  std::vector<const Node*> nodes;
  std::vector<std::shared_ptr<const void>> owners;  // Of those that are in functions.
};

struct StaticGraph {
  // For each tensor, how often ops and the graph's outputs name it.
  std::vector<int> CountUses() const;
  int AddTensor(Operand tensor);
  int AddConstant(const Tensor& value) {
    return AddTensor({value.dtype(), value.dims(), value, true});
  }
  // Appends `op` with one new result, which it returns.
  int Emit(StaticOp op, DType dtype, const Dims& dims);

  std::vector<Operand> tensors;  // Those with a value are constants, and no op makes them.
  std::vector<StaticOp> ops;     // In an order in which they can run.
  std::vector<int> inputs;
  std::vector<int> outputs;
  Members members;
};

// Of a 2-D convolution, with its channels last.
Dims ResultOf(const Convolution& conv);

// Whether a kLayer is a convolution whose tensors have their channels on axis 1.
bool HasChannelsFirst(const StaticOp& layer);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_STATIC_GRAPH_H_
