// Ops that join tensors along an axis, or take one apart.

#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/moves.h"

namespace graphopt {
namespace {

// Places a part of `count` elements in `whole`, at `offset` in each row, and moves `offset` on.
CopyPattern PlacePart(AxisSplit whole, int64_t count, int64_t& offset) {
  const int64_t run = count / whole.outer;
  const CopyPattern pattern{{{whole.outer, run, whole.size * whole.inner}, {run, 1, 1}}, 0, offset};
  offset += run;
  return pattern;
}

Kernel Join(const KernelSetup& setup, int64_t axis, int first, int count) {
  const AxisSplit whole = SplitAt(setup.output_dims(), axis);
  std::vector<Move> moves;
  int64_t offset = 0;
  for (int input = first; input < first + count; ++input) {
    moves.push_back({PlacePart(whole, ElementCount(setup.dims(input)), offset), input});
  }
  return MoveKernel(setup.output_dtype(), moves);
}

Kernel Separate(const KernelSetup& setup, int64_t axis, int input) {
  const AxisSplit whole = SplitAt(setup.dims(input), axis);
  std::vector<Move> moves;
  int64_t offset = 0;
  for (int output = 0; output < setup.num_outputs(); ++output) {
    const int64_t count = ElementCount(setup.output_dims(output));
    moves.push_back({Inverse(PlacePart(whole, count, offset)), input, output});
  }
  return MoveKernel(setup.dtype(input), moves);
}

absl::StatusOr<Kernel> ConcatKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(0));
  return Join(setup, axis[0], 1, setup.num_inputs() - 1);
}

absl::StatusOr<Kernel> ConcatV2Kernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(setup.num_inputs() - 1));
  return Join(setup, axis[0], 0, setup.num_inputs() - 1);
}

absl::StatusOr<Kernel> PackKernel(KernelSetup& setup) {
  return Join(setup, setup.attrs().Int("axis"), 0, setup.num_inputs());
}

absl::StatusOr<Kernel> ParallelConcatKernel(KernelSetup& setup) {
  return Join(setup, 0, 0, setup.num_inputs());
}

absl::StatusOr<Kernel> UnpackKernel(KernelSetup& setup) {
  return Separate(setup, setup.attrs().Int("axis"), 0);
}

absl::StatusOr<Kernel> SplitKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(0));
  return Separate(setup, axis[0], 1);
}

absl::StatusOr<Kernel> SplitVKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(2));
  return Separate(setup, axis[0], 0);
}

}  // namespace

void AddJoiningKernels(KernelRegistry& registry) {
  registry.insert({
      {"Concat", ConcatKernel},
      {"ConcatV2", ConcatV2Kernel},
      {"Pack", PackKernel},
      {"ParallelConcat", ParallelConcatKernel},
      {"Unpack", UnpackKernel},
      {"Split", SplitKernel},
      {"SplitV", SplitVKernel},
  });
}

}  // namespace graphopt
