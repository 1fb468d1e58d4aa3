// Mfcc: sums a spectrum's magnitudes under triangles that are evenly spaced in mels, and takes the
// cosine transform of the sums' logarithms.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/media/bands.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

double ToMels(double hertz) { return 1127 * std::log1p(hertz / 700); }

// A frequency lies between two peaks, and is shared by their triangles. Peaks 0 and `filters + 1`
// are the frequency limits, and have no filter.
struct SharedBin {
  int64_t bin;
  int64_t lower_peak;
  double lower_share;
};

// Element [filter][coefficient] of the DCT-II.
std::vector<double> CosineTable(int64_t filters, int64_t coefficients) {
  std::vector<double> table(filters * coefficients);
  for (int64_t filter = 0; filter < filters; ++filter) {
    for (int64_t k = 0; k < coefficients; ++k) {
      table[(filter * coefficients) + k] =
          std::sqrt(2.0 / filters) * std::cos(std::numbers::pi / filters * k * (filter + 0.5));
    }
  }
  return table;
}

class Mfcc {
 public:
  explicit Mfcc(const KernelSetup& setup)
      : frames_(setup.dims(0)[0] * setup.dims(0)[1]),
        bins_(setup.dims(0)[2]),
        filters_(setup.attrs().Int("filterbank_channel_count")),
        coefficients_(setup.output_dims()[2]),
        lowest_(setup.attrs().Float("lower_frequency_limit")),
        highest_(setup.attrs().Float("upper_frequency_limit")),
        cosines_(CosineTable(filters_, coefficients_)),
        bands_(setup, frames_, (8 * bins_) + (filters_ * (30 + coefficients_)),
               filters_ + 2 + coefficients_) {}

  size_t scratch_bytes() const { return bands_.scratch_bytes(); }

  absl::Status operator()(const KernelCall& call) const {
    const int32_t rate = *call.Input<int32_t>(1);
    if (rate < 1) return Invalid("sample_rate must be positive, but is ", rate);
    const double hertz_per_bin = 0.5 * rate / (bins_ - 1);
    // TensorFlow answers a spectrum that ends below the upper limit with zeros.
    if (highest_ / hertz_per_bin >= bins_) {
      std::fill_n(call.Output<float>(), frames_ * coefficients_, 0.0F);
      return absl::OkStatus();
    }
    const std::vector<SharedBin> shares = ShareBins(hertz_per_bin);
    bands_.Run(call, [&](int64_t begin, int64_t end, double* memory) {
      for (int64_t frame = begin; frame < end; ++frame) {
        Transform(call.Input<float>(0) + (frame * bins_), shares, memory,
                  call.Output<float>() + (frame * coefficients_));
      }
    });
    return absl::OkStatus();
  }

 private:
  std::vector<SharedBin> ShareBins(double hertz_per_bin) const {
    const double origin = ToMels(lowest_);
    const double spacing = (ToMels(highest_) - origin) / (filters_ + 1);
    const auto first = static_cast<int64_t>(1.5 + (lowest_ / hertz_per_bin));
    const auto last = static_cast<int64_t>(highest_ / hertz_per_bin);
    std::vector<SharedBin> shares;
    shares.reserve(last + 1);
    for (int64_t bin = first, peak = 0; bin <= last; ++bin) {
      const double position = (ToMels(bin * hertz_per_bin) - origin) / spacing;
      while (peak < filters_ && peak + 1 < position) ++peak;
      shares.push_back({bin, peak, peak + 1 - position});
    }
    return shares;
  }

  void Transform(const float* powers, std::span<const SharedBin> shares, double* memory,
                 float* to) const {
    constexpr double kSilence = 1e-12;
    std::fill_n(memory, filters_ + 2 + coefficients_, 0.0);
    double* peaks = memory;
    for (const SharedBin& share : shares) {
      const double magnitude = std::sqrt(double{powers[share.bin]});
      peaks[share.lower_peak] += magnitude * share.lower_share;
      peaks[share.lower_peak + 1] += magnitude - (magnitude * share.lower_share);
    }
    double* sums = peaks + filters_ + 2;
    for (int64_t filter = 0; filter < filters_; ++filter) {
      const double level = std::log(std::max(peaks[filter + 1], kSilence));
      const double* cosines = &cosines_[filter * coefficients_];
      for (int64_t k = 0; k < coefficients_; ++k) sums[k] += cosines[k] * level;
    }
    std::copy_n(sums, coefficients_, to);
  }

  int64_t frames_;
  int64_t bins_;
  int64_t filters_;
  int64_t coefficients_;
  double lowest_;
  double highest_;
  std::vector<double> cosines_;
  Bands<double> bands_;
};

absl::StatusOr<Kernel> MfccKernel(KernelSetup& setup) {
  Mfcc mfcc(setup);
  const size_t scratch_bytes = mfcc.scratch_bytes();
  return Kernel{std::move(mfcc), scratch_bytes};
}

}  // namespace

void AddMfccKernel(KernelRegistry& registry) { registry.emplace("Mfcc", MfccKernel); }

}  // namespace graphopt::media
