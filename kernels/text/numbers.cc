#include "kernels/text/numbers.h"

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "graph/status_macros.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

bool Parse(std::string_view text, float* number) { return absl::SimpleAtof(text, number); }
bool Parse(std::string_view text, double* number) { return absl::SimpleAtod(text, number); }
template <typename Integer>
bool Parse(std::string_view text, Integer* number) {
  return absl::SimpleAtoi(text, number);
}

}  // namespace

absl::Status ParseNumber(std::string_view text, const Tensor& numbers, int64_t index) {
  bool parsed = false;
  if (!VisitAmong<float, double, int32_t, int64_t, uint32_t, uint64_t>(
          numbers.dtype(),
          [&]<typename T>() { parsed = Parse(text, numbers.data<T>() + index); })) {
    return NoKernelFor(numbers.dtype());
  }
  if (parsed) return absl::OkStatus();
  return Invalid("\"", absl::CEscape(text.substr(0, 100)), "\" is no number of ", numbers.dtype());
}

}  // namespace graphopt
