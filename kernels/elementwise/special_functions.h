#ifndef KERNELS_ELEMENTWISE_SPECIAL_FUNCTIONS_H_
#define KERNELS_ELEMENTWISE_SPECIAL_FUNCTIONS_H_

// Functions of f32 or f64 lanes that are called on one element at a time, each named as its op.

#include "kernels/elementwise/lanes.h"

namespace graphopt::algebra {

Lanes NextAfter(Lanes from, Lanes toward);

Lanes Lgamma(Lanes x);
Lanes Digamma(Lanes x);
Lanes Polygamma(Lanes order, Lanes x);
Lanes Zeta(Lanes power, Lanes start);
Lanes Igamma(Lanes a, Lanes x);
Lanes Igammac(Lanes a, Lanes x);
Lanes IgammaGradA(Lanes a, Lanes x);
Lanes RandomGammaGrad(Lanes a, Lanes sample);

Lanes Ndtri(Lanes probability);
Lanes Erfinv(Lanes x);

Lanes BesselI0(Lanes x);
Lanes BesselI0e(Lanes x);
Lanes BesselI1(Lanes x);
Lanes BesselI1e(Lanes x);
Lanes BesselJ0(Lanes x);
Lanes BesselJ1(Lanes x);
Lanes BesselK0(Lanes x);
Lanes BesselK0e(Lanes x);
Lanes BesselK1(Lanes x);
Lanes BesselK1e(Lanes x);
Lanes BesselY0(Lanes x);
Lanes BesselY1(Lanes x);

// These are in integrals.cc.
Lanes Dawsn(Lanes x);
Lanes Expint(Lanes x);
Lanes FresnelCos(Lanes x);
Lanes FresnelSin(Lanes x);
Lanes Spence(Lanes x);

}  // namespace graphopt::algebra

#endif  // KERNELS_ELEMENTWISE_SPECIAL_FUNCTIONS_H_
