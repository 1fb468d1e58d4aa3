// Fourier transforms over the last one, two or three axes.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

template <int rank>
absl::Status ComplexTransformShape(ShapeContext& ctx) {
  if (!IsComplex(ctx.dtype(0))) return Invalid("input must be complex, but is ", ctx.dtype(0));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, rank));
  return UnchangedShape(ctx);
}

absl::Status CheckSamePrecision(const AttrMap& attrs) {
  const DType real = attrs.Type("Treal");
  const DType complex = attrs.Type("Tcomplex");
  if (real == DType::kFloat && complex == DType::kComplex64) return absl::OkStatus();
  if (real == DType::kDouble && complex == DType::kComplex128) return absl::OkStatus();
  return Invalid("Treal and Tcomplex must be of one precision, 32 or 64 bits, but are ", real,
                 " and ", complex);
}

// The spectrum of real numbers is symmetric, so only this many of its terms are kept.
Dim HalfSpectrum(Dim length) {
  return !length.known() ? Dim() : length.Is(0) ? length : Dim((length.value() / 2) + 1);
}

// The input is cropped to `fft_length`, but never padded unless it is empty.
template <int rank, bool inverse>
absl::Status RealTransformShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSamePrecision(ctx.attrs()));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, rank));
  ASSIGN_OR_RETURN(const DimVector lengths, PerAxisArgument(ctx, 1, rank));
  Shape shape = ctx.shape(0);
  for (int axis = -rank; axis < 0; ++axis) {
    const Dim length = lengths[rank + axis];
    if (length.known() && length.value() < 0) {
      return Invalid("fft_length has the negative size ", length);
    }
    if (!shape.has_rank()) continue;
    const Dim terms = axis == -1 ? HalfSpectrum(length) : length;
    const Dim needed = inverse ? terms : length;
    const Dim size = shape[axis];
    if (size.known() && needed.known() && !size.Is(0) && size.value() < needed.value()) {
      return Invalid("fft_length ", length, " needs ", needed, " elements along axis ",
                     shape.rank() + axis, ", but input has ", size);
    }
    shape[axis] = inverse ? length : terms;
  }
  return ctx.SetShape(shape);
}

}  // namespace

OpSpecs FourierOps() {
  return {
      {"FFT", ComplexTransformShape<1>, Trait::kCompilable},
      {"FFT2D", ComplexTransformShape<2>, Trait::kCompilable},
      {"FFT3D", ComplexTransformShape<3>, Trait::kCompilable},
      {"IFFT", ComplexTransformShape<1>, Trait::kCompilable},
      {"IFFT2D", ComplexTransformShape<2>, Trait::kCompilable},
      {"IFFT3D", ComplexTransformShape<3>, Trait::kCompilable},
      {"RFFT", RealTransformShape<1, false>, Trait::kCompilable},
      {"RFFT2D", RealTransformShape<2, false>, Trait::kCompilable},
      {"RFFT3D", RealTransformShape<3, false>, Trait::kCompilable},
      {"IRFFT", RealTransformShape<1, true>, Trait::kCompilable},
      {"IRFFT2D", RealTransformShape<2, true>, Trait::kCompilable},
      {"IRFFT3D", RealTransformShape<3, true>, Trait::kCompilable},
  };
}

}  // namespace graphopt
