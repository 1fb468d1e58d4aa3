#include "executor/jit/lowering.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/base/no_destructor.h"
#include "graph/ops/slicing.h"
#include "kernels/elementwise/definitions.h"

namespace graphopt {
namespace {

// A longer row is better shared among threads, and summed in a tree, by the plain kernel.
constexpr int64_t kLongestFusedRow = 1 << 14;

// Builds the replacement of one op. A lowering returns the tensor that holds the op's result, in
// any shape with the same elements, or nothing if it declines, having added no op.
class Builder {
 public:
  Builder(const StaticOp& op, StaticGraph& graph) : op_(op), graph_(graph) {}

  const Node& node() const { return *op_.node; }
  int num_inputs() const { return static_cast<int>(op_.inputs.size()); }
  int input(int index) const { return op_.inputs[index]; }
  DType dtype(int tensor) const { return graph_.tensors[tensor].dtype; }
  Dims dims(int tensor) const { return graph_.tensors[tensor].dims; }
  Dims result_dims() const { return dims(op_.outputs[0]); }
  std::optional<Dims> Integers(int index) const {
    const Tensor& value = graph_.tensors[input(index)].value;
    return value.valid() ? std::optional(value.Integers()) : std::nullopt;
  }

  int Constant(const Tensor& value) { return Add({value.dtype(), value.dims(), value, true}); }

  int Reshape(int tensor, const Dims& to) {
    if (dims(tensor) == to) return tensor;
    const Tensor& value = graph_.tensors[tensor].value;
    if (value.valid()) return Constant(value.Reshaped(to));
    return Emit({.kind = OpKind::kReshape, .inputs = {tensor}}, dtype(tensor), to);
  }

  int Restride(std::vector<AxisWalk> walks, const Dims& to) {
    return Emit({.kind = OpKind::kRestride, .inputs = {input(0)}, .walks = std::move(walks)},
                dtype(input(0)), to);
  }

  // The result has the first input's dtype and sizes.
  int Map(std::string_view op, const std::vector<int>& inputs) {
    return Emit({.kind = OpKind::kMap, .inputs = inputs, .elementwise = op}, dtype(inputs[0]),
                dims(inputs[0]));
  }

  int Reduce(std::string_view op, double identity, int rows) {
    Dims reduced = dims(rows);
    reduced.back() = 1;
    return Emit({.kind = OpKind::kReduce,
                 .inputs = {rows},
                 .elementwise = op,
                 .identity = Tensor::ScalarOf(dtype(rows), identity)},
                dtype(rows), reduced);
  }

  // An op like the one that is lowered, of another kind.
  int Same(OpKind kind, std::vector<int> inputs) {
    return Emit({.kind = kind, .inputs = std::move(inputs), .elementwise = node().op().name},
                dtype(op_.outputs[0]), result_dims());
  }

 private:
  int Add(Operand tensor) {
    graph_.tensors.push_back(std::move(tensor));
    return static_cast<int>(graph_.tensors.size()) - 1;
  }

  int Emit(StaticOp op, DType dtype, const Dims& dims) {
    op.node = op_.node;
    op.outputs = {Add({dtype, dims})};
    return graph_.ops.emplace_back(std::move(op)).outputs[0];
  }

