#ifndef KERNELS_ALGEBRA_LINE_TRANSFORM_H_
#define KERNELS_ALGEBRA_LINE_TRANSFORM_H_

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace graphopt {

// Fourier transforms of one length, each in O(n log n) steps. It keeps tables and buffers from call
// to call, so it serves one thread at a time. No inverse is divided by the length.
class LineTransform {
 public:
  using Complex = std::complex<double>;

  // Beyond it, the index arithmetic of Eigen's tables would overflow.
  static constexpr int64_t kMaxLength = int64_t{1} << 27;

  explicit LineTransform(int64_t length);
  LineTransform(const LineTransform&) = delete;
  LineTransform& operator=(const LineTransform&) = delete;
  ~LineTransform();

  // `from` and `to` do not overlap, and both have room for `length` elements.
  void Forward(const Complex* from, Complex* to);
  void Inverse(const Complex* from, Complex* to);
  // Of the spectrum of real numbers, only the first length / 2 + 1 terms count.
  void Forward(const double* from, Complex* to);
  void Inverse(const Complex* from, double* to);

 private:
  class Library;

  void PlanConvolution();
  // Transforms the first `length_` elements of `signal_` in place.
  void Convolve();

  const int64_t length_;
  const std::unique_ptr<Library> library_;
  // These are empty unless the length needs Bluestein's algorithm.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
  std::vector<Complex> signal_;
  std::vector<Complex> spectrum_;
};

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_LINE_TRANSFORM_H_
