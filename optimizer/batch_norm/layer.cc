#include "optimizer/batch_norm/layer.h"

#include <algorithm>
#include <cmath>
#include <limits>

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
Range ScaleChannels(const Tensor& weights, const PerChannel& scale, bool channels_first,
                    const Tensor& scaled) {
  const std::vector<T> factors(scale.begin(), scale.end());
  const std::span<const T> all = weights.flat<T>();
  Range range;
  if (!channels_first) {
    ScaleRows<T>(all, factors, scaled.data<T>(), range);
    return range;
  }
  const size_t length = all.size() / factors.size();
  for (size_t channel = 0; channel < factors.size(); ++channel) {
    ScaleRows<T>(all.subspan(channel * length, length), {&factors[channel], 1},
                 scaled.data<T>() + (channel * length), range);
  }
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

std::optional<Layer> Layer::Find(Value value, Patch& patch) {
  // Narrower floats would round the scaled weights too coarsely.
  if (value.dtype() != DType::kFloat && value.dtype() != DType::kDouble) return std::nullopt;
  const Tensor* bias = nullptr;
  const Node* add = patch.LookThrough(value, "BiasAdd");
  if (add == nullptr) add = patch.LookThrough(value, Trait::kSum);
  if (add != nullptr) {
    const int bias_input = Commutes(*add) && add->input(0).constant() != nullptr ? 0 : 1;
    bias = add->input(bias_input).constant();
    if (bias == nullptr || !patch.HasOneUse(*add)) return std::nullopt;
    value = add->input(1 - bias_input);
  }
  const Node* product = patch.LookThrough(value, {"Conv2D", "DepthwiseConv2dNative", "MatMul"});
  if (product == nullptr || !patch.HasOneUse(*product)) return std::nullopt;
  Layer layer(*product);
  const Tensor* weights = layer.weights().constant();
  if (weights == nullptr || weights->rank() != layer.rank() || weights->size() == 0) {
    return std::nullopt;
  }
  if (add != nullptr && !layer.TakeBias(*add, *bias)) return std::nullopt;
  return layer;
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

int Layer::channel_axis() const {
  return product_->attrs().String("data_format") == "NCHW" ? 1 : rank() - 1;
}

int64_t Layer::channels() const {
  const Dims& dims = weights().constant()->dims();
  if (product_->Is("DepthwiseConv2dNative")) return dims[2] * dims[3];
  return product_->attrs().Bool("transpose_b") ? dims.front() : dims.back();
}

Outcome Layer::EmitScaled(const PerChannel& scale, const PerChannel& shift, Underflow underflow,
                          Patch& patch) const {
  const Tensor& old_weights = *weights().constant();
  const DType dtype = old_weights.dtype();
  PerChannel bias = shift;
  if (!bias_.empty()) bias.resize(bias_.size());
  for (size_t i = 0; i < bias_.size(); ++i) bias[i] += bias_[i] * scale[i];
  const std::optional<Tensor> new_bias = FiniteTensor(dtype, {std::ssize(bias)}, bias);
  if (!new_bias || !FiniteTensor(dtype, {channels()}, scale)) {
    return Decline{"a scale or a bias is not finite"};
  }

  const absl::StatusOr<Tensor> scaled = Tensor::Allocate(dtype, old_weights.dims());
  if (!scaled.ok()) return Decline{"there is no memory for the new weights"};
  Range range;
  VisitAmong<float, double>(dtype, [&]<typename T>() {
    range = ScaleChannels<T>(old_weights, scale, product_->attrs().Bool("transpose_b"), *scaled);
  });
  if (range.overflows || (range.underflows && underflow == Underflow::kRefused)) {
    return Decline{"a scaled weight is out of range"};
  }

  const Value product =
      patch.EmitLike(*product_, {product_->input(0), patch.EmitConstant(*scaled, "weights")});
  if (bias.empty()) return product;
  return patch.Emit("BiasAdd", {product, patch.EmitConstant(*new_bias, "bias")},
                    {{"data_format", channel_axis() == rank() - 1 ? "NHWC" : "NCHW"}});
}

}  // namespace graphopt
