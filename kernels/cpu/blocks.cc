// Ops that move blocks of space to the depth or the batch, and back.

#include <algorithm>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"

namespace graphopt {
namespace {

// Copies from the tensor of sizes `space` to that of sizes `deep`.
CopyPattern SpaceToDepthPattern(const AttrMap& attrs, const Dims& space, const Dims& deep) {
  const int64_t block = attrs.Int("block_size");
  const bool channels_first = attrs.String("data_format") == "NCHW";
  const int depth = channels_first ? 1 : 3;
  const int height = channels_first ? 2 : 1;
  const int width = height + 1;
  const Dims from = DenseStrides(space);
  const Dims to = DenseStrides(deep);
  const int64_t channels = space[depth];
  return {{
      {space[0], from[0], to[0]},
      {deep[height], block * from[height], to[height]},
      {deep[width], block * from[width], to[width]},
      {block, from[height], block * channels * to[depth]},
      {block, from[width], channels * to[depth]},
      {channels, from[depth], to[depth]},
  }};
}

absl::StatusOr<Kernel> SpaceToDepthKernel(KernelSetup& setup) {
  return MoveKernel(setup.dtype(0),
                    SpaceToDepthPattern(setup.attrs(), setup.dims(0), setup.output_dims()));
}

absl::StatusOr<Kernel> DepthToSpaceKernel(KernelSetup& setup) {
  return MoveKernel(setup.dtype(0), Inverse(SpaceToDepthPattern(setup.attrs(), setup.output_dims(),
                                                                setup.dims(0))));
}

// One spatial axis, and where its elements lie in the batched tensor.
struct BlockedAxis {
  int64_t size, margin, block;
  int64_t space_stride;
  int64_t block_stride;  // From block to block.
  int64_t phase_stride;  // Within a block.
};

// Extends each pattern along `axis`. That takes up to three pieces: the rest of the block in which
// the margin ends, whole blocks, and the start of a last one.
std::vector<CopyPattern> Extend(std::span<const CopyPattern> patterns, const BlockedAxis& axis) {
  std::vector<CopyPattern> extended;
  for (int64_t done = 0; done < axis.size;) {
    const int64_t phase = (done + axis.margin) % axis.block;
    const int64_t width = std::min(axis.block - phase, axis.size - done);
    const int64_t blocks = width == axis.block ? (axis.size - done) / axis.block : 1;
    for (CopyPattern pattern : patterns) {
      pattern.axes.push_back({blocks, axis.block * axis.space_stride, axis.block_stride});
      pattern.axes.push_back({width, axis.space_stride, axis.phase_stride});
      pattern.from_offset += done * axis.space_stride;
      pattern.to_offset +=
          ((done + axis.margin) / axis.block * axis.block_stride) + (phase * axis.phase_stride);
      extended.push_back(std::move(pattern));
    }
    done += blocks * width;
  }
  return extended;
}

// Copies all of the tensor of sizes `space` to that of sizes `batched`.
absl::StatusOr<std::vector<CopyPattern>> SpaceToBatchPatterns(KernelSetup& setup, const Dims& space,
                                                              const Dims& batched) {
  ASSIGN_OR_RETURN(const Dims block, setup.num_inputs() > 2
                                         ? setup.Integers(1)
                                         : Dims(2, setup.attrs().Int("block_size")));
  ASSIGN_OR_RETURN(const Dims margins, setup.Integers(setup.num_inputs() - 1));
  const Dims from = DenseStrides(space);
  const Dims to = DenseStrides(batched);
  std::vector<CopyPattern> patterns = {{{{space[0], from[0], to[0]}, {from[block.size()], 1, 1}}}};
  int64_t phase_stride = space[0] * to[0];
  for (size_t i = block.size(); i-- > 0;) {
    patterns = Extend(
        patterns, {space[i + 1], margins[2 * i], block[i], from[i + 1], to[i + 1], phase_stride});
    phase_stride *= block[i];
  }
  return patterns;
}

absl::StatusOr<Kernel> SpaceToBatchKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const std::vector<CopyPattern> patterns,
                   SpaceToBatchPatterns(setup, setup.dims(0), setup.output_dims()));
  std::vector<Move> moves;
  const int64_t count = ElementCount(setup.output_dims());
  if (count > ElementCount(setup.dims(0))) moves.push_back({Repeat(count), Move::kConstant});
  for (const CopyPattern& pattern : patterns) moves.push_back({pattern});
  return MoveKernel(setup.dtype(0), moves);
}

absl::StatusOr<Kernel> BatchToSpaceKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const std::vector<CopyPattern> patterns,
                   SpaceToBatchPatterns(setup, setup.output_dims(), setup.dims(0)));
  std::vector<Move> moves;
  moves.reserve(patterns.size());
  for (const CopyPattern& pattern : patterns) moves.push_back({Inverse(pattern)});
  return MoveKernel(setup.dtype(0), moves);
}

}  // namespace

void AddBlockKernels(KernelRegistry& registry) {
  registry.insert({
      {"SpaceToDepth", SpaceToDepthKernel},
      {"DepthToSpace", DepthToSpaceKernel},
      {"SpaceToBatch", SpaceToBatchKernel},
      {"BatchToSpace", BatchToSpaceKernel},
      {"SpaceToBatchND", SpaceToBatchKernel},
      {"BatchToSpaceND", BatchToSpaceKernel},
  });
}

}  // namespace graphopt
