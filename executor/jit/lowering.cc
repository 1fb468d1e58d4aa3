#include "executor/jit/lowering.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>

#include "absl/base/no_destructor.h"
#include "graph/ops/slicing.h"
#include "kernels/elementwise/definitions.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

// A longer row is better shared among threads, and summed in a tree, by the plain kernel.
constexpr int64_t kLongestFusedRow = 1 << 14;

// Builds the replacement of one op. A lowering returns the tensor that holds the op's result, in
// any shape with the same elements, or nothing if it declines, having added no op.
class Builder {
 public:
  Builder(const StaticOp& op, int port, StaticGraph& graph) : op_(op), port_(port), graph_(graph) {}

  const Node& node() const { return *op_.node; }
  int num_inputs() const { return static_cast<int>(op_.inputs.size()); }
  int input(int index) const { return op_.inputs[index]; }
  DType dtype(int tensor) const { return graph_.tensors[tensor].dtype; }
  Dims dims(int tensor) const { return graph_.tensors[tensor].dims; }
  // An op is lowered once for each of its results.
  int port() const { return port_; }
  std::vector<int> inputs(int count) const {
    return {op_.inputs.begin(), op_.inputs.begin() + count};
  }
  int result(int port) const { return op_.outputs[port]; }
  Dims result_dims() const { return dims(result(port_)); }
  std::optional<Dims> Integers(int index) const {
    const Tensor& value = graph_.tensors[input(index)].value;
    return value.valid() ? std::optional(value.Integers()) : std::nullopt;
  }

  int Constant(const Tensor& value) { return graph_.AddConstant(value); }

  int Reshape(int tensor, const Dims& to) {
    if (dims(tensor) == to) return tensor;
    const Tensor& value = graph_.tensors[tensor].value;
    if (value.valid())
      return graph_.AddTensor(
          {value.dtype(), to, value.Reshaped(to), graph_.tensors[tensor].is_weight});
    return Emit({.kind = OpKind::kReshape, .inputs = {tensor}}, dtype(tensor), to);
  }

