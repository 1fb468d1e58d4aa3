// The proof specializes the cluster for a batch of kLargestBatch. Sizes are products of the batch's
// size and constants, which FeedsOnlyShapes makes sure of. As that size is prime, a tensor's sizes
// then show which axis goes by items.

#include "executor/jit/batch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "executor/jit/specialize.h"
#include "executor/jit/static_graph.h"

namespace graphopt {
namespace {

using Names = absl::flat_hash_set<std::string_view>;

bool GivesSizes(const Node& node) {
  return node.Is("Shape") || node.Is("ShapeN") || node.Is("Size");
}

// Whether the op only picks, arranges or multiplies what this input holds.
bool PassesSizes(const Node& node, int input) {
  if (node.Is("Pack") || node.Is("Mul")) return true;
  if (node.Is("ConcatV2")) return input + 1 < node.num_inputs();
  static const absl::NoDestructor<Names> kOfFirst(
      {"StridedSlice", "Slice", "GatherV2", "Prod", "Cast", "Unpack"});
  return input == 0 && (node.Has(Trait::kView) || kOfFirst->contains(node.op().name));
}

bool TakesAsShape(const Node& node, int input) {
  return node.Is("Fill")
             ? input == 0
             : input == 1 && (node.Is("Reshape") || node.Is("BroadcastTo") || node.Is("Tile"));
}

// Whether what the cluster reads of its tensors' sizes goes into no element.
bool FeedsOnlyShapes(const Region& cluster) {
  absl::flat_hash_set<const Node*> sizes;
  for (const Node* node : cluster.nodes) {
    if (GivesSizes(*node)) sizes.insert(node);
    for (int input = 0; input < node->num_inputs(); ++input) {
      if (!sizes.contains(node->input(input).node) || TakesAsShape(*node, input)) continue;
      if (!PassesSizes(*node, input) || !IsIndex(node->type().dtype)) return false;
      sizes.insert(node);
    }
  }
  return std::ranges::none_of(cluster.outputs,
                              [&](Value output) { return sizes.contains(output.node); });
}

// Such a node would take the axis of a batch of one.
bool DropsAnyAxis(const Node* node) {
  return node->Is("Squeeze") && node->attrs().Ints("squeeze_dims").empty();
}

bool IsMultiple(int64_t size) { return size > 0 && size % kLargestBatch == 0; }

// Whether its elements come item by item.
bool IsBatched(const Operand& tensor) { return !tensor.dims.empty() && IsMultiple(tensor.dims[0]); }

bool IsRegular(const Operand& tensor) {
  if (!IsBatched(tensor)) return std::ranges::none_of(tensor.dims, IsMultiple);
  return !tensor.value.valid() && ElementCount(tensor.dims) > 0 &&
         !IsMultiple(ElementCount(tensor.dims) / kLargestBatch);
}

// For a kKernel whose results are batched.
bool KernelKeepsItemsApart(const StaticOp& op, const StaticGraph& graph) {
  static const absl::NoDestructor<Names> kElementwise({"Fill", "ZerosLike", "OnesLike"});
  static const absl::NoDestructor<Names> kAlongOtherAxes(
      {"ArgMax", "ArgMin", "AvgPool", "AvgPool3D", "DepthToSpace", "LRN", "LogSoftmax", "MaxPool",
       "MaxPool3D", "MirrorPad", "OneHot", "Pad", "PadV2", "ResizeBilinear",
       "ResizeNearestNeighbor", "Softmax", "SpaceToDepth", "Tile", "TopKV2"});
  const Node& node = *op.node;
  if (node.Has(Trait::kElementwise | Trait::kProduct) || kElementwise->contains(node.op().name))
    return true;
  const Dims& input = graph.tensors[op.inputs[0]].dims;
  auto is_batched = [&](int tensor) { return IsBatched(graph.tensors[tensor]); };
  return (node.Has(Trait::kReduction | Trait::kConvolution) ||
          kAlongOtherAxes->contains(node.op().name)) &&
         (input.size() > 1 || node.Is("OneHot")) && !input.empty() &&
         input[0] == graph.tensors[op.outputs[0]].dims[0] &&
         std::ranges::none_of(std::span(op.inputs).subspan(1), is_batched);
}

bool KeepsItemsApart(const StaticOp& op, const StaticGraph& graph) {
  auto is_batched = [&](int tensor) { return IsBatched(graph.tensors[tensor]); };
  if (std::ranges::none_of(op.outputs, is_batched))
    return std::ranges::none_of(op.inputs, is_batched);
  if (!std::ranges::all_of(op.outputs, is_batched)) return false;
  switch (op.kind) {
    case OpKind::kRestride: {
      const auto [axis, begin, step] = op.walks[0];
      if (!is_batched(op.inputs[0])) return step == 0;
      return axis == 0 && begin == 0 && step == 1 &&
             graph.tensors[op.inputs[0]].dims[0] == graph.tensors[op.outputs[0]].dims[0];
    }
    case OpKind::kGather:
      return op.axis > 0 || !is_batched(op.inputs[0]);
    case OpKind::kConcat:
      return op.axis > 0;
    case OpKind::kColumnSum:
      return graph.tensors[op.inputs[0]].dims[0] == graph.tensors[op.outputs[0]].dims[0];
    case OpKind::kKernel:
      return KernelKeepsItemsApart(op, graph);
    default:
      return true;  // To mix items, it would have to lose their axis or put it elsewhere.
  }
}

void CountWork(const StaticOp& op, const StaticGraph& graph, ItemFacts& facts) {
  if (op.kind == OpKind::kReshape || op.kind == OpKind::kRestride) return;
  const Operand& result = graph.tensors[op.outputs[0]];
  if (!IsBatched(result)) {
    constexpr int64_t kWeightsPerElement = 4;  // It is computed, and not only read.
    facts.shared_elements += kWeightsPerElement * ElementCount(result.dims);
    return;
  }
  const int64_t elements = ElementCount(result.dims) / kLargestBatch;
  facts.bytes += elements * SizeOf(result.dtype);
  facts.largest_bytes = std::max<int64_t>(facts.largest_bytes, elements * SizeOf(result.dtype));
  if (!op.node->Has(Trait::kProduct | Trait::kConvolution) || op.inputs.size() < 2) return;
  const Operand& weights = graph.tensors[op.inputs[1]];
  if (IsBatched(weights)) return;
  facts.shared_elements += ElementCount(weights.dims);
  facts.multiplications += elements / result.dims.back() * ElementCount(weights.dims);
}

}  // namespace

int64_t OpenBatch(const Region& cluster, std::span<Operand> inputs) {
  if (std::ranges::any_of(inputs, [](const Operand& input) { return input.value.valid(); }))
    return 0;
  int64_t size = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& declared = cluster.inputs[i].shape();
    Dims& dims = inputs[i].dims;
    if (dims.empty() || dims[0] == 0 ||
        (declared.has_rank() && (declared.rank() == 0 || declared[0].known())))
      continue;
    if (size == 0) size = dims[0];
    if (dims[0] == size) dims[0] = kAnyBatch;
  }
  return size <= kLargestBatch ? size : 0;
}

