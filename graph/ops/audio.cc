// WAV files, and the features that speech models take.

#include <bit>
#include <cmath>

#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<Dim> DesiredSize(const AttrMap& attrs, std::string_view name) {
  const int64_t size = attrs.Int(name);
  if (size < -1) return Invalid(name, " must be -1 or a size, but is ", size);
  return size == -1 ? Dim() : size;
}

absl::Status DecodeWavShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  ASSIGN_OR_RETURN(const Dim samples, DesiredSize(ctx.attrs(), "desired_samples"));
  ASSIGN_OR_RETURN(const Dim channels, DesiredSize(ctx.attrs(), "desired_channels"));
  ctx.output(1).shape = Shape::Scalar();
  return ctx.SetShape({samples, channels});
}

absl::Status EncodeWavShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 2).status());
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  return ctx.SetShape(Shape::Scalar());
}

absl::Status SpectrogramShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape audio, ctx.ShapeOfRank(0, 2));
  const int64_t window = ctx.attrs().Int("window_size");
  const int64_t stride = ctx.attrs().Int("stride");
  if (window < 2 || window > 1 << 24) {
    return Invalid("window_size must be from 2 to 2^24, but is ", window);
  }
  if (stride < 1) return Invalid("stride must be positive, but is ", stride);
  Dim frames;
  if (const Dim samples = audio[0]; samples.known()) {
    frames = samples.value() < window ? 0 : 1 + ((samples.value() - window) / stride);
  }
  const int64_t transform_size = std::bit_ceil<uint64_t>(window);
  return ctx.SetShape({audio[1], frames, (transform_size / 2) + 1});
}

absl::Status MfccShape(ShapeContext& ctx) {
  constexpr int64_t kMaxBands = 4096;  // Bounds the table of the cosine transform.
  ASSIGN_OR_RETURN(const Shape spectrogram, ctx.ShapeOfRank(0, 3));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  if (spectrogram[2].known() && spectrogram[2].value() < 2) {
    return Invalid("spectrogram must have at least 2 frequencies, but has shape ", spectrogram);
  }
  const float lower = ctx.attrs().Float("lower_frequency_limit");
  const float upper = ctx.attrs().Float("upper_frequency_limit");
  if (!(lower >= 0 && lower < upper && std::isfinite(upper))) {
    return Invalid("the frequency limits must rise from 0 or more, but are ", lower, " and ",
                   upper);
  }
  const int64_t bands = ctx.attrs().Int("filterbank_channel_count");
  const int64_t coefficients = ctx.attrs().Int("dct_coefficient_count");
  if (bands < 1 || bands > kMaxBands) {
    return Invalid("filterbank_channel_count must be from 1 to ", kMaxBands, ", but is ", bands);
  }
  if (coefficients < 1 || coefficients > bands) {
    return Invalid("dct_coefficient_count must be from 1 to ", bands, ", but is ", coefficients);
  }
  return ctx.SetShape({spectrogram[0], spectrogram[1], coefficients});
}

}  // namespace

OpSpecs AudioOps() {
  return {
      {"AudioSpectrogram", SpectrogramShape, Trait::kCompilable},
      {"DecodeWav", DecodeWavShape},
      {"EncodeWav", EncodeWavShape},
      {"Mfcc", MfccShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
