#include "kernels/text/strings.h"

#include <algorithm>

#include "graph/limits.h"
#include "kernels/containers/items.h"
#include "kernels/unsupported.h"

namespace graphopt {

absl::StatusOr<std::string_view> StringScalar(const Tensor& tensor, std::string_view name) {
  RETURN_IF_ERROR(CheckRank(tensor, 0, name));
  return StringsOf(tensor)[0];
}

absl::Status CheckTextSize(double bytes) {
  if (bytes <= limits::tensor_bytes.value) return absl::OkStatus();
  return limits::tensor_bytes.Refuse("the text of the result");
}

double TextSize(std::span<const std::string> strings) {
  size_t bytes = 0;
  for (const std::string& text : strings) bytes += text.size();
  return bytes;
}

absl::Status CheckFitsIcu(size_t length) {
  constexpr size_t kMaxLength = size_t{1} << 28;
  if (length <= kMaxLength) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("a Unicode string of length ", length, " is over the limit of ", kMaxLength));
}

absl::Status MapStrings(const TensorCall& call,
                        absl::FunctionRef<absl::Status(const std::string&, std::string&)> map) {
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, call.input(0).dims()));
  auto* result = call.outputs[0].data<std::string>();
  double bytes = 0;
  for (const std::string& text : StringsOf(call.input(0))) {
    RETURN_IF_ERROR(map(text, *result));
    bytes += result++->size();
    RETURN_IF_ERROR(CheckTextSize(bytes));
  }
  return absl::OkStatus();
}

absl::StatusOr<Dims> RowSplits(const Tensor& splits, int64_t count) {
  if (!IsIndex(splits.dtype())) return NoKernelFor(splits.dtype());
  Dims starts = splits.Integers();
  if (starts.empty() || starts.front() != 0 || starts.back() != count ||
      !std::ranges::is_sorted(starts)) {
    return Invalid("the splits must rise from 0 to the number of values, which is ", count);
  }
  return starts;
}

}  // namespace graphopt
