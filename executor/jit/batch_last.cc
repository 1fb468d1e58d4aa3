#include "executor/jit/batch_last.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/disjoint_sets.h"

namespace graphopt {
namespace {

constexpr int64_t kShortRow = 16;
constexpr int64_t kLeastBatch = 32;
constexpr int64_t kLongestBatch = 1 << 14;  // A loop folds no longer row.

bool IsSkinny(const Operand& tensor) {
  const Dims& dims = tensor.dims;
  return dims.size() == 2 && dims[0] >= kLeastBatch && dims[0] <= kLongestBatch && dims[1] > 1 &&
         dims[1] < kShortRow;
}

// What the transposed layout does for an op.
enum class Role : uint8_t {
  kObstacle,  // It needs rows, so what is transposed must be copied.
  kReader,    // It reads any layout.
  kMap,
  kProduct,  // Of a skinny matrix and a small one.
  kRowFold,
  kColumnSum,
  kTotal,
};

Role RoleOfKernel(const StaticOp& op, const StaticGraph& graph) {
  const Operand& input = graph.tensors[op.inputs[0]];
  if (!IsSkinny(input) || input.dtype != DType::kFloat) return Role::kObstacle;
  if (op.node->Is("BiasAddGrad")) return Role::kColumnSum;
  if (!op.node->Is("Sum") || !graph.tensors[op.inputs[1]].value.valid()) return Role::kObstacle;
  const Dims axes = graph.tensors[op.inputs[1]].value.Integers();
  return axes == Dims{0} || axes == Dims{-2} ? Role::kColumnSum : Role::kObstacle;
}

Role RoleOf(const StaticOp& op, const StaticGraph& graph) {
  if (op.inputs.empty()) return Role::kObstacle;
  const Operand& input = graph.tensors[op.inputs[0]];
  const Operand& result = graph.tensors[op.outputs[0]];
  switch (op.kind) {
    case OpKind::kMap:
      return IsSkinny(result) ? Role::kMap : Role::kReader;
    case OpKind::kReduce:
      return IsSkinny(input) ? Role::kRowFold : Role::kReader;
    case OpKind::kLayer: {
      const bool is_small = ElementCount(graph.tensors[op.inputs[1]].dims) < kShortRow * kShortRow;
      return IsSkinny(result) && is_small && op.node->Has(Trait::kProduct) ? Role::kProduct
                                                                           : Role::kReader;
    }
    case OpKind::kRestride:
      return Role::kReader;
    case OpKind::kReshape:
      return IsSkinny(input) && op.node->Is("Sum") && result.dims.size() == 1 ? Role::kTotal
                                                                              : Role::kObstacle;
    default:
      return RoleOfKernel(op, graph);
  }
}

// By tensor: whether it is in a connected set of skinny tensors where more ops gain than copies
// cost.
std::vector<bool> ChooseTensors(const StaticGraph& graph) {
  constexpr int kCopyCost = 2;
  auto is_skinny = [&](int tensor) { return IsSkinny(graph.tensors[tensor]); };
  DisjointSets sets(static_cast<int>(graph.tensors.size()));
  std::vector<int> gains(graph.tensors.size());
  for (const int output : graph.outputs) gains[output] -= kCopyCost;
  for (const StaticOp& op : graph.ops) {
    const Role role = RoleOf(op, graph);
    const int result = op.outputs[0];
    for (const int input : op.inputs) {
      const bool broadcasts = !is_skinny(input) && ElementCount(graph.tensors[input].dims) > 1;
      if (role == Role::kMap || role == Role::kProduct) {
        if (is_skinny(input)) sets.Unite(input, result);
        if (broadcasts) ++gains[result];
      } else if (is_skinny(input) && role != Role::kReader) {
        gains[input] += role == Role::kObstacle ? -kCopyCost : 1;
      }
    }
  }
  std::vector<int> totals(gains.size());
  for (int tensor = 0; tensor < std::ssize(gains); ++tensor)
    totals[sets.Find(tensor)] += gains[tensor];
  std::vector<bool> chosen(gains.size());
  for (int tensor = 0; tensor < std::ssize(gains); ++tensor)
    chosen[tensor] = is_skinny(tensor) && totals[sets.Find(tensor)] > 0;
  return chosen;
}

class Transposer {
 public:
  Transposer(StaticGraph& graph, std::vector<bool> chosen)
      : graph_(graph), chosen_(std::move(chosen)) {}

  void Run() {
    for (StaticOp& op : std::exchange(graph_.ops, {})) {
      node_ = op.node;
      Rewrite(std::move(op));
    }
    for (const int output : graph_.outputs) Demand(output);
  }