  const StaticOp& op_;
  StaticGraph& graph_;
};

using Lowered = std::optional<int>;
using Lowering = Lowered (*)(Builder&);

Lowered LowerView(Builder& b) { return b.input(0); }

Lowered LowerElementwise(Builder& b) {
  constexpr int kMostInputs = 32;  // Bounds the size of a loop, which is what compile time follows.
  if (b.num_inputs() > kMostInputs) return std::nullopt;
  std::vector<int> inputs;
  for (int i = 0; i < b.num_inputs(); ++i) {
    const Dims aligned = BroadcastableDims(b.node().op().name, b.node().attrs(), i,
                                           b.dims(b.input(i)), b.result_dims());
    inputs.push_back(b.Reshape(b.input(i), aligned));
  }
  return b.Same(OpKind::kMap, std::move(inputs));
}

Lowered LowerLayer(Builder& b) {
  if (b.dtype(b.input(0)) != DType::kFloat || b.dtype(b.input(1)) != DType::kFloat ||
      b.node().type().dtype != DType::kFloat) {
    return std::nullopt;
  }
  return b.Same(OpKind::kLayer, {b.input(0), b.input(1)});
}

Lowered LowerTranspose(Builder& b) {
  const std::optional<Dims> permutation = b.Integers(1);
  if (!permutation) return std::nullopt;
  const auto rank = std::ssize(*permutation);
  std::vector<AxisWalk> walks;
  for (const int64_t axis : *permutation) walks.push_back({static_cast<int>((axis + rank) % rank)});
  return b.Restride(std::move(walks), b.result_dims());
}

Lowered LowerSlice(Builder& b) {
  const std::optional<Dims> begin = b.Integers(1);
  if (!begin) return std::nullopt;
  std::vector<AxisWalk> walks;
  for (const int64_t index : *begin) walks.push_back({static_cast<int>(walks.size()), index});
  return b.Restride(std::move(walks), b.result_dims());
}

Lowered LowerStridedSlice(Builder& b) {
  const std::optional<Dims> begin = b.Integers(1);
  const std::optional<Dims> end = b.Integers(2);
  const std::optional<Dims> strides = b.Integers(3);
  if (!begin || !end || !strides) return std::nullopt;
  const auto axes = StridedSliceAxes(b.node().attrs(), b.dims(b.input(0)), *begin, *end, *strides);
  if (!axes.ok()) return std::nullopt;
  std::vector<AxisWalk> walks;
  Dims dims;
  for (const SliceAxis& axis : *axes) {
    walks.push_back({static_cast<int>(walks.size()), axis.begin, axis.stride});
    dims.push_back(axis.size);
  }
  return b.Restride(std::move(walks), dims);
}

// Input 0 with its axes from `first` on merged into one, if loops should fold such rows.
Lowered RowsFrom(Builder& b, size_t first) {
  Dims dims = b.dims(b.input(0));
  const int64_t length = ElementCount(std::span(dims).subspan(first));
  const DType dtype = b.dtype(b.input(0));
  const bool accumulates_in_own_type =
      dtype == DType::kFloat || dtype == DType::kDouble || dtype == DType::kBool;
  if (!accumulates_in_own_type || length < 2 || length > kLongestFusedRow) return std::nullopt;
  dims.resize(first);
  dims.push_back(length);
  return b.Reshape(b.input(0), dims);
}

// The rows that a reduction folds, if its axes are the last ones.
Lowered ReducedRows(Builder& b) {
  std::optional<Dims> axes = b.Integers(1);
  const auto rank = std::ssize(b.dims(b.input(0)));
  if (!axes || axes->empty() || rank == 0) return std::nullopt;
  for (int64_t& axis : *axes) axis = (axis + rank) % rank;
  std::ranges::sort(*axes);
  axes->erase(std::ranges::unique(*axes).begin(), axes->end());
  if (axes->front() + std::ssize(*axes) != rank) return std::nullopt;
  return RowsFrom(b, axes->front());
}

Lowered LowerReduction(Builder& b, std::string_view op, double identity) {
  const Lowered rows = ReducedRows(b);
  return rows ? Lowered(b.Reduce(op, identity, *rows)) : std::nullopt;
}

Lowered LowerMean(Builder& b) {
  const Lowered rows = ReducedRows(b);
  if (!rows) return std::nullopt;
  const auto length = static_cast<double>(b.dims(*rows).back());
  return b.Map("RealDiv",
               {b.Reduce("AddV2", 0, *rows), b.Constant(Tensor::ScalarOf(b.dtype(*rows), length))});
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <bool kLog>
Lowered LowerSoftmax(Builder& b) {
  const Lowered rows = RowsFrom(b, b.result_dims().size() - 1);
  if (!rows) return std::nullopt;
  const int shifted = b.Map("Sub", {*rows, b.Reduce("Maximum", -kInfinity, *rows)});
  const int powers = b.Map("Exp", {shifted});
  const int sum = b.Reduce("AddV2", 0, powers);
  if (kLog) return b.Map("Sub", {shifted, b.Map("Log", {sum})});
  return b.Map("Mul", {powers, b.Map("Reciprocal", {sum})});
}

Lowering LoweringOf(const OpDef& op) {
  static const absl::NoDestructor<absl::flat_hash_map<std::string_view, Lowering>> kByName({
      {"Conv2D", LowerLayer},
      {"DepthwiseConv2dNative", LowerLayer},
      {"Transpose", LowerTranspose},
      {"Slice", LowerSlice},
      {"StridedSlice", LowerStridedSlice},
      {"Sum", [](Builder& b) { return LowerReduction(b, "AddV2", 0); }},
      {"Prod", [](Builder& b) { return LowerReduction(b, "Mul", 1); }},
      {"Max", [](Builder& b) { return LowerReduction(b, "Maximum", -kInfinity); }},
      {"Min", [](Builder& b) { return LowerReduction(b, "Minimum", kInfinity); }},
      {"All", [](Builder& b) { return LowerReduction(b, "LogicalAnd", 1); }},
      {"Any", [](Builder& b) { return LowerReduction(b, "LogicalOr", 0); }},
      {"Mean", LowerMean},
      {"Softmax", LowerSoftmax<false>},
      {"LogSoftmax", LowerSoftmax<true>},
  });
  if (op.Has(Trait::kView)) return LowerView;
  if (op.Has(Trait::kProduct)) return LowerLayer;
  if (HasElementwiseDefinition(op.name)) return LowerElementwise;
  const auto found = kByName->find(op.name);
  return found == kByName->end() ? nullptr : found->second;
}

}  // namespace

void Lower(StaticOp op, StaticGraph& graph) {
  auto is_empty = [&](int tensor) { return ElementCount(graph.tensors[tensor].dims) == 0; };
  const Lowering lowering = LoweringOf(op.node->op());
  // A view's other inputs, such as the shape of a scalar, are never read.
  const bool reads_empty = !op.node->Has(Trait::kView) && std::ranges::any_of(op.inputs, is_empty);
  Builder builder(op, graph);
  const size_t num_ops = graph.ops.size();
  const Lowered result = lowering != nullptr && !reads_empty ? lowering(builder) : std::nullopt;
  if (!result) {
    graph.ops.push_back(std::move(op));
  } else if (graph.ops.size() > num_ops && builder.dims(*result) == builder.result_dims()) {
    graph.ops.back().outputs = op.outputs;
  } else {
    graph.ops.push_back({OpKind::kReshape, op.node, {*result}, op.outputs});
  }
}

}  // namespace graphopt
