#ifndef KERNELS_ELEMENTWISE_CASTS_H_
#define KERNELS_ELEMENTWISE_CASTS_H_

#include "kernels/elementwise/lanes.h"

namespace graphopt::algebra {

// Of a floating dtype.
int FractionBits(DType type);

// The number that lanes of `dtype` hold: f32 for the 16-bit floats, and otherwise themselves.
Lanes Widen(Lanes stored, DType dtype);
// The reverse. It rounds to nearest even.
Lanes Narrow(Lanes number, DType dtype);

// The Cast op, from and to stored lanes. `truncate` makes a float that narrows round toward zero.
Lanes Cast(Lanes stored, DType from, DType to, bool truncate);

}  // namespace graphopt::algebra

#endif  // KERNELS_ELEMENTWISE_CASTS_H_
