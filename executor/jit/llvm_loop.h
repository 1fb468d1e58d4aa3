#ifndef EXECUTOR_JIT_LLVM_LOOP_H_
#define EXECUTOR_JIT_LLVM_LOOP_H_

#include <string>

#include "executor/jit/loop_nest.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace graphopt {

// Adds to `module` a LoopCode::Function that runs `loop`, for vector registers of `vector_bytes`.
void EmitLoop(const LoopNest& loop, const std::string& name, int vector_bytes,
              llvm::Module& module);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LLVM_LOOP_H_
