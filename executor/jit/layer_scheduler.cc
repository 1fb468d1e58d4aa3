#include "executor/jit/layer_scheduler.h"

#include <algorithm>
#include <bit>

#include "graph/status_macros.h"
#include "kernels/tiles/tiles.h"

namespace graphopt {
namespace {

[[gnu::target_clones("avx2", "default"), gnu::optimize("O3")]] bool AllFinite(const float* values,
                                                                              size_t count) {
  constexpr uint32_t kExponent = 0x7f800000;
  constexpr uint32_t kLeastExponent = 0x00800000;
  uint32_t carries = 0;  // Only an exponent of all ones carries into the sign bit.
  for (size_t i = 0; i < count; ++i) {
    carries |= (std::bit_cast<uint32_t>(values[i]) & kExponent) + kLeastExponent;
  }
  return (carries >> 31) == 0;
}

int64_t CostOfSums(const Dims& result, int64_t terms) {
  const int64_t lanes = HostTiles().lanes;
  const int64_t columns = result.back();
  return ElementCount(result) / columns * terms * std::max(columns, lanes / 4) * 2 / (3 * lanes);
}

constexpr std::initializer_list<int> kToChannelsLast = {0, 2, 3, 1};
constexpr std::initializer_list<int> kToChannelsFirst = {0, 3, 1, 2};

}  // namespace

absl::StatusOr<View> LayerScheduler::Add(const StaticOp& layer, std::vector<View> inputs) {
  const Dims& dims = graph_.tensors[layer.outputs[0]].dims;
  View result = schedule_.NewTensor(DType::kFloat, dims);
  if (HasChannelsFirst(layer)) {
    inputs[0] = inputs[0].Permuted(kToChannelsLast);
    if (layer.ending.residual) inputs.back() = inputs.back().Permuted(kToChannelsLast);
    result = View::Dense(result.memory, DType::kFloat, result.Permuted(kToChannelsLast).dims)
                 .Permuted(kToChannelsFirst);
  }
  // The weights of a loop's backward pass, say. The copy costs as much as a few that tiles make.
  constexpr int kManyUses = 12;
  const int right = layer.inputs[1];
  if (inputs[1].dims.size() == 2 && WeightsOf(layer) == nullptr && uses_[right] >= kManyUses &&
      ElementCount(dims) < inputs[1].dims[0] * inputs[1].dims[1]) {
    inputs[1] = WithContiguousRows(layer, inputs[1]);
  }
  for (View& input : std::span(inputs).subspan(2)) input = schedule_.Densify(input);
  RETURN_IF_ERROR(layer.convolution ? AddConvolution(layer, *layer.convolution, inputs, result)
                                    : AddProduct(layer, inputs, result));
  const bool is_finite = std::ranges::all_of(
      inputs, [&](const View& input) { return finite_memories_.contains(input.memory); });
  if (is_finite) finite_memories_.insert(result.memory);
  return result;
}

absl::Status LayerScheduler::AddProduct(const StaticOp& layer, std::span<const View> inputs,
                                        const View& result) {
  const Product product = Product::Of(layer.attrs(), {inputs[0].dims, inputs[0].strides},
                                      {inputs[1].dims, inputs[1].strides});
  const Tensor* const weights = WeightsOf(layer);
  const auto& [bias, residual, activation] = layer.ending;
  const auto [entry, is_new] = products_.try_emplace(
      ProductKey{product.a.dims, product.a.strides, product.b.dims, product.b.strides,
                 weights != nullptr ? weights->raw() : nullptr, bias, residual, activation});
  if (is_new) entry->second = MakeProduct(product, weights, layer.ending, runtime_);
  RETURN_IF_ERROR(entry->second.status());
  schedule_.AddCall(*entry->second, inputs, {&result, 1});
  Call& call = schedule_.calls.back();
  call.cost = (call.cost / 4) + CostOfSums(product.ResultDims(), product.a.dims.back());
  if (inputs.size() == 2 && activation == Activation::kNone) call.product = product;
  return absl::OkStatus();
}

absl::Status LayerScheduler::AddConvolution(const StaticOp& layer, Convolution convolution,
                                            std::span<View> inputs, const View& result) {
  convolution.window.channels_first = false;
  for (View& operand : inputs.first(2)) operand = schedule_.Densify(operand);
  if (layer.ending.activation != Activation::kNone && !convolution.RunsOnTiles()) {
    for (const View& input : inputs) RequireFinite(input);
  }
  const Tensor* const weights = WeightsOf(layer);
  const int side = weights != nullptr ? WinogradSide(convolution) : 0;
  ASSIGN_OR_RETURN(
      Kernel kernel,
      side > 0 ? MakeWinogradConvolution({convolution, *weights, layer.ending}, side, runtime_)
               : MakeConvolution(convolution, weights, layer.ending, runtime_));
  schedule_.AddCall(std::move(kernel), inputs, {&result, 1});
  Call& call = schedule_.calls.back();
  const int64_t channels = convolution.groups * convolution.outputs;
  call.cost += CostOfSums({ElementCount(result.dims) / channels, channels},
                          convolution.window.Count(&WindowAxis::size) * convolution.inputs);
  if (side == 0 && weights != nullptr && convolution.RunsOnTiles())
    call.convolution = {convolution, *weights, layer.ending};
  return absl::OkStatus();
}

View LayerScheduler::WithContiguousRows(const StaticOp& product, const View& right) {
  const bool flips = product.attrs().Bool("transpose_b") || product.attrs().Bool("adj_y");
  const View matrix = flips ? right.Permuted({1, 0}) : right;
  if (matrix.dims[1] == 1 || matrix.strides[1] == 0 || matrix.strides[1] == 1) return right;
  const auto [entry, is_new] =
      row_copies_.try_emplace(ViewKey{matrix.memory, matrix.offset, matrix.dims, matrix.strides});
  if (is_new) entry->second = schedule_.Copy(matrix);
  return flips ? entry->second.Permuted({1, 0}) : entry->second;
}

const Tensor* LayerScheduler::WeightsOf(const StaticOp& layer) const {
  const Tensor& weights = graph_.tensors[layer.inputs[1]].value;
  return weights.valid() ? &weights : nullptr;
}

bool LayerScheduler::IsFinite(int memory) {
  const Memory& block = schedule_.memories[memory];
  if (block.kind == Memory::Kind::kConstant && !finite_memories_.contains(memory) &&
      AllFinite(static_cast<const float*>(block.constant->data()), block.bytes / sizeof(float))) {
    finite_memories_.insert(memory);
  }
  return finite_memories_.contains(memory);
}

void LayerScheduler::RequireFinite(const View& dense) {
  if (IsFinite(dense.memory)) return;
  const size_t count = ElementCount(dense.dims);
  auto check = [count](const KernelCall& call) {
    return AllFinite(call.Input<float>(0), count) ? absl::OkStatus()
                                                  : absl::AbortedError("an input is not finite");
  };
  schedule_.AddCall({check}, {&dense, 1}, {});
  if (count * sizeof(float) == schedule_.memories[dense.memory].bytes)
    finite_memories_.insert(dense.memory);
}

}  // namespace graphopt
