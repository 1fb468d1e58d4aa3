// Fourier transforms, as one pass over all lines of the tensor for each transformed axis.

#include <algorithm>
#include <bit>
#include <complex>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/algebra/line_transform.h"
#include "kernels/algebra/shards.h"
#include "kernels/cpu/moves.h"
#include "kernels/layers/kernel_sequence.h"

namespace graphopt {
namespace {

using Complex = LineTransform::Complex;

// What a thread needs to transform lines.
struct Workspace {
  explicit Workspace(int64_t length) : transform(length), from(length), to(length) {}

  LineTransform transform;
  std::vector<Complex> from, to;
};

// Tables cost more to make than to use, so workspaces are kept between runs.
class Workspaces {
 public:
  std::unique_ptr<Workspace> Take(int64_t length) {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      std::unique_ptr<Workspace> workspace = std::move(idle_.back());
      idle_.pop_back();
      return workspace;
    }
    return std::make_unique<Workspace>(length);
  }

  void GiveBack(std::unique_ptr<Workspace> workspace) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

// The lines along one axis.
struct Pass {
  int64_t length;
  int64_t read;  // Of each line of the source, which may be longer.
  bool inverse;
  CopyAxis line;                 // With the size of the result.
  std::vector<CopyAxis> others;  // Innermost first.
};

// Crops the source to the result along the other axes.
Pass PassAlong(size_t axis, const Dims& from, const Dims& to, bool inverse) {
  const Dims from_strides = DenseStrides(from);
  const Dims to_strides = DenseStrides(to);
  Pass pass{to[axis], to[axis], inverse, {to[axis], from_strides[axis], to_strides[axis]}};
  for (size_t i = to.size(); i-- > 0;) {
    if (i != axis && to[i] > 1) pass.others.push_back({to[i], from_strides[i], to_strides[i]});
  }
  return pass;
}

template <typename T>
using Widened = std::conditional_t<std::is_floating_point_v<T>, double, Complex>;

template <typename From, typename To>
void TransformLine(const Pass& pass, const From* from, To* to, Workspace& workspace) {
  auto* const wide_from = reinterpret_cast<Widened<From>*>(workspace.from.data());
  auto* const wide_to = reinterpret_cast<Widened<To>*>(workspace.to.data());
  for (int64_t k = 0; k < pass.read; ++k) wide_from[k] = from[k * pass.line.from_stride];
  if constexpr (!std::is_floating_point_v<From>) {
    if (pass.inverse) workspace.transform.Inverse(wide_from, wide_to);
  }
  if constexpr (!std::is_floating_point_v<To>) {
    if (!pass.inverse) workspace.transform.Forward(wide_from, wide_to);
  }
  const double scale = pass.inverse ? 1 / static_cast<double>(pass.length) : 1;
  for (int64_t k = 0; k < pass.line.size; ++k) to[k * pass.line.to_stride] = To(wide_to[k] * scale);
}

template <typename From, typename To>
Kernel PassKernel(const Pass& pass) {
  int64_t lines = 1;
  for (const CopyAxis& axis : pass.others) lines *= axis.size;
  const int64_t cost = 4 * pass.length * std::bit_width(static_cast<uint64_t>(pass.length));
  return {[=, workspaces = std::make_shared<Workspaces>()](const KernelCall& call) {
    return RunShards(call.pool, lines, cost, [&](int64_t begin, int64_t end) {
      std::unique_ptr<Workspace> workspace = workspaces->Take(pass.length);
      for (int64_t line = begin; line < end; ++line) {
        const From* from = call.Input<From>(0);
        To* to = call.Output<To>();
        int64_t index = line;
        for (const CopyAxis& axis : pass.others) {
          from += index % axis.size * axis.from_stride;
          to += index % axis.size * axis.to_stride;
          index /= axis.size;
        }
        TransformLine(pass, from, to, *workspace);
      }
      workspaces->GiveBack(std::move(workspace));
      return absl::OkStatus();
    });
  }};
}

// `lengths` are those of the last axes. Real numbers are read by the first pass, or written by the
// last, and that pass is along the last axis.
template <typename Real>
Kernel Transform(const KernelSetup& setup, const Dims& lengths, bool inverse) {
  using Term = std::complex<Real>;
  const bool from_real = !IsComplex(setup.dtype(0));
  const bool to_real = !IsComplex(setup.output_dtype());
  const size_t rank = setup.output_dims().size();
  Dims spectrum = setup.output_dims();
  if (to_real) spectrum.back() = (lengths.back() / 2) + 1;

  KernelSequence sequence;
  KernelSequence::Source source = KernelSequence::Input(0);
  for (size_t step = 0; step < lengths.size(); ++step) {
    const size_t axis = to_real ? rank - lengths.size() + step : rank - 1 - step;
    const bool writes_real = to_real && axis == rank - 1;
    const bool reads_real = from_real && axis == rank - 1;
    Pass pass = PassAlong(axis, step == 0 ? setup.dims(0) : spectrum,
                          writes_real ? setup.output_dims() : spectrum, inverse);
    if (reads_real) pass.length = pass.read = lengths.back();
    if (writes_real) pass.read = spectrum.back();
    const auto make = reads_real    ? PassKernel<Real, Term>
                      : writes_real ? PassKernel<Term, Real>
                                    : PassKernel<Term, Term>;
    source = sequence.AddStep(make(pass), {source}, ElementCount(spectrum) * sizeof(Term));
  }
  return std::move(sequence).Finish();
}

absl::StatusOr<Kernel> MakeTransform(KernelSetup& setup, int rank, bool inverse) {
  if (ElementCount(setup.dims(0)) == 0) return ConstantFillKernel(setup, Tensor());  // Zeros.
  Dims lengths(setup.dims(0).end() - rank, setup.dims(0).end());
  if (setup.num_inputs() == 2) {
    ASSIGN_OR_RETURN(lengths, setup.Integers(1));
  }
  if (std::ranges::max(lengths) > LineTransform::kMaxLength) {
    return absl::UnimplementedError(
        absl::StrCat("a transform may be at most ", LineTransform::kMaxLength, " elements long"));
  }
  return setup.attrs().Type("Tcomplex") == DType::kComplex64
             ? Transform<float>(setup, lengths, inverse)
             : Transform<double>(setup, lengths, inverse);
}

template <int rank, bool inverse>
absl::StatusOr<Kernel> TransformKernel(KernelSetup& setup) {
  return MakeTransform(setup, rank, inverse);
}

}  // namespace

void AddFourierKernels(KernelRegistry& registry) {
  for (const char* op : {"FFT", "RFFT"}) registry[op] = TransformKernel<1, false>;
  for (const char* op : {"FFT2D", "RFFT2D"}) registry[op] = TransformKernel<2, false>;
  for (const char* op : {"FFT3D", "RFFT3D"}) registry[op] = TransformKernel<3, false>;
  for (const char* op : {"IFFT", "IRFFT"}) registry[op] = TransformKernel<1, true>;
  for (const char* op : {"IFFT2D", "IRFFT2D"}) registry[op] = TransformKernel<2, true>;
  for (const char* op : {"IFFT3D", "IRFFT3D"}) registry[op] = TransformKernel<3, true>;
}

}  // namespace graphopt
