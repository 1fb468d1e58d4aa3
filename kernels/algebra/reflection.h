#ifndef KERNELS_ALGEBRA_REFLECTION_H_
#define KERNELS_ALGEBRA_REFLECTION_H_

// Householder reflections, from which Qr, Svd and SelfAdjointEigV2 build their bases. Eigen's own
// blocked forms of these decompositions would take minutes to compile.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <complex>
#include <span>
#include <vector>

namespace graphopt {

// The unitary map H that takes one vector to a real multiple of the first axis. T is double or
// complex<double>.
template <typename T>
class Reflection {
 public:
  using Matrix = Eigen::MatrixX<T>;

  // `x` is not empty.
  explicit Reflection(const Eigen::VectorX<T>& x);

  // The first element of H x. The others are zero.
  double image() const { return image_; }

  // These replace A by H A, and by A H^H.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a Ref is cheap, and is written through.
  void ApplyToColumns(Eigen::Ref<Matrix> a) const;
  void ApplyToRows(Eigen::Ref<Matrix> a) const;

  // Takes the columns of `a` back through `reflections`, each of which acts on the last rows.
  static Matrix Undo(const std::vector<Reflection>& reflections, Matrix a);

 private:
  void Reflect(T weight, Eigen::Ref<Matrix> a) const;

  // H is I - weight_ normal_ normal_^H.
  Eigen::VectorX<T> normal_;
  T weight_ = 0;
  double image_ = 0;
};

// Divides `matrix` by the number that it returns, so that the squares in a reflection stay in
// range.
template <typename T>
double Normalize(Eigen::MatrixX<T>& matrix) {
  double largest = 0;
  for (const T& x : std::span(matrix.data(), matrix.size())) {
    largest = std::max({largest, std::abs(std::real(x)), std::abs(std::imag(x))});
  }
  if (!std::isnormal(largest)) return 1;
  for (T& x : std::span(matrix.data(), matrix.size())) x /= largest;
  return largest;
}

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_REFLECTION_H_
