#include "optimizer/batch_norm/batch_norm.h"

#include <algorithm>
#include <cmath>

#include "optimizer/batch_norm/layer.h"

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
  if (layer->rank() != 4 || layer->channel_axis() != ChannelAxis(m.root(), 4) ||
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

Outcome FoldScale(const Match& m, Patch& patch) {
  const std::optional<Layer> layer = Layer::Find(m[kX], patch);
  if (!layer) return kNoLayer;
  if (layer->weights().node->uses().size() > 1) return Decline{"shared weights would be copied"};
  const std::optional<PerChannel> scale =
      AlongAxis(*m[kY].constant(), layer->rank(), layer->channel_axis(), layer->channels());
  if (!scale) return Decline{"the constant is not one number for each channel"};
  return layer->EmitScaled(*scale, {}, Layer::Underflow::kRefused, patch);
}

}  // namespace

Rules BatchNormRules() {
  using enum Numerics;
  return {
      {"FoldBatchNorm", kRounding, Op(Trait::kBatchNorm, {kX}), FoldBatchNorm},
      {"ExpandBatchNorm", kRounding, Op(Trait::kBatchNorm, {kX}), ExpandBatchNorm},
      {"FoldScale", kRounding, Op("Mul", {kX, Constant(kY)}), FoldScale},
  };
}

}  // namespace graphopt
