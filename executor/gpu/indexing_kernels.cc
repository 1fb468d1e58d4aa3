#include "executor/gpu/indexing_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "executor/gpu/cuda_scalars.h"
#include "graph/status_macros.h"
#include "kernels/elementwise/definitions.h"
#include "kernels/gpu/device.h"

namespace graphopt {
namespace {

// $0 is the elements' type, $1 their count, and $2 finds `from` and `inside`.
constexpr std::string_view kEmbedding = R"(const i64 to = i64(blockIdx.x) * kThreads + threadIdx.x;
if (to >= $1) return;
i64 rest = to;
i64 from = 0;
bool inside = true;
$2(($0*)words.at[2])[to] = inside ? ((const $0*)words.at[0])[from] : *(const $0*)words.at[1];
)";

// $0 is the axis's size, $1 to $3 are the slice's begin, stride and size, and $4 its own stride.
constexpr std::string_view kEmbeddingAxis = R"({
const i64 distance = rest % $0 - ($1);
const i64 at = distance / ($2);
inside = inside && distance % ($2) == 0 && at >= 0 && at < $3;
from += at * $4;
rest /= $0;
}
)";

// A thread has one column of the rows of one stripe to itself, and looks at all updates. $0 is the
// elements' type, $1 the width, $2 the stripes, $3 the start's position and $4 the combiner.
constexpr std::string_view kScatter = R"(const $0* const start = (const $0*)words.at[0];
const i64* const targets = (const i64*)words.at[1];
const $0* const updates = (const $0*)words.at[2];
$0* const out = ($0*)words.at[3];
const i64 rows = words.at[5];
const i64 count = words.at[6];
const i64 thread = i64(blockIdx.x) * kThreads + threadIdx.x;
const i64 stripe = thread / $1;
const i64 column = thread % $1;
if (stripe >= $2) return;
auto combine = $4;
for (i64 row = stripe; row < rows; row += $2) out[row * $1 + column] = start[$3];
for (i64 i = 0; i < count; ++i) {
  const i64 row = targets[i];
  if (row >= rows && thread == 0) *(i32*)words.at[4] = 1;
  if (row < 0 || row >= rows || (row & ($2 - 1)) != stripe) continue;
  out[row * $1 + column] = combine(out[row * $1 + column], updates[i * $1 + column]);
}
)";

}  // namespace

KernelSource EmbeddingKernel(DType dtype, std::span<const SliceAxis> place, const Dims& dims) {
  std::string search;
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- > 0; stride *= place[axis].size) {
    absl::SubstituteAndAppend(&search, kEmbeddingAxis, dims[axis], place[axis].begin,
                              place[axis].stride, place[axis].size, stride);
  }
  return {.pointers = 3,
          .body = absl::Substitute(kEmbedding, CudaType(dtype), ElementCount(dims), search),
          .blocks = CeilDiv(ElementCount(dims), gpu::kThreadsInBlock)};
}

absl::StatusOr<KernelSource> ScatterKernel(const Scattering& scattering) {
  constexpr int64_t kEnoughThreads = 1 << 15;
  const auto& [dtype, combiner, rows, width, updates, starts_from_scalar] = scattering;
  ScalarProgram program;
  const std::array pair = {Element{program.Input(LaneType(dtype), 0), dtype},
                           Element{program.Input(LaneType(dtype), 1), dtype}};
  Element combined = pair[1];
  if (!combiner.empty()) {
    ASSIGN_OR_RETURN(combined, DefineElementwise(program, combiner, {}, pair));
  }
  const auto stripes = static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(kEnoughThreads / width, 1, rows)));
  return KernelSource{.can_fail = true,
                      .pointers = 5,
                      .body = absl::Substitute(
                          kScatter, CudaType(dtype), width, stripes,
                          starts_from_scalar ? "0" : absl::StrCat("row * ", width, " + column"),
                          CudaLambda(program, combined.instruction)),
                      .numbers = {static_cast<uint64_t>(rows), static_cast<uint64_t>(updates)},
                      .blocks = CeilDiv(stripes * width, gpu::kThreadsInBlock)};
}

}  // namespace graphopt
