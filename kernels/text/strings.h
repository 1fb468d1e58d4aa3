#ifndef KERNELS_TEXT_STRINGS_H_
#define KERNELS_TEXT_STRINGS_H_

// What the kernels of this folder share.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

inline std::span<std::string> StringsOf(const Tensor& tensor) { return tensor.flat<std::string>(); }

// `name` is that of the argument.
absl::StatusOr<std::string_view> StringScalar(const Tensor& tensor, std::string_view name);

// Holds the strings of a result to the limit of a tensor. A double lets callers multiply sizes
// without overflow.
absl::Status CheckTextSize(double bytes);
double TextSize(std::span<const std::string> strings);
// ICU counts in 32 bits, and a conversion may triple a length.
absl::Status CheckFitsIcu(size_t length);

// Makes each string of the result from that of input 0.
absl::Status MapStrings(const TensorCall& call,
                        absl::FunctionRef<absl::Status(const std::string&, std::string&)> map);

// The elements of `splits`, which must cut `count` values into rows.
absl::StatusOr<Dims> RowSplits(const Tensor& splits, int64_t count);

}  // namespace graphopt

#endif  // KERNELS_TEXT_STRINGS_H_
