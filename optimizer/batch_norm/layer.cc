#include "optimizer/batch_norm/layer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "optimizer/engine/values.h"

namespace graphopt {
namespace {

struct Range {
  bool overflows = false;
  bool underflows = false;
};

// All of a model's weights pass through here. With a fixed count, no branch and no aliasing, the
// compiler vectorizes the loop.
template <typename T, int Count>
void ScaleBlock(const T* __restrict weights, const T* __restrict factors, T* __restrict scaled,
                Range& range) {
  int overflows = 0;
  int underflows = 0;
  for (int i = 0; i < Count; ++i) {
    scaled[i] = weights[i] * factors[i];
    const T size = std::abs(scaled[i]);
    overflows |= static_cast<int>(!(size <= std::numeric_limits<T>::max()));
    underflows |= static_cast<int>(size < std::numeric_limits<T>::min()) &
                  static_cast<int>(weights[i] != 0) & static_cast<int>(factors[i] != 0);
  }
  range.overflows |= overflows != 0;
  range.underflows |= underflows != 0;
}

// Multiplies each row of `weights` by `factors`, which is as long as a row.
template <typename T>
void ScaleRows(std::span<const T> weights, std::span<const T> factors, T* scaled, Range& range) {
  constexpr int kBlock = 32;
  for (size_t row = 0; row < weights.size(); row += factors.size()) {
    size_t i = 0;
    for (; i + kBlock <= factors.size(); i += kBlock) {
      ScaleBlock<T, kBlock>(&weights[row + i], &factors[i], scaled + row + i, range);
    }
    for (; i < factors.size(); ++i) {
      ScaleBlock<T, 1>(&weights[row + i], &factors[i], scaled + row + i, range);
    }
  }
}

template <typename T>
Range ScaleChannels(const Tensor& weights, const PerChannel& scale, int64_t run,
                    const Tensor& scaled) {
  std::vector<T> factors;
  factors.reserve(scale.size() * run);
  for (const double factor : scale) factors.insert(factors.end(), run, static_cast<T>(factor));
  Range range;
  ScaleRows<T>(weights.flat<T>(), factors, scaled.data<T>(), range);
  return range;
}

}  // namespace

std::optional<PerChannel> AlongAxis(const Tensor& constant, int rank, int axis, int64_t channels) {
  if (constant.rank() > rank) return std::nullopt;
  if (constant.size() == 1) return PerChannel(channels, constant.DoubleAt(0));
  const int own_axis = axis - (rank - constant.rank());
  if (own_axis < 0 || constant.dims()[own_axis] != channels || constant.size() != channels) {
    return std::nullopt;
  }
  PerChannel values(channels);
  for (int64_t i = 0; i < channels; ++i) values[i] = constant.DoubleAt(i);
  return values;
}

std::optional<Tensor> FiniteTensor(DType dtype, Dims dims, const PerChannel& values) {
  std::optional<Tensor> tensor;
  VisitAmong<float, double>(dtype, [&]<typename T>() {
    auto fits = [](double value) { return std::abs(value) <= std::numeric_limits<T>::max(); };
    if (std::ranges::all_of(values, fits)) {
      tensor = Tensor::Of<T>(dims, {values.begin(), values.end()});
    }
  });
  return tensor;
}

OpSet Layer::Products() {
  return {"Conv2D", "Conv3D",       "DepthwiseConv2dNative", "Conv2DBackpropInput",
          "MatMul", "BatchMatMulV2"};
}

std::optional<Layer> Layer::Of(const Node& product) {
  Layer layer(product);
  const Tensor* weights = layer.weights().constant();
  // Narrower floats would round the scaled weights too coarsely.
  if (weights == nullptr || !layer.weights().node->Is("Const") || !IsLongFloat(weights->dtype()) ||
      weights->size() == 0) {
    return std::nullopt;
  }
  const Dims& dims = weights->dims();
  const AttrMap& attrs = product.attrs();
  layer.rank_ = product.type().shape.rank();
  if (layer.rank_ < 2 || weights->rank() != (product.Has(Trait::kProduct) ? 2 : layer.rank_))
    return std::nullopt;
  layer.channels_first_ = attrs.String("data_format").starts_with("NC");
  const bool is_transposed =
      attrs.Bool("transpose_b") || attrs.Bool("adj_y") || DataInput(product) != 0;
  layer.run_ = is_transposed ? dims.back() : 1;
  layer.channels_ = dims[dims.size() - (is_transposed ? 2 : 1)];
  if (product.Is("DepthwiseConv2dNative")) layer.channels_ *= dims[2];
  // A grouped, transposed convolution has more channels than its filter.
  if (!product.type().shape[layer.channel_axis()].Is(layer.channels_)) return std::nullopt;
  return layer;
}

std::optional<Layer> Layer::Find(Value value, Patch& patch) {
  auto take = [&](const OpSet& ops) {
    return patch.HasOneUse(value) ? patch.LookThrough(value, ops) : nullptr;
  };
  const Tensor* bias = nullptr;
  const Node* add = take({"BiasAdd", "Add", "AddV2"});
  if (add != nullptr) {
    const int bias_input = Commutes(*add) && add->input(0).constant() != nullptr ? 0 : 1;
    bias = add->input(bias_input).constant();
    if (bias == nullptr) return std::nullopt;
    value = add->input(1 - bias_input);
  }
  const Node* view = take({"Reshape", "Squeeze", "BatchToSpaceND"});
  if (view != nullptr) value = view->input(0);
  const Node* product = take(Products());
  std::optional<Layer> layer = product != nullptr ? Of(*product) : std::nullopt;
  if (!layer || (view != nullptr && !layer->TakeView(*view))) return std::nullopt;
  if (add != nullptr && !layer->TakeBias(*add, *bias)) return std::nullopt;
  return layer;
}

bool Layer::TakeView(const Node& view) {
  const Shape& shape = view.type().shape;
  const bool moves_channels =
      view.Is("BatchToSpaceND") && !ProvablyEqual(view.input(1).shape(), Shape{rank_ - 2});
  if (channels_first_ || moves_channels || shape.rank() < 2 || !shape[-1].Is(channels_))
    return false;
  view_ = &view;
  rank_ = shape.rank();
  return true;
}

bool Layer::TakeBias(const Node& add, const Tensor& bias) {
  std::optional<PerChannel> values;
  if (add.Has(Trait::kSum)) {
    values = AlongAxis(bias, rank(), channel_axis(), channels());
  } else if (const int axis = add.attrs().String("data_format") == "NCHW" ? 1 : rank() - 1;
             axis == channel_axis() && bias.size() == channels()) {
    values = AlongAxis(bias, 1, 0, channels());
  }
  if (values) bias_ = *std::move(values);
  return !bias_.empty();
}

std::variant<Decline, Tensor> Layer::ScaledWeights(const PerChannel& scale,
                                                   Underflow underflow) const {
  const Tensor& old_weights = *weights().constant();
  if (!FiniteTensor(old_weights.dtype(), {channels_}, scale))
    return Decline{"a scale is not finite"};
  const absl::StatusOr<Tensor> scaled = Tensor::Allocate(old_weights.dtype(), old_weights.dims());
  if (!scaled.ok()) return Decline{"there is no memory for the new weights"};
  Range range;
  VisitAmong<float, double>(old_weights.dtype(), [&]<typename T>() {
    range = ScaleChannels<T>(old_weights, scale, run_, *scaled);
  });
  if (range.overflows || (range.underflows && underflow == Underflow::kRefused)) {
    return Decline{"a scaled weight is out of range"};
  }
  return *scaled;
}

Outcome Layer::EmitScaled(const PerChannel& scale, const PerChannel& shift, Underflow underflow,
                          Patch& patch, Value data) const {
  PerChannel bias = shift;
  if (!bias_.empty()) bias.resize(bias_.size());
  for (size_t i = 0; i < bias_.size(); ++i) bias[i] += bias_[i] * (scale.empty() ? 1 : scale[i]);
  const std::optional<Tensor> new_bias = FiniteTensor(weights().dtype(), {std::ssize(bias)}, bias);
  if (!new_bias) return Decline{"a bias is not finite"};
  std::vector<Value> inputs(product_->inputs().begin(), product_->inputs().end());
  if (data.node != nullptr) inputs[DataInput(*product_)] = data;
  if (!scale.empty()) {
    std::variant<Decline, Tensor> scaled = ScaledWeights(scale, underflow);
    if (const auto* decline = std::get_if<Decline>(&scaled)) return *decline;
    inputs[1] = patch.EmitConstant(std::get<Tensor>(std::move(scaled)), "weights");
  }
  Value result = patch.EmitLike(*product_, inputs);
  if (view_ != nullptr) {
    inputs.assign(view_->inputs().begin(), view_->inputs().end());
    inputs[0] = result;
    result = patch.EmitLike(*view_, inputs);
  }
  if (bias.empty()) return result;
  return patch.Emit("BiasAdd", {result, patch.EmitConstant(*new_bias, "bias")},
                    {{"data_format", channels_first_ ? "NCHW" : "NHWC"}});
}

}  // namespace graphopt