  int Restride(int tensor, std::vector<AxisWalk> walks, const Dims& to) {
    return Emit({.kind = OpKind::kRestride, .inputs = {tensor}, .walks = std::move(walks)},
                dtype(tensor), to);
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

  int SumColumns(int tensor, const Dims& to) {
    return Emit({.kind = OpKind::kColumnSum, .inputs = {tensor}}, dtype(tensor), to);
  }

  // An op like the one that is lowered, of another kind.
  int Same(StaticOp op) {
    op.elementwise = node().op().name;
    return Emit(std::move(op), dtype(op_.outputs[0]), result_dims());
  }

 private:
  int Emit(StaticOp op, DType dtype, const Dims& dims) {
    op.node = op_.node;
    return graph_.Emit(std::move(op), dtype, dims);
  }

  const StaticOp& op_;
  int port_;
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
  return b.Same({.kind = OpKind::kMap, .inputs = std::move(inputs)});
}

Lowered LowerLayer(Builder& b) {
  if (b.dtype(b.input(0)) != DType::kFloat || b.dtype(b.input(1)) != DType::kFloat ||
      b.dtype(b.result(0)) != DType::kFloat) {
    return std::nullopt;
  }
  if (b.node().Has(Trait::kProduct)) return b.Same({.kind = OpKind::kLayer, .inputs = b.inputs(2)});
  const auto convolution =
      Convolution::Of(b.node().op(), b.node().attrs(), b.dims(b.input(0)), b.dims(b.input(1)));
  if (!convolution.ok()) return std::nullopt;
  return b.Same({.kind = OpKind::kLayer, .inputs = b.inputs(2), .convolution = *convolution});
}

Lowered LowerTranspose(Builder& b) {
  const std::optional<Dims> permutation = b.Integers(1);
  if (!permutation) return std::nullopt;
  const auto rank = std::ssize(*permutation);
  std::vector<AxisWalk> walks;
  for (const int64_t axis : *permutation) walks.push_back({static_cast<int>((axis + rank) % rank)});
  return b.Restride(b.input(0), std::move(walks), b.result_dims());
}

Lowered LowerSlice(Builder& b) {
  const std::optional<Dims> begin = b.Integers(1);
  if (!begin) return std::nullopt;
  std::vector<AxisWalk> walks;
  for (const int64_t index : *begin) walks.push_back({static_cast<int>(walks.size()), index});
  return b.Restride(b.input(0), std::move(walks), b.result_dims());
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
  return b.Restride(b.input(0), std::move(walks), dims);
}

// This result's part of `whole`, of which each result takes some indices along `axis`.
Lowered LowerPart(Builder& b, int whole, int64_t axis) {
  Dims dims = b.dims(whole);
  axis = FromFirstAxis(axis, dims.size());
  auto size_of = [&](int port) { return b.node().Is("Unpack") ? 1 : b.dims(b.result(port))[axis]; };
  std::vector<AxisWalk> walks(dims.size());
  for (int other = 0; other < std::ssize(dims); ++other) walks[other].input_axis = other;
  if (b.node().Is("SplitV")) {
    for (int port = 0; port < b.port(); ++port) walks[axis].begin += size_of(port);
  } else {
    walks[axis].begin = b.port() * size_of(0);
  }
  dims[axis] = size_of(b.port());
  return b.Restride(whole, std::move(walks), dims);
}

template <int kWhole, int kAxis>
Lowered LowerSplit(Builder& b) {
  const std::optional<Dims> axis = b.Integers(kAxis);
  return axis ? LowerPart(b, b.input(kWhole), axis->front()) : std::nullopt;
}

Lowered LowerUnpack(Builder& b) { return LowerPart(b, b.input(0), b.node().attrs().Int("axis")); }

Lowered LowerGather(Builder& b) {
  const std::optional<Dims> axis = b.num_inputs() > 2 ? b.Integers(2) : Dims{0};
  if (!axis || b.node().attrs().Int("batch_dims") != 0) return std::nullopt;
  return b.Same({.kind = OpKind::kGather,
                 .inputs = b.inputs(2),
                 .axis = FromFirstAxis(axis->front(), b.dims(b.input(0)).size())});
}

Lowered LowerConcat(Builder& b) {
  const int pieces = b.num_inputs() - 1;
  const std::optional<Dims> axis = b.Integers(pieces);
  if (!axis) return std::nullopt;
  return b.Same({.kind = OpKind::kConcat,
                 .inputs = b.inputs(pieces),
                 .axis = FromFirstAxis(axis->front(), b.result_dims().size())});
}

Lowered LowerPack(Builder& b) {
  return b.Same({.kind = OpKind::kConcat,
                 .inputs = b.inputs(b.num_inputs()),
                 .axis = FromFirstAxis(b.node().attrs().Int("axis"), b.result_dims().size())});
}

// A BroadcastTo, or a Tile that only repeats axes of size 1.
Lowered LowerBroadcast(Builder& b) {
  const Dims result = b.result_dims();
  Dims dims = b.dims(b.input(0));
  dims.insert(dims.begin(), result.size() - dims.size(), 1);
  std::vector<AxisWalk> walks;
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] != result[axis] && dims[axis] != 1) return std::nullopt;
    walks.push_back({axis, 0, dims[axis] == result[axis] ? 1 : 0});
  }
  return b.Restride(b.Reshape(b.input(0), dims), std::move(walks), result);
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
  // Gradients for unknown shapes are full of sums over no axis.
  if (ElementCount(b.dims(b.input(0))) == ElementCount(b.result_dims())) return b.input(0);
  const Lowered rows = ReducedRows(b);
  return rows ? Lowered(b.Reduce(op, identity, *rows)) : std::nullopt;
}

// A loop adds up one row after another, and shares only long rows among threads. The plain kernel
// sums in a tree.
Lowered SumOverEarlierAxes(Builder& b, const std::optional<Dims>& axes) {
  constexpr int64_t kMostTerms = 1024;
  constexpr int64_t kShortRow = 16;
  constexpr int64_t kSharedRow = 2048;
  constexpr int64_t kMostUnshared = 1 << 16;
  const Dims dims = b.dims(b.input(0));
  if (!axes || dims.empty() || b.dtype(b.input(0)) != DType::kFloat) return std::nullopt;
  Dims sums = dims;
  int last = 0;
  for (const int64_t axis : *axes) {
    sums[FromFirstAxis(axis, dims.size())] = 1;
    last = std::max(last, FromFirstAxis(axis, dims.size()));
  }
  const int64_t terms = ElementCount(dims) / ElementCount(sums);
  const int64_t row = ElementCount(std::span(dims).subspan(last + 1));
  const bool suits = terms > 1 && terms <= kMostTerms && row >= kShortRow &&
                     (row >= kSharedRow || ElementCount(dims) <= kMostUnshared);
  return suits ? Lowered(b.SumColumns(b.input(0), sums)) : std::nullopt;
}

Lowered LowerSum(Builder& b) {
  const Lowered sums = LowerReduction(b, "AddV2", 0);
  return sums ? sums : SumOverEarlierAxes(b, b.Integers(1));
}

Lowered LowerBiasGradient(Builder& b) {
  if (b.node().attrs().String("data_format") == "NCHW") return std::nullopt;
  Dims axes(b.dims(b.input(0)).size() - 1);
  std::iota(axes.begin(), axes.end(), 0);
  return SumOverEarlierAxes(b, axes);
}

