#include "kernels/layers/kernel_sequence.h"

#include <algorithm>
#include <utility>

#include "graph/status_macros.h"

namespace graphopt {

KernelSequence::Source KernelSequence::AddConstant(Tensor value) {
  constants_.push_back(std::move(value));
  return {Source::Kind::kConstant, constants_.size() - 1};
}

KernelSequence::Source KernelSequence::AddStep(Kernel kernel, std::array<Source, 2> inputs,
                                               size_t result_bytes) {
  steps_.push_back({std::move(kernel), inputs, result_bytes_});
  result_bytes_ += AlignedSize(result_bytes);
  return {Source::Kind::kScratch, steps_.back().result_at};
}

Kernel KernelSequence::Finish() && {
  size_t own_bytes = 0;
  for (const Step& step : steps_) own_bytes = std::max(own_bytes, step.kernel.scratch_bytes);
  const size_t scratch_bytes = steps_.back().result_at + own_bytes;
  return {[sequence = std::move(*this)](const KernelCall& call) { return sequence.Run(call); },
          scratch_bytes};
}

const void* KernelSequence::Find(Source source, const KernelCall& call) const {
  if (source.kind == Source::Kind::kInput) return call.inputs[source.at];
  if (source.kind == Source::Kind::kConstant) return constants_[source.at].raw();
  if (source.kind == Source::Kind::kScratch) return static_cast<char*>(call.scratch) + source.at;
  return nullptr;
}

absl::Status KernelSequence::Run(const KernelCall& call) const {
  char* const scratch = static_cast<char*>(call.scratch);
  // The steps' own scratch memory follows the results that pass between them.
  void* const own_scratch = scratch + steps_.back().result_at;
  for (const Step& step : steps_) {
    const void* const inputs[] = {Find(step.inputs[0], call), Find(step.inputs[1], call)};
    void* const result = &step == &steps_.back() ? call.outputs[0] : scratch + step.result_at;
    RETURN_IF_ERROR(step.kernel.run({inputs, {&result, 1}, own_scratch, call.pool}));
  }
  return absl::OkStatus();
}

}  // namespace graphopt
