// Ops that reorder, slice, repeat or pad the elements of one tensor.

#include <vector>

#include "graph/ops/slicing.h"
#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"

namespace graphopt {
namespace {

absl::StatusOr<Kernel> TransposeKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims permutation, setup.Integers(1));
  const Dims dense = DenseStrides(setup.dims(0));
  Dims strides;
  for (const int64_t axis : permutation) strides.push_back(dense[axis]);
  return MoveKernel(setup.dtype(0), ReadStrided(setup.output_dims(), strides));
}

template <typename Real>
Kernel ThenConjugate(Kernel kernel, int64_t count) {
  return {[first = std::move(kernel.run), count](const KernelCall& call) {
    RETURN_IF_ERROR(first(call));
    Real* const parts = call.Output<Real>();
    for (int64_t i = 1; i < 2 * count; i += 2) parts[i] = -parts[i];
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> ConjugateTransposeKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(Kernel kernel, TransposeKernel(setup));
  const int64_t count = ElementCount(setup.dims(0));
  if (setup.dtype(0) == DType::kComplex64) return ThenConjugate<float>(std::move(kernel), count);
  if (setup.dtype(0) == DType::kComplex128) return ThenConjugate<double>(std::move(kernel), count);
  return kernel;
}

CopyPattern ReadSlice(const Dims& whole, std::span<const SliceAxis> axes) {
  Dims strides = DenseStrides(whole);
  Dims sizes;
  int64_t offset = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    sizes.push_back(axes[axis].size);
    offset += axes[axis].begin * strides[axis];
    strides[axis] *= axes[axis].stride;
  }
  CopyPattern pattern = ReadStrided(sizes, strides);
  pattern.from_offset = offset;
  return pattern;
}

Kernel SliceWith(const KernelSetup& setup, std::span<const SliceAxis> axes) {
  return MoveKernel(setup.dtype(0), ReadSlice(setup.dims(0), axes));
}

absl::StatusOr<Kernel> SliceKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims begin, setup.Integers(1));
  std::vector<SliceAxis> axes(begin.size());
  for (size_t i = 0; i < axes.size(); ++i) axes[i] = {begin[i], 1, setup.output_dims()[i]};
  return SliceWith(setup, axes);
}

absl::StatusOr<CopyPattern> ReadStridedSlice(KernelSetup& setup, const Dims& whole) {
  ASSIGN_OR_RETURN(const Dims begin, setup.Integers(1));
  ASSIGN_OR_RETURN(const Dims end, setup.Integers(2));
  ASSIGN_OR_RETURN(const Dims strides, setup.Integers(3));
  ASSIGN_OR_RETURN(const std::vector<SliceAxis> axes,
                   StridedSliceAxes(setup.attrs(), whole, begin, end, strides));
  return ReadSlice(whole, axes);
}

absl::StatusOr<Kernel> StridedSliceKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const CopyPattern pattern, ReadStridedSlice(setup, setup.dims(0)));
  return MoveKernel(setup.dtype(0), pattern);
}

absl::StatusOr<Kernel> StridedSliceGradKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const CopyPattern pattern, ReadStridedSlice(setup, setup.output_dims()));
  const Move zeros{Repeat(ElementCount(setup.output_dims())), Move::kConstant};
  return MoveKernel(setup.output_dtype(), {{zeros, Move{Inverse(pattern), 4}}});
}

absl::StatusOr<Kernel> StridedSliceUpdateKernel(KernelSetup& setup) {
  const Dims& whole = setup.dims(0);
  ASSIGN_OR_RETURN(CopyPattern pattern, ReadStridedSlice(setup, whole));
  ASSIGN_OR_RETURN(const Dims strides, StridedSliceSourceStrides(setup.attrs(), whole.size(),
                                                                 setup.dims(1)[0], setup.dims(4)));
  for (size_t axis = 0; axis < whole.size(); ++axis) pattern.axes[axis].to_stride = strides[axis];
  const Move rest{CopyAll(ElementCount(whole))};
  return MoveKernel(setup.dtype(0), {{rest, Move{Inverse(pattern), 4}}});
}

absl::StatusOr<Kernel> ReverseKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims reversed, setup.Integers(1));
  std::vector<SliceAxis> axes;
  for (const int64_t size : setup.dims(0)) axes.push_back({0, 1, size});
  for (const int64_t given : reversed) {
    SliceAxis& axis = axes[given + (given < 0 ? axes.size() : 0)];
    axis = {axis.size - 1, -1, axis.size};
  }
  return SliceWith(setup, axes);
}

