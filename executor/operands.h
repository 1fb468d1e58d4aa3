#ifndef EXECUTOR_OPERANDS_H_
#define EXECUTOR_OPERANDS_H_

#include <span>

#include "kernels/kernel.h"
#include "kernels/remote_buffer.h"

namespace graphopt {

// Whether what was prepared for `operands` serves `inputs`: the types are equal, and so is each
// value that an operand holds.
inline bool Match(std::span<const Operand> operands, std::span<const Tensor* const> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (operands[i].dtype != inputs[i]->dtype() || operands[i].dims != inputs[i]->dims())
      return false;
    if (!operands[i].value.valid()) continue;
    if (RemoteBuffer::Of(*inputs[i]) != nullptr || !operands[i].value.SameBits(*inputs[i]))
      return false;
  }
  return true;
}

}  // namespace graphopt

#endif  // EXECUTOR_OPERANDS_H_
