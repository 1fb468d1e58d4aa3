#ifndef KERNELS_TEXT_NUMBERS_H_
#define KERNELS_TEXT_NUMBERS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "graph/tensor.h"

namespace graphopt {

// Sets an element of `numbers`, which are floats or integers of 32 or 64 bits. Whitespace may
// surround the number.
absl::Status ParseNumber(std::string_view text, const Tensor& numbers, int64_t index);

}  // namespace graphopt

#endif  // KERNELS_TEXT_NUMBERS_H_
