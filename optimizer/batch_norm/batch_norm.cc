#include <algorithm>
#include <cmath>

#include "optimizer/batch_norm/layer.h"
#include "optimizer/engine/values.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr Decline kNoLayer{"its input is not from an unshared layer with constant weights"};
constexpr Decline kNotAffine{
    "it trains, its parameters are not constant, or its statistics are read"};

// x * scale + shift.
struct Affine {
  PerChannel scale;
  PerChannel shift;
};

std::optional<Affine> AffineOf(const Node& norm, const Patch& patch) {
  const std::vector<bool> used = patch.UsedResults();
  if (norm.attrs().Bool("is_training") ||
      std::find(used.begin() + 1, used.end(), true) != used.end()) {
    return std::nullopt;
  }
  std::array<const Tensor*, 4> parameters{};
  for (int i = 0; i < std::ssize(parameters); ++i) {
    parameters[i] = norm.input(i + 1).constant();
    if (parameters[i] == nullptr || parameters[i]->rank() != 1 ||
        parameters[i]->size() != parameters[0]->size()) {
      return std::nullopt;
    }
  }
  const auto [gamma, beta, mean, variance] = parameters;
  const double epsilon = norm.attrs().Float("epsilon");
  Affine affine;
  for (int64_t i = 0; i < gamma->size(); ++i) {
    const double scale = gamma->DoubleAt(i) / std::sqrt(variance->DoubleAt(i) + epsilon);
    affine.scale.push_back(scale);
    affine.shift.push_back(beta->DoubleAt(i) - (mean->DoubleAt(i) * scale));
  }
  return affine;
}

int ChannelAxis(const Node& norm, int rank) {
  return norm.attrs().String("data_format").starts_with("NC") ? 1 : rank - 1;
}

Outcome FoldBatchNorm(const Match& m, Patch& patch) {
  const std::optional<Affine> affine = AffineOf(m.root(), patch);
  if (!affine) return kNotAffine;
  const std::optional<Layer> layer = Layer::Find(m[kX], patch);
  if (!layer) return kNoLayer;
  if (layer->rank() < 4 || layer->channel_axis() != ChannelAxis(m.root(), layer->rank()) ||
      layer->channels() != std::ssize(affine->scale)) {
    return Decline{"it does not scale the layer's channels"};
  }
  // Trained models have dead channels with vanishing scales.
  return layer->EmitScaled(affine->scale, affine->shift, Layer::Underflow::kAllowed, patch);
}

Outcome ExpandBatchNorm(const Match& m, Patch& patch) {
  const std::optional<Affine> affine = AffineOf(m.root(), patch);
  if (!affine) return kNotAffine;
  const Shape& shape = m[kX].shape();
  const int axis = ChannelAxis(m.root(), shape.rank());
  if (shape.rank() < 4 || !shape[axis].Is(std::ssize(affine->scale))) {
    return Decline{"it checks the number of channels, where a Mul would broadcast"};
  }
  Dims dims(shape.rank() - axis, 1);
  dims[0] = std::ssize(affine->scale);
  const std::optional<Tensor> scale = FiniteTensor(m[kX].dtype(), dims, affine->scale);
  const std::optional<Tensor> shift = FiniteTensor(m[kX].dtype(), dims, affine->shift);
  if (!scale || !shift) return Decline{"a scale or a shift is no finite float or double"};
  const Value scaled =
      patch.Emit("Mul", {m[kX], patch.EmitConstant(*scale, "scale")}, {}, "scaled");
  return patch.Emit("AddV2", {scaled, patch.EmitConstant(*shift, "shift")});
}

constexpr Decline kNotPerChannel{"the constant is not one number for each channel"};
constexpr Decline kSharedWeights{"shared weights would be copied"};

bool HasSharedWeights(const Layer& layer) { return layer.weights().node->uses().size() > 1; }

std::optional<PerChannel> ForEachChannel(const Layer& layer, Value constant) {
  return AlongAxis(*constant.constant(), layer.rank(), layer.channel_axis(), layer.channels());
}

