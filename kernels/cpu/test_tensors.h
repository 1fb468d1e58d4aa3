#ifndef KERNELS_CPU_TEST_TENSORS_H_
#define KERNELS_CPU_TEST_TENSORS_H_

// Short ways to write the inputs and results of kernel tests.

#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kernels/prepare.h"

namespace graphopt {

template <typename T>
Tensor Vector(const std::vector<T>& values) {
  return Tensor::Of<T>({std::ssize(values)}, values);
}
inline Tensor Int(int32_t value) { return Tensor::Scalar(value); }
inline Tensor Ints(const std::vector<int32_t>& values) { return Vector(values); }
inline Tensor Floats(const std::vector<float>& values) { return Vector(values); }
inline Tensor Pairs(const std::vector<int32_t>& values) {
  return Tensor::Of<int32_t>({std::ssize(values) / 2, 2}, values);
}

// The floats 1, 2, 3 and so on.
inline Tensor Count(const Dims& dims) {
  std::vector<float> values(ElementCount(dims));
  std::iota(values.begin(), values.end(), 1.0F);
  return Tensor::Of(dims, values);
}

// All results, as in "f32[2] 1 2; i32[] 3", or else the error.
inline std::string Results(std::string_view op, const std::vector<Tensor>& inputs,
                           AttrMap attrs = {}) {
  const absl::StatusOr<std::vector<Tensor>> results = Evaluate(op, inputs, std::move(attrs));
  if (!results.ok()) return results.status().ToString();
  std::string text;
  for (const Tensor& result : *results) {
    absl::StrAppend(&text, text.empty() ? "" : "; ", result);
    for (int64_t i = 0; i < result.size(); ++i) {
      absl::StrAppend(&text, " ",
                      result.dtype() == DType::kString ? "'" + result.data<std::string>()[i] + "'"
                                                       : absl::StrCat(result.DoubleAt(i)));
    }
  }
  return text;
}

}  // namespace graphopt

#endif  // KERNELS_CPU_TEST_TENSORS_H_
