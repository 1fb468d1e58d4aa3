#ifndef EXECUTOR_JIT_CONVOLUTION_CHAINS_H_
#define EXECUTOR_JIT_CONVOLUTION_CHAINS_H_

#include "absl/status/status.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// Makes one call of convolutions that feed each other, where the images between them would not stay
// in the cache: the expansion, depthwise layer and projection of a mobile network, say.
absl::Status FuseConvolutionChains(Schedule& schedule, const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_CONVOLUTION_CHAINS_H_