 private:
  void Rewrite(StaticOp op) {
    const Role role = RoleOf(op, graph_);
    const int result = op.outputs[0];
    if (role == Role::kMap && chosen_[result]) {
      for (int& input : op.inputs) input = Flipped(input);
      EmitFlipped(std::move(op));
    } else if (role == Role::kProduct && chosen_[result]) {
      const AttrMap& attrs = op.attrs();
      const bool flips_a = !attrs.Bool("transpose_a") && !attrs.Bool("adj_x");
      const bool flips_b = !attrs.Bool("transpose_b") && !attrs.Bool("adj_y");
      op.inputs = {flips_b ? Flipped(op.inputs[1]) : Demand(op.inputs[1]),
                   flips_a ? Flipped(op.inputs[0]) : Demand(op.inputs[0])};
      op.own_attrs = std::make_shared<AttrMap>();
      EmitFlipped(std::move(op));
    } else if (role == Role::kRowFold && chosen_[op.inputs[0]]) {
      Defer(result, FoldRows(op));
    } else if (role == Role::kColumnSum && chosen_[op.inputs[0]]) {
      const int rows = Flipped(op.inputs[0]);
      Defer(result, Emit({.kind = OpKind::kReduce,
                          .inputs = {rows},
                          .elementwise = "AddV2",
                          .identity = Tensor::Scalar(0.F)},
                         rows, {DimsOf(rows)[0], 1}));
    } else if (role == Role::kTotal && chosen_[op.inputs[0]]) {
      Defer(result, Flipped(op.inputs[0]));  // The order of a sum's terms is free.
    } else if (op.kind == OpKind::kReshape && deferred_.contains(op.inputs[0])) {
      deferred_[result] = std::move(op);
    } else {
      for (const int input : op.inputs) Demand(input);
      graph_.ops.push_back(std::move(op));
    }
  }

  Dims DimsOf(int tensor) const { return graph_.tensors[tensor].dims; }

  int Emit(StaticOp op, int of_dtype, const Dims& dims) {
    op.node = node_;
    return graph_.Emit(std::move(op), graph_.tensors[of_dtype].dtype, dims);
  }

  static StaticOp TransposeOf(int tensor) {
    return {.kind = OpKind::kRestride, .inputs = {tensor}, .walks = {{1}, {0}}};
  }

  void EmitFlipped(StaticOp op) {
    const int result = op.outputs[0];
    const Dims dims = DimsOf(result);
    const int flipped = flipped_[result] = Emit(std::move(op), result, {dims[1], dims[0]});
    StaticOp& back = deferred_[result] = TransposeOf(flipped);
    back.node = node_;
    back.outputs = {result};
  }

  // A view ends the loop that makes its input, so it is made as late as it can be.
  void Defer(int result, int same_elements) {
    deferred_[result] = {OpKind::kReshape, node_, {same_elements}, {result}};
  }

  int Demand(int tensor) {
    std::vector<StaticOp> chain;
    for (auto next = deferred_.extract(tensor); next;
         next = deferred_.extract(chain.back().inputs[0])) {
      chain.push_back(std::move(next.mapped()));
    }
    std::ranges::move(std::views::reverse(chain), std::back_inserter(graph_.ops));
    return tensor;
  }

  // The transpose of a tensor that broadcasts as a matrix.
  int Flipped(int tensor) {
    if (const auto known = flipped_.find(tensor); known != flipped_.end()) return known->second;
    const Operand operand = graph_.tensors[Demand(tensor)];
    if (ElementCount(operand.dims) == 1) return tensor;
    const Dims dims = {operand.dims.back(), operand.dims.size() == 2 ? operand.dims[0] : 1};
    if (dims[0] != 1 && dims[1] != 1)
      return flipped_[tensor] = Emit(TransposeOf(tensor), tensor, dims);
    return flipped_[tensor] = Emit({.kind = OpKind::kReshape, .inputs = {tensor}}, tensor, dims);
  }

  int FoldRows(const StaticOp& op) {
    const int flipped = Flipped(op.inputs[0]);
    const Dims row = {1, DimsOf(flipped)[1]};
    int folded = graph_.AddConstant(op.identity);
    for (int64_t index = 0; index < DimsOf(flipped)[0]; ++index) {
      const int next =
          Emit({.kind = OpKind::kRestride, .inputs = {flipped}, .walks = {{0, index}, {1}}},
               flipped, row);
      folded = Emit({.kind = OpKind::kMap, .inputs = {folded, next}, .elementwise = op.elementwise},
                    flipped, row);
    }
    return folded;
  }

  StaticGraph& graph_;
  const std::vector<bool> chosen_;
  const Node* node_ = nullptr;  // Of the op that is being rewritten.
  absl::flat_hash_map<int, int> flipped_;
  absl::flat_hash_map<int, StaticOp> deferred_;  // By result: views that nothing has read yet.
};

}  // namespace

void PutBatchLast(StaticGraph& graph) {
  std::vector<bool> chosen = ChooseTensors(graph);
  if (std::find(chosen.begin(), chosen.end(), true) != chosen.end())
    Transposer(graph, std::move(chosen)).Run();
}

}  // namespace graphopt
