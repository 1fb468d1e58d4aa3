#ifndef EXECUTOR_JIT_CONVOLUTION_CHAINS_H_
#define EXECUTOR_JIT_CONVOLUTION_CHAINS_H_

#include "absl/status/status.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// Makes one call of each ConvolutionChain: the expansion, depthwise layer and projection of a
// mobile network, say.
absl::Status FuseConvolutionChains(Schedule& schedule, const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_CONVOLUTION_CHAINS_H_
