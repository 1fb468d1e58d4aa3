// Ops that pick slices by index.

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

// params is [batches, outer, limit, slice], indices [batches, picks], and the result
// [batches, outer, picks, slice].
struct GatherSizes {
  int64_t outer;
  int64_t limit;
  int64_t picks;
  int64_t slice_bytes;
};

// Each of these copies one slice.
template <int size>
void CopyFixed(const char* from, char* to, int64_t /*bytes*/) {
  std::memcpy(to, from, size);
}
void CopyBytes(const char* from, char* to, int64_t bytes) { std::memcpy(to, from, bytes); }
void CopyStrings(const char* from, char* to, int64_t bytes) {
  CopyRow(DType::kString, from, to, bytes / sizeof(std::string));
}

// Writes the result's slices from `begin` to `end`.
template <typename Index, auto copy>
void GatherSlices(const KernelCall& call, GatherSizes sizes, int64_t begin, int64_t end) {
  constexpr int64_t kLookAhead = 8;  // The rows of a large table are rarely in the cache.
  char* to = call.Output<char>() + (begin * sizes.slice_bytes);
  for (int64_t row = begin / sizes.picks; row * sizes.picks < end; ++row) {
    const char* table = call.Input<char>(0) + (row * sizes.limit * sizes.slice_bytes);
    const Index* indices = call.Input<Index>(1) + (row / sizes.outer * sizes.picks);
    const int64_t last = std::min(sizes.picks, end - (row * sizes.picks));
    for (int64_t i = std::max<int64_t>(begin - (row * sizes.picks), 0); i < last; ++i) {
      __builtin_prefetch(table + (indices[std::min(i + kLookAhead, last - 1)] * sizes.slice_bytes));
      copy(table + (indices[i] * sizes.slice_bytes), to, sizes.slice_bytes);
      to += sizes.slice_bytes;
    }
  }
}

template <typename Index>
auto ChooseLoop(DType dtype, int64_t slice_bytes) {
  if (dtype == DType::kString) return &GatherSlices<Index, CopyStrings>;
  switch (slice_bytes) {
    case 4:
      return &GatherSlices<Index, CopyFixed<4>>;
    case 8:
      return &GatherSlices<Index, CopyFixed<8>>;
    case 64:
      return &GatherSlices<Index, CopyFixed<64>>;
    default:
      return &GatherSlices<Index, CopyBytes>;
  }
}

absl::Status IndexError(Dims dims, int64_t position, int64_t index, int64_t limit) {
  for (int64_t& size : std::views::reverse(dims)) position /= std::exchange(size, position % size);
  const std::string place = dims.empty() ? "" : absl::StrCat("[", absl::StrJoin(dims, ","), "]");
  return Invalid("indices", place, " = ", index, " is not in [0, ", limit, ")");
}

template <typename Index>
Kernel GatherWith(const KernelSetup& setup, GatherSizes sizes) {
  const Dims& dims = setup.dims(1);
  const int64_t count = ElementCount(dims);
  const int64_t slices =
      ElementCount(setup.output_dims()) * SizeOf(setup.dtype(0)) / sizes.slice_bytes;
  const auto gather = ChooseLoop<Index>(setup.dtype(0), sizes.slice_bytes);
  return {[=](const KernelCall& call) {
    const auto* indices = call.Input<Index>(1);
    for (int64_t i = 0; i < count; ++i) {
      if (indices[i] < 0 || indices[i] >= sizes.limit) {
        return IndexError(dims, i, indices[i], sizes.limit);
      }
    }
    call.pool.ParallelFor(slices, 8 + (sizes.slice_bytes / 8),
                          [&](int64_t begin, int64_t end) { gather(call, sizes, begin, end); });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> GatherAlong(const KernelSetup& setup, int64_t axis, int64_t batch_dims) {
  const std::span<const int64_t> indices = setup.dims(1);
  if (batch_dims < 0) batch_dims += std::ssize(indices);
  const AxisSplit params = SplitAt(setup.dims(0), axis);
  const GatherSizes sizes{
      .outer = params.outer / ElementCount(indices.first(batch_dims)),
      .limit = params.size,
      .picks = ElementCount(indices.subspan(batch_dims)),
      .slice_bytes = params.inner * static_cast<int64_t>(SizeOf(setup.dtype(0))),
  };
  absl::StatusOr<Kernel> kernel = setup.Unsupported(setup.dtype(1));
  VisitAmong<int16_t, int32_t, int64_t>(
      setup.dtype(1), [&]<typename Index>() { kernel = GatherWith<Index>(setup, sizes); });
  return kernel;
}

absl::StatusOr<Kernel> GatherKernel(KernelSetup& setup) { return GatherAlong(setup, 0, 0); }

absl::StatusOr<Kernel> GatherV2Kernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(2));
  return GatherAlong(setup, axis[0], setup.attrs().Int("batch_dims"));
}

}  // namespace

void AddGatherKernels(KernelRegistry& registry) {
  registry.insert({{"Gather", GatherKernel}, {"GatherV2", GatherV2Kernel}});
}

}  // namespace graphopt