Lowered LowerMean(Builder& b) {
  const Lowered sums = LowerSum(b);
  if (!sums) return std::nullopt;
  const int64_t terms = ElementCount(b.dims(b.input(0))) / ElementCount(b.result_dims());
  if (terms == 1) return sums;
  return b.Map("RealDiv",
               {*sums, b.Constant(Tensor::ScalarOf(b.dtype(*sums), static_cast<double>(terms)))});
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
      {"Split", LowerSplit<1, 0>},
      {"SplitV", LowerSplit<0, 2>},
      {"Unpack", LowerUnpack},
      {"Gather", LowerGather},
      {"GatherV2", LowerGather},
      {"ResourceGather", LowerGather},
      {"ConcatV2", LowerConcat},
      {"Pack", LowerPack},
      {"Tile", LowerBroadcast},
      {"BroadcastTo", LowerBroadcast},
      {"Sum", LowerSum},
      {"BiasAddGrad", LowerBiasGradient},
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

// Whether the op's plain kernel computes on 16-bit floats as on float32, and rounds once.
bool ComputesInFloat(const Node& node) {
  return node.Has(Trait::kProduct | Trait::kConvolution | Trait::kReduction) ||
         node.Is("Softmax") || node.Is("LogSoftmax");
}

StaticOp CastOf(const Node* node, int tensor, DType to) {
  return {.kind = OpKind::kMap,
          .node = node,
          .inputs = {tensor},
          .elementwise = "Cast",
          .own_attrs = std::make_shared<AttrMap>(AttrMap{{"DstT", to}})};
}

}  // namespace

bool HasLowering(const OpDef& op) { return LoweringOf(op) != nullptr; }

void Lowerer::Lower(StaticOp op) {
  if (dialect_ != nullptr && dialect_->Lower(op, graph_)) return;
  const bool is_short = IsShortFloat(graph_.tensors[op.outputs[0]].dtype);
  if (is_short && ComputesInFloat(*op.node) ? TryThroughFloat(op) : Try(op)) return;
  graph_.ops.push_back(std::move(op));
}

bool Lowerer::Try(const StaticOp& op) {
  auto is_empty = [&](int tensor) { return ElementCount(graph_.tensors[tensor].dims) == 0; };
  const Lowering lowering = LoweringOf(op.node->op());
  // A view's other inputs, such as the shape of a scalar, are never read.
  const bool reads_empty = !op.node->Has(Trait::kView) && std::ranges::any_of(op.inputs, is_empty);
  if (lowering == nullptr || reads_empty || std::ranges::any_of(op.outputs, is_empty)) return false;
  for (int port = 0; port < std::ssize(op.outputs); ++port) {
    Builder builder(op, port, graph_);
    const size_t num_ops = graph_.ops.size();
    const Lowered result = lowering(builder);
    if (!result) return false;
    if (graph_.ops.size() > num_ops && builder.dims(*result) == builder.result_dims()) {
      graph_.ops.back().outputs = {op.outputs[port]};
    } else {
      graph_.ops.push_back({OpKind::kReshape, op.node, {*result}, {op.outputs[port]}});
    }
  }
  return true;
}

int Lowerer::Widen(const Node* node, int tensor) {
  const Operand narrow = graph_.tensors[tensor];
  if (narrow.value.valid()) {
    const auto wide = Evaluate("Cast", {&narrow.value, 1}, {{"DstT", DType::kFloat}});
    if (wide.ok()) return graph_.AddConstant(wide->front());
  }
  return graph_.Emit(CastOf(node, tensor, DType::kFloat), DType::kFloat, narrow.dims);
}

bool Lowerer::TryThroughFloat(const StaticOp& op) {
  const size_t num_ops = graph_.ops.size();
  const Operand result = graph_.tensors[op.outputs[0]];
  StaticOp wide = op;
  std::vector<int> newly_widened;
  for (int& input : wide.inputs) {
    if (graph_.tensors[input].dtype != result.dtype) continue;
    const auto [entry, is_new] = widened_.try_emplace(input);
    if (is_new) {
      newly_widened.push_back(input);
      entry->second = Widen(op.node, input);
    }
    input = entry->second;
  }
  wide.outputs = {graph_.AddTensor({DType::kFloat, result.dims})};
  if (!Try(wide)) {
    graph_.ops.resize(num_ops);
    for (const int input : newly_widened) widened_.erase(input);
    return false;
  }
  graph_.ops.push_back(CastOf(op.node, wide.outputs[0], result.dtype));
  graph_.ops.back().outputs = op.outputs;
  return true;
}

}  // namespace graphopt
