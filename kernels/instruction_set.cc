#include "kernels/instruction_set.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string_view>

namespace graphopt {
namespace {

std::atomic<InstructionSet> current_limit = InstructionSet::kAvx512;

InstructionSet LimitOfEnvironment() {
  const char* const variable = std::getenv("GRAPHOPT_MAX_ISA");
  const std::string_view limit = variable != nullptr ? variable : "";
  if (limit == "baseline") return InstructionSet::kBaseline;
  return limit == "avx2" ? InstructionSet::kAvx2 : InstructionSet::kAvx512;
}

}  // namespace

InstructionSet ProcessorInstructionSet() {
  if (!__builtin_cpu_supports("x86-64-v3")) return InstructionSet::kBaseline;
  return __builtin_cpu_supports("x86-64-v4") ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
}

InstructionSet HostInstructionSet() {
  static const InstructionSet kHost = std::min(ProcessorInstructionSet(), LimitOfEnvironment());
  return std::min(kHost, current_limit.load());
}

void LimitInstructionSet(InstructionSet limit) { current_limit = limit; }

}  // namespace graphopt
