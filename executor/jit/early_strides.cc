#include "executor/jit/early_strides.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace graphopt {
namespace {

// The strides with which a convolution picks pixels of `image`, if that is all its window does.
std::optional<Dims> PickingStrides(const StaticOp& op, int image) {
  if (!op.convolution || op.convolution->window.channels_first || op.inputs[0] != image ||
      std::ranges::count(op.inputs, image) > 1)
    return std::nullopt;
  Dims strides;
  for (const WindowAxis& axis : op.convolution->window.axes) {
    if (axis.size != 1 || axis.pad_before != 0 ||
        axis.output != ((axis.input - 1) / axis.stride) + 1)
      return std::nullopt;
    strides.push_back(axis.stride);
  }
  return strides.size() == 2 && ElementCount(strides) > 1 ? std::optional(strides) : std::nullopt;
}

class StrideMover {
 public:
  explicit StrideMover(StaticGraph& graph)
      : graph_(graph), uses_(graph.CountUses()), users_(graph.tensors.size()) {
    for (StaticOp& op : graph.ops) {
      for (const int input : op.inputs) users_[input].push_back(&op);
    }
  }

  void Run() {
    std::vector<std::optional<StaticOp>> slices(graph_.ops.size());
    for (size_t index = graph_.ops.size(); index-- > 0;) {
      StaticOp& op = graph_.ops[index];
      if (!op.convolution || op.convolution->window.channels_first) continue;
      if (op.ending.residual && graph_.tensors[op.inputs.back()].dims != ResultOf(*op.convolution))
        continue;
      if (const std::optional<Dims> strides = StridesOfAllUsers(op.outputs[0], *op.convolution)) {
        Take(*strides, op.outputs[0], *op.convolution);
        if (op.ending.residual) slices[index] = SliceResidual(*strides, op);
      }
    }
    std::vector<StaticOp> given = std::exchange(graph_.ops, {});
    for (size_t index = 0; index < given.size(); ++index) {
      if (std::optional<StaticOp>& slice = slices[index]) graph_.ops.push_back(*std::move(slice));
      graph_.ops.push_back(std::move(given[index]));
    }
  }

 private:
  std::optional<Dims> StridesOfAllUsers(int image, const Convolution& maker) const {
    const std::vector<StaticOp*>& users = users_[image];
    if (users.empty() || std::ssize(users) != uses_[image] ||
        graph_.tensors[image].dims != ResultOf(maker))
      return std::nullopt;
    std::optional<Dims> strides = PickingStrides(*users[0], image);
    const bool agree = std::ranges::all_of(
        users, [&](const StaticOp* user) { return PickingStrides(*user, image) == strides; });
    return agree ? strides : std::nullopt;
  }

  void Take(const Dims& strides, int image, Convolution& maker) {
    for (int i = 0; i < 2; ++i) {
      WindowAxis& axis = maker.window.axes[i];
      axis.output = ((axis.output - 1) / strides[i]) + 1;
      axis.stride *= strides[i];
      for (StaticOp* user : users_[image]) {
        if (!user->convolution) continue;
        user->convolution->window.axes[i].input = axis.output;
        user->convolution->window.axes[i].stride = 1;
        user->convolution->window.axes[i].pad_after = 0;
      }
    }
    graph_.tensors[image].dims = ResultOf(maker);
  }

  StaticOp SliceResidual(const Dims& strides, StaticOp& layer) {
    ++uses_[layer.inputs.back()];  // The slice needs the whole of it.
    const int slice = graph_.AddTensor({DType::kFloat, graph_.tensors[layer.outputs[0]].dims});
    return {.kind = OpKind::kRestride,
            .node = layer.node,
            .inputs = {std::exchange(layer.inputs.back(), slice)},
            .outputs = {slice},
            .walks = {{0}, {1, 0, strides[0]}, {2, 0, strides[1]}, {3}}};
  }

  StaticGraph& graph_;
  std::vector<int> uses_;
  std::vector<std::vector<StaticOp*>> users_;
};

}  // namespace

void TakeStridesEarly(StaticGraph& graph) {
  if (std::ranges::any_of(graph.ops, [](const StaticOp& op) { return op.convolution.has_value(); }))
    StrideMover(graph).Run();
}

}  // namespace graphopt
