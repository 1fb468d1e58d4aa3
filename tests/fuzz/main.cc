// Hands the target that $GRAPHOPT_FUZZ_TARGET names to libFuzzer.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include "graph/limits.h"
#include "tests/fuzz/targets.h"

namespace graphopt {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  std::string (*mutate)(std::string_view input, unsigned seed) = nullptr;  // Or libFuzzer's.
};

constexpr Target kTargets[] = {
    {"checkpoints", FuzzCheckpoint},
    {"golden", FuzzGoldenFile},
    {"graphs", FuzzGraphImport},
    {"kernels", FuzzKernels, MutateGraph},
    {"npy", FuzzNpy},
    {"rest", FuzzRestBody},
    {"tensors", FuzzTensor},
};

const Target* target = nullptr;

int RunTarget(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

constexpr int kCounterBits = 18;
[[gnu::section("__libfuzzer_extra_counters"), gnu::used]] uint8_t counters[1 << kCounterBits];

}  // namespace
}  // namespace graphopt

// NOLINTBEGIN(*-identifier-naming,*-reserved-identifier): libFuzzer and the linker chose the names.
extern "C" {

int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t*, size_t));
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  if (graphopt::target->mutate == nullptr) return LLVMFuzzerMutate(data, size, max_size);
  const std::string changed = graphopt::target->mutate({reinterpret_cast<char*>(data), size}, seed);
  if (changed.empty() || changed.size() > max_size) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}

// GCC's code calls this in each basic block. libFuzzer reads only counters, such as Clang's keeps.
[[gnu::no_sanitize_coverage, gnu::no_sanitize("address", "undefined")]] void
__wrap___sanitizer_cov_trace_pc() {
  const auto block = reinterpret_cast<uint64_t>(__builtin_return_address(0));
  uint8_t& count = graphopt::counters[block * 0x9E3779B97F4A7C15 >> (64 - graphopt::kCounterBits)];
  count += static_cast<uint8_t>(count != UINT8_MAX);
}
}
// NOLINTEND(*-identifier-naming,*-reserved-identifier)

int main(int argc, char** argv) {
  using namespace graphopt;  // NOLINT(*-using-namespace)
  const char* name = std::getenv("GRAPHOPT_FUZZ_TARGET");
  target = std::ranges::find(kTargets, name != nullptr ? name : "", &Target::name);
  if (target == std::end(kTargets)) {
    std::cerr << "error: GRAPHOPT_FUZZ_TARGET names no target. Use ./dev fuzz.\n";
    return 2;
  }
  // So that what takes much time or memory is a finding, not a large job.
  limits::tensor_bytes.value = 256 << 10;
  limits::step_bytes.value = 64 << 20;
  limits::call_depth.value = 50;
  return LLVMFuzzerRunDriver(&argc, &argv, RunTarget);
}
