#ifndef KERNELS_CPU_NUMBERS_H_
#define KERNELS_CPU_NUMBERS_H_

#include <cstdint>
#include <type_traits>

#include "graph/dtype.h"

namespace graphopt {

// One element of a real dtype.
inline double NumberAt(DType dtype, const void* data, int64_t index) {
  double number = 0;
  VisitReal(dtype, [&]<typename T>() {
    number = static_cast<double>(static_cast<Computed<T>>(static_cast<const T*>(data)[index]));
  });
  return number;
}

}  // namespace graphopt

#endif  // KERNELS_CPU_NUMBERS_H_
