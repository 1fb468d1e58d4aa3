#ifndef EXECUTOR_JIT_ATTENTION_H_
#define EXECUTOR_JIT_ATTENTION_H_

#include "absl/status/status.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// Finds attention: a batch of products, a compiled loop along their rows, such as a scaled and
// masked softmax, and a batch of products of its result. Makes the three one call that goes head by
// head, so that the scores of only one head for each thread ever exist.
absl::Status FuseAttention(Schedule& schedule, const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_ATTENTION_H_
