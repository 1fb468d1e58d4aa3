// Eigen's FFT takes time in proportion to the prime factors of the length. Where one is large,
// Bluestein's algorithm makes the transform a convolution, which may be padded to a better length.

#include "kernels/algebra/line_transform.h"

#include <algorithm>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace graphopt {
namespace {

// Up to here, Eigen's general butterfly takes fewer steps than a convolution.
constexpr int kLargestDirectFactor = 31;
constexpr int kLargestFastFactor = 5;

bool HasNoFactorOver(int64_t number, int limit) {
  for (int factor = 2; factor <= limit; ++factor) {
    while (number % factor == 0) number /= factor;
  }
  return number == 1;
}

}  // namespace

class LineTransform::Library : public Eigen::FFT<double> {
 public:
  Library() {
    SetFlag(Unscaled);
    SetFlag(HalfSpectrum);
  }
};

LineTransform::LineTransform(int64_t length)
    : length_(length), library_(std::make_unique<Library>()) {
  // Eigen cannot transform a single element.
  if (length == 1 || !HasNoFactorOver(length, kLargestDirectFactor)) PlanConvolution();
}

LineTransform::~LineTransform() = default;

void LineTransform::PlanConvolution() {
  int64_t padded = 2 * length_;
  while (!HasNoFactorOver(padded, kLargestFastFactor)) ++padded;
  chirp_.resize(length_);
  for (auto* buffer : {&filter_spectrum_, &signal_, &spectrum_}) buffer->resize(padded);
  for (int64_t k = 0; k < length_; ++k) {
    // Whole turns are dropped in integers, which keeps the angle accurate.
    const auto steps = static_cast<double>(k * k % (2 * length_));
    chirp_[k] = std::polar(1.0, -std::numbers::pi * steps / static_cast<double>(length_));
    signal_[k] = signal_[(padded - k) % padded] =
        std::conj(chirp_[k]) / static_cast<double>(padded);
  }
  library_->fwd(filter_spectrum_.data(), signal_.data(), padded);
}

void LineTransform::Convolve() {
  if (length_ == 1) return;
  const int64_t padded = std::ssize(signal_);
  for (int64_t k = 0; k < length_; ++k) signal_[k] *= chirp_[k];
  std::fill(signal_.begin() + length_, signal_.end(), 0);
  library_->fwd(spectrum_.data(), signal_.data(), padded);
  for (int64_t k = 0; k < padded; ++k) spectrum_[k] *= filter_spectrum_[k];
  library_->inv(signal_.data(), spectrum_.data(), padded);
  for (int64_t k = 0; k < length_; ++k) signal_[k] *= chirp_[k];
}

void LineTransform::Forward(const Complex* from, Complex* to) {
  if (chirp_.empty()) return library_->fwd(to, from, length_);
  std::copy_n(from, length_, signal_.begin());
  Convolve();
  std::copy_n(signal_.begin(), length_, to);
}

// An inverse is the conjugate of the transform of the conjugates.
void LineTransform::Inverse(const Complex* from, Complex* to) {
  if (chirp_.empty()) return library_->inv(to, from, length_);
  for (int64_t k = 0; k < length_; ++k) signal_[k] = std::conj(from[k]);
  Convolve();
  for (int64_t k = 0; k < length_; ++k) to[k] = std::conj(signal_[k]);
}

void LineTransform::Forward(const double* from, Complex* to) {
  if (chirp_.empty()) return library_->fwd(to, from, length_);
  std::copy_n(from, length_, signal_.begin());
  Convolve();
  std::copy_n(signal_.begin(), (length_ / 2) + 1, to);
}

void LineTransform::Inverse(const Complex* from, double* to) {
  if (chirp_.empty()) return library_->inv(to, from, length_);
  for (int64_t k = 0; k < length_; ++k) {
    signal_[k] = k <= length_ / 2 ? std::conj(from[k]) : from[length_ - k];
  }
  Convolve();
  for (int64_t k = 0; k < length_; ++k) to[k] = signal_[k].real();
}

}  // namespace graphopt
