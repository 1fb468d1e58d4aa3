#ifndef KERNELS_CPU_MOVES_H_
#define KERNELS_CPU_MOVES_H_

// Kernels that only move elements, written as a list of strided copies.

#include <span>

#include "kernels/cpu/strided_copy.h"
#include "kernels/kernel.h"

namespace graphopt {

struct Move {
  // Sources that are no input.
  static constexpr int kConstant = -1;
  static constexpr int kOwnOutput = -2;  // What earlier moves wrote.

  CopyPattern pattern;
  int input = 0;
  int output = 0;
};

// Does `moves` in order. Their constant is `constant`, or else one zero or empty string.
Kernel MoveKernel(DType dtype, std::span<const Move> moves, Tensor constant = {});
inline Kernel MoveKernel(DType dtype, const CopyPattern& pattern) {
  return MoveKernel(dtype, {{Move{pattern}}});
}

// Fills a dense tensor of `sizes` from a source with these strides.
CopyPattern ReadStrided(std::span<const int64_t> sizes, std::span<const int64_t> from_strides);
// Copies `count` adjacent elements.
inline CopyPattern CopyAll(int64_t count) { return {{{count, 1, 1}}}; }
// Repeats one element `count` times.
inline CopyPattern Repeat(int64_t count) { return {{{count, 0, 1}}}; }
// The copy that takes each element back.
CopyPattern Inverse(CopyPattern pattern);

// Kernels that copy input 0 to output 0, and that fill output 0 with `scalar`.
absl::StatusOr<Kernel> CopyKernel(KernelSetup& setup);
Kernel ConstantFillKernel(const KernelSetup& setup, Tensor scalar);

}  // namespace graphopt

#endif  // KERNELS_CPU_MOVES_H_