Outcome FoldScale(const Match& m, Patch& patch) {
  const std::optional<Layer> layer = Layer::Find(m[kX], patch);
  if (!layer) return kNoMatch;
  if (HasSharedWeights(*layer)) return kSharedWeights;
  std::optional<PerChannel> scale = ForEachChannel(*layer, m[kY]);
  if (!scale) return kNotPerChannel;
  for (double& factor : *scale) factor = m.root().Is("Mul") ? factor : 1 / factor;
  return layer->EmitScaled(*scale, {}, Layer::Underflow::kRefused, patch);
}

Outcome FoldShift(const Match& m, Patch& patch) {
  constexpr double kMostCancelled = 256;
  const std::optional<Layer> layer = Layer::Find(m[kX], patch);
  if (!layer || layer->bias().empty()) return kNoMatch;
  std::optional<PerChannel> shift = ForEachChannel(*layer, m[kY]);
  const bool is_for_last_axis = m.root().attrs().String("data_format") != "NCHW" &&
                                m[kY].constant()->size() == layer->channels();
  if (!shift || (m.root().Is("BiasAdd") && !is_for_last_axis)) return kNotPerChannel;
  for (size_t i = 0; i < shift->size(); ++i) {
    if (m.root().Is("Sub")) (*shift)[i] = -(*shift)[i];
    const double bias = layer->bias()[i];
    if (std::abs(bias) > kMostCancelled * std::max(std::abs(bias + (*shift)[i]), 1.0)) {
      return Decline{"adding and taking away so large a number rounds the result"};
    }
  }
  return layer->EmitScaled({}, *shift, Layer::Underflow::kRefused, patch);
}

Outcome FoldInputScale(const Match& m, Patch& patch) {
  const Value data = m.root().input(Layer::DataInput(m.root()));
  const Node* product = patch.LookThrough(data, "Mul");
  if (product == nullptr) return kNoMatch;
  const int side = product->input(0).constant() != nullptr ? 0 : 1;
  const Tensor* scale = product->input(side).constant();
  const std::optional<Layer> layer = Layer::Of(m.root());
  if (scale == nullptr || !layer) return kNoMatch;
  const Value source = product->input(1 - side);
  if (!IsUniform(*scale) || !BroadcastKeepsShape(source.shape(), product->input(side).shape())) {
    return Decline{"the scale is not one number"};
  }
  if (!patch.HasOneUse(data) || HasSharedWeights(*layer))
    return Decline{"the scaled input or the weights are shared"};
  return layer->EmitScaled(PerChannel(layer->channels(), scale->DoubleAt(0)), {},
                           Layer::Underflow::kRefused, patch, source);
}

}  // namespace

Pass BatchNormPass() {
  using enum Numerics;
  Rules rules = {
      {"FoldBatchNorm", kRounding,
       "An inference batch norm goes into the weights and the bias of the convolution before it: "
       "plain, depthwise, transposed or 3-D.",
       Op(Trait::kBatchNorm, {kX}), FoldBatchNorm},
      {"ExpandBatchNorm", kRounding,
       "Any other inference batch norm with constant parameters becomes Mul and AddV2.",
       Op(Trait::kBatchNorm, {kX}), ExpandBatchNorm},
      {"FoldScale", kRounding,
       "A constant factor or divisor for each channel goes into the convolution or product before "
       "it.",
       Op({"Mul", "RealDiv"}, {kX, Constant(kY)}), FoldScale},
      {"FoldShift", kRounding,
       "A constant for each channel that is added to such a layer goes into its bias.",
       Op({"Add", "AddV2", "Sub", "BiasAdd"}, {kX, Constant(kY)}), FoldShift},
      {"FoldInputScale", kRounding, "A constant factor of a layer's input goes into its weights.",
       Op(Layer::Products()), FoldInputScale},
  };
  return {"batch_norm", PassLabel::kBatchNorm, std::move(rules)};
}

}  // namespace graphopt
