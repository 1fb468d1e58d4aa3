#include "executor/gpu/random_kernel.h"

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/substitute.h"
#include "executor/gpu/cuda_scalars.h"
#include "executor/jit/static_graph.h"
#include "graph/status_macros.h"
#include "kernels/elementwise/definitions.h"

namespace graphopt {
namespace {

constexpr int kNumbersOfThread = 4;

// $0 is the elements' type, $1 the distribution, $2 the bits of a fraction, and $3 narrows a float.
constexpr std::string_view kBody = R"(const u64 group = u64(blockIdx.x) * kThreads + threadIdx.x;
const u64 count = words.at[4];
if (group * 4 >= count) return;
const Pack<f32, 4> numbers = $1({words.at[1], words.at[2], words.at[3]}, group, $2);
auto narrow = $3;
for (int i = 0; i < 4 && group * 4 + i < count; ++i) (($0*)words.at[0])[group * 4 + i] = narrow(numbers.at[i], 0);
)";

// Its function in kernels/gpu/random.cuh, or nothing.
std::string_view DistributionOf(std::string_view op) {
  static const absl::NoDestructor<absl::flat_hash_map<std::string_view, std::string_view>> kByOp({
      {"RandomUniform", "Uniform"},
      {"StatelessRandomUniform", "Uniform"},
      {"StatelessRandomUniformV2", "Uniform"},
      {"RandomStandardNormal", "Normal"},
      {"StatelessRandomNormal", "Normal"},
      {"StatelessRandomNormalV2", "Normal"},
      {"TruncatedNormal", "TruncatedNormal"},
      {"StatelessTruncatedNormal", "TruncatedNormal"},
      {"StatelessTruncatedNormalV2", "TruncatedNormal"},
  });
  const auto found = kByOp->find(op);
  return found == kByOp->end() ? "" : found->second;
}

int FractionBits(DType dtype) {
  if (dtype == DType::kFloat) return 23;
  return dtype == DType::kHalf ? 10 : 7;
}

}  // namespace

bool DrawsOnGpu(const Node& node) {
  return !DistributionOf(node.op().name).empty() &&
         (node.type().dtype == DType::kFloat || IsShortFloat(node.type().dtype));
}

absl::StatusOr<RandomKernel> RandomKernel::Load(const Node& node, GpuModel& model) {
  const DType dtype = node.type().dtype;
  ScalarProgram cast;
  const Element wide = {cast.Input(DType::kFloat, 0), DType::kFloat};
  ASSIGN_OR_RETURN(const Element narrow,
                   DefineElementwise(cast, "Cast", {{"DstT", dtype}}, {&wide, 1}));
  const KernelSource source = {
      .uses_random = true,
      .pointers = 1,
      .body = absl::Substitute(kBody, CudaType(dtype), DistributionOf(node.op().name),
                               FractionBits(dtype), CudaLambda(cast, narrow.instruction)),
      .numbers = std::vector<uint64_t>(4)};
  ASSIGN_OR_RETURN(const std::vector<LoadedKernel> kernels, model.kernels().Load({{&source}}));
  return RandomKernel(dtype, kernels[0], model.gpu());
}

absl::StatusOr<Tensor> RandomKernel::Draw(const Philox& start, const Dims& dims) const {
  const int64_t count = ElementCount(dims);
  ASSIGN_OR_RETURN(std::shared_ptr<gpu::DeviceBuffer> numbers,
                   gpu_->Allocate(count * SizeOf(dtype_)));
  RETURN_IF_ERROR(gpu_->Queue([&](gpu::Stream& stream) {
    return kernel_.module->Launch(
        kernel_.number, stream, CeilDiv(count, int64_t{kNumbersOfThread} * gpu::kThreadsInBlock),
        std::array{numbers->address()},
        std::array<uint64_t, 4>{start.key, start.low, start.high, static_cast<uint64_t>(count)});
  }));
  return Tensor(dtype_, dims, std::move(numbers));
}

}  // namespace graphopt
