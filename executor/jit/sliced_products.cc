#include "executor/jit/sliced_products.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace graphopt {
namespace {

constexpr int64_t kLeastSlices = 4;
constexpr int64_t kMostRows = 24;  // A taller product is efficient already.
constexpr int64_t kMostElements = 4 << 20;

// The whole tensor, the right operand, and whether that is transposed.
using Family = std::tuple<int, int, bool>;

struct Member {
  int op;
  int64_t slice;
};

// Whether the op takes all of one index of its input's first axis.
bool TakesSlice(const StaticOp& op, const StaticGraph& graph) {
  if (op.kind != OpKind::kRestride || op.walks.size() != 3) return false;
  const Dims& whole = graph.tensors[op.inputs[0]].dims;
  auto is_whole = [&](int axis) {
    return op.walks[axis].input_axis == axis && op.walks[axis].begin == 0 &&
           op.walks[axis].step == 1;
  };
  return whole.size() == 3 && graph.tensors[op.outputs[0]].dims == Dims{1, whole[1], whole[2]} &&
         op.walks[0].input_axis == 0 && is_whole(1) && is_whole(2);
}

std::map<Family, std::vector<Member>> FindFamilies(const StaticGraph& graph) {
  std::map<Family, std::vector<Member>> families;
  std::vector<const StaticOp*> slice_of(graph.tensors.size());
  for (int index = 0; index < std::ssize(graph.ops); ++index) {
    const StaticOp& op = graph.ops[index];
    if (TakesSlice(op, graph)) slice_of[op.outputs[0]] = &op;
    if (op.kind == OpKind::kReshape) slice_of[op.outputs[0]] = slice_of[op.inputs[0]];
    if (op.kind != OpKind::kLayer || !op.node->Is("MatMul") || op.attrs().Bool("transpose_a"))
      continue;
    const StaticOp* const slice = slice_of[op.inputs[0]];
    if (slice == nullptr ||
        graph.tensors[op.inputs[0]].dims[0] != graph.tensors[slice->inputs[0]].dims[1])
      continue;
    families[{slice->inputs[0], op.inputs[1], op.attrs().Bool("transpose_b")}].push_back(
        {index, slice->walks[0].begin});
  }
  return families;
}

}  // namespace

void MergeProductsOfSlices(StaticGraph& graph) {
  std::multimap<int, StaticOp> insertions;  // By the op that they go before.
  for (const auto& [family, members] : FindFamilies(graph)) {
    const int whole = std::get<0>(family);
    const Dims dims = graph.tensors[whole].dims;
    StaticOp product = graph.ops[members[0].op];
    const int64_t columns = graph.tensors[product.outputs[0]].dims[1];
    const int64_t rows = dims[0] * dims[1];
    if (std::ssize(members) < std::max(kLeastSlices, dims[0] / 2) || dims[1] > kMostRows ||
        rows * columns > kMostElements)
      continue;
    const DType dtype = graph.tensors[whole].dtype;
    product.inputs[0] = graph.AddTensor({dtype, {rows, dims[2]}});
    product.outputs = {graph.AddTensor({dtype, {rows, columns}})};
    insertions.emplace(members[0].op,
                       StaticOp{OpKind::kReshape, product.node, {whole}, {product.inputs[0]}});
    insertions.emplace(members[0].op, product);
    for (const auto& [index, slice] : members) {
      StaticOp& op = graph.ops[index];
      op = {.kind = OpKind::kRestride,
            .node = op.node,
            .inputs = product.outputs,
            .outputs = op.outputs,
            .walks = {{0, slice * dims[1]}, {1}}};
    }
  }
  if (insertions.empty()) return;
  std::vector<StaticOp> given = std::exchange(graph.ops, {});
  auto next = insertions.begin();
  for (int index = 0; index < std::ssize(given); ++index) {
    for (; next != insertions.end() && next->first == index; ++next)
      graph.ops.push_back(std::move(next->second));
    graph.ops.push_back(std::move(given[index]));
  }
}

}  // namespace graphopt
