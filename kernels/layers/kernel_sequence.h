#ifndef KERNELS_LAYERS_KERNEL_SEQUENCE_H_
#define KERNELS_LAYERS_KERNEL_SEQUENCE_H_

#include <array>
#include <vector>

#include "kernels/kernel.h"

namespace graphopt {

// Joins kernels of one or two inputs and one output into one kernel. The last of them writes its
// output, and the others write to its scratch memory.
class KernelSequence {
 public:
  // Where a step reads.
  struct Source {
    enum class Kind : uint8_t { kNothing, kInput, kConstant, kScratch };

    Kind kind = Kind::kNothing;
    size_t at = 0;  // An index, or an offset into the scratch memory.
  };

  static Source Input(size_t index) { return {Source::Kind::kInput, index}; }
  Source AddConstant(Tensor value);
  // Returns the place of the step's result, for later steps.
  Source AddStep(Kernel kernel, std::array<Source, 2> inputs, size_t result_bytes);

  // There must be a step.
  Kernel Finish() &&;

 private:
  struct Step {
    Kernel kernel;
    std::array<Source, 2> inputs;
    size_t result_at;
  };

  const void* Find(Source source, const KernelCall& call) const;
  absl::Status Run(const KernelCall& call) const;

  std::vector<Step> steps_;
  std::vector<Tensor> constants_;
  size_t result_bytes_ = 0;
};

}  // namespace graphopt

#endif  // KERNELS_LAYERS_KERNEL_SEQUENCE_H_
