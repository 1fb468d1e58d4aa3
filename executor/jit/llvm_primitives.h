#ifndef EXECUTOR_JIT_LLVM_PRIMITIVES_H_
#define EXECUTOR_JIT_LLVM_PRIMITIVES_H_

// The primitives of a ScalarProgram, as LLVM instructions on vectors of any width.

#include <llvm/IR/IRBuilder.h>

#include <span>

#include "kernels/elementwise/scalar_program.h"

namespace graphopt {

// Of a lane in a register. A bool is one bit there, and one byte in memory.
llvm::Type* LaneTypeOf(llvm::IRBuilder<>& builder, DType type);

llvm::Value* EmitConstant(llvm::IRBuilder<>& builder, DType type, uint64_t bits, int lanes);

// `values` has the operands, by instruction. Not for kInput. A kFailIf that fires branches to
// `failure`.
llvm::Value* EmitPrimitive(llvm::IRBuilder<>& builder, const ScalarProgram& program, int index,
                           std::span<llvm::Value* const> values, int lanes,
                           llvm::BasicBlock* failure);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LLVM_PRIMITIVES_H_
