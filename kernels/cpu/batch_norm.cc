// FusedBatchNorm in all its versions, for inference and for training.

#include <algorithm>
#include <cmath>

#include "graph/status_macros.h"
#include "kernels/cpu/channel_sums.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

enum Input { kX, kScale, kOffset, kMean, kVariance, kSideInput };
enum Output { kY, kRunningMean, kRunningVariance, kBatchMean, kBatchVariance, kUnused };

struct BatchNorm {
  AxisSplit x;  // At the channels.
  float epsilon;
  float momentum;  // The weight of this batch in the running moments.
  bool is_training;
  bool ends_in_relu;
};

// The mean over each channel of `term(element, channel)`.
template <typename Term>
void ChannelMeans(AxisSplit split, const Term& term, const KernelCall& call, float* means) {
  auto terms = [term, x = call.Input<float>(kX)](int64_t i, int64_t c) {
    return std::array{term(x[i], c)};
  };
  const double* const sums = ChannelSums<1>(split).Take(terms, call.scratch, call.pool);
  const auto count = static_cast<double>(split.outer * split.inner);
  for (int64_t i = 0; i < split.size; ++i) means[i] = static_cast<float>(sums[i] / count);
}

void MeasureMoments(const BatchNorm& norm, const KernelCall& call) {
  auto* mean = call.Output<float>(kBatchMean);
  auto* variance = call.Output<float>(kBatchVariance);
  auto element = [](double value, int64_t /*channel*/) { return value; };
  auto squared_deviation = [mean](double value, int64_t channel) {
    return (value - mean[channel]) * (value - mean[channel]);
  };
  ChannelMeans(norm.x, element, call, mean);
  ChannelMeans(norm.x, squared_deviation, call, variance);

  // The running variance is the unbiased one.
  const auto count = static_cast<float>(norm.x.outer * norm.x.inner);
  const float correction = count / std::max(count - 1, 1.0F);
  auto blend = [&](Input old, int64_t i, float value) {
    if (norm.momentum == 1 || count == 0) return value;
    return ((1 - norm.momentum) * call.Input<float>(old)[i]) + (norm.momentum * value);
  };
  for (int64_t i = 0; i < norm.x.size; ++i) {
    call.Output<float>(kRunningMean)[i] = blend(kMean, i, mean[i]);
    call.Output<float>(kRunningVariance)[i] = blend(kVariance, i, variance[i] * correction);
  }
}

void PassOnMoments(const BatchNorm& norm, const KernelCall& call) {
  std::copy_n(call.Input<float>(kMean), norm.x.size, call.Output<float>(kRunningMean));
  std::copy_n(call.Input<float>(kVariance), norm.x.size, call.Output<float>(kRunningVariance));
}

// Each has an element for each channel.
struct Affine {
  const float* mean;
  const float* factor;
  const float* offset;
};

// A row has all channels if they come last, and otherwise is a plane of one channel.
GRAPHOPT_WIDE_VECTORS void NormalizeRows(const float* __restrict x, float* __restrict y,
                                         AxisSplit split, Affine affine, int64_t begin,
                                         int64_t end) {
  auto normalize = [&](int64_t i, int64_t channel) {
    y[i] = ((x[i] - affine.mean[channel]) * affine.factor[channel]) + affine.offset[channel];
  };
  for (int64_t row = begin; row < end; ++row) {
    if (split.inner == 1) {
      for (int64_t i = 0; i < split.size; ++i) normalize((row * split.size) + i, i);
    } else {
      const int64_t channel = row % split.size;
      for (int64_t i = 0; i < split.inner; ++i) normalize((row * split.inner) + i, channel);
    }
  }
}

void Normalize(const BatchNorm& norm, const KernelCall& call) {
  auto* factor = static_cast<float*>(call.scratch);
  const auto* mean = call.Output<float>(norm.is_training ? kBatchMean : kRunningMean);
  const auto* variance = call.Output<float>(norm.is_training ? kBatchVariance : kRunningVariance);
  for (int64_t i = 0; i < norm.x.size; ++i) {
    factor[i] = 1 / std::sqrt(variance[i] + norm.epsilon) * call.Input<float>(kScale)[i];
  }
  const Affine affine{mean, factor, call.Input<float>(kOffset)};
  const bool channels_last = norm.x.inner == 1;
  const int64_t rows = norm.x.outer * (channels_last ? 1 : norm.x.size);
  const int64_t cost = 4 + ((channels_last ? norm.x.size : norm.x.inner) / 2);
  call.pool.ParallelFor(rows, cost, [&](int64_t begin, int64_t end) {
    NormalizeRows(call.Input<float>(kX), call.Output<float>(kY), norm.x, affine, begin, end);
  });
}

// What a _FusedBatchNormEx adds.
void FinishFused(const BatchNorm& norm, const KernelCall& call) {
  const std::span y(call.Output<float>(kY), norm.x.outer * norm.x.size * norm.x.inner);
  if (call.inputs.size() > kSideInput) {
    std::transform(y.begin(), y.end(), call.Input<float>(kSideInput), y.begin(), std::plus());
  }
  if (norm.ends_in_relu) {
    for (float& value : y) value = std::max(value, 0.0F);
  }
}

absl::StatusOr<Kernel> BatchNormKernel(KernelSetup& setup) {
  if (WideType(setup.dtype(kX)) != DType::kFloat) return setup.Unsupported(setup.dtype(kX));
  if (setup.dtype(kScale) != DType::kFloat) return setup.Unsupported(setup.dtype(kScale));
  const AttrMap& attrs = setup.attrs();
  AxisSplit x = SplitAt(setup.dims(kX), attrs.String("data_format").find('C'));
  if (x.inner == 0) x.outer = 0;  // An empty tensor may have any number of rows.
  const BatchNorm norm{
      .x = x,
      .epsilon = attrs.Float("epsilon"),
      .momentum = attrs.Float("exponential_avg_factor"),
      .is_training = attrs.Bool("is_training"),
      .ends_in_relu = attrs.String("activation_mode") == "Relu",
  };
  auto run = [norm](const KernelCall& call) {
    if (call.outputs.size() > kUnused) *call.Output<float>(kUnused) = 0;
    if (norm.x.size == 0) return absl::OkStatus();
    (norm.is_training ? MeasureMoments : PassOnMoments)(norm, call);
    Normalize(norm, call);
    FinishFused(norm, call);
    if (!norm.is_training || norm.x.outer == 0) {  // No batch was measured.
      std::fill_n(call.Output<float>(kBatchMean), norm.x.size, 0.0F);
      std::fill_n(call.Output<float>(kBatchVariance), norm.x.size, 0.0F);
    }
    return absl::OkStatus();
  };
  return ThroughFloat(setup, {run, ChannelSums<1>(x).scratch_bytes()});
}

}  // namespace

void AddBatchNormKernels(KernelRegistry& registry) {
  for (const char* op :
       {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "_FusedBatchNormEx"}) {
    registry.emplace(op, BatchNormKernel);
  }
}

}  // namespace graphopt
