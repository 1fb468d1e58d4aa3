// Softmax, the losses, and batch norms with their gradients.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "executor/gpu/formulas.h"

namespace graphopt {
namespace {

// The parts of a softmax along the last axis.
struct Exponentials {
  explicit Exponentials(const Term& logits)
      : shifted(logits - Fold("Maximum", logits, {-1})),
        powers(Map("Exp", {shifted})),
        sum(Fold("AddV2", powers, {-1})) {}

  Term Softmax() const { return powers * Map("Reciprocal", {sum}); }
  Term Surprisals() const { return Map("Log", {sum}) - shifted; }

  Term shifted;
  Term powers;
  Term sum;
};

Terms Softmax(Formula& f) { return {Exponentials(f.input(0).Widened()).Softmax()}; }

Terms LogSoftmax(Formula& f) {
  const Exponentials parts(f.input(0).Widened());
  return {parts.shifted - Map("Log", {parts.sum})};
}

Terms CrossEntropy(Formula& f) {
  const Exponentials parts(f.input(0).Broadcast(f.result_dims(1)).Widened());
  const Term weights = f.input(1).Widened();
  return {Fold("AddV2", weights * parts.Surprisals(), {-1}), (parts.powers / parts.sum) - weights};
}

// The gather checks the labels.
Terms SparseCrossEntropy(Formula& f) {
  const Dims dims = f.input(0).dims();
  const Term classes = f.Positions({dims[1]}, 0);
  const Term labels = classes.Gathered(f.input(1).Reshaped({dims[0], 1}), 0);
  const Exponentials parts(f.input(0).Widened());
  const Term is_label = Compare("Equal", classes, labels);
  const Term shares = parts.Softmax();
  return {Fold("AddV2", Select(is_label, parts.Surprisals(), 0), {-1}),
          Select(is_label, shares - 1, shares)};
}

Terms L2Loss(Formula& f) {
  const Term x = f.input(0).Reshaped({f.input(0).size()}).Widened();
  return {Fold("AddV2", x * x / 2, {0})};
}

// How the vectors of a batch norm line up with its images.
class Channels {
 public:
  explicit Channels(Formula& f) : formula_(f), dims_(f.input(0).rank(), 1) {
    const Term x = f.input(0);
    const int axis = static_cast<int>(f.attrs().String("data_format").find('C'));
    dims_[axis] = x.dims()[axis];
    others_ = AxesBut(axis, x);
    pixels_ = x.size() / dims_[axis];
  }

  double pixels() const { return static_cast<double>(pixels_); }
  Term Input(int index) const { return formula_.input(index).Reshaped(dims_); }
  Term Sum(const Term& images) const { return Fold("AddV2", images, others_); }

 private:
  Formula& formula_;
  Dims dims_;
  Dims others_;
  int64_t pixels_ = 0;
};

// Results that mean nothing are zeros.
Terms WithZeros(Formula& f, Terms results) {
  for (int port = static_cast<int>(results.size()); port < f.node().num_outputs(); ++port) {
    const Dims dims = f.result_dims(port);
    results.push_back(f.Constant(Tensor::Of(dims, std::vector<float>(ElementCount(dims)))));
  }
  return results;
}

Terms BatchNorm(Formula& f) {
  enum Input { kX, kScale, kOffset, kMean, kVariance };
  const Term x = f.input(kX).Widened();
  if (x.dtype() != DType::kFloat || f.input(kScale).dtype() != DType::kFloat) return {};
  const Channels channels(f);
  const bool is_training = f.attrs().Bool("is_training");
  const Term mean = is_training ? channels.Sum(x) / channels.pixels() : channels.Input(kMean);
  const Term centered = x - mean;
  const Term variance = is_training ? channels.Sum(centered * centered) / channels.pixels()
                                    : channels.Input(kVariance);
  const Term factor = 1 / Root(variance + f.attrs().Float("epsilon")) * channels.Input(kScale);
  const Term y = ((is_training ? x - mean : centered) * factor) + channels.Input(kOffset);
  if (!is_training) return WithZeros(f, {y, mean, variance});

  const float momentum = f.attrs().Float("exponential_avg_factor");
  auto blend = [&](Input old, const Term& value) {
    return momentum == 1 ? value : ((1 - momentum) * channels.Input(old)) + (momentum * value);
  };
  const Term unbiased = variance * (channels.pixels() / std::max(channels.pixels() - 1, 1.0));
  return WithZeros(f, {y, blend(kMean, mean), blend(kVariance, unbiased), mean, variance});
}

Terms BatchNormGradient(Formula& f) {
  enum Input { kDy, kX, kScale, kMean, kVariance };
  const Term dy = f.input(kDy).Widened();
  if (dy.dtype() != DType::kFloat || f.input(kMean).dtype() != DType::kFloat) return {};
  const Channels channels(f);
  const Term centered = f.input(kX).Widened() - channels.Input(kMean);
  const Term variance = channels.Input(kVariance) + f.attrs().Float("epsilon");
  const Term total = channels.Sum(dy);
  const Term trend = channels.Sum(dy * centered);
  const Term own =
      f.attrs().Bool("is_training")
          ? dy - (total / channels.pixels()) - (centered * (trend / (variance * channels.pixels())))
          : dy;
  return WithZeros(
      f, {own * (channels.Input(kScale) / Root(variance)), trend / Root(variance), total});
}

// The CPU has these ops for floats only, and says so.
template <FormulaWriter kWrite>
Terms OfFloats(Formula& f) {
  return IsFloating(f.input(0).dtype()) ? kWrite(f) : Terms();
}

}  // namespace

void AddNormFormulas(FormulaTable& table) {
  table.ops.insert({
      {"Softmax", OfFloats<Softmax>},
      {"LogSoftmax", OfFloats<LogSoftmax>},
      {"SoftmaxCrossEntropyWithLogits", OfFloats<CrossEntropy>},
      {"SparseSoftmaxCrossEntropyWithLogits", OfFloats<SparseCrossEntropy>},
      {"L2Loss", OfFloats<L2Loss>},
      {"FusedBatchNorm", BatchNorm},
      {"FusedBatchNormV2", BatchNorm},
      {"FusedBatchNormV3", BatchNorm},
      {"FusedBatchNormGrad", BatchNormGradient},
      {"FusedBatchNormGradV2", BatchNormGradient},
      {"FusedBatchNormGradV3", BatchNormGradient},
  });
}

}  // namespace graphopt
