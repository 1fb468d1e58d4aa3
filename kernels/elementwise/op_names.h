#ifndef KERNELS_ELEMENTWISE_OP_NAMES_H_
#define KERNELS_ELEMENTWISE_OP_NAMES_H_

#include <string_view>
#include <vector>

namespace graphopt {

// The ops that DefineElementwise knows.
std::vector<std::string_view> ElementwiseOpNames();

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_OP_NAMES_H_
