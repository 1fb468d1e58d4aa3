#ifndef EXECUTOR_GPU_CUDA_SCALARS_H_
#define EXECUTOR_GPU_CUDA_SCALARS_H_

#include <string>
#include <string_view>

#include "kernels/elementwise/scalar_program.h"

namespace graphopt {

// A ScalarProgram as CUDA C++. Instruction 7 is the variable `v7`. Only numbers and fixed words go
// into the text, never a name from a graph.

// The prelude's name for the lanes that hold `dtype`.
std::string CudaType(DType dtype);

std::string CudaConstant(DType lane_type, uint64_t bits);

// The statement that gives the instruction this value.
std::string CudaDefinition(const ScalarProgram& program, int index, std::string_view value);

// The statement that computes an instruction other than a kInput. A kFailIf uses `failed`.
std::string CudaStatement(const ScalarProgram& program, int index);

// A lambda that takes inputs 0 and 1, and returns `result`.
std::string CudaLambda(const ScalarProgram& program, int result);

// Whether no instruction calls a function that only the host has.
bool CanEmitCuda(const ScalarProgram& program);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_CUDA_SCALARS_H_
