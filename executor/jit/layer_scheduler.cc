#include "executor/jit/layer_scheduler.h"

#include <algorithm>
#include <bit>

#include "graph/status_macros.h"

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

Product ProductOf(const StaticOp& layer, std::span<const View> inputs) {
  return Product::Of(layer.attrs(), {inputs[0].dims, inputs[0].strides},
                     {inputs[1].dims, inputs[1].strides});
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
  for (View& input : std::span(inputs).subspan(2)) input = schedule_.Densify(input);
  ASSIGN_OR_RETURN(Kernel kernel, layer.node->Has(Trait::kProduct)
                                      ? ProductKernel(layer, inputs)
                                      : ConvolutionKernel(layer, inputs));
  schedule_.AddCall(std::move(kernel), inputs, {&result, 1});
  if (layer.node->Has(Trait::kProduct) && inputs.size() == 2 &&
      layer.ending.activation == Activation::kNone) {
    schedule_.calls.back().product = ProductOf(layer, inputs);
  }
  const bool is_finite = std::ranges::all_of(
      inputs, [&](const View& input) { return finite_memories_.contains(input.memory); });
  if (is_finite) finite_memories_.insert(result.memory);
  return result;
}

absl::StatusOr<Kernel> LayerScheduler::ProductKernel(const StaticOp& layer,
                                                     std::span<View> inputs) {
  const Product product = ProductOf(layer, inputs);
  const Tensor* const weights = WeightsOf(layer);
  const auto& [bias, residual, activation] = layer.ending;
  const auto [entry, is_new] = products_.try_emplace(
      ProductKey{product.a.dims, product.a.strides, product.b.dims, product.b.strides,
                 weights != nullptr ? weights->raw() : nullptr, bias, residual, activation});
  if (is_new) entry->second = MakeProduct(product, weights, layer.ending, runtime_);
  return entry->second;
}

absl::StatusOr<Kernel> LayerScheduler::ConvolutionKernel(const StaticOp& layer,
                                                         std::span<View> inputs) {
  ASSIGN_OR_RETURN(Convolution convolution,
                   Convolution::Of(layer.node->op(), layer.node->attrs(),
                                   graph_.tensors[layer.inputs[0]].dims, inputs[1].dims));
  convolution.window.channels_first = false;
  for (View& operand : inputs.first(2)) operand = schedule_.Densify(operand);
  if (layer.ending.activation != Activation::kNone && !convolution.KeepsNan()) {
    for (const View& input : inputs) RequireFinite(input.memory);
  }
  return MakeConvolution(convolution, WeightsOf(layer), layer.ending, runtime_);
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

void LayerScheduler::RequireFinite(int memory) {
  if (IsFinite(memory)) return;
  const size_t count = schedule_.memories[memory].bytes / sizeof(float);
  auto check = [count](const KernelCall& call) {
    return AllFinite(call.Input<float>(0), count) ? absl::OkStatus()
                                                  : absl::AbortedError("an input is not finite");
  };
  const View whole = View::Dense(memory, DType::kFloat, {static_cast<int64_t>(count)});
  schedule_.AddCall({check}, {&whole, 1}, {});
  finite_memories_.insert(memory);
}

}  // namespace graphopt
