#ifndef KERNELS_ELEMENTWISE_TRANSCENDENTALS_H_
#define KERNELS_ELEMENTWISE_TRANSCENDENTALS_H_

// Functions of f32 or f64 lanes that need more than one primitive. docs/numerics.md has their
// errors.

#include "kernels/elementwise/lanes.h"

namespace graphopt::algebra {

// Branch-free vector code for f32, and calls of the C library for f64.
Lanes Exp(Lanes x);
Lanes Expm1(Lanes x);
Lanes Log(Lanes x);
Lanes Log1p(Lanes x);
Lanes Tanh(Lanes x);
Lanes Sigmoid(Lanes x);
Lanes Erf(Lanes x);
Lanes Erfc(Lanes x);
Lanes Sin(Lanes x);
Lanes Cos(Lanes x);
Lanes Pow(Lanes x, Lanes y);

// Calls of the C library.
Lanes Fmod(Lanes x, Lanes y);
Lanes Tan(Lanes x);
Lanes Atan(Lanes x);
Lanes Asin(Lanes x);
Lanes Acos(Lanes x);
Lanes Sinh(Lanes x);
Lanes Cosh(Lanes x);
Lanes Asinh(Lanes x);
Lanes Acosh(Lanes x);
Lanes Atanh(Lanes x);
Lanes Atan2(Lanes y, Lanes x);

}  // namespace graphopt::algebra

#endif  // KERNELS_ELEMENTWISE_TRANSCENDENTALS_H_