absl::StatusOr<Kernel> ReverseByMaskKernel(KernelSetup& setup) {
  return Kernel{[dtype = setup.dtype(0), dims = setup.dims(0)](const KernelCall& call) {
    std::vector<SliceAxis> axes;
    for (const int64_t size : dims) {
      const bool reversed = call.Input<bool>(1)[axes.size()];
      axes.push_back({reversed ? size - 1 : 0, reversed ? -1 : 1, size});
    }
    StridedCopy(dtype, ReadSlice(dims, axes)).Run(call.inputs[0], call.outputs[0], call.pool);
    return absl::OkStatus();
  }};
}

// Serves Tile and BroadcastTo: each size of the result is a multiple of the input's.
absl::StatusOr<Kernel> RepeatKernel(KernelSetup& setup) {
  const Dims& output = setup.output_dims();
  Dims input = setup.dims(0);
  input.insert(input.begin(), output.size() - input.size(), 1);
  const Dims dense = DenseStrides(input);
  Dims sizes;
  Dims strides;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    sizes.insert(sizes.end(), {output[axis] / input[axis], input[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
  }
  return MoveKernel(setup.dtype(0), ReadStrided(sizes, strides));
}

// One side of one axis of a padded tensor. It spans the input along the axes before its own and
// the whole result along those after it, so the margins of all axes cover the padding once.
struct Margin {
  CopyPattern target;  // Its source strides are 0.
  size_t axis;
  bool is_before;
};

// The copy of the input into the result, and then a move for each margin, innermost first.
template <typename FillMargin>
absl::StatusOr<Kernel> PadWith(KernelSetup& setup, const FillMargin& fill_margin) {
  ASSIGN_OR_RETURN(const Dims paddings, setup.Integers(1));
  const Dims& input = setup.dims(0);
  const Dims strides = DenseStrides(setup.output_dims());
  CopyPattern region = Inverse(ReadStrided(input, strides));
  for (size_t axis = 0; axis < input.size(); ++axis) {
    region.to_offset += paddings[2 * axis] * strides[axis];
  }
  std::vector<Move> moves = {{region}};
  for (CopyAxis& axis : region.axes) axis.from_stride = 0;
  for (size_t axis = input.size(); axis-- > 0;) {
    CopyPattern after = region;
    after.axes[axis].size = paddings[(2 * axis) + 1];
    after.to_offset += input[axis] * strides[axis];
    region.to_offset -= paddings[2 * axis] * strides[axis];
    region.axes[axis].size = paddings[2 * axis];
    if (region.axes[axis].size > 0) moves.push_back(fill_margin(Margin{region, axis, true}));
    if (after.axes[axis].size > 0) moves.push_back(fill_margin(Margin{after, axis, false}));
    region.axes[axis].size = setup.output_dims()[axis];
  }
  return MoveKernel(setup.dtype(0), moves);
}

absl::StatusOr<Kernel> PadKernel(KernelSetup& setup) {
  const int source = setup.num_inputs() > 2 ? 2 : Move::kConstant;
  return PadWith(setup, [&](const Margin& margin) { return Move{margin.target, source}; });
}

absl::StatusOr<Kernel> MirrorPadKernel(KernelSetup& setup) {
  const int64_t gap = setup.attrs().String("mode") == "REFLECT" ? 1 : 0;
  return PadWith(setup, [&](const Margin& margin) {
    CopyPattern pattern = margin.target;
    for (CopyAxis& axis : pattern.axes) axis.from_stride = axis.to_stride;
    CopyAxis& mirrored = pattern.axes[margin.axis];
    mirrored.from_stride = -mirrored.to_stride;
    // From the margin's first element to the one that it reflects.
    const int64_t distance = margin.is_before ? (2 * mirrored.size) - 1 + gap : -1 - gap;
    pattern.from_offset = pattern.to_offset + (distance * mirrored.to_stride);
    return Move{pattern, Move::kOwnOutput};
  });
}

}  // namespace

void AddLayoutKernels(KernelRegistry& registry) {
  registry.insert({
      {"Transpose", TransposeKernel},
      {"ConjugateTranspose", ConjugateTransposeKernel},
      {"Slice", SliceKernel},
      {"StridedSlice", StridedSliceKernel},
      {"StridedSliceGrad", StridedSliceGradKernel},
      {"TensorStridedSliceUpdate", StridedSliceUpdateKernel},
      {"Reverse", ReverseByMaskKernel},
      {"ReverseV2", ReverseKernel},
      {"Tile", RepeatKernel},
      {"BroadcastTo", RepeatKernel},
      {"Pad", PadKernel},
      {"PadV2", PadKernel},
      {"MirrorPad", MirrorPadKernel},
  });
}

}  // namespace graphopt