std::vector<Operand> WithBatch(std::span<const Operand> inputs, int64_t size) {
  std::vector<Operand> closed(inputs.begin(), inputs.end());
  for (Operand& input : closed) std::ranges::replace(input.dims, kAnyBatch, size);
  return closed;
}

int64_t MatchBatch(std::span<const Operand> open, std::span<const Tensor* const> inputs) {
  int64_t size = kAnyBatch;
  for (size_t i = 0; i < open.size(); ++i) {
    const Dims& dims = inputs[i]->dims();
    if (inputs[i]->dtype() != open[i].dtype || dims.size() != open[i].dims.size()) return 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const bool is_batch = open[i].dims[axis] == kAnyBatch;
      if (is_batch && size == kAnyBatch) size = dims[axis];
      if (dims[axis] != (is_batch ? size : open[i].dims[axis])) return 0;
    }
  }
  return size <= kLargestBatch ? std::max<int64_t>(size, 0) : 0;
}

std::optional<ItemFacts> ProveItemsIndependent(const Region& cluster, std::span<const Operand> open,
                                               const Runtime& runtime) {
  if (cluster.header != nullptr || !FeedsOnlyShapes(cluster) ||
      std::ranges::any_of(cluster.nodes, DropsAnyAxis) || std::ranges::any_of(open, IsBatched))
    return std::nullopt;
  const absl::StatusOr<StaticGraph> graph =
      Specialize(cluster, WithBatch(open, kLargestBatch), runtime);
  if (!graph.ok() || !std::ranges::all_of(graph->tensors, IsRegular)) return std::nullopt;
  ItemFacts facts;
  for (const StaticOp& op : graph->ops) {
    if (!KeepsItemsApart(op, *graph)) return std::nullopt;
    CountWork(op, *graph, facts);
  }
  for (const int output : graph->outputs) {
    if (!IsBatched(graph->tensors[output])) return std::nullopt;
    facts.outputs.emplace_back(graph->tensors[output]).dims[0] /= kLargestBatch;
  }
  return facts;
}

}  // namespace graphopt
