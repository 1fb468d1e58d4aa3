#ifndef KERNELS_LAYERS_DOT_PRODUCT_H_
#define KERNELS_LAYERS_DOT_PRODUCT_H_

#include "kernels/kernel.h"
#include "kernels/layers/layer.h"

namespace graphopt {

// Whether vectors had better run along the product's depth: its result is too narrow to fill them,
// or too small to repay a copy of the right operand.
bool SuitsDots(const Product& product, bool has_weights);

// MakeProduct for such a one.
Kernel MakeDotProduct(const Product& product, Ending ending);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_DOT_PRODUCT_H_
