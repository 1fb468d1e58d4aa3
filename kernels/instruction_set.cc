#include "kernels/instruction_set.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string_view>

namespace graphopt {
namespace {

std::atomic<InstructionSet> current_limit = InstructionSet::kAvx512;

InstructionSet Detect() {
  const char* const variable = std::getenv("GRAPHOPT_MAX_ISA");
  const std::string_view limit = variable != nullptr ? variable : "";
  if (limit == "baseline" || !__builtin_cpu_supports("x86-64-v3")) return InstructionSet::kBaseline;
  if (limit == "avx2" || !__builtin_cpu_supports("x86-64-v4")) return InstructionSet::kAvx2;
  return InstructionSet::kAvx512;
}

}  // namespace

InstructionSet HostInstructionSet() {
  static const InstructionSet kHost = Detect();
  return std::min(kHost, current_limit.load());
}

void LimitInstructionSet(InstructionSet limit) { current_limit = limit; }

}  // namespace graphopt
