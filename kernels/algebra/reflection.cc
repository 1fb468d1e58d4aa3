#include "kernels/algebra/reflection.h"

#include <Eigen/Householder>
#include <complex>

namespace graphopt {

using Eigen::numext::conj;

template <typename T>
Reflection<T>::Reflection(const Eigen::VectorX<T>& x) : normal_(x) {
  normal_.makeHouseholderInPlace(weight_, image_);
  normal_[0] = 1;
}

template <typename T>
void Reflection<T>::Reflect(T weight, Eigen::Ref<Matrix> a) const {
  if (weight == T(0)) return;
  for (Eigen::Index i = 0; i < a.cols(); ++i) a.col(i) -= weight * normal_.dot(a.col(i)) * normal_;
}

template <typename T>
void Reflection<T>::ApplyToColumns(Eigen::Ref<Matrix> a) const {
  Reflect(weight_, a);
}

template <typename T>
void Reflection<T>::ApplyToRows(Eigen::Ref<Matrix> a) const {
  if (weight_ == T(0)) return;
  Eigen::VectorX<T> along = Eigen::VectorX<T>::Zero(a.rows());
  for (Eigen::Index i = 0; i < a.cols(); ++i) along += normal_[i] * a.col(i);
  for (Eigen::Index i = 0; i < a.cols(); ++i) a.col(i) -= conj(weight_ * normal_[i]) * along;
}

template <typename T>
Eigen::MatrixX<T> Reflection<T>::Undo(const std::vector<Reflection>& reflections, Matrix a) {
  for (size_t i = reflections.size(); i-- > 0;) {
    const Reflection& reflection = reflections[i];
    reflection.Reflect(conj(reflection.weight_), a.bottomRows(reflection.normal_.size()));
  }
  return a;
}

template class Reflection<double>;
template class Reflection<std::complex<double>>;

}  // namespace graphopt
