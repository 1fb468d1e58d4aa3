#include "tests/random_graphs/tensors.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "absl/functional/function_ref.h"

namespace graphopt::random_graphs {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double WildFloat(Dice& dice, DType dtype) {
  const double huge = dtype == DType::kHalf ? 6e4 : dtype == DType::kDouble ? 1e308 : 3e38;
  const double tiny = dtype == DType::kHalf ? 1e-4 : 1e-30;
  const double size = dice.OneOf({huge, tiny, 0.1, 0.5, 2.5, 1e-3, 100.0, 16777217.0,
                                  dice.Between(1, 4000) / 997.0, dice.Between(1, 4000) / 13.0});
  return dice.Coin() ? size : -size;
}

double RandomFloat(Dice& dice, DType dtype, Flavor flavor) {
  if (flavor == Flavor::kWild && dice.Coin()) return WildFloat(dice, dtype);
  if (flavor >= Flavor::kSpecial && dice.Percent(flavor == Flavor::kWild ? 50 : 10)) {
    return dice.OneOf({-0.0, -0.0, 0.0, kNan, kInfinity, -kInfinity});
  }
  return flavor == Flavor::kPositive ? dice.Between(1, 4) : dice.Between(-2, 2);
}

// Narrower dtypes take the low bits.
int64_t RandomInteger(Dice& dice, DType dtype, Flavor flavor) {
  if (flavor == Flavor::kWild && dice.Percent(30)) {
    const uint64_t sign_bit = uint64_t{1} << ((8 * SizeOf(dtype)) - 1);
    return static_cast<int64_t>(dice.OneOf<uint64_t>({sign_bit, sign_bit - 1, 100, 16777217}));
  }
  return dice.Between(flavor == Flavor::kPositive ? 1 : IsSignedInteger(dtype) ? -3 : 0, 3);
}

Tensor FromScalars(DType dtype, const Dims& dims, absl::FunctionRef<Tensor()> next) {
  Tensor tensor = Tensor::Allocate(dtype, dims).value();
  for (size_t offset = 0; offset < tensor.byte_size();) {
    const Tensor scalar = next();
    std::memcpy(tensor.data<char>() + offset, scalar.raw(), scalar.byte_size());
    offset += scalar.byte_size();
  }
  return tensor;
}

bool AllElements(const Tensor& tensor, absl::FunctionRef<bool(double)> holds) {
  for (int64_t i = 0, size = IsReal(tensor.dtype()) ? tensor.size() : 0; i < size; ++i) {
    if (!holds(tensor.DoubleAt(i))) return false;
  }
  return true;
}

}  // namespace

Dims RandomDims(Dice& dice, int rank) {
  Dims dims(rank);
  for (int64_t& size : dims) size = dice.OneOf({1, 1, 2, 2, 2, 3, 3, 4});
  if (rank > 0 && dice.Percent(12)) dims[dice.Between(0, rank - 1)] = dice.OneOf({0, 0, 9, 17});
  return dims;
}

Tensor RandomTensor(Dice& dice, DType dtype, const Dims& dims, Flavor flavor) {
  return FromScalars(dtype, dims, [&] {
    if (dtype == DType::kBool) return Tensor::Scalar(dice.Coin());
    if (dtype == DType::kComplex64) return Tensor::ScalarOf(DType::kFloat, dice.Between(-3, 3));
    if (IsFloating(dtype)) return Tensor::ScalarOf(dtype, RandomFloat(dice, dtype, flavor));
    const Tensor wide = Tensor::Scalar(RandomInteger(dice, dtype, flavor));
    return Tensor(dtype, {}, wide.buffer());
  });
}

Tensor Filled(DType dtype, const Dims& dims, double value) {
  const Tensor wide = Tensor::Scalar(IsInteger(dtype) ? static_cast<int64_t>(value) : 0);
  Tensor scalar =
      IsInteger(dtype) ? Tensor(dtype, {}, wide.buffer()) : Tensor::ScalarOf(dtype, value);
  return FromScalars(dtype, dims, [&] { return scalar; });
}

bool IsFinite(const Tensor& tensor) {
  return AllElements(tensor, [](double value) { return std::isfinite(value); });
}

bool IsTame(const Tensor& tensor) {
  return AllElements(tensor, [](double value) {
    return !std::isfinite(value) || (std::abs(value) <= 64 && std::floor(4 * value) == 4 * value);
  });
}

}  // namespace graphopt::random_graphs
