#ifndef KERNELS_CPU_WIDENING_H_
#define KERNELS_CPU_WIDENING_H_

// Narrow dtypes borrow the kernels of wide ones. That keeps their sums accurate, and the number of
// compiled loops small.

#include "kernels/kernel.h"

namespace graphopt {

// f32 for the 16-bit floats, i64 for bool and the narrow integers but i32, otherwise `dtype`.
DType WideType(DType dtype);
// f32 for the 16-bit floats, otherwise `dtype`.
DType FloatForHalves(DType dtype);

// Adapts `kernel`, which takes input 0 as `input` and gives output 0 as `output`, to the dtypes of
// `setup`. Each is the same, or else f32 for a 16-bit float, or i64 for an integer or bool.
Kernel WithWideTypes(const KernelSetup& setup, DType input, DType output, Kernel kernel);

// Adapts `kernel`, which has f32 wherever `setup` has a 16-bit float.
Kernel ThroughFloat(const KernelSetup& setup, Kernel kernel);

// Adapts `kernel`, which has the WideType of each dtype of `setup`.
Kernel ThroughWideTypes(const KernelSetup& setup, Kernel kernel);

}  // namespace graphopt

#endif  // KERNELS_CPU_WIDENING_H_
