#ifndef KERNELS_STATE_SAMPLING_H_
#define KERNELS_STATE_SAMPLING_H_

// Random choices, for the ops with a stream and the stateless ones alike. Both fill `result`.

#include "graph/tensor.h"
#include "kernels/state/philox.h"

namespace graphopt {

// `logits` are floats of [rows, classes], with at least one class. `result` is [rows, samples].
void DrawClasses(const Tensor& logits, Philox start, const Tensor& result, ThreadPool& pool);

// `input` is not empty. Each row but the last takes one word of the stream.
void ShuffleRows(const Tensor& input, Philox start, const Tensor& result, ThreadPool& pool);

}  // namespace graphopt

#endif  // KERNELS_STATE_SAMPLING_H_
