// AudioSpectrogram. It transforms in f64, as TensorFlow does: the logarithm that usually follows
// would expose the rounding errors of f32 in the quiet frequencies.

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "kernels/algebra/line_transform.h"
#include "kernels/media/bands.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

std::vector<double> PeriodicHannWindow(int64_t size) {
  std::vector<double> window(size);
  for (int64_t i = 0; i < size; ++i) {
    window[i] = 0.5 - (0.5 * std::cos(2 * std::numbers::pi * i / size));
  }
  return window;
}

class Spectrogram {
 public:
  explicit Spectrogram(const KernelSetup& setup)
      : channels_(setup.output_dims()[0]),
        frames_(setup.output_dims()[1]),
        bins_(setup.output_dims()[2]),
        length_(2 * (bins_ - 1)),
        stride_(setup.attrs().Int("stride")),
        squared_(setup.attrs().Bool("magnitude_squared")),
        window_(PeriodicHannWindow(setup.attrs().Int("window_size"))),
        bands_(setup, channels_ * frames_, 20 * length_, 3 * length_) {}

  size_t scratch_bytes() const { return bands_.scratch_bytes(); }

  absl::Status operator()(const KernelCall& call) const {
    bands_.Run(call, [&](int64_t begin, int64_t end, double* memory) {
      LineTransform fourier(length_);
      for (int64_t row = begin; row < end; ++row) {
        const int64_t first = (row % frames_ * stride_ * channels_) + (row / frames_);
        Transform(fourier, call.Input<float>(0) + first, memory,
                  call.Output<float>() + (row * bins_));
      }
    });
    return absl::OkStatus();
  }

 private:
  void Transform(LineTransform& fourier, const float* samples, double* frame, float* to) const {
    for (size_t i = 0; i < window_.size(); ++i) frame[i] = samples[i * channels_] * window_[i];
    std::fill(frame + window_.size(), frame + length_, 0.0);
    double* spectrum = frame + length_;
    fourier.Forward(frame, reinterpret_cast<std::complex<double>*>(spectrum));
    for (int64_t i = 0; i < bins_; ++i) {
      const double real = spectrum[2 * i];
      const double imaginary = spectrum[(2 * i) + 1];
      const auto power = static_cast<float>((real * real) + (imaginary * imaginary));
      to[i] = squared_ ? power : std::sqrt(power);
    }
  }

  int64_t channels_;
  int64_t frames_;
  int64_t bins_;
  int64_t length_;  // Of the transform: the window, padded to a power of two.
  int64_t stride_;
  bool squared_;
  std::vector<double> window_;
  Bands<double> bands_;
};

absl::StatusOr<Kernel> SpectrogramKernel(KernelSetup& setup) {
  Spectrogram spectrogram(setup);
  const size_t scratch_bytes = spectrogram.scratch_bytes();
  return Kernel{std::move(spectrogram), scratch_bytes};
}

}  // namespace

void AddSpectrogramKernel(KernelRegistry& registry) {
  registry.emplace("AudioSpectrogram", SpectrogramKernel);
}

}  // namespace graphopt::media
